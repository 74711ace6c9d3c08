"""Normalised features on disk, a file for each recording, found by the hash of its content."""

import dataclasses
import hashlib
import itertools
import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from vqapc_jax.audio.corpus import Recording, stream_recordings
from vqapc_jax.core import InputError
from vqapc_jax.core.files import cache_path, digest, map_files, private_folder
from vqapc_jax.core.timebase import to_frames
from vqapc_jax.features import FeatureConfig, Piece, stream_pieces
from vqapc_jax.log_mel import MEL_BINS

FORMAT_VERSION = 1

_VALUE, _COUNT = np.dtype("<f4"), np.dtype("<i8")
_FRAME_BYTES = MEL_BINS * _VALUE.itemsize
# A stated length may include a codec's padding.
_SLACK_FRAMES = to_frames(0.2)


@dataclasses.dataclass(frozen=True, slots=True)
class CachedPiece:
    """Rows are read when sliced. A memory map would count all that was ever read as ours."""

    path: Path
    first: int
    frames: int

    def __len__(self) -> int:
        return self.frames

    def __getitem__(self, frames: slice) -> np.ndarray:
        start, stop, _ = frames.indices(self.frames)
        with self.path.open("rb", buffering=0) as file:
            file.seek((self.first + start) * _FRAME_BYTES)
            content = file.read((stop - start) * _FRAME_BYTES)
        if len(content) != (stop - start) * _FRAME_BYTES:
            raise InputError(f"{self.path}: was cut short while in use; start again")
        return np.frombuffer(content, _VALUE).reshape(-1, MEL_BINS)


def cache_features(
    recordings: Sequence[Recording],
    config: FeatureConfig,
    cache_dir: str | Path,
    *,
    start: int = 0,
    digest: Callable[[Path], str] = digest,
    on_recording: Callable[[Recording], object] = lambda recording: None,
) -> list[CachedPiece]:
    """Compute the features that the cache lacks. One error names all files that cannot be read.

    Args:
        recordings: As `find_recordings` gives them.
        config: That of the model's recipe.
        cache_dir: The features go in a folder of their own within it.
        start: The index of the recording to begin with. Processes that share a cache divide the
            work when each has its own.
        digest: Gives a file's SHA-256, for a caller that has it already.
        on_recording: Called as each is done.

    Returns:
        The pieces of all recordings, in order, as `train` takes them.
    """
    settings = hashlib.sha256(json.dumps(dataclasses.asdict(config)).encode()).hexdigest()[:16]
    folder = private_folder(cache_dir, f"features-v{FORMAT_VERSION}") / settings

    def cached(own: Sequence[Recording]) -> list[list[CachedPiece]]:
        """The recordings of one file, which is hashed and decoded once."""
        content = digest(own[0].path)
        paths = {each: folder / content[:2] / (content + each.part) for each in own}
        found = {each: _read_index(paths[each], each.duration_s) for each in own}
        missing = [each for each in own if found[each] is None]
        for each, blocks in zip(missing, stream_recordings(missing), strict=True):
            found[each] = _write(paths[each], stream_pieces(each.name, blocks, config))
        for each in own:
            on_recording(each)
        return [found[each] or [] for each in own]

    files = itertools.groupby([*recordings[start:], *recordings[:start]], lambda each: each.path)
    found = [each for own in map_files(cached, [list(own) for _, own in files]) for each in own]
    first = len(found) - start
    return [piece for pieces in found[first:] + found[:first] for piece in pieces]


def _pieces(path: Path, lengths: Sequence[int]) -> list[CachedPiece]:
    firsts = np.cumsum([0, *lengths]).tolist()
    return [CachedPiece(path, *span) for span in zip(firsts, lengths, strict=False)]


def _write(path: Path, pieces: Iterable[Piece]) -> list[CachedPiece]:
    """The frames, then each piece's length, then the number of pieces."""
    lengths = []
    with cache_path(path, path.parents[3]) as scratch, scratch.open("wb") as file:
        for piece in pieces:
            file.write(piece.features.astype(_VALUE).tobytes())
            lengths.append(len(piece.log_mel))
        file.write(np.array([*lengths, len(lengths)], _COUNT).tobytes())
    return _pieces(path, lengths)


def _read_index(path: Path, duration_s: float) -> list[CachedPiece] | None:
    """None when the file is missing, is not as long as it says, or lacks part of its recording."""
    size = path.stat().st_size if path.exists() else 0
    if size < _COUNT.itemsize:
        return None
    count = int(np.fromfile(path, _COUNT, offset=size - _COUNT.itemsize)[0])
    frames_end = size - (count + 1) * _COUNT.itemsize
    if count < 0 or frames_end < 0:
        return None
    lengths = np.fromfile(path, _COUNT, count, offset=frames_end).tolist()
    whole = sum(lengths) >= to_frames(duration_s) - _SLACK_FRAMES
    return _pieces(path, lengths) if whole and sum(lengths) * _FRAME_BYTES == frames_end else None
