"""The paper's simulated captions: regions of distinct classes, and their names in a row."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from launch.grounding.voices import Take
from vqapc_jax.audio import encode_audio
from vqapc_jax.files import write_bytes
from vqapc_jax.timebase import SAMPLE_RATE


class Stock(NamedTuple):
    """What captions can use for one class."""

    regions: Sequence[dict[str, Any]]
    takes: Sequence[Take]


def hold_out(stock: Stock, share: float, rng: np.random.Generator) -> tuple[Stock, Stock]:
    """Two stocks with nothing in common. Each has at least one region and one take."""

    def split(items: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        shuffled = [items[index] for index in rng.permutation(len(items))]
        held = int(np.clip(round(share * len(items)), 1, len(items) - 1))
        return shuffled[held:], shuffled[:held]

    regions, takes = split(stock.regions), split(stock.takes)
    return Stock(regions[0], takes[0]), Stock(regions[1], takes[1])


def compose_captions(
    stocks: Mapping[str, Stock], ids: Sequence[str], size: int, out: Path, rng: np.random.Generator
) -> Iterator[dict[str, Any]]:
    """Write each caption's audio under `out`, and yield its record."""

    def pick(items: Sequence[Any]) -> Any:
        return items[int(rng.integers(len(items)))]

    classes = list(stocks)
    for name in ids:
        spoken = [classes[index] for index in rng.choice(len(classes), size, replace=False)]
        shown = [spoken[index] for index in rng.permutation(size)]
        takes = [pick(stocks[concept].takes) for concept in spoken]
        starts = np.cumsum([0, *(len(take.samples) for take in takes[:-1])]) / SAMPLE_RATE
        record: dict[str, Any] = {
            "id": name,
            "concepts": shown,
            "regions": [pick(stocks[concept].regions) for concept in shown],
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
