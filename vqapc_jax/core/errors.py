"""The error for anything a user can put right."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

_LISTED = 20


class InputError(ValueError):
    """A bad file or setting. The message is one line that names it and the cause."""


class WriteError(InputError):
    """A file cannot be written. Its `__cause__` is the `OSError`."""


def combine_errors(errors: Sequence[InputError]) -> InputError:
    """One error for those of several files, so that they can all be put right at once.

    >>> print(combine_errors([InputError("a: is empty"), InputError("b: is a folder")]))
    2 files cannot be read: a: is empty | b: is a folder
    """
    if len(errors) == 1:
        return errors[0]
    listed = [str(error) for error in errors[:_LISTED]]
    if len(errors) > _LISTED:
        listed.append(f"and {len(errors) - _LISTED:,} more")
    return InputError(f"{len(errors):,} files cannot be read: {' | '.join(listed)}")


@contextlib.contextmanager
def blaming(place: object) -> Iterator[None]:
    """Begin any `InputError` of the block with `place`, such as the file that was at fault."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


@contextlib.contextmanager
def reading_file(path: object) -> Iterator[None]:
    """`blaming`, which also makes an `InputError` of any `OSError`."""
    try:
        with blaming(path):
            yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


@contextlib.contextmanager
def loading(model: str, advice: str = "") -> Iterator[None]:
    """For a pretrained model. The hub, its HTTP client and the readers share no type of error."""
    try:
        yield
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise InputError(f"cannot load {model} ({cause}). {advice}".rstrip()) from error


def check_shape(array: Any, shape: Sequence[Any], name: str, expected: str) -> None:
    """`chex.assert_shape`, with an error that says that `name` must be as `expected`."""
    import chex  # It imports JAX, which settings and formats do without.

    try:
        chex.assert_shape(array, shape)
    except AssertionError:
        raise InputError(f"{name} must be {expected}, not {array.shape}") from None
