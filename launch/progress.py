"""Progress bars, on standard error."""

import sys
from typing import Any

from tqdm import tqdm


def bar(title: str, total: float, unit: str, **options: Any) -> tqdm:
    """Short stages show nothing, and a log file gets a line only now and then."""
    interval = 0.2 if sys.stderr.isatty() else 10.0
    return tqdm(desc=title, total=total, unit=unit, mininterval=interval, delay=1.0, **options)
