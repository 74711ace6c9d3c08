"""From a model's states to a sequence of units for each span of speech."""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, Int

from segmentation.units.dp import Units, segment_units
from vqapc_jax.core import Config, InputError, setting
from vqapc_jax.core.devices import full_matmul
from vqapc_jax.core.timebase import boundary_seconds, to_frames
from vqapc_jax.encoding import Encoded
from vqapc_jax.features.checks import check_states, speech_of
from vqapc_jax.intervals import Interval
from vqapc_jax.model import VQAPC, ModelConfig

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
    min_unit_frames: int = setting(1, "Shortest unit.", at_least=1)
    max_unit_frames: int = setting(100, "Longest unit.", at_least=1, at_most=10**4)
    drop_pauses: bool = setting(True, "Leave out silence and steady noise. The thesis keeps them.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_unit_frames < 2 * self.min_unit_frames - 1:
            raise InputError(
                "max_unit_frames must be at least 2 * min_unit_frames - 1, "
                "or some utterances could not be divided"
            )

    def check_fits(self, model: ModelConfig) -> None:
        if self.frame_cost == "code_vector" and model.code_dim != model.rnn_hidden_size:
            raise InputError("frame_cost=code_vector needs code_dim to equal rnn_hidden_size")


class UnitSequence(NamedTuple):
    """Unit i has `codes[i]` and runs from frame `edges[i]` of the recording to `edges[i + 1]`."""

    recording: str
    edges: Int[np.ndarray, " units_plus_one"]
    codes: Int[np.ndarray, " units"]

    def interval(self, first: int, end: int, label: object) -> Interval:
        """The time that units `first:end` take."""
        start_s, end_s = (boundary_seconds(int(self.edges[index])) for index in (first, end))
        return Interval(self.recording, start_s, end_s, str(label))


def unit_intervals(sequences: Sequence[UnitSequence]) -> list[Interval]:
    """Every unit, labelled with its code."""
    return [s.interval(i, i + 1, code) for s in sequences for i, code in enumerate(s.codes)]


class _Scorer(NamedTuple):
    """Every cost is `hidden @ kernel + bias`, plus a term that all codes of a frame share."""

    kernel: Float[np.ndarray, "size codes"]
    bias: Float[np.ndarray, " codes"]


def _scorer(model: VQAPC, encoded: Sequence[Encoded], frame_cost: str) -> _Scorer:
    quantiser, config = model.quantisers[-1], model.config
    if frame_cost == "log_probability":
        logits = nnx.to_pure_dict(nnx.state(quantiser.logits))
        return _Scorer(-np.asarray(logits["kernel"]), -np.asarray(logits["bias"]))
    if frame_cost == "code_vector":
        centres = np.asarray(quantiser.codebook[...])
        return _Scorer(-2 * centres.T, (centres**2).sum(axis=1))
    sums, counts = np.zeros((config.codebook_size, config.rnn_hidden_size)), 0.0
    for each in encoded:
        chosen = np.eye(config.codebook_size, dtype=np.float32)[each.codes]
        sums, counts = sums + chosen.T @ each.hidden, counts + chosen.sum(axis=0)
    centres = (sums / np.maximum(counts, 1)[:, None]).astype(np.float32)
    return _Scorer(-2 * centres.T, np.where(counts, (centres**2).sum(axis=1), np.inf))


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
    split: Callable[..., list], utterances: Sequence[np.ndarray], unit_s: float
) -> float:
    """Bisect for the penalty that gives `unit_s`, since each model has its own scale of costs."""
    sample = utterances[:: max(1, sum(map(len, utterances)) // _CALIBRATION_FRAMES)]
    wanted = sum(map(len, sample)) / to_frames(unit_s)
    low, high = 1e-4, 1e6
    for _ in range(_BISECTIONS):
        middle = (low * high) ** 0.5
        units = sum(len(starts) for starts, _ in split(sample, penalty=middle))
        low, high = (middle, high) if units > wanted else (low, middle)
    return high


def find_units(
    model: VQAPC,
    encoded: Sequence[Encoded],
    config: UnitConfig = UnitConfig(),
    speech: Sequence[np.ndarray] | None = None,
) -> tuple[list[UnitSequence], float]:
    """Divide speech into units by `segment_units`.

    Args:
        model: The one that encoded it.
        encoded: As `encode_pieces` gives them.
        config: The costs, and the penalty or the duration that sets it.
        speech: `find_speech` of each piece, for a caller that has it already.

    Returns:
        A sequence for each span of speech, and the penalty that was used.
    """
    config.check_fits(model.config)
    check_states(pieces := [each.piece for each in encoded], [each.hidden for each in encoded])
    places, utterances = [], []
    if not config.drop_pauses:
        speech = [np.array([[0, len(each.hidden)]]) for each in encoded]
    else:
        speech = speech_of(pieces, speech)
    for (piece, hidden, _), spans in zip(encoded, speech, strict=True):
        for start, end in spans:
            if end - start >= config.min_unit_frames:
                places.append((piece.recording, piece.first_frame + start, end - start))
                utterances.append(hidden[start:end])
    if not utterances:
        return [], config.penalty or 0.0
    split = functools.partial(
        _split, scorer=_scorer(model, encoded, config.frame_cost), config=config
    )
    penalty = (
        _calibrate(split, utterances, config.unit_s) if config.penalty is None else config.penalty
    )
    return [
        UnitSequence(recording, first + np.append(starts, length), codes)
        for (recording, first, length), (starts, codes) in zip(
            places, split(utterances, penalty=penalty), strict=True
        )
    ], penalty
