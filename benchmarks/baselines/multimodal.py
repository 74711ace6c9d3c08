"""The E step of the multimodal paper's model, in NumPy, one caption at a time."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np


class Expectation(NamedTuple):
    log_likelihood: float
    phone_counts: np.ndarray  # concepts, phones
    concept_means: np.ndarray | None  # the log-likelihood's gradient by each kernel's means
    phone_means: np.ndarray | None


def _posterior(side: np.ndarray, means: np.ndarray | None, classes: int) -> np.ndarray:
    """One-hot for symbols, or the softmax of a Gaussian kernel with unit variance."""
    if means is None:
        return np.eye(classes)[side]
    logits = side @ means.T - (means**2).sum(axis=1) / 2
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def expectation(
    pairs: Iterable[tuple[np.ndarray, np.ndarray]],
    table: np.ndarray,
    stay: float,
    concept_means: np.ndarray | None = None,
    phone_means: np.ndarray | None = None,
) -> Expectation:
    """Forward-backward over (region, concept), with `table` as p(phone | concept)."""
    total, counts = 0.0, np.zeros(table.shape)
    slopes = [
        None if means is None else np.zeros(means.shape) for means in (concept_means, phone_means)
    ]
    for speech, regions in pairs:
        concepts = _posterior(regions, concept_means, len(table))
        phones = _posterior(speech, phone_means, table.shape[1])
        emissions, count = phones @ table.T, len(concepts)
        moves = (1 - np.eye(count)) * (1 - stay) / max(count - 1, 1)

        alphas = np.empty((len(emissions), *concepts.shape))
        scales, entering = np.empty(len(emissions)), np.empty((len(emissions), count, 1))
        entering[0], alpha = 1 / count, 0.0
        for time, emission in enumerate(emissions):
            if time:
                entering[time, :, 0] = moves @ alphas[time - 1].sum(axis=1)
            alpha = (stay * alpha + entering[time] * concepts) * emission
            scales[time] = alpha.sum()
            alphas[time] = alpha = alpha / scales[time]
        betas = np.ones_like(alphas)
        for time in range(len(emissions) - 1, 0, -1):
            ahead = betas[time] * emissions[time] / scales[time]
            betas[time - 1] = stay * ahead + (moves @ (ahead * concepts).sum(axis=1))[:, None]

        total += np.log(scales).sum()
        by_emission = (alphas * betas).sum(axis=1) / emissions
        counts += table * (by_emission.T @ phones)
        if concept_means is not None:
            drawn = concepts * (entering * betas * (emissions / scales[:, None])[:, None]).sum(0)
            change = drawn - concepts * drawn.sum(axis=1, keepdims=True)
            slopes[0] += change.T @ regions - change.sum(axis=0)[:, None] * concept_means
        if phone_means is not None:
            change = phones * (by_emission @ table) - phones
            slopes[1] += change.T @ speech - change.sum(axis=0)[:, None] * phone_means
    return Expectation(float(total), counts, *slopes)
