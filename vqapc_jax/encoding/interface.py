"""The interface of an encoder, which turns audio into frames at a stated rate."""

import abc
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
from jaxtyping import Float32, Int, Int32

from vqapc_jax.config import FeatureConfig
from vqapc_jax.core import InputError
from vqapc_jax.core.errors import check_shape
from vqapc_jax.core.timebase import LOG_MEL_CLOCK, Clock
from vqapc_jax.features.pieces import Piece, stream_pieces
from vqapc_jax.features.vad import find_speech
from vqapc_jax.intervals import Interval
from vqapc_jax.model.vqapc import VQAPC


class Audio(NamedTuple):
    """A recording's name, and its 16 kHz mono floats in consecutive blocks, such as `[samples]`."""

    name: str
    blocks: Iterable[np.ndarray] | None  # None where only stored features exist


def need_samples(name: str, blocks: Iterable[np.ndarray] | None) -> Iterable[np.ndarray]:
    if blocks is None:
        raise InputError(f"{name}: has no audio to encode")
    return blocks


class Frames(NamedTuple):
    """Consecutive frames of a recording."""

    recording: str
    first_frame: int
    clock: Clock
    hidden: Float32[np.ndarray, "frames size"]
    codes: Int32[np.ndarray, " frames"] | None = None
    piece: Piece | None = None  # the log-Mel frames of the same time, where they are known

    def interval(self, first: int | np.integer, end: int | np.integer, label: object) -> Interval:
        """The time that rows `first:end` take."""
        start_s, end_s = (self.clock.seconds(self.first_frame + int(row)) for row in (first, end))
        return Interval(self.recording, start_s, end_s, str(label))

    def need_codes(self) -> Int32[np.ndarray, " frames"]:
        if self.codes is None:
            raise InputError(f"{self.recording}: its frames have no codes; use `encode_corpus`")
        return self.codes

    def rows_of(self, piece_frames: np.ndarray) -> np.ndarray:
        """The rows that begin nearest to these frames of its `piece`."""
        assert self.piece
        frames = self.clock.convert(self.piece.first_frame + piece_frames, LOG_MEL_CLOCK)
        return (frames - self.first_frame).clip(0, len(self.hidden))

    def speech(self, heard: np.ndarray | None = None) -> Int[np.ndarray, "spans 2"]:
        """The first row and the end of each span of speech. Without a piece, all is speech.

        `heard` is `find_speech` of the piece, for a caller that has it already.
        """
        spans = np.array([[0, len(self.hidden)]])
        if self.piece:
            spans = self.rows_of(find_speech(self.piece) if heard is None else heard)
        return spans[spans[:, 1] > spans[:, 0]]


class Encoder(abc.ABC):
    """A subclass sets `clock` and `size`, and gives `encode`."""

    clock: Clock
    size: int  # of a frame
    codebook_size: int | None = None  # unset where the frames have no codes
    features: FeatureConfig = FeatureConfig()  # of the pieces
    layer: int | None = None
    trained_on_labels: bool | None = None  # unset where that is not known
    quantised_by: VQAPC | None = None  # the model whose last quantiser reads these frames
    files: Mapping[str, Path] = {}  # those that decide the frames, apart from the audio
    # Whether the frames are a function of the log-Mel pieces, and `encode` gives them with those.
    spectral: ClassVar[bool] = False

    @abc.abstractmethod
    def encode(self, audio: Iterable[Audio]) -> Iterator[Frames]:
        """Yield the frames of each recording in order, some at a time, in bounded memory.

        The blocks of one recording must be read to their end before the next recording is taken.
        """

    @property
    def identity(self) -> str:
        """Differs between encoders whose frames cannot be mixed, as far as that can be told."""
        return f"{self.size} at {self.clock.frame_rate:g}"

    def load(self) -> object:  # noqa: B027
        """Read now whatever would be read on first use, and so refuse it if it is damaged."""

    def encode_by_piece(self, audio: Iterable[Audio]) -> Iterator[Frames]:
        """The same frames as word discovery takes them: each piece's, together with that piece.

        A recording without blocks has no pieces, and is given whole. Names must differ.
        """
        if self.spectral:
            yield from self.encode(audio)
            return
        copies: dict[str, Sequence[Piece]] = {}

        def with_pieces() -> Iterator[Audio]:
            seen = set()
            for name, blocks in audio:
                if name in seen:
                    raise InputError(f"two recordings are named {name!r}")
                seen.add(name)
                if blocks is not None:
                    blocks, copy = itertools.tee(blocks)
                    copies[name] = list(stream_pieces(name, copy, self.features))
                yield Audio(name, blocks)

        for name, own in itertools.groupby(self.encode(with_pieces()), lambda f: f.recording):
            yield from _divide(join_frames(list(own)), copies.pop(name, None))


def join_frames(parts: Sequence[Frames]) -> Frames:
    """Consecutive frames of one recording as one."""
    hidden = np.concatenate([each.hidden for each in parts])
    codes = [each.codes for each in parts if each.codes is not None]
    return parts[0]._replace(
        hidden=hidden, codes=np.concatenate(codes) if codes else None, piece=None
    )


def _divide(whole: Frames, pieces: Sequence[Piece] | None) -> Iterator[Frames]:
    if pieces is None:
        yield whole
        return
    starts = whole.clock.convert(np.array([p.first_frame for p in pieces[1:]]), LOG_MEL_CLOCK)
    edges = [0, *starts.clip(0, len(whole.hidden)).tolist(), len(whole.hidden)]
    for piece, (first, end) in zip(pieces, itertools.pairwise(edges), strict=False):
        if end > first:
            codes = None if whole.codes is None else whole.codes[first:end]
            yield Frames(whole.recording, first, whole.clock, whole.hidden[first:end], codes, piece)


def check_frames(encoder: Encoder, encoded: Iterable[Frames]) -> None:
    """Refuse frames of another kind or rate, which would be misread in silence."""
    for each in encoded:
        if not isinstance(each, Frames):
            raise InputError(
                f"expected Frames, as `encode_corpus` gives, not {type(each).__name__}"
            )
        name, rows = f"the frames of {each.recording!r}", len(each.hidden)
        check_shape(each.hidden, (rows, encoder.size), name, f"(frames, {encoder.size})")
        if not rows or each.clock != encoder.clock or not np.isfinite(each.hidden).all():
            raise InputError(f"{name} must be finite, not empty, and on their encoder's clock")
        if each.codes is not None:
            check_shape(each.codes, (rows,), f"the codes of {each.recording!r}", "one a frame")
