"""Measuring a model on whole utterances, without dropout or noise."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from vqapc_jax import hosts
from vqapc_jax.batches import U, Utterance
from vqapc_jax.encoding import run_model
from vqapc_jax.model import VQAPC
from vqapc_jax.training import code_usage

_FEWEST_TO_SPARE_ONE, _HELD_SHARE, _MOST_HELD = 10, 0.02, 32


class Validation(NamedTuple):
    validation_l1: float
    copy_l1: float  # of predicting that the frame stays as it is
    codes_used: int
    perplexity: float


def hold_out(utterances: Sequence[U]) -> tuple[list[U], list[U]]:
    """Utterances to train on, and a few evenly spaced others."""
    total = len(utterances)
    count = min(max(round(_HELD_SHARE * total), 1), _MOST_HELD) * (total >= _FEWEST_TO_SPARE_ONE)
    held = {(2 * part + 1) * total // (2 * count) for part in range(count)}
    # Among short clips, one long utterance may be most of the audio.
    longest = sum(map(len, utterances)) / _FEWEST_TO_SPARE_ONE * 2 / max(count, 1)
    held = {index for index in held if len(utterances[index]) <= longest}
    kept = [each for index, each in enumerate(utterances) if index not in held]
    return kept, [utterances[index] for index in sorted(held)]


def validate(model: VQAPC, utterances: Sequence[Utterance], n_future: int) -> Validation:
    """Hosts divide the utterances, and all get the result."""
    own = utterances[jax.process_index() :: jax.process_count()]
    features, ahead = itertools.tee(utterance[:] for utterance in own)
    sums, counts = np.zeros(3), np.zeros(model.config.codebook_size, int)
    for frames, outputs in zip(features, run_model(model, ahead), strict=True):
        target = frames[n_future:]
        errors = (abs(guess[:-n_future] - target) for guess in (outputs.predicted, frames))
        sums += [*(error.sum(dtype=float) for error in errors), target.size]
        counts += np.bincount(outputs.codes, minlength=len(counts))
    everyone = zip(*hosts.gather((sums.tolist(), counts.tolist())), strict=True)
    (error, copy_error, values), counts = (np.sum(part, axis=0) for part in everyone)
    return Validation(float(error / values), float(copy_error / values), *code_usage(counts))
