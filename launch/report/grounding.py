"""The report of `ground`: regions, and the speech aligned to them, in matching colours."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from launch.report.figures import spectrogram_jpeg
from launch.report.rendering import data_url, load_template, sound_url
from segmentation.multimodal.captions import Caption
from segmentation.multimodal.decoding import NULL
from segmentation.multimodal.inputs.audio import CaptionAudio, read_caption_audio
from segmentation.multimodal.inputs.images import crops
from segmentation.multimodal.results import Result, equal_spans
from vqapc_jax.core.files import write_text
from vqapc_jax.core.timebase import SAMPLE_RATE

_CAPTIONS_SHOWN, _THUMBNAIL_PIXELS, _LONGEST_SHOWN_S = 16, 112, 30
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#d55e00", "#0072b2", "#c9bd1c")


def _colour(region: int) -> str:
    if region == NULL:
        return "#e3e8eb"
    return _COLOURS[region] if region < len(_COLOURS) else f"hsl({region * 137 % 360} 55% 55%)"


def _spectrogram(caption: Caption, result: Result, audio: CaptionAudio) -> dict[str, Any]:
    """The spectrogram, with what lies in it placed in percent of its width."""

    def placed(start_s: float, end_s: float) -> str:
        left, right = 100 * (np.array([start_s, end_s]) - audio.start_s) / audio.duration_s
        return f"left: {left:.2f}%; width: {right - left:.2f}%"

    def clip(start_s: float, end_s: float) -> str:
        first, end = (max(0, round((t - audio.start_s) * SAMPLE_RATE)) for t in (start_s, end_s))
        return sound_url([audio.samples[first:end]])

    labelled = [*zip(caption.times or (), caption.phones or (), strict=False)]
    return {
        "image": data_url("image/jpeg", spectrogram_jpeg(audio.log_mel)),
        "sound": sound_url([audio.samples]),
        "aligned": [
            (placed(start, end), _colour(region), caption.names[region], clip(start, end))
            for start, end, region in result.words or ()
        ],
        "phones": [(placed(*times), phone) for times, phone in labelled],
        "words": [(placed(start, end), name) for start, end, name in caption.reference.words or ()],
    }


def _example(
    caption: Caption, result: Result, audio: CaptionAudio | None, thumbnails: Mapping
) -> dict:
    regions = caption.regions or [None] * len(caption.names)
    playable = audio and audio.pieces and audio.duration_s <= _LONGEST_SHOWN_S
    phones = caption.phones if result.times is None else None
    spans = equal_spans(result.regions.tolist())
    return {
        "id": caption.id,
        "regions": [
            (name, _colour(index), thumbnails.get(region))
            for index, (name, region) in enumerate(zip(caption.names, regions, strict=True))
        ],
        "spectrogram": _spectrogram(caption, result, audio) if audio and playable else None,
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
    list(read_caption_audio([caption for caption in shown if caption.audio]))


def write_report(
    path: Path,
    title: str,
    captions: Sequence[Caption],
    results: Sequence[Result],
    scores: Mapping[str, str],
    notice: str = "",
) -> None:
    """`scores` are shown as they are, each over its name."""
    shown = [(captions[index], results[index]) for index in _shown(len(captions))]
    thumbnails = {}
    for region, crop in crops([caption for caption, _ in shown], _THUMBNAIL_PIXELS):
        crop.save(file := io.BytesIO(), "JPEG", quality=88)
        thumbnails[region] = data_url("image/jpeg", file.getvalue())
    audible = [c for c, result in shown if c.audio and result.words is not None]
    by_id = dict(zip((caption.id for caption in audible), read_caption_audio(audible), strict=True))
    examples = [_example(c, result, by_id.get(c.id), thumbnails) for c, result in shown]
    page = load_template("grounding.html")
    write_text(
        path,
        page.render(
            title=title, count=len(captions), scores=scores, notice=notice, examples=examples
        ),
    )
