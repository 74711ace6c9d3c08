"""Reading true words or phones, and checking that they describe the audio."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from segmentation.formats.alignments import read_alignment
from segmentation.formats.labels import known_words, without_silence
from segmentation.metrics.words import check_describes
from vqapc_jax.audio.corpus import Recording
from vqapc_jax.core import InputError, blaming
from vqapc_jax.intervals import Interval

_SHORTEST_MEDIAN_S, _LONGEST_MEDIAN_S = 0.002, 20


def check_reference(
    path: str | Path, alignment: Sequence[Interval], recordings: Sequence[str]
) -> None:
    """Refuse a reference that lacks one of the recordings, or whose times are not seconds."""
    with blaming(path):
        check_describes(alignment, recordings)
    # This needs no audio.
    lengths_s = [each.end_s - each.start_s for each in without_silence(alignment)]
    median_s = statistics.median(lengths_s or [1])
    if not _SHORTEST_MEDIAN_S <= median_s <= _LONGEST_MEDIAN_S:
        raise InputError(
            f"{path}: its median interval is {median_s:g} s; times must be seconds, "
            "or samples in TIMIT's files"
        )


def check_within(
    path: str | Path, intervals: Sequence[Interval], recordings: Sequence[Recording]
) -> None:
    """Refuse intervals that lie outside the recordings."""
    durations = {recording.name: recording.duration_s for recording in recordings}
    for name, start_s, _, _ in intervals:
        if name not in durations:
            raise InputError(f"{path}: names the recording {name!r}, which the audio lacks")
        if start_s >= durations[name]:
            raise InputError(f"{path}: has a segment at {start_s} s, after {name!r} has ended")


def read_reference(
    path: str | Path, tier: str | None, recordings: Sequence[Recording]
) -> list[Interval]:
    """The speech of these recordings, known or not. Words of others could not have been found."""
    given = {each.name for each in recordings}
    alignment = read_alignment(path, tier, given)
    check_reference(path, alignment, sorted(given))
    words = [word for word in without_silence(alignment) if word.recording in given]
    if not known_words(words):
        raise InputError(f"{path}: the reference holds no words of this audio")
    check_within(path, words, recordings)
    return words
