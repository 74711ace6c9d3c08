"""How long work reports its progress. The library itself prints nothing."""

import contextlib
from collections.abc import Callable

# Told each further share of the work, out of 1, that is done.
OnProgress = Callable[[float], object]
# For work of several stages: given a stage's title, the context in which that stage reports.
Progress = Callable[[str], contextlib.AbstractContextManager[OnProgress]]


def no_progress(share: float) -> None:
    pass


def silent(title: str) -> contextlib.AbstractContextManager[OnProgress]:
    return contextlib.nullcontext(no_progress)
