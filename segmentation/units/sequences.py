"""From an encoder's frames to a sequence of units for each span of speech."""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, Int

from segmentation.algorithms.spans import Spans
from segmentation.units.dp import Units, segment_units
from vqapc_jax.core import Config, InputError, setting
from vqapc_jax.core.devices import full_matmul
from vqapc_jax.encoding.codes import Codebook
from vqapc_jax.encoding.interface import Encoder, Frames, check_frames
from vqapc_jax.encoding.kmeans import cluster_sums
from vqapc_jax.intervals import Interval

_BATCH_FRAMES = 4096
_CALIBRATION_FRAMES = 20_000
_BISECTIONS = 14


class UnitConfig(Config):
    """The unit DP."""

    frame_cost: str = setting(
        "centroid",
        "Cost of giving a frame a code: squared distance to the mean state of the code's frames, "
        "negative log-probability, or squared distance to the code's vector as in the thesis.",
        choices=("centroid", "log_probability", "code_vector"),
    )
    unit_s: float = setting(
        0.25, "Mean unit duration that sets the penalty.", at_least=0.01, at_most=60
    )
    penalty: float | None = setting(
        None, "Cost of each unit, in place of unit_s.", at_least=0, at_most=10**6
    )
    min_unit_frames: int = setting(1, "Shortest unit, in the encoder's frames.", at_least=1)
    max_unit_frames: int = setting(100, "Longest unit.", at_least=1, at_most=10**4)
    drop_pauses: bool = setting(True, "Leave out silence and steady noise. The thesis keeps them.")

    def utterances(self, frames: Frames, heard: np.ndarray | None = None) -> Spans:
        """The rows that are divided into units. `heard` is that of `Frames.speech`."""
        return frames.speech(heard) if self.drop_pauses else np.array([[0, len(frames.hidden)]])

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_unit_frames < 2 * self.min_unit_frames - 1:
            raise InputError(
                "max_unit_frames must be at least 2 * min_unit_frames - 1, "
                "or some utterances could not be divided"
            )

    def check_fits(self, encoder: Encoder) -> None:
        model = encoder.quantised_by
        if self.frame_cost != "centroid" and not model:
            raise InputError(
                f"frame_cost={self.frame_cost} needs the layer under VQ-APC's quantiser"
            )
        if self.frame_cost == "code_vector" and model and model.config.code_dim != encoder.size:
            raise InputError("frame_cost=code_vector needs code_dim to equal rnn_hidden_size")


class UnitSequence(NamedTuple):
    """Unit i has `codes[i]` and runs from row `edges[i]` of `frames` to `edges[i + 1]`."""

    frames: Frames
    edges: Int[np.ndarray, " units_plus_one"]
    codes: Int[np.ndarray, " units"]

    def interval(self, first: int, end: int, label: object) -> Interval:
        """The time that units `first:end` take."""
        return self.frames.interval(self.edges[first], self.edges[end], label)


def unit_intervals(sequences: Sequence[UnitSequence]) -> list[Interval]:
    """Every unit, labelled with its code."""
    return [s.interval(i, i + 1, code) for s in sequences for i, code in enumerate(s.codes)]


class _Scorer(NamedTuple):
    """Every cost is `hidden @ kernel + bias`, plus a term that all codes of a frame share."""

    kernel: Float[np.ndarray, "size codes"]
    bias: Float[np.ndarray, " codes"]


def _distances_to(centres: np.ndarray) -> _Scorer:
    return _Scorer(-2 * centres.T, (centres**2).sum(axis=1))


def _scorer(encoder: Encoder, encoded: Sequence[Frames], frame_cost: str) -> _Scorer:
    if frame_cost != "centroid":
        assert encoder.quantised_by
        quantiser = encoder.quantised_by.quantisers[-1]
        if frame_cost == "code_vector":
            return _distances_to(np.asarray(quantiser.codebook[...]))
        logits = nnx.to_pure_dict(nnx.state(quantiser.logits))
        return _Scorer(-np.asarray(logits["kernel"]), -np.asarray(logits["bias"]))
    codes = encoder.codebook_size or 1 + max(each.need_codes().max() for each in encoded)
    sums, counts = np.zeros((codes, encoder.size)), np.zeros(codes)
    for each in encoded:
        own = cluster_sums(each.hidden, each.need_codes())
        sums[: len(own)] += own
        counts += np.bincount(each.need_codes(), minlength=codes)
    kernel, bias = _distances_to((sums / np.maximum(counts, 1)[:, None]).astype(np.float32))
    return _Scorer(kernel, np.where(counts, bias, np.inf))


@jax.jit(static_argnames="config")
def _split_batch(
    hidden: Array, lengths: Array, scorer: _Scorer, penalty: Array, config: UnitConfig
) -> Units:
    costs = full_matmul(hidden, scorer.kernel) + scorer.bias
    limits = {"min_frames": config.min_unit_frames, "max_frames": config.max_unit_frames}
    return segment_units(costs, lengths, penalty, **limits)


def _split(
    utterances: Sequence[np.ndarray], scorer: _Scorer, config: UnitConfig, penalty: float
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each utterance's unit starts and codes. Padding to powers of four keeps compilations few."""
    buckets = defaultdict(list)
    for index, utterance in enumerate(utterances):
        buckets[max(64, 4 ** int(np.ceil(np.log2(len(utterance)) / 2)))].append(index)
    results = {}
    for frames, members in buckets.items():
        rows = max(1, _BATCH_FRAMES // frames)
        for first in range(0, len(members), rows):
            batch = members[first : first + rows]
            hidden = np.zeros((rows, frames, len(scorer.kernel)), np.float32)
            lengths = np.zeros(rows, np.int32)
            for row, index in enumerate(batch):
                lengths[row] = len(utterances[index])
                hidden[row, : lengths[row]] = utterances[index]
            units = jax.device_get(_split_batch(hidden, lengths, scorer, penalty, config))
            for row, index in enumerate(batch):
                starts = np.flatnonzero(units.starts[row])
                results[index] = starts, units.codes[row, starts]
    return [results[index] for index in range(len(utterances))]


def _calibrate(
    split: Callable[..., list], utterances: Sequence[np.ndarray], encoder: Encoder, unit_s: float
) -> float:
    """Bisect for the penalty that gives that mean length, on this encoder's scale of costs."""
    sample = utterances[:: max(1, sum(map(len, utterances)) // _CALIBRATION_FRAMES)]
    wanted = sum(map(len, sample)) / (unit_s * encoder.clock.frame_rate)
    # A GRU's states are bounded, and other frames may have any scale.
    scale = 1 if encoder.quantised_by else float(np.concatenate(sample).var(axis=0).mean()) or 1
    low, high = 1e-4 * scale, 1e6 * scale
    for _ in range(_BISECTIONS):
        middle = (low * high) ** 0.5
        units = sum(len(starts) for starts, _ in split(sample, penalty=middle))
        low, high = (middle, high) if units > wanted else (low, middle)
    return high


def find_units(
    encoder: Encoder,
    encoded: Sequence[Frames],
    config: UnitConfig = UnitConfig(),
    heard: Sequence[np.ndarray | None] | None = None,
    codebook: Codebook | None = None,
) -> tuple[list[UnitSequence], float]:
    """Divide speech into units by `segment_units`.

    Args:
        encoder: The one that encoded it.
        encoded: As `encode_corpus` gives them.
        config: The costs, and the penalty or the duration that sets it.
        heard: `find_speech` of each piece, for a caller that has it already.
        codebook: If given, a frame's cost is its squared distance to each of these.

    Returns:
        A sequence for each span of speech, and the penalty that was used.
    """
    config.check_fits(encoder)
    check_frames(encoder, encoded)
    places = [
        (frames, start, end)
        for frames, own in zip(encoded, heard or [None] * len(encoded), strict=True)
        for start, end in config.utterances(frames, own)
        if end - start >= config.min_unit_frames
    ]
    if not (utterances := [frames.hidden[start:end] for frames, start, end in places]):
        return [], config.penalty or 0.0
    scorer = (
        _scorer(encoder, encoded, config.frame_cost)
        if codebook is None
        else _distances_to(codebook)
    )
    split, penalty = functools.partial(_split, scorer=scorer, config=config), config.penalty
    if penalty is None:
        penalty = _calibrate(split, utterances, encoder, config.unit_s)
    return [
        UnitSequence(frames, np.append(start + starts, end), codes)
        for (frames, start, end), (starts, codes) in zip(
            places, split(utterances, penalty=penalty), strict=True
        )
    ], penalty
