"""Filling the report's template."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from launch.report.figures import learning_curve_svg, spectrogram_jpeg
from launch.report.rendering import data_url, load_template, sound_url
from launch.report.summaries import label_notice
from rl.lanes import Record
from rl.listeners.heard import Heard
from rl.task import Task
from segmentation.metrics.overlaps import OverlapIndex
from vqapc_jax.audio.corpus import Recording, read_segments
from vqapc_jax.audio.reading import Samples
from vqapc_jax.core.files import write_text
from vqapc_jax.core.timebase import boundary_seconds
from vqapc_jax.features import Piece
from vqapc_jax.intervals import Interval

_PIECES_SHOWN = 4
_EXAMPLES = 8
# Sound is most of the page's size, so smaller clusters get one example and the smallest a count.
_CLUSTERS_IN_FULL, _CLUSTER_EXAMPLES, _CLUSTERS_SHOWN = 40, 5, 300


class Cluster(NamedTuple):
    label: str
    actions: list[int]
    heard: tuple[str, int] | None  # the commonest task word, and in how many segments
    truth: tuple[str, int] | None  # the same for whole reference words


def _commonest(words: Sequence[str]) -> tuple[str, int] | None:
    return next(iter(Counter(filter(None, words)).most_common(1)), None)


def list_clusters(heard: Sequence[Heard], reference: Sequence[Interval]) -> list[Cluster]:
    """Largest first."""
    members = defaultdict(list)
    for action, row in enumerate(heard):
        members[row.segment.label].append(action)
    index = OverlapIndex(reference)

    def true_word(segment: Interval) -> str:
        word = index.whole_word(segment)
        return word.label if word else ""

    return [
        Cluster(
            label,
            actions,
            _commonest([heard[action].word for action in actions]),
            _commonest([true_word(heard[action].segment) for action in actions]),
        )
        for label, actions in sorted(members.items(), key=lambda item: -len(item[1]))
    ]


class Findings(NamedTuple):
    title: str
    recordings: Sequence[Recording]
    pieces: Sequence[Piece]
    heard: Sequence[Heard]
    reference: Sequence[Interval] | None
    task: Task
    record: Record | None  # absent when the task cannot be done


def _spread(items: Sequence[Any], count: int = _EXAMPLES) -> list[Any]:
    """A few examples from the whole length of the recording."""
    return list(items[:: max(1, len(items) // count)][:count])


def _spectrogram(piece: Piece, findings: Findings, longest: int) -> dict[str, Any]:
    """One row of the spectrogram, with what lies in it placed in percent of its width."""
    start, end = (boundary_seconds(piece.first_frame + frame) for frame in (0, len(piece.log_mel)))

    def placed(intervals: Sequence[Interval]) -> list[tuple]:
        return [
            (
                index,
                *(
                    100
                    * np.diff([start, max(each.start_s, start), min(each.end_s, end)])
                    / (end - start)
                ),
            )
            for index, each in enumerate(intervals)
            if each.recording == piece.recording and each.start_s < end and each.end_s > start
        ]

    return {
        "caption": f"{piece.recording}, {start:.1f} to {end:.1f} s",
        "width": 100 * len(piece.log_mel) / longest,
        "image": data_url("image/jpeg", spectrogram_jpeg(piece.log_mel)),
        "segments": placed([row.segment for row in findings.heard]),
        "reference": placed(findings.reference or []),
    }


def _read_in_order(findings: Findings, actions: Iterable[int]) -> dict[int, Samples]:
    ordered = sorted(set(actions), key=lambda action: findings.heard[action].segment)
    segments = [findings.heard[action].segment for action in ordered]
    return dict(zip(ordered, read_segments(findings.recordings, segments), strict=True))


def write_report(path: Path, findings: Findings, metrics: Mapping[str, Any]) -> None:
    pieces = findings.pieces[:_PIECES_SHOWN]
    longest = max((len(piece.log_mel) for piece in pieces), default=0)
    by_word: dict[str, list[int]] = {word: [] for word in (*findings.task.vocabulary, "")}
    for action, row in enumerate(findings.heard):
        by_word[row.word].append(action)
    clusters = list_clusters(findings.heard, findings.reference or [])
    learning = None
    if record := findings.record:
        curve = learning_curve_svg(record, len(findings.task.words))
        learning = metrics["learning"][0] | {
            "curve": data_url("image/svg+xml", curve),
            "seeds": len(record.steps),
            "spoken": record.spoken[0].tolist() if record.finished[0, -1] else [],
            "last_steps": record.steps[0, -1],
        }
    render = functools.partial(
        load_template("template.html").render,
        findings._asdict(),
        metrics=metrics,
        notice=label_notice(metrics),
        spectrograms=[_spectrogram(piece, findings, longest) for piece in pieces],
        by_word=by_word,
        clusters=clusters[:_CLUSTERS_IN_FULL],
        smaller=clusters[_CLUSTERS_IN_FULL:_CLUSTERS_SHOWN],
        unlisted=[len(cluster.actions) for cluster in clusters[_CLUSTERS_SHOWN:]],
        cluster_examples=_CLUSTER_EXAMPLES,
        learning=learning,
        spread=_spread,
    )
    # A first rendering lists the segments to play, so that each recording is decoded only once.
    played: list[int] = []
    render(sound=lambda *actions: played.extend(actions))
    clips = _read_in_order(findings, played)
    sound = functools.cache(lambda *actions: sound_url(clips[action] for action in actions))
    write_text(path, render(sound=sound))
