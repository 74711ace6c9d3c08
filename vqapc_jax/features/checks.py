"""Checking what a caller gives for each piece. Another unit or rate would be misread in silence."""

from collections.abc import Sequence, Sized

import numpy as np
from numpy.typing import ArrayLike

from vqapc_jax.core import InputError
from vqapc_jax.core.errors import check_shape
from vqapc_jax.features import Piece
from vqapc_jax.features.vad import find_speech


def _check_count(name: str, given: Sized, pieces: Sized) -> None:
    if len(given) != len(pieces):
        raise InputError(
            f"{name} must have an entry for each of the {len(pieces)} pieces, not {len(given)}"
        )


def check_states(pieces: Sequence[Piece], states: Sequence[ArrayLike]) -> None:
    """Refuse anything but finite floats of one width, with a row for each frame of each piece."""
    _check_count("states", states, pieces)
    for index, (piece, own) in enumerate(zip(pieces, map(np.asarray, states), strict=True)):
        frames = len(piece.log_mel)
        size = np.shape(states[0])[-1:] or (0,)
        expected = f"({frames}, size), a row for each 10 ms frame of its piece and one size for all"
        check_shape(own, (frames, max(*size, 1)), f"states[{index}]", expected)
        if own.dtype.kind in "iub" or not np.isfinite(own).all():
            raise InputError(f"states[{index}] must be finite floats")


def speech_of(pieces: Sequence[Piece], given: Sequence[ArrayLike] | None) -> list[np.ndarray]:
    """The spans of speech of each piece: those `given`, once checked, or else `find_speech`."""
    if given is None:
        return [find_speech(piece) for piece in pieces]
    _check_count("speech", given, pieces)
    speech = [np.asarray(own) if np.size(own) else np.zeros((0, 2), int) for own in given]
    for index, (piece, own) in enumerate(zip(pieces, speech, strict=True)):
        expected = "rows of a first frame and an end, as integers and not seconds"
        check_shape(own, (None, 2), f"speech[{index}]", expected)
        if own.dtype.kind not in "iu":
            raise InputError(f"speech[{index}] must be {expected}, not {own.dtype}")
        speech[index] = own.astype(int)
        steps = np.diff([0, *speech[index].flat, frames := len(piece.log_mel)])
        if (steps < 0).any() or not steps[1::2].all():
            raise InputError(
                f"speech[{index}] must be spans in order that do not overlap, within its "
                f"piece's frames 0 to {frames}"
            )
    return speech
