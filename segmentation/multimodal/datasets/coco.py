"""Captions of photographs, from COCO's instances file."""

import json
import os
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from segmentation.multimodal.config import CaptionSetConfig
from segmentation.multimodal.datasets import voices
from segmentation.multimodal.datasets.composing import ClassExamples, some
from vqapc_jax.core import InputError
from vqapc_jax.core.files import read_lines


class Box(NamedTuple):
    image: Path
    box: list[float]


def _read_boxes(instances: Path, images: Path, smallest: float) -> dict[str, list[Box]]:
    """The boxes of single objects whose shorter side has `smallest` pixels or more."""
    text, boxes = "\n".join(read_lines(instances)), defaultdict(list)
    try:
        content = json.loads(text)
        names = {each["id"]: str(each["name"]) for each in content["categories"]}
        files = {each["id"]: images / each["file_name"] for each in content["images"]}
        for each in content["annotations"]:
            left, top, width, height = map(float, each["bbox"])
            if min(width, height) >= smallest and not each.get("iscrowd"):
                box = Box(files[each["image_id"]], [left, top, width, height])
                boxes[names[each["category_id"]]].append(box)
    except (ValueError, KeyError, TypeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{instances}: not COCO's instances format: {cause}") from error
    return dict(boxes)


class Photographs:
    """A `CaptionSource` of COCO's boxes, with synthetic speech."""

    def __init__(
        self, instances: Path, options: CaptionSetConfig, rng: np.random.Generator
    ) -> None:
        folder = options.images or instances.parent / "images"
        self.classes = {
            name: some(boxes, options.per_class, rng)
            for name, boxes in _read_boxes(instances, folder, options.smallest_box).items()
            if len(boxes) >= options.fewest_boxes
        }
        images = {each.image for boxes in self.classes.values() for each in boxes}
        if missing := [path for path in images if not path.is_file()]:
            raise InputError(f"{min(missing)}: no such photograph; name their folder as `images`")
        self._options, self._seed = options, int(rng.integers(2**31))
        self._voices: list[object] = []

    def check(self) -> None:
        names = self._options.voices
        self._voices = self._voices or [voices.load_voice(name, self._seed) for name in names]

    def examples(self, name: str, out: Path, rng: np.random.Generator) -> ClassExamples:
        regions = [
            {"image": Path(os.path.relpath(image.resolve(), out.resolve())).as_posix(), "box": box}
            for image, box in self.classes[name]
        ]
        speakers = [self._voices[take % len(self._voices)] for take in range(self._options.takes)]
        return ClassExamples(regions, [voices.say(voice, name, rng) for voice in speakers])
