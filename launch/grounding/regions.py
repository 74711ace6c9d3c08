"""From a caption's regions to rows of features: ResNet-34's, or the user's own."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import jax
import numpy as np
import safetensors.numpy
from PIL import Image

from launch.grounding.arrays import read_array
from launch.progress import bar
from segmentation.multimodal.captions import Caption, Region
from segmentation.multimodal.resnet import ResNet34
from vqapc_jax.errors import InputError
from vqapc_jax.pretrained import model_files

_BATCH = 8
# COCO's boxes are rounded, and some pass the edge by this much.
_SLACK_PIXELS = 1.0


def load_resnet(name: str) -> ResNet34:
    """`name` is a Hugging Face name, `NAME@REVISION`, or a folder with `model.safetensors`."""
    try:
        (path,) = model_files(name, ["model.safetensors"])
        return ResNet34(safetensors.numpy.load_file(path))
    # The hub, its HTTP client and the Rust reader share no narrower type.
    except Exception as error:
        cause = (
            f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        )
        raise InputError(
            f"cannot load the ResNet-34 {name!r} ({cause}). Give --resnet a folder that holds its "
            "model.safetensors, or give the regions features of your own"
        ) from error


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
    """Each distinct region that has an image, stretched to a square. No image is decoded twice."""
    for path, places in _places(captions).items():
        image = _open(path, next(iter(places.values())), decode=True)
        for region, place in places.items():
            left, top, right, bottom = _corners(region, image.size, place)
            box = left, top, right, bottom
            yield region, image.resize((side, side), Image.Resampling.BICUBIC, box)


def resnet_features(captions: Sequence[Caption], network: ResNet34, side: int) -> list[np.ndarray]:
    """Scaled to unit length, since the length says more about contrast than about content."""
    embed, pictures = jax.jit(ResNet34.__call__), np.zeros((_BATCH, side, side, 3), np.uint8)
    features: dict[Region, np.ndarray] = {}
    waiting: list[Region] = []
    total = sum(map(len, _places(captions).values()))
    with bar("Looking", total, "region", iterable=crops(captions, side)) as progress:
        for done, (region, crop) in enumerate(progress, 1):
            pictures[len(waiting)] = np.asarray(crop)
            waiting.append(region)
            if len(waiting) == _BATCH or done == total:
                rows = np.asarray(embed(network, pictures))
                rows = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
                features.update(zip(waiting, rows, strict=False))
                waiting = []
    return [np.array([features[region] for region in each.regions or ()]) for each in captions]


def given_features(captions: Sequence[Caption]) -> list[np.ndarray]:
    read = functools.lru_cache(maxsize=64)(read_array)

    def vector(region: Region) -> np.ndarray:
        if not isinstance(region.features, Path):
            return np.array(region.features, np.float32)
        array = read(region.features)
        if region.row is not None and region.row >= len(array):
            raise InputError(f"{region.features}: has {len(array)} rows, and no row {region.row}")
        if region.row is None and array.ndim > 1 and len(array) > 1:
            raise InputError(f"{region.features}: has {len(array)} rows; give the region a row")
        return np.array(array if region.row is None else array[region.row], np.float32).ravel()

    found = []
    for caption in captions:
        with caption.blamed():
            vectors = [vector(region) for region in caption.regions or ()]
            if len(set(map(len, vectors))) > 1:
                raise InputError("its regions' features differ in length")
        found.append(np.array(vectors))
    return found
