"""Names of phones and concepts, as numbers."""

from collections.abc import Iterable, Sequence

import numpy as np

Names = Sequence[str] | None


def vocabulary(lists: Iterable[Names]) -> list[str]:
    """Sorted, so that the numbers do not depend on the order of regions."""
    return sorted({name for names in lists for name in names or ()})


def number(lists: Sequence[Names], known: Sequence[str]) -> list[np.ndarray]:
    """Names that are not `known` get the numbers after those."""
    new = sorted(set(vocabulary(lists)).difference(known))
    numbers = {name: index for index, name in enumerate([*known, *new])}
    return [np.array([numbers[name] for name in names or ()], np.int32) for names in lists]
