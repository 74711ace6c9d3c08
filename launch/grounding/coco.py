"""Boxes of each class, from COCO's instances file."""

import json
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from vqapc_jax.errors import InputError
from vqapc_jax.files import read_lines


class Box(NamedTuple):
    image: Path
    box: list[float]


def read_boxes(instances: Path, images: Path, smallest: float) -> dict[str, list[Box]]:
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
