"""Captions of handwritten digits, from MNIST's IDX files, compressed or not."""

import gzip
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from segmentation.multimodal.config import CaptionSetConfig
from segmentation.multimodal.datasets.composing import ClassExamples, WordToken, some
from vqapc_jax.audio.compose import Locate
from vqapc_jax.audio.corpus import find_recordings
from vqapc_jax.audio.reading import check_decodes, read_audio
from vqapc_jax.core import InputError
from vqapc_jax.core.files import atomic_path
from vqapc_jax.core.timebase import SAMPLE_RATE

_SHEET_COLUMNS = 100


def _find_files(folder: Path) -> tuple[Path, Path]:
    """The images and their labels. Of several pairs, the first by name: the test set's."""
    for images in sorted(folder.glob("*images*idx3-ubyte*")):
        labels = images.with_name(images.name.replace("images", "labels").replace("idx3", "idx1"))
        if images.is_file() and labels.is_file():
            return images, labels
    raise InputError(f"{folder}: holds no pair like t10k-images-idx3-ubyte.gz and its labels")


def _read_idx(path: Path, axes: int) -> np.ndarray:
    try:
        content = path.read_bytes()
        content = gzip.decompress(content) if path.suffix == ".gz" else content
        magic, *shape = np.frombuffer(content, ">u4", 1 + axes)
        if magic != 0x800 + axes:
            raise ValueError("its header is of another kind")
        return np.frombuffer(content, np.uint8, offset=4 * (1 + axes)).reshape(shape)
    except (ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path}: not an IDX file: {error}") from error


def _read_digits(images: Path, labels: Path) -> tuple[np.ndarray, np.ndarray]:
    """The pixels of each image, and its digit."""
    pixels, digits = _read_idx(images, 3), _read_idx(labels, 1)
    if len(pixels) != len(digits):
        raise InputError(f"{labels}: has {len(digits)} labels for {len(pixels)} images")
    return pixels, digits


class Digits:
    """A `CaptionSource` of MNIST's digits, with real clips of the `words` for 0 to 9."""

    def __init__(
        self,
        folder: Path,
        clips: Path,
        words: Sequence[str],
        options: CaptionSetConfig,
        locate: Locate,
        rng: np.random.Generator,
    ) -> None:
        files = _find_files(folder)
        images, labels = _read_digits(*files)
        self.classes: dict[str, tuple[list[np.ndarray], list[Path]]] = {}
        for digit, word in enumerate(words):
            said = [each.path for each in find_recordings(clips / word) if each.duration_s]
            drawn = list(images[labels == digit])
            if min(len(said), len(drawn)) < 2:
                raise InputError(f"{folder} and {clips} must have two images and clips of {word}")
            most = options.per_class
            self.classes[word] = some(drawn, most, rng), some(said, most, rng)
        paths = [path for _, said in self.classes.values() for path in said]
        self.inputs = {
            "mnist": {path.name: path for path in files},
            "clips": {path.relative_to(clips).as_posix(): path for path in paths},
        }
        self._locate = locate

    def check(self) -> None:
        check_decodes(self.inputs["clips"].values())

    def examples(self, name: str, out: Path, rng: np.random.Generator) -> ClassExamples:
        """The digits are boxes on one sheet, and their pixels are their features."""
        drawn, said = self.classes[name]
        (height, width), regions, takes = drawn[0].shape, [], []
        sheet = Image.new(
            "L", (width * _SHEET_COLUMNS, height * (len(drawn) // _SHEET_COLUMNS + 1))
        )
        files = {"image": f"digits/{name}.png", "features": f"digits/{name}.npy"}
        for row, image in enumerate(drawn):
            corner = row % _SHEET_COLUMNS * width, row // _SHEET_COLUMNS * height
            sheet.paste(Image.fromarray(image), corner)
            regions.append(files | {"box": [*corner, width, height], "row": row})
        with atomic_path(out / files["image"]) as scratch:
            sheet.save(scratch)
        with atomic_path(out / files["features"]) as scratch:
            np.save(scratch, np.reshape(drawn, (len(drawn), -1)))
        for samples in map(read_audio, said):
            span = self._locate(name, samples)
            takes.append(WordToken(samples, span or (0.0, len(samples) / SAMPLE_RATE)))
        return ClassExamples(regions, takes)
