"""Grounding from end to end: training on captions, saving, loading, and aligning new ones."""

import dataclasses
import pkgutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
from jaxtyping import Array, Key

from segmentation.multimodal import decoding, em
from segmentation.multimodal.batches import Pair, usable
from segmentation.multimodal.captions import Caption
from segmentation.multimodal.config import (
    REGIONS,
    SPEECH,
    EncoderOptions,
    GroundingConfig,
    InputConfig,
)
from segmentation.multimodal.inputs.audio import span_of
from segmentation.multimodal.inputs.base import InputEncoder
from segmentation.multimodal.inputs.images import check_boxes
from segmentation.multimodal.model import Model
from segmentation.multimodal.model_file import load_model, save_model, with_weights
from segmentation.multimodal.results import Result, make_result
from segmentation.multimodal.segments import Segments
from vqapc_jax.config import EncoderConfig
from vqapc_jax.core import InputError, blaming
from vqapc_jax.core.progress import Progress, silent

MODEL_FILE = "model.npz"
_KINDS = {"speech": SPEECH, "regions": REGIONS}
_AUTOMATIC = {
    "speech": ("features", "steps", "phones"),
    "regions": ("features", "resnet", "concepts"),
}


def _listed(captions: Any) -> list[Caption]:
    listed = [*captions] if isinstance(captions, Iterable) else [captions]
    if not all(isinstance(each, Caption) for each in listed):
        raise InputError("expected a list of captions, from read_captions or make_caption")
    return listed


def check_options(
    captions: Sequence[Caption], options: EncoderOptions, speech: InputEncoder
) -> None:
    """Refuse files that this kind of speech does not read, or captions that it cannot use."""
    given = vars(options.encoder) | vars(options.supervised) | vars(options.inputs)
    names = "transcribed", "checkpoint", "encoder", "layer", "features"
    if idle := [name for name in names if given[name] is not None and name not in speech.reads]:
        raise InputError(f"{idle[0]} has no effect with speech={speech.kind}")
    speech.check_training(captions, options)


def choose_encoders(
    captions: Sequence[Caption], config: InputConfig, encoder: EncoderConfig = EncoderConfig()
) -> list[InputEncoder]:
    """Unfitted encoders of speech and of regions, for which every caption has what they need."""
    if config.speech == "auto" and (encoder.encoder or encoder.features):
        config = dataclasses.replace(config, speech="frames")
    return [choose_encoder(side, getattr(config, side), captions) for side in _KINDS]


def choose_encoder(side: str, kind: str, captions: Sequence[Caption]) -> InputEncoder:
    """The same for one side, "speech" or "regions"."""

    def make(kind: str) -> InputEncoder:
        return pkgutil.resolve_name(f"{__package__}.inputs.{_KINDS[side][kind]}")(kind, {})

    if kind == "auto":
        # The first that any caption has, so that a faulty line is named and not worked around.
        telling = [caption for caption in captions if caption.names or side == "speech"]
        *kinds, last = _AUTOMATIC[side]
        kind = next((k for k in kinds if not all(map(make(k).lack, telling))), last)
    encoder = make(kind)
    for caption in captions:
        if lack := encoder.lack(caption):
            raise InputError(f"{caption.place}: has no {lack}, which {side}={kind} needs")
    return encoder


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
    check_boxes(captions)
    return {str(index): path for index, path in enumerate(files)}


class EncodedCaptions(NamedTuple):
    """Captions as the models take them, with the encoders that made them so."""

    captions: Sequence[Caption]
    speech_encoder: InputEncoder
    speech: Sequence[Segments]
    region_encoder: InputEncoder
    regions: Sequence[Segments]

    @property
    def pairs(self) -> list[Pair]:
        sides = zip(self.speech, self.regions, self.captions, strict=True)
        return [Pair(speech.values, regions.values, each.place) for speech, regions, each in sides]


class Grounder(NamedTuple):
    """A trained model, with the encoders of its inputs."""

    model: Model
    speech_encoder: InputEncoder
    region_encoder: InputEncoder
    log_likelihood: Sequence[float] = ()  # of a segment, in nats, at each iteration of training

    def encode(self, captions: Iterable[Caption], progress: Progress = silent) -> EncodedCaptions:
        """The slow part of `align`, and all that bad input can stop."""
        (_, speech, regions, _), captions = self, _listed(captions)
        choose_encoders(captions, InputConfig(speech.kind, regions.kind))
        vectors, segments = (encoder.encode(captions, progress) for encoder in (regions, speech))
        encoded = EncodedCaptions(captions, speech, segments, regions, vectors)
        usable(encoded.pairs, (self.model.inputs.speech_width, self.model.inputs.region_width))
        return encoded

    def align(self, captions: Iterable[Caption] | EncodedCaptions) -> list[Result]:
        """For each caption, the region of each segment, and its `words` with times in seconds."""
        encoded = captions if isinstance(captions, EncodedCaptions) else self.encode(captions)
        times = [each.times for each in encoded.speech]
        return list(
            map(make_result, encoded.captions, decoding.align(self.model, encoded.pairs), times)
        )

    def save(self, path: str | Path) -> None:
        """Write one `.npz` file, or `model.npz` in a folder. It only names downloaded models."""
        encoders = {"speech": self.speech_encoder, "regions": self.region_encoder}
        notes = {side: (each.kind, each.settings) for side, each in encoders.items()}
        speech = self.speech_encoder
        save_model(model_path(path), self.model, notes, speech.network, speech.arrays)


def model_path(path: str | Path) -> Path:
    """The model's file, given that or its folder."""
    return Path(path, MODEL_FILE) if Path(path).is_dir() else Path(path)


def load_grounder(
    path: str | Path,
    *,
    resnet: str | None = None,
    encoder: str | None = None,
    features: str | Path | None = None,
    frame_rate: float | None = None,
    cache_dir: str | Path | None = None,
) -> Grounder:
    """Read what `Grounder.save` wrote.

    Args:
        path: That file, or the output folder of `vqapc ground`.
        resnet: Where the model's ResNet-34 is now, if it has moved.
        encoder: The same for its pretrained encoder.
        features: Where it was trained on stored features, the folder of the new captions' own.
        frame_rate: Of those. Unset, as in training.
        cache_dir: Where to keep a pretrained encoder's frames, if anywhere.
    """
    model, notes, weights = load_model(model_path(path))
    if "speech" not in notes:
        raise InputError(f"{path}: was saved without its encoders, so its inputs are unknown")
    speech, regions = choose_encoders([], InputConfig(notes["speech"][0], notes["regions"][0]))
    speech.settings, regions.settings = notes["speech"][1], notes["regions"][1]
    regions.settings |= {"resnet": resnet} if resnet else {}
    speech.arrays = notes.get("arrays", {})
    speech.cache_dir = Path(cache_dir) if cache_dir else None
    places = {"encoder": encoder, "features": features and Path(features), "frame_rate": frame_rate}
    with blaming(path):
        speech.relocate({name: place for name, place in places.items() if place})
    if blank := speech.blank_network():
        speech.network = with_weights(blank, weights)
    return Grounder(model, speech, regions)


def fit_encoders(
    captions: Iterable[Caption],
    key: Key[Array, ""],
    options: EncoderOptions = EncoderOptions(),
    progress: Progress = silent,
) -> EncodedCaptions:
    """The first half of `train_grounder`, and all that bad input can stop."""
    speech, regions = choose_encoders(
        captions := _listed(captions), options.inputs, options.encoder
    )
    check_options(captions, options, speech)
    speech.cache_dir = options.cache_dir
    encoded = []
    for encoder in (regions, speech):  # Speech comes last, since its network may take long.
        encoder.fit(captions, options, jax.random.split(key)[0], progress)
        encoded.append(encoder.encode(captions, progress))
    return EncodedCaptions(captions, speech, encoded[1], regions, encoded[0])


def train_grounder(
    captions: Iterable[Caption] | EncodedCaptions,
    key: Key[Array, ""],
    config: GroundingConfig = GroundingConfig(),
    options: EncoderOptions = EncoderOptions(),
    progress: Progress = silent,
) -> Grounder:
    """Learn words from captions and their regions. References in them are not read.

    Args:
        captions: From `read_captions` or `make_caption`, or what `fit_encoders` made of those.
        key: `jax.random.key(seed)` gives the model that `vqapc ground` does with that seed.
        config: The model and its EM.
        options: The kinds of speech and of region, and their encoders.
        progress: Gives each stage a function to report to.
    """
    if not isinstance(captions, EncodedCaptions):
        captions = fit_encoders(captions, key, options, progress)
    history: list[float] = []
    with progress("Learning") as advance:

        def record(log_likelihood: float) -> None:
            history.append(log_likelihood)
            advance(1 / config.iterations)

        config = scaled_for(config, captions.speech_encoder)
        model = em.train(captions.pairs, config, jax.random.split(key)[1], on_iteration=record)
    return Grounder(model, captions.speech_encoder, captions.region_encoder, history)


def scaled_for(config: GroundingConfig, speech: InputEncoder) -> GroundingConfig:
    """With that kind's `acoustic_scale` and `kernel_rate`, where it has none."""
    scale = config.acoustic_scale or speech.acoustic_scale
    rate = speech.kernel_rate if config.kernel_rate is None else config.kernel_rate
    return dataclasses.replace(config, acoustic_scale=scale, kernel_rate=rate)
