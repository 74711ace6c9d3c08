"""Caption files: JSON Lines, one caption and its regions a line. See `docs/grounding.md`."""

import contextlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segmentation.multimodal.batches import MOST_REGIONS, MOST_SEGMENTS
from vqapc_jax.core import InputError, blaming
from vqapc_jax.core.files import is_utf8, read_lines

_LATEST_S = 10**5


class Region(NamedTuple):
    image: Path | None = None
    box: tuple[float, ...] | None = None  # left, top, width and height, in pixels
    features: Path | tuple[float, ...] | None = None
    row: int | None = None  # of the `.npy` file of features


class TrueWord(NamedTuple):
    start_s: float
    end_s: float
    concept: str


class Reference(NamedTuple):
    """The truth, which only scoring reads."""

    alignment: tuple[str | None, ...] | None
    words: tuple[TrueWord, ...] | None

    @property
    def concepts(self) -> set[str]:
        return {*filter(None, self.alignment or ()), *(word.concept for word in self.words or ())}


class Caption(NamedTuple):
    id: str | int
    place: str  # how errors name it
    concepts: tuple[str, ...] | None
    regions: tuple[Region, ...] | None
    phones: tuple[str, ...] | None
    times: tuple[tuple[float, ...], ...] | None  # of each phone, or each row of `features`
    audio: Path | None
    span: tuple[float, ...] | None  # the part of the audio file that is this caption
    features: Path | None
    reference: Reference

    @property
    def names(self) -> tuple[str, ...]:
        """What an alignment calls each region: its concept, or else its index."""
        return self.concepts or tuple(map(str, range(len(self.regions or ()))))

    @property
    def files(self) -> list[Path]:
        of_regions = [part for region in self.regions or () for part in region]
        return [each for each in (self.audio, self.features, *of_regions) if isinstance(each, Path)]

    @property
    def time_array(self) -> np.ndarray | None:
        return None if self.times is None else np.reshape(self.times, (-1, 2))

    def blamed(self) -> contextlib.AbstractContextManager[None]:
        """Name this caption in any `InputError` of the block."""
        return blaming(self.place)


def _is_text(value: Any) -> bool:
    # JSON can spell half of a surrogate pair, which no output file could hold.
    return isinstance(value, str) and is_utf8(value)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e30


def _is_name(value: Any) -> bool:
    return _is_text(value) or type(value) is int


def _is_span(value: Any) -> bool:
    numbers = isinstance(value, list) and len(value) == 2 and all(map(_is_number, value))
    return numbers and 0 <= value[0] < value[1] < _LATEST_S


def _is_word(value: Any) -> bool:
    return (
        isinstance(value, list) and len(value) == 3 and _is_span(value[:2]) and _is_name(value[2])
    )


def _list(record: dict, key: str, valid: Callable[[Any], bool], kind: str) -> tuple | None:
    if (values := record.get(key)) is None:
        return None
    if not isinstance(values, list):
        raise InputError(f"{key} must be a list of {kind}")
    for value in values:
        if not valid(value):
            raise InputError(f"{key} must be a list of {kind}, and holds {json.dumps(value):.60}")
    return tuple(values)


def _path(record: dict, key: str, folder: Path) -> Path | None:
    if (name := record.get(key)) is None:
        return None
    if not _is_text(name) or not name or "\0" in name:
        raise InputError(f"{key} must be the path of a file")
    return folder / name


def _region(record: dict, folder: Path) -> Region:
    box, row = _list(record, "box", _is_number, "numbers"), record.get("row")
    if box is not None and (len(box) != 4 or min(box[2:]) <= 0):
        raise InputError(f"a box is left, top, and a width and height above 0, not {list(box)}")
    if row is not None and (type(row) is not int or row < 0):
        raise InputError(f"row must be a whole number from 0 up, not {json.dumps(row):.60}")
    in_file = isinstance(record.get("features"), str)
    features = (
        _path(record, "features", folder)
        if in_file
        else _list(record, "features", _is_number, "finite numbers")
    )
    image = _path(record, "image", folder)
    if not image and not features:
        raise InputError("a region needs an image or features")
    return Region(image, box, features, row)


def _caption(record: dict, place: str, folder: Path) -> Caption:
    concepts = _list(record, "concepts", _is_name, "names")
    regions = _list(record, "regions", lambda value: isinstance(value, dict), "objects")
    phones = _list(record, "phones", _is_name, "names")
    times = _list(record, "times", _is_span, "[start, end] in seconds")
    alignment = _list(record, "alignment", lambda v: v is None or _is_name(v), "concepts or nulls")
    words = _list(record, "words", _is_word, "[start, end, concept]")
    audio, features = _path(record, "audio", folder), _path(record, "features", folder)
    if (span := record.get("span")) is not None and not _is_span(span):
        raise InputError("span must be [start, end] in seconds")
    if concepts is None and regions is None:
        raise InputError("needs concepts or regions, even if the list is empty")
    for names, one, other in (
        ("concepts and regions", concepts, regions),
        ("phones and times", phones, times),
        ("phones and alignment", phones, alignment),
        ("times and alignment", times, alignment),
    ):
        if one is not None and other is not None and len(one) != len(other):
            raise InputError(f"{names} differ in length: {len(one)} and {len(other)}")
    if len(phones or times or ()) > MOST_SEGMENTS or len(concepts or regions or ()) > MOST_REGIONS:
        raise InputError(f"is past the limit of {MOST_SEGMENTS} phones or {MOST_REGIONS} regions")
    if times and sorted(times) != list(times):
        raise InputError("times must be in order")
    return Caption(
        record["id"],
        place,
        concepts and tuple(map(str, concepts)),
        regions and tuple(_region(each, folder) for each in regions),
        phones and tuple(map(str, phones)),
        times and tuple(map(tuple, times)),
        audio,
        span and tuple(span),
        features,
        Reference(
            alignment and tuple(None if name is None else str(name) for name in alignment),
            words and tuple(TrueWord(start, end, str(name)) for start, end, name in words),
        ),
    )


def make_caption(**fields: Any) -> Caption:
    """A caption from the fields of a line of a caption file, in which `id` may be left out.

    >>> make_caption(audio="a.wav", regions=[{"image": "a.jpg", "box": (0, 0, 50, 80)}]).names
    ('0',)
    """
    if unknown := fields.keys() - {*Caption._fields, *Reference._fields}:
        raise InputError(f"a caption has no field {min(unknown)!r}")
    text = json.dumps(fields, default=lambda v: str(v) if isinstance(v, Path) else v.tolist())
    place = f"caption {fields.get('id', 0)!r}"
    with blaming(place):
        return _caption({"id": 0} | json.loads(text), place, Path())


def read_captions(path: str | Path) -> list[Caption]:
    """Paths in the file are relative to its folder. The files that they name are not opened."""
    path = Path(path)
    captions: dict[str, Caption] = {}
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "too large a value")
            raise InputError(f"{path}:{number}: not one JSON object a line ({cause})") from None
        if not isinstance(record, dict) or not _is_name(record.get("id")):
            raise InputError(
                f"{path}:{number}: expected an object with an id, text or whole number"
            )
        place = f"{path}:{number}: caption {record['id']!r}"
        if str(record["id"]) in captions:
            raise InputError(f"{place}: the id is used twice")
        with blaming(place):
            captions[str(record["id"])] = _caption(record, place, path.parent)
    if not captions:
        raise InputError(f"{path}: holds no captions")
    return list(captions.values())
