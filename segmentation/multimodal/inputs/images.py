"""Opening the images of captions, and cutting out their regions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from segmentation.multimodal.captions import Caption, Region
from vqapc_jax.core import InputError

# COCO's boxes are rounded, and some pass the edge by this much.
_SLACK_PIXELS = 1.0


def _corners(region: Region, size: tuple[int, int], place: str) -> tuple[float, ...]:
    left, top, width, height = region.box or (0, 0, *size)
    corners = np.array([left, top, left + width, top + height], float)
    inside = corners.clip(0, size * 2)
    if abs(corners - inside).max() > _SLACK_PIXELS or (inside[:2] >= inside[2:]).any():
        raise InputError(
            f"{place}: the box {[left, top, width, height]} lies outside {region.image}, which is "
            f"{size[0]} by {size[1]}; a box is left, top, width and height"
        )
    return tuple(inside.tolist())


def _rgb(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips deep grey to white, and shows what is transparent."""
    if image.mode[0] in "IF":
        levels = np.nan_to_num(np.asarray(image, np.float32)).clip(min=0)
        white = 65535 if image.mode.startswith("I;16") else max(levels.max(), 1e-9)
        image = Image.fromarray(np.rint(levels * (255 / white)).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _open(path: Path, place: str, decode: bool = False) -> Image.Image:
    try:
        with Image.open(path) as image:
            return _rgb(image) if decode else image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{place}: {path}: cannot be read as an image") from error


def _places(captions: Sequence[Caption]) -> dict[Path, dict[Region, str]]:
    """The distinct regions of each image, with the first caption that shows each."""
    images: dict[Path, dict[Region, str]] = defaultdict(dict)
    for caption in captions:
        for region in caption.regions or ():
            if region.image:
                images[region.image].setdefault(region, caption.place)
    return images


def check_boxes(captions: Sequence[Caption]) -> None:
    """Reads only each image's header."""
    for path, places in _places(captions).items():
        size = _open(path, next(iter(places.values()))).size
        for region, place in places.items():
            _corners(region, size, place)


def crops(captions: Sequence[Caption], side: int) -> Iterator[tuple[Region, Image.Image]]:
    """Each distinct region that has an image, resized to a square. No image is decoded twice."""
    for path, places in _places(captions).items():
        image = _open(path, next(iter(places.values())), decode=True)
        for region, place in places.items():
            left, top, right, bottom = _corners(region, image.size, place)
            box = left, top, right, bottom
            yield region, image.resize((side, side), Image.Resampling.BICUBIC, box)
