"""`training.jsonl` and `tensorboard/`: the same measurements, for programs and for watching."""

import time
from collections.abc import Sequence
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from vqapc_jax.core.json_lines import Row, append_row, read_rows, write_json_lines

FORMAT_VERSION = 1
LINES, EVENTS = "training.jsonl", "tensorboard"


def read_log(folder: str | Path) -> list[Row]:
    """The measurements of the training in `folder`, in order of step."""
    return read_rows(Path(folder, LINES), FORMAT_VERSION, strict=True)


class TrainingLog:
    def __init__(self, folder: Path, step: int) -> None:
        """Go on from `step`. Later rows are dropped, since those steps will be made again."""
        self._lines = folder / LINES
        rows = [row for row in read_log(folder) if row["step"] <= step]
        write_json_lines(self._lines, rows)
        # A running TensorBoard reads a new file from its start, but never an old one again.
        for earlier in (folder / EVENTS).glob("events.out.tfevents.*.vqapc"):
            earlier.unlink()
        # `EventFileWriter` imports any TensorFlow, and its thread prints a full disk's traceback.
        (folder / EVENTS).mkdir(exist_ok=True)
        name = f"events.out.tfevents.{time.time_ns()}.vqapc"
        self._events = RecordWriter((folder / EVENTS / name).open("wb"))
        self._add_events(rows)

    def add(self, step: int, measured: Row) -> None:
        row = {"step": step, "time": round(time.time(), 1)} | measured
        append_row(self._lines, FORMAT_VERSION, row)
        self._add_events([row])

    def close(self) -> None:
        self._events.close()

    def _add_events(self, rows: Sequence[Row]) -> None:
        for row in rows:
            names = [name for name in row if name not in ("version", "step", "time")]
            summary = {"value": [{"tag": name, "simple_value": row[name]} for name in names]}
            event = Event(wall_time=row["time"], step=row["step"], summary=summary)
            self._events.write(event.SerializeToString())
        self._events.flush()
