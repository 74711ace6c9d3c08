"""Caption files, and the commands that take them."""

import json

from launch.ground import DEMO_CAPTIONS
from segmentation.multimodal.captions import read_captions

RECORDING = DEMO_CAPTIONS.with_name("synthetic_digits.ogg")


def write(path, records, ending="\n", encoding="utf-8"):
    lines = (json.dumps(record, ensure_ascii=False) + ending for record in records)
    path.write_bytes("".join(lines).encode(encoding))
    return path


def read(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def run(command, out, *flags):
    assert command.COMMAND.execute([f"--out={out}", *flags]) == 0
    return json.loads((out / "metrics.json").read_text())


def captions_of(folder, *records):
    lines = [json.dumps({"id": index} | record) for index, record in enumerate(records)]
    (folder / "c.jsonl").write_text("\n".join(lines))
    return read_captions(folder / "c.jsonl")
