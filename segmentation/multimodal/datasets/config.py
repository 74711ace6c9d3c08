"""The settings of a caption set."""

import dataclasses
from pathlib import Path

from vqapc_jax.core import Config, setting

VOICES = ("en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high")


@dataclasses.dataclass(frozen=True)
class CaptionSetConfig(Config):
    """Building captions."""

    coco: Path | None = setting(None, "COCO's instances file, in JSON.")
    images: Path | None = setting(None, "Its photographs. Unset, `images` beside that file.")
    voices: tuple[str, ...] = setting(VOICES, "Piper voices: NAME, NAME@REVISION or .onnx.")
    takes: int = setting(15, "Times that each class's name is synthesised.", at_least=2)
    smallest_box: float = setting(32.0, "Shortest side of a usable box, in pixels.", at_least=1)
    fewest_boxes: int = setting(10, "A class with fewer usable boxes is left out.", at_least=2)
    mnist: Path | None = setting(None, "A folder with MNIST's IDX files.")
    clips: Path | None = setting(None, "A Speech Commands folder, with `zero` to `nine`.")
    per_class: int = setting(200, "Most regions, and most clips, of each class.", at_least=2)
    count: int = setting(2541, "Captions in captions.jsonl.", at_least=1, at_most=10**6)
    regions: int = setting(5, "Regions in each caption.", at_least=1, at_most=100)
    held_out: float = setting(
        0.2,
        "Share of the regions and clips kept for held_out.jsonl, and its size beside count.",
        at_least=0,
        below=1,
    )
