"""The paper's simulated captions: regions of distinct classes, and their names in a row."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from segmentation.multimodal.config import CaptionSetConfig
from vqapc_jax.audio.reading import Samples, encode_audio
from vqapc_jax.core.files import write_bytes
from vqapc_jax.core.json_lines import write_json_lines
from vqapc_jax.core.progress import OnProgress, Progress, silent
from vqapc_jax.core.timebase import SAMPLE_RATE


class WordToken(NamedTuple):
    """One saying of a word."""

    samples: Samples
    span_s: tuple[float, float]
    phones: Sequence[str] = ()
    edges_s: Sequence[float] = ()  # one more than the phones


class ClassExamples(NamedTuple):
    """What captions can use for one class."""

    regions: Sequence[dict[str, Any]]
    takes: Sequence[WordToken]


@runtime_checkable
class CaptionSource(Protocol):
    @property
    def classes(self) -> Collection[str]: ...

    def check(self) -> None:
        """Load all that may fail to load."""

    def examples(self, name: str, out: Path, rng: np.random.Generator) -> ClassExamples:
        """A class's regions and speech. Files that they need are written under `out`."""


def some(items: list, most: int, rng: np.random.Generator) -> list:
    """At most `most` of the items, at random and in their order."""
    return [items[index] for index in sorted(rng.permutation(len(items))[:most])]


def _split_examples(
    examples: ClassExamples, share: float, rng: np.random.Generator
) -> tuple[ClassExamples, ClassExamples]:
    """Two sets with nothing in common. Each has at least one region and one token."""

    def split(items: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        shuffled = [items[index] for index in rng.permutation(len(items))]
        held = int(np.clip(round(share * len(items)), 1, len(items) - 1))
        return shuffled[held:], shuffled[:held]

    regions, takes = split(examples.regions), split(examples.takes)
    return ClassExamples(regions[0], takes[0]), ClassExamples(regions[1], takes[1])


def _compose(
    by_class: Mapping[str, ClassExamples],
    ids: Sequence[str],
    size: int,
    out: Path,
    rng: np.random.Generator,
    advance: OnProgress,
) -> Iterator[dict[str, Any]]:
    """Write each caption's audio under `out`, and yield its record."""

    def pick(items: Sequence[Any]) -> Any:
        return items[int(rng.integers(len(items)))]

    classes = list(by_class)
    for name in ids:
        spoken = [classes[index] for index in rng.choice(len(classes), size, replace=False)]
        shown = [spoken[index] for index in rng.permutation(size)]
        takes = [pick(by_class[concept].takes) for concept in spoken]
        starts = np.cumsum([0, *(len(take.samples) for take in takes[:-1])]) / SAMPLE_RATE
        record: dict[str, Any] = {
            "id": name,
            "concepts": shown,
            "regions": [pick(by_class[concept].regions) for concept in shown],
            "audio": f"audio/{name}.flac",
        }
        for concept, take, start in zip(spoken, takes, starts, strict=True):
            span, edges = (np.add(start, each).round(4) for each in (take.span_s, take.edges_s))
            record.setdefault("words", []).append([*span.tolist(), concept])
            if take.phones:
                record.setdefault("phones", []).extend(take.phones)
                record.setdefault("times", []).extend(np.c_[edges[:-1], edges[1:]].tolist())
                record.setdefault("alignment", []).extend([concept] * len(take.phones))
        samples = np.concatenate([take.samples for take in takes])
        write_bytes(out / record["audio"], encode_audio(samples, "FLAC"))
        yield record
        advance(1 / len(ids))


def write_caption_set(
    source: CaptionSource,
    config: CaptionSetConfig,
    out: str | Path,
    rng: np.random.Generator,
    progress: Progress = silent,
) -> dict[str, int]:
    """Write `captions.jsonl`, `held_out.jsonl` and their audio. Returns their sizes, by stem."""
    source.check()
    out, by_class = Path(out), {}
    with progress("Gathering") as advance:
        for name in source.classes:
            by_class[name] = source.examples(name, out, rng)
            advance(1 / len(source.classes))
    counts, parts = {"captions": config.count}, [by_class]
    if config.held_out:
        halves = {
            name: _split_examples(each, config.held_out, rng) for name, each in by_class.items()
        }
        parts = [{name: both[side] for name, both in halves.items()} for side in (0, 1)]
        counts["held_out"] = max(1, round(config.count * config.held_out))
    for (stem, count), own in zip(counts.items(), parts, strict=True):
        with progress("Composing") as advance:
            ids = [f"{stem}_{index}" for index in range(count)]
            write_json_lines(
                out / f"{stem}.jsonl", _compose(own, ids, config.regions, out, rng, advance)
            )
    return counts
