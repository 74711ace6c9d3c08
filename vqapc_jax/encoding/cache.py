"""An encoder's frames on disk, a file for each window of audio, found by its samples' hash."""

import hashlib
from pathlib import Path

import numpy as np

from vqapc_jax.core.files import cache_path, private_folder

FORMAT_VERSION = 1


class FrameCache:
    """`name` differs between encoders whose frames differ at all."""

    def __init__(self, cache_dir: str | Path, name: str) -> None:
        self._root = private_folder(cache_dir, f"frames-v{FORMAT_VERSION}")
        self._folder = self._root / name

    def _path(self, samples: np.ndarray) -> Path:
        content = hashlib.sha256(samples.data).hexdigest()
        return self._folder / content[:2] / f"{content}.npy"

    def read(self, samples: np.ndarray, shape: tuple[int, int]) -> np.ndarray | None:
        """None when the frames are missing or damaged."""
        try:
            hidden = np.load(self._path(samples))
        except (OSError, ValueError, EOFError):
            return None
        return hidden if hidden.shape == shape else None

    def write(self, samples: np.ndarray, hidden: np.ndarray) -> None:
        with cache_path(self._path(samples), self._root.parent) as scratch:
            np.save(scratch, hidden)
