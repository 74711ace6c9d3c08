"""Which of a caption file's fields a model learns from, and the pairs that they give."""

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array

from launch.grounding import regions, speech
from launch.grounding.sound import span_of
from launch.grounding.speech import SpeechEncoder
from launch.grounding.symbols import number, vocabulary
from segmentation.multimodal.captions import Caption
from segmentation.multimodal.ctc import RecogniserConfig
from vqapc_jax.errors import InputError
from vqapc_jax.settings import Config, setting

DEMO = Path(__file__).parents[1] / "demo" / "drawn_digits.jsonl"

_REGION_KINDS = ("features", "resnet", "concepts")


@dataclasses.dataclass(frozen=True)
class CaptionFlags(Config):
    captions: Path | None = setting(None, "Captions, as JSON Lines. Unset, the demo.")
    transcribed: Path | None = setting(
        None, "Captions with audio and phones to train the CTC recogniser. Unset, the same ones."
    )
    resnet: str = setting(
        "timm/resnet34.a1_in1k", "A Hugging Face name, NAME@REVISION, or a folder."
    )
    crop_pixels: int = setting(
        224, "Side of the square that ResNet-34 sees of a box.", at_least=32, at_most=1024
    )


@dataclasses.dataclass(frozen=True)
class InputFlags(Config):
    speech: str = setting(
        "auto",
        "Listed phones, your features, even steps of raw audio, VQ-APC's units, resampled MFCCs "
        "or CTC states of timed phones, or recognised phones. Auto is features, steps or phones.",
        choices=("auto", *speech.NEEDS),
    )
    regions: str = setting(
        "auto",
        "Your features, ResNet-34's, or listed concepts. Auto is the first that captions have.",
        choices=("auto", *_REGION_KINDS),
    )
    checkpoint: Path | None = setting(
        None, "The VQ-APC of --speech=units. Unset, one is trained on the captions."
    )
    vqapc_steps: int = setting(800, "Updates of that training.", at_least=1, at_most=10**9)


class RegionEncoder(NamedTuple):
    kind: str
    settings: dict[str, Any]  # as JSON holds them


def _lack(caption: Caption, side: str, kind: str) -> str | None:
    """What the caption would need for this kind of speech or of regions."""
    if side == "speech":
        return next((name for name in speech.NEEDS[kind] if getattr(caption, name) is None), None)
    if kind == "concepts":
        return "concepts" if caption.concepts is None and caption.regions else None
    field = "image" if kind == "resnet" else "features"
    present = [getattr(region, field) for region in caption.regions or ()]
    return None if all(present) and len(present) == len(caption.names) else f"regions with {field}"


def choose(captions: Sequence[Caption], side: str, kind: str) -> str:
    """The kind to use for `side`, having checked that every caption has what it needs."""
    if kind == "auto":
        kinds = ("features", "steps", "phones") if side == "speech" else _REGION_KINDS
        # The first that any caption has, so that a faulty line is named and not worked around.
        telling = [caption for caption in captions if caption.names or side == "speech"]
        offered = (k for k in kinds if not all(_lack(caption, side, k) for caption in telling))
        kind = next(offered, kinds[-1])
    for caption in captions:
        if lack := _lack(caption, side, kind):
            raise InputError(f"{caption.place}: has no {lack}, which --{side}={kind} needs")
    return kind


def check_files(captions: Sequence[Caption]) -> dict[str, Path]:
    """Every file that the captions name. It exists, and holds its boxes and times."""
    files: dict[Path, None] = {}
    for caption in captions:
        for path in caption.files:
            if path not in files and not path.is_file():
                raise InputError(f"{caption.place}: {path}: no such file")
            files[path] = None
        if caption.audio:
            span_of(caption)
    regions.check_boxes(captions)
    return {str(index): path for index, path in enumerate(files)}


def check_transcribed(captions: Iterable[Caption]) -> None:
    for caption in captions:
        if caption.phones is None or not caption.audio:
            raise InputError(
                f"{caption.place}: needs audio and phones for the recogniser; see --transcribed"
            )


def fit_speech(
    kind: str,
    captions: Sequence[Caption],
    transcribed: Sequence[Caption],
    options: InputFlags,
    recogniser: RecogniserConfig,
    key: Array,
) -> SpeechEncoder:
    if kind == "units":
        return speech.fit_units(captions, options.checkpoint, options.vqapc_steps, key)
    if kind.startswith("ctc"):
        return speech.fit_recogniser(kind, transcribed, recogniser, key)
    return speech.fit_phones(captions) if kind == "phones" else SpeechEncoder(kind, {})


def fit_regions(kind: str, captions: Sequence[Caption], options: CaptionFlags) -> RegionEncoder:
    if kind == "concepts":
        return RegionEncoder(kind, {"concepts": vocabulary(each.concepts for each in captions)})
    # A folder must still be found when the model is used from elsewhere.
    resnet = (
        str(Path(options.resnet).resolve()) if Path(options.resnet).is_dir() else options.resnet
    )
    network = {"resnet": resnet, "crop_pixels": options.crop_pixels}
    return RegionEncoder(kind, network if kind == "resnet" else {})


def encode_regions(encoder: RegionEncoder, captions: Sequence[Caption]) -> list[np.ndarray]:
    kind, settings = encoder
    if kind == "concepts":
        return number([caption.concepts for caption in captions], settings["concepts"])
    if kind == "features":
        return regions.given_features(captions)
    network = regions.load_resnet(settings["resnet"])
    return regions.resnet_features(captions, network, settings["crop_pixels"])
