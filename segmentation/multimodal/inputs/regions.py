"""The kinds of region: the user's own features, ResNet-34's, or listed concepts."""

import functools
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors.numpy

from segmentation.algorithms.chunks import unit_rows
from segmentation.multimodal.captions import Caption, Region
from segmentation.multimodal.config import EncoderOptions
from segmentation.multimodal.inputs.base import InputEncoder, number, read_array, vocabulary
from segmentation.multimodal.inputs.images import crops
from segmentation.multimodal.resnet import ResNet34
from segmentation.multimodal.segments import Segments
from vqapc_jax.core import InputError
from vqapc_jax.core.errors import loading
from vqapc_jax.core.pretrained import model_files
from vqapc_jax.core.progress import Progress, silent

_BATCH = 8


class Concepts(InputEncoder):
    @classmethod
    def lack(cls, caption: Caption) -> str | None:
        return "concepts" if caption.concepts is None and caption.regions else None

    def fit(self, captions: Sequence[Caption], *_: Any) -> None:
        self.settings["concepts"] = vocabulary(each.concepts for each in captions)

    def encode(self, captions: Sequence[Caption], progress: Progress = silent) -> list[Segments]:
        numbers = number([caption.concepts for caption in captions], self.settings["concepts"])
        return [Segments(each) for each in numbers]


class _Vectors(InputEncoder):
    """`needs` is the one field that every region must have."""

    @classmethod
    def lack(cls, caption: Caption) -> str | None:
        given = [region for region in caption.regions or () if getattr(region, *cls.needs)]
        return None if len(given) == len(caption.names) else f"regions with {cls.needs[0]}"


class GivenVectors(_Vectors):
    needs = ("features",)

    def encode(self, captions: Sequence[Caption], progress: Progress = silent) -> list[Segments]:
        read, found = functools.lru_cache(maxsize=64)(read_array), []
        for caption in captions:
            with caption.blamed():
                vectors = [_vector(region, read) for region in caption.regions or ()]
                if len(set(map(len, vectors))) > 1:
                    raise InputError("its regions' features differ in length")
            found.append(Segments(np.array(vectors)))
        return found


def _vector(region: Region, read: Callable[[Path], np.ndarray]) -> np.ndarray:
    if not isinstance(region.features, Path):
        return np.array(region.features, np.float32)
    array = read(region.features)
    if region.row is not None and region.row >= len(array):
        raise InputError(f"{region.features}: has {len(array)} rows, and no row {region.row}")
    if region.row is None and array.ndim > 1 and len(array) > 1:
        raise InputError(f"{region.features}: has {len(array)} rows; give the region a row")
    return np.array(array if region.row is None else array[region.row], np.float32).ravel()


class ResNetVectors(_Vectors):
    """Scaled to unit length, since the length says more about contrast than about content."""

    needs, reads = ("image",), ("resnet",)

    def fit(self, captions: Sequence[Caption], options: EncoderOptions, *_: Any) -> None:
        # A folder must still be found when the model is used from elsewhere.
        name = options.supervised.resnet
        self.settings["resnet"] = str(Path(name).resolve()) if Path(name).is_dir() else name
        self.settings["crop_pixels"] = options.supervised.crop_pixels

    def encode(self, captions: Sequence[Caption], progress: Progress = silent) -> list[Segments]:
        network, side = load_resnet(self.settings["resnet"]), self.settings["crop_pixels"]
        embed, batch = jax.jit(ResNet34.__call__), np.zeros((_BATCH, side, side, 3), np.uint8)
        total = len({region for each in captions for region in each.regions or ()})
        vectors: dict[Region, np.ndarray] = {}
        cropped = crops(captions, side)
        with progress("Encoding regions") as advance:
            while some := dict(itertools.islice(cropped, _BATCH)):
                batch[: len(some)] = list(map(np.asarray, some.values()))
                rows = np.asarray(embed(network, batch))
                rows = unit_rows(rows)
                vectors.update(zip(some, rows, strict=False))
                advance(len(some) / total)
        return [Segments(np.array([vectors[r] for r in each.regions or ()])) for each in captions]


def load_resnet(name: str) -> ResNet34:
    """`name` is a Hugging Face name, `NAME@REVISION`, or a folder with `model.safetensors`."""
    advice = "Set resnet to a folder with its model.safetensors, or give the regions features"
    with loading(f"the ResNet-34 {name!r}", advice):
        (path,) = model_files(name, ["model.safetensors"])
        return ResNet34(safetensors.numpy.load_file(path))
