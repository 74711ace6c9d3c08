"""Build the multimodal paper's captions: regions of distinct classes, and their spoken names.

Give --coco for photographs with synthetic speech, or --mnist and --clips for handwritten digits
with real speech. Writes captions.jsonl, and held_out.jsonl, which shares no region or clip with it.
"""

import dataclasses
import os
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from launch.command import Command, CommonFlags
from launch.flags import Flags, Group, required
from launch.grounding import coco, mnist, voices
from launch.grounding.composing import Stock, compose_captions, hold_out
from launch.progress import bar
from launch.run_folder import Plan, check_outside, local_models, open_run
from rl.listeners.sphinx import SphinxAligner
from rl.task import DIGITS
from segmentation.multimodal.captions import write_json_lines
from vqapc_jax.audio import check_decodes, read_audio
from vqapc_jax.corpus import find_recordings
from vqapc_jax.errors import InputError
from vqapc_jax.files import atomic_path
from vqapc_jax.settings import Config, setting
from vqapc_jax.timebase import SAMPLE_RATE

_SHEET_COLUMNS = 100


@dataclasses.dataclass(frozen=True)
class BuilderFlags(Config):
    coco: Path | None = setting(None, "COCO's instances file, in JSON.")
    images: Path | None = setting(None, "Its photographs. Unset, `images` beside that file.")
    voices: tuple[str, ...] = setting(voices.VOICES, "Piper voices: NAME, NAME@REVISION or .onnx.")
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
        "Share of the regions and clips kept for held_out.jsonl, and its size beside --count.",
        at_least=0,
        below=1,
    )


def _some(items: list, most: int, rng: np.random.Generator) -> list:
    return [items[index] for index in sorted(rng.permutation(len(items))[:most])]


class _Photographs:
    def __init__(self, instances: Path, options: BuilderFlags, rng: np.random.Generator) -> None:
        folder = options.images or instances.parent / "images"
        self.classes = {
            name: _some(boxes, options.per_class, rng)
            for name, boxes in coco.read_boxes(instances, folder, options.smallest_box).items()
            if len(boxes) >= options.fewest_boxes
        }
        images = {each.image for boxes in self.classes.values() for each in boxes}
        if missing := [path for path in images if not path.is_file()]:
            raise InputError(f"{min(missing)}: no such photograph; give their folder as --images")
        self.inputs = {"coco": {"": instances}} | local_models("voices", *options.voices)
        self._options, self._seed = options, int(rng.integers(2**31))
        self._voices: list[object] = []

    def check(self) -> None:
        names = self._options.voices
        self._voices = self._voices or [voices.load_voice(name, self._seed) for name in names]

    def stock(self, name: str, out: Path, rng: np.random.Generator) -> Stock:
        regions = [
            {"image": Path(os.path.relpath(image.resolve(), out.resolve())).as_posix(), "box": box}
            for image, box in self.classes[name]
        ]
        speakers = [self._voices[take % len(self._voices)] for take in range(self._options.takes)]
        return Stock(regions, [voices.say(voice, name, rng) for voice in speakers])


class _Digits:
    def __init__(self, folder: Path, options: BuilderFlags, rng: np.random.Generator) -> None:
        files, clips = mnist.find_files(folder), required(options.clips, "clips")
        pictures, labels = mnist.read_digits(*files)
        self.classes: dict[str, tuple[list[np.ndarray], list[Path]]] = {}
        for digit, word in enumerate(DIGITS):
            said = [each.path for each in find_recordings(clips / word) if each.duration_s]
            drawn = list(pictures[labels == digit])
            if min(len(said), len(drawn)) < 2:
                raise InputError(f"{folder} and {clips} must have two images and clips of {word}")
            most = options.per_class
            self.classes[word] = _some(drawn, most, rng), _some(said, most, rng)
        paths = [path for _, said in self.classes.values() for path in said]
        self.inputs = {
            "mnist": {path.name: path for path in files},
            "clips": {path.relative_to(clips).as_posix(): path for path in paths},
        }
        self._aligner = SphinxAligner()

    def check(self) -> None:
        check_decodes(self.inputs["clips"].values())

    def stock(self, name: str, out: Path, rng: np.random.Generator) -> Stock:
        """The digits are boxes on one sheet, and their pixels are their features."""
        drawn, said = self.classes[name]
        (height, width), regions, takes = drawn[0].shape, [], []
        sheet = Image.new(
            "L", (width * _SHEET_COLUMNS, height * (len(drawn) // _SHEET_COLUMNS + 1))
        )
        files = {"image": f"digits/{name}.png", "features": f"digits/{name}.npy"}
        for row, picture in enumerate(drawn):
            corner = row % _SHEET_COLUMNS * width, row // _SHEET_COLUMNS * height
            sheet.paste(Image.fromarray(picture), corner)
            regions.append(files | {"box": [*corner, width, height], "row": row})
        with atomic_path(out / files["image"]) as scratch:
            sheet.save(scratch)
        with atomic_path(out / files["features"]) as scratch:
            np.save(scratch, np.reshape(drawn, (len(drawn), -1)))
        for samples in map(read_audio, said):
            span = self._aligner.locate(name, samples)
            takes.append(voices.Take(samples, span or (0.0, len(samples) / SAMPLE_RATE)))
        return Stock(regions, takes)


def main(flags: Flags) -> None:
    common, options = flags.get(CommonFlags), flags.get(BuilderFlags)
    rng = np.random.default_rng(common.seed)
    source: _Photographs | _Digits
    if options.coco and not options.mnist and not options.clips:
        source = _Photographs(options.coco, options, rng)
    elif options.mnist and not options.coco:
        source = _Digits(options.mnist, options, rng)
        check_outside(common.out, required(options.clips, "clips"), "clips")
    else:
        raise InputError("give either --coco, or --mnist and --clips")
    if len(source.classes) < options.regions:
        raise InputError(
            f"--regions is {options.regions}, and only {len(source.classes)} classes are usable"
        )
    outputs = ["captions.jsonl", "held_out.jsonl", "audio", "digits"]
    plan = Plan("make_captions", {"builder": options}, source.inputs, outputs, [source.check])
    with open_run(common, plan) as run:
        source.check()
        with bar("Gathering", len(source.classes), "class", iterable=source.classes) as names:
            stocks = {name: source.stock(name, run.path, rng) for name in names}
        parts = {"captions": (stocks, options.count)}
        if options.held_out:
            halves = {name: hold_out(each, options.held_out, rng) for name, each in stocks.items()}
            kept, held = ({name: both[side] for name, both in halves.items()} for side in (0, 1))
            count = max(1, round(options.count * options.held_out))
            parts = {"captions": (kept, options.count), "held_out": (held, count)}
        for part, (stocks, count) in parts.items():
            ids = [f"{part}_{index}" for index in range(count)]
            records = compose_captions(stocks, ids, options.regions, run.path, rng)
            with bar("Composing", count, "caption", iterable=records) as progress:
                write_json_lines(run.path / f"{part}.jsonl", progress)
            run.metrics[part] = count
            print(f"Wrote {count} captions of {len(stocks)} classes to {run.path / part}.jsonl")
        run.metrics["classes"] = len(stocks)


COMMAND = Command("make_captions", __doc__, [Group(BuilderFlags)], main)

if __name__ == "__main__":
    COMMAND.launch(sys.argv[1:])
