"""`heard.tsv`: each segment and the task word heard in it. Row i is the agent's action i."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from vqapc_jax.errors import InputError
from vqapc_jax.files import read_lines, write_text
from vqapc_jax.intervals import Interval, parse_interval

FORMAT_VERSION = "1"

_SEGMENT_COLUMNS = ("recording", "start", "end", "cluster")
_COLUMNS = (*_SEGMENT_COLUMNS, "heard", "version")


class Heard(NamedTuple):
    segment: Interval
    word: str  # "" when it is no task word


def write_heard(path: Path, rows: Iterable[Heard]) -> None:
    text = io.StringIO()
    table = csv.writer(text, delimiter="\t", lineterminator="\n")
    table.writerow(_COLUMNS)
    for (recording, start, end, cluster), word in rows:
        table.writerow([recording, f"{start:.4f}", f"{end:.4f}", cluster, word, FORMAT_VERSION])
    write_text(path, text.getvalue())


def read_heard(path: Path) -> list[Heard]:
    table = csv.DictReader(read_lines(path), delimiter="\t", restval="")
    rows = []
    try:
        if absent := [name for name in _COLUMNS[:-1] if name not in (table.fieldnames or ())]:
            raise InputError(f"{path}:1: the tab-separated header lacks {', '.join(absent)}")
        for row in table:
            place = f"{path}:{table.line_num}"
            if not any(row[name].strip() for name in _SEGMENT_COLUMNS):
                continue
            if row.get("version", "").strip() not in ("", FORMAT_VERSION):
                raise InputError(
                    f"{place}: format version {row['version']} is not one of this release"
                )
            segment = parse_interval(*(row[name] for name in _SEGMENT_COLUMNS), place=place)
            rows.append(Heard(segment, row["heard"].strip()))
    except csv.Error as error:
        raise InputError(f"{path}:{table.line_num}: {error}") from error
    if not rows:
        raise InputError(f"{path}: holds no segments")
    return rows
