"""The report of `ground`: regions, and the speech aligned to them, in matching colours."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from launch.grounding.regions import crops
from launch.grounding.sound import Sound, read_sounds
from launch.report.figures import spectrogram_jpeg
from launch.report.rendering import data_url, load_template, sound_url
from segmentation.multimodal.captions import Caption
from segmentation.multimodal.decoding import NULL
from segmentation.multimodal.results import Result, runs
from vqapc_jax.files import write_text
from vqapc_jax.timebase import SAMPLE_RATE

_CAPTIONS_SHOWN, _THUMBNAIL_PIXELS, _LONGEST_SHOWN_S = 16, 112, 30
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#d55e00", "#0072b2", "#c9bd1c")


def _colour(region: int) -> str:
    if region == NULL:
        return "#e3e8eb"
    return _COLOURS[region] if region < len(_COLOURS) else f"hsl({region * 137 % 360} 55% 55%)"


def _strip(caption: Caption, result: Result, sound: Sound) -> dict[str, Any]:
    """The spectrogram, with what lies in it placed in percent of its width."""

    def placed(start_s: float, end_s: float) -> str:
        left, right = 100 * (np.array([start_s, end_s]) - sound.start_s) / sound.duration_s
        return f"left: {left:.2f}%; width: {right - left:.2f}%"

    def clip(start_s: float, end_s: float) -> str:
        first, end = (max(0, round((t - sound.start_s) * SAMPLE_RATE)) for t in (start_s, end_s))
        return sound_url([sound.samples[first:end]])

    labelled = [*zip(caption.times or (), caption.phones or (), strict=False)]
    return {
        "image": data_url("image/jpeg", spectrogram_jpeg(sound.log_mel)),
        "sound": sound_url([sound.samples]),
        "stretches": [
            (placed(start, end), _colour(region), caption.names[region], clip(start, end))
            for start, end, region in result.stretches or ()
        ],
        "phones": [(placed(*times), phone) for times, phone in labelled],
        "words": [(placed(start, end), name) for start, end, name in caption.reference.words or ()],
    }


def _example(caption: Caption, result: Result, sound: Sound | None, pictures: Mapping) -> dict:
    regions = caption.regions or [None] * len(caption.names)
    playable = sound and sound.pieces and sound.duration_s <= _LONGEST_SHOWN_S
    phones = caption.phones if result.times is None else None
    spans = runs(result.regions.tolist())
    return {
        "id": caption.id,
        "regions": [
            (name, _colour(index), pictures.get(region))
            for index, (name, region) in enumerate(zip(caption.names, regions, strict=True))
        ],
        "strip": _strip(caption, result, sound) if sound and playable else None,
        "spelling": [
            (" ".join(phones[first:end]) if phones else f"{first}-{end - 1}", _colour(region))
            for first, end, region in spans
        ],
    }


def _shown(count: int) -> list[int]:
    return np.linspace(0, count - 1, min(count, _CAPTIONS_SHOWN)).round().astype(int).tolist()


def check_shown(captions: Sequence[Caption]) -> None:
    """Decode what the report will show, which learning may not need."""
    shown = [captions[index] for index in _shown(len(captions))]
    list(crops(shown, 1))
    list(read_sounds([caption for caption in shown if caption.audio]))


def write_report(
    path: Path,
    title: str,
    captions: Sequence[Caption],
    results: Sequence[Result],
    scores: Mapping[str, str],
) -> None:
    """`scores` are shown as they are, each over its name."""
    shown = [(captions[index], results[index]) for index in _shown(len(captions))]
    pictures = {}
    for region, crop in crops([caption for caption, _ in shown], _THUMBNAIL_PIXELS):
        crop.save(file := io.BytesIO(), "JPEG", quality=88)
        pictures[region] = data_url("image/jpeg", file.getvalue())
    audible = [c for c, result in shown if c.audio and result.stretches is not None]
    sounds = dict(zip((caption.id for caption in audible), read_sounds(audible), strict=True))
    examples = [_example(c, result, sounds.get(c.id), pictures) for c, result in shown]
    page = load_template("grounding.html")
    write_text(
        path, page.render(title=title, count=len(captions), scores=scores, examples=examples)
    )
