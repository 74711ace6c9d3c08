"""`training.jsonl` and `tensorboard/`: the same measurements, for programs and for watching."""

import json
import time
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from vqapc_jax.errors import InputError
from vqapc_jax.files import write_text

FORMAT_VERSION = 1
LINES, EVENTS = "training.jsonl", "tensorboard"

Row = dict[str, Any]


def read_rows(folder: Path) -> list[Row]:
    path, rows = folder / LINES, []
    lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
    for number, line in enumerate(lines, 1):
        try:
            row = json.loads(line)
        except ValueError:
            if line.startswith(b"{") and not line.endswith(b"\n"):
                break  # Cut short by a crash, before the checkpoint of its step.
            row = None
        if not isinstance(row, dict) or row.get("version") != FORMAT_VERSION:
            raise InputError(f"{path}:{number}: is not in a format of this release")
        rows.append(row)
    return rows


class TrainingLog:
    def __init__(self, folder: Path, step: int) -> None:
        """Go on from `step`. Later rows are dropped, since those steps will be made again."""
        self._lines = folder / LINES
        rows = [row for row in read_rows(folder) if row["step"] <= step]
        write_text(self._lines, "".join(json.dumps(row) + "\n" for row in rows))
        (folder / EVENTS).mkdir(exist_ok=True)
        # A running TensorBoard reads a new file from its start, but never an old one again.
        for earlier in (folder / EVENTS).glob("events.out.tfevents.*.vqapc"):
            earlier.unlink()
        # The library's own writers use a thread, where a full disk would go unreported.
        name = f"events.out.tfevents.{time.time_ns()}.vqapc"
        self._events = RecordWriter((folder / EVENTS / name).open("wb"))
        for row in rows:
            self._add_event(row)
        self._events.flush()

    def add(self, step: int, measured: Row) -> None:
        row = {"version": FORMAT_VERSION, "step": step, "time": round(time.time(), 1)} | measured
        with self._lines.open("a") as file:
            print(json.dumps(row), file=file)
        self._add_event(row)
        self._events.flush()

    def close(self) -> None:
        self._events.close()

    def _add_event(self, row: Row) -> None:
        names = [name for name in row if name not in ("version", "step", "time")]
        summary = Summary(value=[Summary.Value(tag=name, simple_value=row[name]) for name in names])
        event = Event(wall_time=row["time"], step=row["step"], summary=summary)
        self._events.write(event.SerializeToString())
