"""The user's own features: a folder with an array for each recording."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vqapc_jax.config import FRAME_RATES
from vqapc_jax.core import InputError, blaming
from vqapc_jax.core.errors import reading_file
from vqapc_jax.core.file_names import composed, list_files, name_files
from vqapc_jax.core.files import map_files
from vqapc_jax.core.timebase import LOG_MEL_CLOCK, SAMPLE_RATE, Clock
from vqapc_jax.encoding.interface import Audio, Encoder, Frames
from vqapc_jax.encoding.npz import FORMAT_VERSION

SUFFIXES = (".npy", ".npz")

_FRAMES_AT_ONCE = 4096
_MOST_CODES = 2**16
# Encoders lose or pad a few frames at either end, and some round their rate.
_SLACK_S, _SLACK_FRAMES, _SLACK_SHARE = 0.1, 3, 0.002


class _Arrays(NamedTuple):
    hidden: np.ndarray
    codes: np.ndarray | None
    clock: Clock | None
    trained_on_labels: bool | None


class _Summary(NamedTuple):
    frames: int
    size: int
    codes: int | None  # one more than the largest
    clock: Clock | None
    trained_on_labels: bool | None


def _load(path: Path) -> dict[str, np.ndarray]:
    try:
        content = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(content, np.ndarray):
            return {"hidden": content}
        with content:
            return dict(content)
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError("is not a NumPy file of numbers, or is cut short") from error


def _read(path: Path) -> _Arrays:
    with reading_file(path):
        arrays, clock = _load(path), None
        if "hidden" not in arrays and len(arrays) != 1:
            raise InputError(f"has no array named `hidden`, among {', '.join(arrays) or 'none'}")
        hidden = arrays.get("hidden", next(iter(arrays.values())))
        codes = arrays.get("codes")
        # A model's output often keeps its batch of one.
        if hidden.ndim == 3 and len(hidden) == 1:
            hidden, codes = hidden[0], None if codes is None else codes.ravel()
        if hidden.ndim != 2 or not hidden.shape[1] or hidden.dtype.kind != "f":
            found = f"{hidden.dtype} of shape {hidden.shape}"
            raise InputError(f"must hold floats of shape (frames, size), not {found}")
        if codes is not None and (
            codes.shape != hidden.shape[:1]
            or codes.dtype.kind not in "iu"
            or not ((codes >= 0) & (codes < _MOST_CODES)).all()
        ):
            raise InputError(f"`codes` must be one integer from 0 to {_MOST_CODES - 1} a frame")
        try:
            version = float(arrays.get("version", 0))
            if "frame_rate" in arrays:
                clock = Clock(float(arrays["frame_rate"]), float(arrays.get("offset_s", 0)))
        except (TypeError, ValueError):
            raise InputError("`version`, `frame_rate` and `offset_s` must be numbers") from None
        if version > FORMAT_VERSION:
            raise InputError(f"has version {version:g}, which needs a newer release")
        labelled = bool(arrays[key].any()) if (key := "trained_on_labels") in arrays else None
        return _Arrays(hidden, codes, clock or (LOG_MEL_CLOCK if version == 1 else None), labelled)


def _blocks(hidden: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    for first in range(0, len(hidden), _FRAMES_AT_ONCE):
        with np.errstate(over="ignore"):
            yield first, np.array(hidden[first : first + _FRAMES_AT_ONCE], np.float32)


def _summarise(path: Path) -> _Summary:
    hidden, codes, clock, labelled = _read(path)
    if not all(np.isfinite(block).all() for _, block in _blocks(hidden)):
        raise InputError(f"{path}: holds values that are not finite")
    count = None if codes is None else int(codes.max(initial=0)) + 1
    return _Summary(len(hidden), hidden.shape[1], count, clock, labelled)


def _choose_clock(stated: Clock | None, frame_rate: float | None) -> Clock:
    if stated and frame_rate is not None and not np.isclose(frame_rate, rate := stated.frame_rate):
        raise InputError(f"its files state a frame_rate of {rate:g}, not {frame_rate:g}")
    if not stated and frame_rate is None:
        raise InputError("its files state no frame_rate, so it must be given")
    clock, (lowest, highest) = stated or Clock(frame_rate or 0.0), FRAME_RATES
    if not (lowest <= clock.frame_rate <= highest and 0 <= clock.offset_s <= 1):
        raise InputError(f"frame_rate must be {lowest} to {highest}, and offset_s 0 to 1")
    return clock


class StoredFeatures(Encoder):
    """Arrays of shape (frames, size), such as `encode` writes. All are checked at once.

    Args:
        folder: Searched recursively for `NAME.npy`, or `NAME.npz` with `hidden` and any `codes`.
        frame_rate: Frames a second. Frame i begins at i / frame_rate. Unset, the files state it.
        names: The recordings that will be asked for. Unset, all in the folder.
    """

    def __init__(
        self,
        folder: str | Path,
        frame_rate: float | None = None,
        names: Iterable[str] | None = None,
    ) -> None:
        self._folder = folder = Path(folder)
        self.files = feature_files(folder, names)
        self._summaries = dict(
            zip(self.files, map_files(_summarise, self.files.values()), strict=True)
        )
        (name, first), *_ = self._summaries.items()
        for other, own in self._summaries.items():
            path, model = self.files[other], self.files[name]
            if own.size != first.size:
                sizes = f"{own.size} columns, and {model} has {first.size}"
                raise InputError(f"{path}: has {sizes}; each array needs a row for each frame")
            if own.clock != first.clock:
                raise InputError(f"{path}: does not state the same frame_rate as {model}")
            if bool(own.codes) != bool(first.codes):
                raise InputError(f"{path}: it and {model} must both have `codes`, or neither")
        with blaming(folder):
            self.clock, self.size = _choose_clock(first.clock, frame_rate), first.size
        self.codebook_size = max(each.codes or 0 for each in self._summaries.values()) or None
        labelled = {each.trained_on_labels for each in self._summaries.values()}
        self.trained_on_labels = True in labelled or (None if None in labelled else False)

    @property
    def durations_s(self) -> dict[str, float]:
        """Of each recording, by its frames."""
        return {name: own.frames / self.clock.frame_rate for name, own in self._summaries.items()}

    def without_audio(self) -> list[Audio]:
        """Every recording, as `encode` takes it."""
        return [Audio(name, None) for name in self.files]

    def check_lasts(self, name: str, seconds: float) -> None:
        """Refuse frames that do not cover the audio, since every time would be wrong."""
        frames, rate = self._summaries[name].frames, self.clock.frame_rate
        if abs(frames / rate - seconds) > _SLACK_S + _SLACK_FRAMES / rate + _SLACK_SHARE * seconds:
            raise InputError(
                f"{self.files[name]}: its {frames} rows last {frames / rate:.2f} s at a "
                f"frame_rate of {rate:g}, and its audio lasts {seconds:.2f} s"
            )

    def encode(self, audio: Iterable[Audio]) -> Iterator[Frames]:
        for name, blocks in audio:
            if name not in self.files:
                raise _lacking(self._folder, [name])
            if blocks is not None:
                self.check_lasts(name, sum(map(len, blocks)) / SAMPLE_RATE)
            hidden, codes, *_ = _read(self.files[name])
            for first, block in _blocks(hidden):
                own = None if codes is None else codes[first:][: len(block)].astype(np.int32)
                yield Frames(name, first, self.clock, block, own)


def _lacking(folder: Path, names: list[str]) -> InputError:
    more = f", nor for {len(names) - 1} more recordings" * (len(names) > 1)
    return InputError(f"{folder}: has no .npy or .npz file for {names[0]!r}{more}")


def feature_files(folder: str | Path, names: Iterable[str] | None = None) -> dict[str, Path]:
    """The file of each of `names`, by its stem or its path within the folder. Unset, every file."""
    files = name_files(folder := Path(folder), list_files(folder, SUFFIXES))
    if not files:
        raise InputError(f"{folder}: holds no .npy or .npz files")
    if names is None:
        return files
    by_path = {path.relative_to(folder).with_suffix("").as_posix(): path for path in files.values()}
    known = {composed(name): path for name, path in (by_path | files).items()}
    names = list(names)
    if missing := [name for name in names if composed(name) not in known]:
        raise _lacking(folder, missing)
    return {name: known[composed(name)] for name in names}
