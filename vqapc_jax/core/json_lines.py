"""JSON Lines: whole files, and logs that grow by rows, each with its format's version."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from vqapc_jax.core.errors import InputError, WriteError
from vqapc_jax.core.files import write_text

Row = dict[str, Any]


def write_json_lines(path: str | Path, records: Iterable[Row]) -> None:
    """Write a whole file, with one record a line."""
    lines = (json.dumps(each, ensure_ascii=False, separators=(",", ":")) for each in records)
    # Python's `splitlines` would take these for the ends of lines.
    escapes = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
    write_text(path, "".join(f"{line.translate(escapes)}\n" for line in lines))


def append_row(path: str | Path, version: int, row: Row) -> None:
    """Add a row to a log, on a new line even if a crash cut the last one short."""
    try:
        with Path(path).open("ab+") as file:
            file.seek(max(file.tell() - 1, 0))
            start = "" if file.read() in b"\n" else "\n"
            file.write(f"{start}{json.dumps({'version': version} | row)}\n".encode())
    except OSError as error:
        raise WriteError(f"{path}: {error.strerror}") from error


def read_rows(path: str | Path, newest_version: int, *, strict: bool = False) -> list[Row]:
    """The rows of a log, if it exists. Damaged ones are left out.

    A log that is to be rewritten is read as `strict`: only its last row may be cut short.
    """
    path, rows = Path(path), []
    lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
    for number, line in enumerate(lines, 1):
        try:
            version = (row := json.loads(line))["version"]
        except (ValueError, KeyError, TypeError):
            if strict and (line.endswith(b"\n") or not line.startswith(b"{")):
                raise InputError(f"{path}:{number}: is not in a format of this release") from None
            continue
        if version not in range(1, newest_version + 1):
            raise InputError(f"{path}:{number}: format version {version} needs a newer release")
        rows.append(row)
    return rows
