"""The results as Markdown."""

import itertools
import operator
from collections.abc import Iterator, Sequence
from typing import Any

from benchmarks.commands import COMMANDS
from benchmarks.features import FEATURES
from launch.experiments import markdown_table

Row = dict[str, Any]


def _number(value: float, digits: int = 3) -> str:
    return f"{float(f'{value:.{digits}g}'):,.10g}"


def _seconds(value: float) -> str:
    return f"{_number(value * 1000, 2)} ms" if value < 0.1 else f"{_number(value, 2)} s"


def _by(key: str, rows: Sequence[Row]) -> Iterator[tuple[str, list[Row]]]:
    return ((name, [*own]) for name, own in itertools.groupby(rows, operator.itemgetter(key)))


def _against_baselines(rows: Sequence[Row]) -> Iterator[list[str]]:
    for name, own in _by("feature", rows):
        usual = [row for row in own if row["size"] == FEATURES[name].sizes[1] and "rate" in row]
        if usual and not (ours := usual[0])["baseline"]:
            for row in (row for row in own if row["baseline"]):
                rates = [_number(ours["rate"]), row["baseline"], row.get("skipped", ""), "", ""]
                if "rate" in row:
                    ratio = f"{_number(ours['rate'] / row['rate'])}×"
                    rates[2:] = _number(row["rate"]), ratio, _number(row.get("peak_mb", 0), 2)
                yield [name, FEATURES[name].rate_unit, *rates[:-1], rates[-1].lstrip("0")]


def _by_size(rows: Sequence[Row]) -> Iterator[list[str]]:
    for name, own in _by("feature", [row for row in rows if not row["baseline"]]):
        sizes = (
            f"{', '.join(f'{size:,}' for size in FEATURES[name].sizes)} {FEATURES[name].size_unit}"
        )
        if skipped := own[-1].get("skipped"):
            yield [name, sizes, skipped, "", "", "", "", ""]
            continue
        steady = [row["steady_s"] for row in own]
        growth, peaks = _number(steady[2] / steady[1], 2), (row["peak_mb"] for row in own[1:])
        memory = ", ".join(_number(peak, 2) for peak in peaks)
        yield [
            name,
            sizes,
            _seconds(own[0]["first_s"]),
            *map(_seconds, steady),
            f"{growth}×",
            memory,
        ]


def _commands(rows: Sequence[Row]) -> Iterator[list[str]]:
    for name, own in _by("command", rows):
        command, last = COMMANDS[name], own[-1]
        sizes = f"{', '.join(f'{size:,}' for size in command.sizes)} {command.size_unit}"
        title = [f"`{name}`", sizes * bool(command.size_unit)]
        if "skipped" in last:
            yield [*title, last["skipped"], *[""] * 7]
            continue
        times = [_seconds(row["seconds"]) for row in own] + [""] * (4 - len(own))
        stages = ", ".join(
            f"{stage} {_number(taken, 2)}" for stage, taken in last["stages"].items()
        )
        facts = (
            ", ".join(_number(row["peak_mb"], 2) for row in own[-2:]),
            f"{last['busy_cores']:.1f}",
            str(last["programs"]),
        )
        yield [*title, *times, *facts, stages]


def markdown(results: dict[str, Any]) -> str:
    sections = {
        "Against baselines": markdown_table(
            "",
            ["Feature", "Per second", "Ours", "Baseline", "Its rate", "Ratio", "Its peak MB"],
            [*_against_baselines(results["api"])],
        ),
        "The API": markdown_table(
            "",
            ["Feature", "Sizes", "First call", "Small", "Usual", "Large", "Growth", "Peak MB"],
            [*_by_size(results["api"])],
        ),
        "The commands": markdown_table(
            "",
            [
                *("Command", "Sizes", "Empty cache", "Small", "Usual", "Large"),
                *("Peak MB", "Busy cores", "Programs", "Stages, s"),
            ],
            [*_commands(results["commands"])],
        ),
    }
    machine = "{device}, {cores} cores, Python {python}, JAX {jax}".format(**results)
    return machine + "".join(f"\n\n## {title}\n\n{body}" for title, body in sections.items()) + "\n"
