"""Progress bars, on standard error."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

from tqdm import tqdm

from vqapc_jax.core.progress import OnProgress


def bar(title: str, total: float, unit: str, **options: Any) -> tqdm:
    """Short stages show nothing, and a log file gets a line only now and then."""
    interval = 0.2 if sys.stderr.isatty() else 10.0
    return tqdm(desc=title, total=total, unit=unit, mininterval=interval, delay=1.0, **options)


@contextlib.contextmanager
def share_bar(title: str) -> Iterator[OnProgress]:
    """The library's `Progress`: a bar that is told shares of the whole."""
    # Rounding may carry the sum of the shares just past 1, which tqdm would warn about.
    with bar(title, 1 + 1e-9, "", bar_format="{l_bar}{bar}| [{elapsed}<{remaining}]") as shown:
        yield shown.update
