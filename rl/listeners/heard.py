"""`heard.tsv`: each segment and the task word heard in it. Row i is the agent's action i."""

import csv
import io
import itertools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from vqapc_jax.core import InputError
from vqapc_jax.core.files import read_lines, write_text
from vqapc_jax.intervals import Interval, parse_interval

# Version 2 is that of a row whose text has an apostrophe put before it, where a spreadsheet would
# take it for a formula. Other rows stay at 1, so that every release reads them.
_PLAIN, _GUARDED = 1, 2
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

_SEGMENT_COLUMNS = ("recording", "start", "end", "cluster")
_COLUMNS = (*_SEGMENT_COLUMNS, "heard", "version")


class Heard(NamedTuple):
    segment: Interval
    word: str  # "" when it is no task word


def write_heard(path: str | Path, rows: Iterable[Heard]) -> None:
    """Write one row for each segment, with times in seconds to four places."""
    text = io.StringIO()
    table = csv.writer(text, delimiter="\t", lineterminator="\n")
    table.writerow(_COLUMNS)
    for (recording, start, end, cluster), word in rows:
        cells, version = [recording, f"{start:.4f}", f"{end:.4f}", cluster, word], _PLAIN
        if any(cell.startswith(_FORMULA_STARTS) for cell in cells):
            cells = ["'" * cell.startswith((*_FORMULA_STARTS, "'")) + cell for cell in cells]
            version = _GUARDED
        table.writerow([*cells, version])
    write_text(path, text.getvalue())


def _parse_row(row: Mapping[str, str], place: str) -> Heard:
    cells = [row[name].strip() for name in _COLUMNS[:-1]]
    # A table library may write the column as floats.
    version = row.get("version", "").strip().removesuffix(".0") or str(_PLAIN)
    if version == str(_GUARDED):
        cells = [cell.removeprefix("'") for cell in cells]
    elif version != str(_PLAIN):
        raise InputError(f"{place}: format version {version} is not one of this release")
    return Heard(parse_interval(*cells[:-1], place=place), cells[-1])


def read_heard(path: str | Path) -> list[Heard]:
    """The rows of a table that `write_heard` wrote, which may since have been edited."""
    # Unless it is strict, the reader lets one stray quote swallow the rows after it.
    lines = csv.reader((f"{line}\n" for line in read_lines(path)), delimiter="\t", strict=True)
    header, rows, place = None, [], f"{path}:1"
    try:
        for cells in lines:
            if header is None and any(cell.strip() for cell in cells):
                header = [cell.strip().lower() for cell in cells]
                if absent := [name for name in _COLUMNS[:-1] if name not in header]:
                    raise InputError(f"{place}: the tab-separated header lacks {', '.join(absent)}")
            elif header:
                row = dict(itertools.zip_longest(header, cells[: len(header)], fillvalue=""))
                if any(row[name].strip() for name in _SEGMENT_COLUMNS):
                    rows.append(_parse_row(row, place))
            place = f"{path}:{lines.line_num + 1}"
    except csv.Error as error:
        raise InputError(f"{place}: {error}; look for a stray quotation mark") from error
    if not rows:
        raise InputError(f"{path}: holds no segments")
    return rows
