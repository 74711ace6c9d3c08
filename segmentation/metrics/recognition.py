"""Judging what a listener heard, with the thesis's rates."""

from collections.abc import Callable, Sequence

from segmentation.formats.labels import known_words
from segmentation.metrics.overlaps import OverlapIndex
from segmentation.metrics.words import in_unknown_speech
from vqapc_jax.intervals import Interval


def score_recognition(
    reference: Sequence[Interval],
    heard: Sequence[tuple[Interval, str]],
    task_word: Callable[[str], str],
) -> dict[str, float | None]:
    """How many segments are the word that was heard, and the thesis's two rates.

    Args:
        reference: The true words, with any unknown speech.
        heard: Each segment, and the task word heard in it or "".
        task_word: The task word that a reference label is, or "".
    """
    words, index = known_words(reference), OverlapIndex(reference)
    present = sum(bool(task_word(word.label)) for word in words)
    valid = [(segment, word) for segment, word in heard if word]
    judged = [(index.closest(s), word) for s, word in valid if not in_unknown_speech(index, s)]
    right = sum(truth is not None and task_word(truth.label) == word for truth, word in judged)
    return {
        "heard_rightly": right,
        "heard_wrongly": len(judged) - right,
        "recognition_rate": len(valid) / present if present else None,
        "over_segmentation": len(heard) / len(words) - 1,
    }
