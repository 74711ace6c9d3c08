"""Scoring an encoder's frames and codes against reference words and phones."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float
from scipy import stats

from segmentation.algorithms.chunks import unit_rows
from segmentation.formats.labels import known_words
from segmentation.metrics.words import select_judged
from vqapc_jax.encoding.interface import Frames, join_frames
from vqapc_jax.intervals import Interval, by_recording

_PARTS, _MOST_WORDS = 4, 4000


def _rows(array: np.ndarray, interval: Interval, frame_rate: float) -> np.ndarray:
    """At least one."""
    first = min(round(interval.start_s * frame_rate), len(array) - 1)
    return array[first : max(round(interval.end_s * frame_rate), first + 1)]


def _pooled(rows: np.ndarray) -> np.ndarray:
    edges = itertools.pairwise(np.linspace(0, len(rows), _PARTS + 1))
    return np.array([rows[int(start) : math.ceil(end)].mean(axis=0) for start, end in edges])


def word_ap(vectors: Float[np.ndarray, "words size"], words: Sequence[Interval]) -> float | None:
    """Average precision of "same word" over pairs from different recordings, ranked by cosine."""
    vectors = unit_rows(vectors - vectors.mean(axis=0))
    recording, label = (np.unique_inverse([word[field] for word in words])[1] for field in (0, 3))
    judged = recording[:, None] < recording
    ranks = np.flatnonzero(
        (label[:, None] == label)[judged][np.argsort(-(vectors @ vectors.T)[judged])]
    )
    return float(np.mean(np.arange(1, len(ranks) + 1) / (ranks + 1))) if len(ranks) else None


def pnmi(counts: Counter[tuple[str, int]]) -> float | None:
    """The mutual information of phone and code over the phone's entropy (Hsu et al. 2021)."""

    def entropy(side: int) -> float:
        return stats.entropy(np.bincount(np.unique_inverse([k[side] for k in counts])[1], joint))

    joint = list(counts.values())
    if len({phone for phone, _ in counts}) < 2:
        return None
    return float((entropy(0) + entropy(1) - stats.entropy(joint)) / entropy(0))


def score_frames(
    frames: Iterable[Frames], words: Sequence[Interval], phones: Sequence[Interval] = ()
) -> dict[str, Any]:
    """Score frames by the measures of `docs/evaluation.md`, one recording at a time.

    Args:
        frames: As `Encoder.encode` gives them.
        words: The true words of those recordings, and of no others.
        phones: Their true phones, for PNMI.

    Returns:
        `word_ap`, which is None where no word is in two recordings, and the `words` that it rests
        on. With phones and codes, also `pnmi` and `codes_used`.
    """
    tokens = sorted(select_judged(words, []).words, key=lambda word: word.recording)
    tokens = tokens[:: max(1, -(-len(tokens) // _MOST_WORDS))]
    tokens_in, phones_in = by_recording(tokens), by_recording(known_words(phones))
    pooled, scored, used = [], [], set()
    pairs: Counter[tuple[str, int]] = Counter()
    moments: Any = 0.0
    for name, parts in itertools.groupby(frames, lambda each: each.recording):
        _, _, (rate, _), hidden, codes, _ = join_frames(list(parts))
        moments += np.array([(hidden.astype(float) ** power).sum(axis=0) for power in range(3)])
        scored += (own := tokens_in.get(name, []))
        pooled += [_pooled(_rows(hidden, word, rate)) for word in own]
        if codes is not None and phones:
            used.update(np.unique(codes).tolist())
            for phone in phones_in.get(name, []):
                pairs.update((phone.label, code) for code in _rows(codes, phone, rate).tolist())
    result: dict[str, Any] = {"words": len(scored), "word_ap": None}
    if scored:
        mean, square = moments[1:] / moments[0]
        spread = (np.sqrt((square - mean**2).clip(0)) + 1e-6).astype(np.float32)
        result["word_ap"] = word_ap((np.array(pooled) / spread).reshape(len(scored), -1), scored)
    return result | ({"pnmi": pnmi(pairs), "codes_used": len(used)} if used else {})
