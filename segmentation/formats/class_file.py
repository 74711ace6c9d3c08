"""ZeroSpeech's class file: each cluster as a numbered list of its segments."""

from collections import defaultdict
from collections.abc import Iterable

from vqapc_jax.core import InputError
from vqapc_jax.intervals import Interval


def format_classes(words: Iterable[Interval]) -> str:
    """Classes are numbered in order of appearance, and the label follows the number.

    >>> format_classes([Interval("a", 0.5, 1, "7"), Interval("b", 2, 3, "7")]).splitlines()
    ['Class 0 [7]', 'a 0.5 1', 'b 2 3', '']
    """
    classes = defaultdict(list)
    for name, start_s, end_s, label in words:
        if len(name.split()) > 1 or name.startswith("Class"):
            raise InputError(
                f"a class file cannot name the recording {name!r}: "
                "names have no spaces there, and do not begin with `Class`"
            )
        classes[" ".join(label.split())].append(f"{name} {start_s} {end_s}\n")
    return "".join(
        f"Class {number} [{label}]\n{''.join(lines)}\n"
        for number, (label, lines) in enumerate(classes.items())
    )
