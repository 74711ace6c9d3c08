"""The paper's measures. Those that `evaluate` has come from its code, with a phone as a second."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from segmentation.metrics import score_words
from segmentation.metrics.term_discovery import ratio, score_terms
from segmentation.multimodal.captions import Caption
from segmentation.multimodal.decoding import NULL
from segmentation.multimodal.results import Result, equal_spans, labels_at
from vqapc_jax.core.timebase import FRAMES_PER_SECOND, to_frames
from vqapc_jax.intervals import Interval

Scores = dict[str, float | None]
PhoneWords = Sequence[tuple[int, int, Hashable]]  # first phone, end and cluster


def score_phone_words(captions: Sequence[Caption], found: Sequence[PhoneWords]) -> Scores:
    """Every measure but accuracy, for any method that groups the phones of each caption."""
    phones: list[Interval] = []
    true_words: list[Interval] = []
    words: list[Interval] = []
    votes: Counter[tuple[Hashable, str | None]] = Counter()
    # Numbers stand for phones, so that none is taken for silence and no two spellings collide.
    numbers: dict[str, str] = {}
    for index, (caption, spans) in enumerate(zip(captions, found, strict=True)):
        # The captions lie on one axis, a second apart, since tokens are told apart by their times.
        truth, at = caption.reference.alignment or (), float(len(phones) + index)
        spelling = [
            numbers.setdefault(p, str(len(numbers))) for p in caption.phones or [""] * len(truth)
        ]
        phones += [Interval("", at + i, at + i + 1, phone) for i, phone in enumerate(spelling)]
        true_words += [
            Interval("", at + first, at + end, " ".join(spelling[first:end]))
            for first, end, concept in equal_spans(truth)
            if concept is not None
        ]
        words += [Interval("", at + first, at + end, str(label)) for first, end, label in spans]
        votes.update((label, each) for first, end, label in spans for each in truth[first:end])
    majorities = {cluster: count for (cluster, _), count in reversed(votes.most_common())}
    scores = {
        "purity": ratio(sum(majorities.values()), votes.total()),
        "coverage": ratio(votes.total(), len(phones)),
        "word_phones": ratio(votes.total(), len(words)),
        "true_word_phones": ratio(sum(w.end_s - w.start_s for w in true_words), len(true_words)),
    }
    if true_words:
        timed = score_words(true_words, words)
        scores |= {"boundary_f": timed["boundary_f"], "token_f": timed["token_f"]}
    if true_words and all(caption.phones is not None for caption in captions):
        terms = score_terms(true_words, phones, words)
        scores |= {"type_f": terms["phone_type_f"], "grouping_f": terms["grouping_f"]}
    return scores


def _score_phones(captions: Sequence[Caption], results: Sequence[Result]) -> Scores:
    right = [
        (*caption.names, None)[region] == truth
        for caption, result in zip(captions, results, strict=True)
        for region, truth in zip(result.regions, caption.reference.alignment or (), strict=True)
    ]
    words = [
        [(first, end, int(concepts[r])) for first, end, r in equal_spans(regions) if r != NULL]
        for regions, _, _, concepts in results
    ]
    return {"accuracy": ratio(sum(right), len(right))} | score_phone_words(captions, words)


def _score_times(captions: Sequence[Caption], results: Sequence[Result]) -> Scores:
    right = total = 0
    reference, found = [], []
    for caption, result in zip(captions, results, strict=True):
        words, name = np.reshape(result.words or [], (-1, 3)), str(caption.id)
        for start, end, concept in caption.reference.words or ():
            frames = np.arange(to_frames(start), to_frames(end))[:, None] + np.arange(2)
            regions = labels_at(frames / FRAMES_PER_SECOND, words[:, :2], words[:, 2].astype(int))
            right += sum(
                int((regions == r).sum()) for r, n in enumerate(caption.names) if n == concept
            )
            total += len(regions)
            reference.append(Interval(name, start, end, concept))
        for start, end, region in result.words or ():
            found.append(Interval(name, start, end, str(result.concepts[region])))
    timed = score_words(reference, found)
    kept = "whole_word_f", "boundary_f", "token_f", "lexicon_ari"
    return {"frame_accuracy": ratio(right, total)} | {f"timed_{n}": timed[n] for n in kept}


def has_phone_scores(caption: Caption, result: Result) -> bool:
    """A reference of phones says nothing of other segments, unless the phones have times."""
    return bool(caption.reference.alignment) and result.times is None


def score_results(captions: Sequence[Caption], results: Sequence[Result]) -> Scores:
    """The manual's measures that the references allow, by their names in `metrics.json`.

    They are shares of 1, or None for 0 of 0. Captions without a reference are left out.
    """
    both = list(zip(captions, results, strict=True))
    scores: Scores = {}
    if phoned := [(c, r) for c, r in both if has_phone_scores(c, r)]:
        scores |= _score_phones([c for c, _ in phoned], [r for _, r in phoned])
    if timed := [(c, r) for c, r in both if c.reference.words and r.words is not None]:
        scores |= _score_times([c for c, _ in timed], [r for _, r in timed])
    return scores
