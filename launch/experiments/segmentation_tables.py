"""The thesis's Tables 10, 11 and 19, and setting ours beside them."""

from collections.abc import Mapping
from typing import NamedTuple

from launch.experiments import markdown_table, published


class Column(NamedTuple):
    method: str
    codebook_size: int

    @property
    def name(self) -> str:
        return self.method if self.method == "eskmeans" else f"{self.method}_{self.codebook_size}"


class ThesisTable(NamedTuple):
    title: str
    columns: Mapping[str, Column]


def _by_codebook(method: str) -> dict[str, Column]:
    return {f"{size} codes": Column(method, size) for size in (128, 256, 512)}


TABLE_10 = ThesisTable("Table 10: the adaptor grammar", _by_codebook("ag"))
TABLE_11 = ThesisTable("Table 11: transitional probabilities", _by_codebook("tp"))
TABLE_19 = ThesisTable(
    "Table 19: VQ segmentation against ES-KMeans",
    {"512 codes with AG": Column("ag", 512), "ES-KMeans": Column("eskmeans", 512)},
)

PUBLISHED_WORDS = 500

# For each key of a run's metrics, its row and format.
ROWS = {
    "segments": ("Number of segments", ".0f"),
    "valid_words": ("Recognised valid words", ".0f"),
    "recognition_rate": ("Recognition rate", ".2%"),
    "over_segmentation": ("Over-segmentation", ".2%"),
    "valid_per_segment": ("Valid words / segments", ".2%"),
    "whole_word_f": ("Whole-word F", ".2f"),
    "codes_used": ("Codes in use", ".0f"),
}


def thesis_metrics(system: Column) -> dict[str, float]:
    segments, valid = published("segmentation")[system.name]
    return {
        "segments": segments,
        "valid_words": valid,
        "recognition_rate": valid / PUBLISHED_WORDS,
        "over_segmentation": segments / PUBLISHED_WORDS - 1,
        "valid_per_segment": valid / segments,
    }


def compare(table: ThesisTable, ours: Mapping[Column, Mapping[str, float]]) -> str:
    columns: dict[str, Mapping[str, float]] = {}
    for heading, system in table.columns.items():
        columns |= {f"{heading}, thesis": thesis_metrics(system), f"{heading}, here": ours[system]}
    rows = [
        [label, *(format(each[key], style) if key in each else "" for each in columns.values())]
        for key, (label, style) in ROWS.items()
    ]
    return markdown_table(table.title, ["", *columns], rows)
