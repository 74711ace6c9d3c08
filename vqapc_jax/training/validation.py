"""Measuring a model on whole utterances, without dropout or noise."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from vqapc_jax.core import hosts
from vqapc_jax.encoding.inference import run_model
from vqapc_jax.model import VQAPC
from vqapc_jax.training.batches import FeatureSequence, U
from vqapc_jax.training.trainer import code_usage

_FEWEST_TO_SPARE_ONE, _HELD_SHARE, _MOST_HELD = 10, 0.02, 32


class Validation(NamedTuple):
    validation_l1: float
    copy_l1: float  # of predicting that the frame stays as it is
    codes_used: int
    perplexity: float


def hold_out(utterances: Sequence[U]) -> tuple[list[U], list[U]]:
    """Utterances to train on, and 2% of them (1 to 32, if there are ten) to validate on."""
    total = len(utterances)
    count = min(max(round(_HELD_SHARE * total), 1), _MOST_HELD) * (total >= _FEWEST_TO_SPARE_ONE)
    held = {(2 * part + 1) * total // (2 * count) for part in range(count)}
    # Among short clips, one long utterance may be most of the audio.
    longest = sum(map(len, utterances)) / _FEWEST_TO_SPARE_ONE * 2 / max(count, 1)
    held = {index for index in held if len(utterances[index]) <= longest}
    kept = [each for index, each in enumerate(utterances) if index not in held]
    return kept, [utterances[index] for index in sorted(held)]


def validate(model: VQAPC, utterances: Sequence[FeatureSequence], n_future: int) -> Validation:
    """Measure a model. Hosts divide the utterances, and all get the result.

    Args:
        model: It runs without dropout or noise.
        utterances: Each is `Piece.features`, or a piece from `cache_features`.
        n_future: How many frames ahead it was trained to predict.
    """
    own = utterances[jax.process_index() :: jax.process_count()]
    features, ahead = itertools.tee(utterance[:] for utterance in own)
    sums, counts = np.zeros(3), np.zeros(model.config.codebook_size, int)
    for frames, outputs in zip(features, run_model(model, ahead), strict=True):
        target = frames[n_future:]
        errors = (abs(guess[:-n_future] - target) for guess in (outputs.predicted, frames))
        sums += [*(error.sum(dtype=float) for error in errors), target.size]
        counts += np.bincount(outputs.codes, minlength=len(counts))
    (error, copy_error, values), counts = map(hosts.sum_over_hosts, (sums, counts))
    return Validation(float(error / values), float(copy_error / values), *code_usage(counts))
