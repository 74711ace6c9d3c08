"""Training and aligning, as `ground` and `reproduce` both do them."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Array

from launch.flags import Flags
from launch.progress import bar
from segmentation.multimodal.batches import Pair
from segmentation.multimodal.captions import Caption
from segmentation.multimodal.config import GroundingConfig
from segmentation.multimodal.decoding import align
from segmentation.multimodal.em import train
from segmentation.multimodal.model import Model
from segmentation.multimodal.results import Result, make_result
from segmentation.multimodal.segments import STEP_OVERLAP, Segments


def config_for(flags: Flags, speech: str) -> GroundingConfig:
    """Even steps overlap, so each counts for less unless the flags say otherwise."""
    return flags.over(
        GroundingConfig(acoustic_scale=1 / STEP_OVERLAP if speech == "steps" else 1.0)
    )


def make_pairs(
    captions: Sequence[Caption], speech: Sequence[Segments], regions: Sequence[np.ndarray]
) -> list[Pair]:
    return [
        Pair(said.values, shown, caption.place)
        for caption, said, shown in zip(captions, speech, regions, strict=True)
    ]


def learn(pairs: Sequence[Pair], config: GroundingConfig, key: Array) -> tuple[Model, list[float]]:
    """The model, and each iteration's log-likelihood for a segment."""
    history: list[float] = []
    with bar("Learning", config.iterations, "iteration") as progress:

        def record(log_likelihood: float) -> None:
            history.append(log_likelihood)
            progress.update()

        return train(pairs, config, key, on_iteration=record), history


def align_captions(
    model: Model, captions: Sequence[Caption], speech: Sequence[Segments], pairs: Sequence[Pair]
) -> list[Result]:
    return list(map(make_result, captions, align(model, pairs), (said.times for said in speech)))
