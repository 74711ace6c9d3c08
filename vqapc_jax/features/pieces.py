"""The model's input: log-Mel frames in pieces of a few seconds, each normalised on its own."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Float32

from vqapc_jax.config import FeatureConfig
from vqapc_jax.core.timebase import SHIFT_SAMPLES, WINDOW_SAMPLES, count_frames, to_frames
from vqapc_jax.features.voicing import VOICING_SAMPLES, voicing
from vqapc_jax.log_mel import BLOCK_FRAMES, MEL_BINS, check_finite_samples, in_blocks, log_mel

_CONTEXT = (VOICING_SAMPLES - WINDOW_SAMPLES) // 2
_SAMPLES_AT_ONCE = 16 * BLOCK_FRAMES * SHIFT_SAMPLES
# Kaldi works on 16-bit integers. At that scale its energy floor is far below any real signal.
_KALDI_FULL_SCALE = 32768.0
_DB_PER_NAT = 10 / np.log(10)
# Each piece is floored this far under its peak, so that digital silence is no outlier.
_DYNAMIC_RANGE_DB = 90.0
_QUIET_FRAMES = 9


def standardise(frames: np.ndarray) -> np.ndarray:
    """Each column at zero mean and unit variance, unless it hardly varies."""
    return (frames - frames.mean(axis=0)) / np.maximum(frames.std(axis=0), 0.01)


class Piece(NamedTuple):
    """A few seconds of a recording, as 10 ms frames. Energies are in nats."""

    recording: str
    first_frame: int
    log_mel: Float32[np.ndarray, "frames bins"]
    voicing: Float32[np.ndarray, " frames"]
    # Where set, the model takes these. VAD always takes the floored energies.
    unfloored: Float32[np.ndarray, "frames bins"] | None = None

    @property
    def features(self) -> Float32[np.ndarray, "frames bins"]:
        """Each bin at zero mean and unit variance (CMVN)."""
        return standardise(self.log_mel if self.unfloored is None else self.unfloored)


def stream_pieces(
    recording: str, blocks: Iterable[np.ndarray], config: FeatureConfig
) -> Iterator[Piece]:
    """Turn audio into pieces, in bounded memory.

    Args:
        recording: The name that the pieces carry.
        blocks: Consecutive 16 kHz mono floats, with full scale at 1. Their sizes do not matter.
        config: Where pieces are cut, and whether they are floored.
    """
    longest = to_frames(config.piece_s)
    # Looking this far ahead keeps the last piece long enough to have usable statistics.
    margin = longest // 4 if config.cut_at_pauses else 0
    pending, first_frame = np.zeros((0, MEL_BINS + 1), np.float32), 0

    def take() -> Piece:
        nonlocal pending, first_frame
        cut = min(longest, len(pending))
        if config.cut_at_pauses and len(pending) > longest:
            cut = _quietest(pending[:, :-1], longest // 2, min(longest, len(pending) - margin))
        energies, voiced = pending[:cut, :-1], pending[:cut, -1].copy()
        floor = energies.max() - np.float32(_DYNAMIC_RANGE_DB / _DB_PER_NAT)
        unfloored = None if config.floored else energies.copy()
        piece = Piece(recording, first_frame, np.maximum(energies, floor), voiced, unfloored)
        pending, first_frame = pending[cut:], first_frame + cut
        return piece

    for frames in _stream_frames(blocks):
        pending = np.concatenate([pending, frames])
        while len(pending) > longest + margin:
            yield take()
    while len(pending):
        yield take()


@jax.jit
def _analyse(samples: Array) -> Array:
    return jnp.column_stack([log_mel(samples[_CONTEXT:-_CONTEXT]), voicing(samples)])


def _stream_frames(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Rows of log-Mel energies and voicing."""
    pending = np.zeros(_CONTEXT, np.float32)
    for block in blocks:
        check_finite_samples(block)
        for start in range(0, len(block), _SAMPLES_AT_ONCE):
            scaled = block[start : start + _SAMPLES_AT_ONCE].astype(np.float32) * _KALDI_FULL_SCALE
            pending = np.concatenate([pending, scaled])
            if frames := count_frames(len(pending), VOICING_SAMPLES) // BLOCK_FRAMES * BLOCK_FRAMES:
                used = (frames - 1) * SHIFT_SAMPLES + VOICING_SAMPLES
                yield in_blocks(_analyse, pending[:used], VOICING_SAMPLES)
                pending = pending[frames * SHIFT_SAMPLES :]
    if count_frames(len(pending) - _CONTEXT):
        yield in_blocks(_analyse, np.pad(pending, (0, _CONTEXT)), VOICING_SAMPLES)


def level_db(log_mel: Float[np.ndarray, "frames bins"]) -> Float[np.ndarray, " frames"]:
    """The total energy of the given bins."""
    return np.float32(_DB_PER_NAT) * np.log(np.exp(log_mel).sum(axis=1))


def _quietest(frames: np.ndarray, first: int, last: int) -> int:
    reach = _QUIET_FRAMES // 2
    levels = level_db(frames[first - reach : last + reach])
    return first + int(np.convolve(levels, np.ones(_QUIET_FRAMES), "valid").argmin())
