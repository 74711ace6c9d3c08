"""The multimodal paper's Tables 1 to 3, and setting ours beside them."""

from collections.abc import Mapping
from typing import NamedTuple

from launch.experiments import markdown
from launch.report.summaries import NAMES


class System(NamedTuple):
    method: str  # a grounding model, or a baseline that is not given the regions
    speech: str
    regions: str | None

    @property
    def name(self) -> str:
        return "_".join(part for part in self if part)


class SystemRow(NamedTuple):
    title: str
    system: System | None
    published: tuple[float | None, ...] = ()  # for each of the table's measures


class Table(NamedTuple):
    title: str
    measures: tuple[str, ...]
    rows: tuple[SystemRow, ...]


_MEASURES = "accuracy", "grouping_f", "boundary_f", "token_f", "type_f"

TABLE_1 = Table(
    "Table 1: concept to phone",
    _MEASURES,
    (
        SystemRow("HMM", System("paper", "phones", "concepts"), (97.0, 96.1, 90.0, 77.1, 24.0)),
        SystemRow("Adaptor grammar", System("ag", "phones", None), (None, None, 93.1, 85.1, 62.0)),
        SystemRow("Word model", System("word", "phones", "concepts")),
    ),
)
TABLE_2 = Table(
    "Table 2: concept to audio",
    _MEASURES,
    (
        SystemRow(
            "Re-sample", System("paper", "resample", "concepts"), (72.9, 54.9, 43.2, 17.1, 4.3)
        ),
        SystemRow(
            "CTC mean", System("paper", "ctc_mean", "concepts"), (75.2, 61.6, 47.2, 12.2, 1.2)
        ),
        SystemRow(
            "Recognised phones",
            System("paper", "ctc_phones", "concepts"),
            (85.3, 68.6, 55.8, 32.7, 5.2),
        ),
        SystemRow(
            "Segmental GMM; ES-KMeans here",
            System("eskmeans", "resample", None),
            (None, 25.2, 43.7, 11.6, 3.3),
        ),
        SystemRow("Word model, re-sample", System("word", "resample", "concepts")),
    ),
)
TABLE_3 = Table(
    "Table 3: image to audio",
    (*_MEASURES, "purity", "coverage", "word_phones"),
    (
        SystemRow(
            "Recognised phones",
            System("paper", "ctc_phones", "image"),
            (62.4, 41.1, 48.0, 17.0, 4.3, 46.1, 87, 6.34),
        ),
        SystemRow(
            "CTC mean",
            System("paper", "ctc_mean", "image"),
            (53.3, 32.0, 47.3, 7.7, 3.1, 46.1, 100, 6.35),
        ),
        SystemRow(
            "Adaptor grammar",
            System("ag", "ctc_phones", None),
            (None, None, 47.5, 28.2, 11.9, None, None, 4.41),
        ),
        SystemRow("DAVENet, not built here", None, (None, None, None, None, None, 53, 45, None)),
        SystemRow("Word model, recognised phones", System("word", "ctc_phones", "image")),
    ),
)


def compare(table: Table, ours: Mapping[System, Mapping[str, float | None]]) -> str:
    """Each cell is the paper's figure and then ours."""

    def cell(measure: str, published: float | None, found: float | None) -> str:
        scale, style = (1, ".2f") if measure == "word_phones" else (100, ".1f")
        values = published, None if found is None else scale * found
        return " / ".join("-" if value is None else format(value, style) for value in values)

    rows = []
    for title, system, figures in table.rows:
        found = ours.get(system, {}) if system else {}
        published = dict(zip(table.measures, figures, strict=False))
        rows.append([title, *(cell(m, published.get(m), found.get(m)) for m in table.measures)])
    return markdown(table.title, ["paper / here", *(NAMES[m] for m in table.measures)], rows)
