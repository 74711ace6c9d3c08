"""MNIST's IDX files, compressed or not."""

import gzip
import zlib
from pathlib import Path

import numpy as np

from vqapc_jax.errors import InputError


def find_files(folder: Path) -> tuple[Path, Path]:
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


def read_digits(images: Path, labels: Path) -> tuple[np.ndarray, np.ndarray]:
    pictures, digits = _read_idx(images, 3), _read_idx(labels, 1)
    if len(pictures) != len(digits):
        raise InputError(f"{labels}: has {len(digits)} labels for {len(pictures)} images")
    return pictures, digits
