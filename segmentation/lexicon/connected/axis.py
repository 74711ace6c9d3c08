"""The frames of all recordings end to end, as their half-whitened principal components."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from segmentation.algorithms.components import fit_components
from segmentation.algorithms.spans import Spans, join
from vqapc_jax.core.batching import groups_of
from vqapc_jax.core.timebase import Clock
from vqapc_jax.encoding.interface import Frames
from vqapc_jax.intervals import Interval

_FRAMES_AT_ONCE = 2**14


class Axis(NamedTuple):
    parts: Sequence[Frames]
    offsets: Int[np.ndarray, " parts_plus_one"]

    frames: Float[np.ndarray, "frames components"]
    spreads: Float[np.ndarray, " components"]  # their standard deviations, from the largest down

    @property
    def clock(self) -> Clock:
        return self.parts[0].clock

    def part_of(self, spans: Spans) -> Int[np.ndarray, " spans"]:
        return np.searchsorted(self.offsets, spans[:, 0], "right") - 1

    def mask(self, spans: Spans) -> Bool[np.ndarray, " frames"]:
        """The frames within `spans`, which do not overlap."""
        steps = [np.bincount(edges, minlength=len(self.frames) + 1) for edges in spans.T]
        return np.cumsum(steps[0] - steps[1])[:-1] > 0

    def intervals(self, spans: Spans) -> list[Interval]:
        """Without labels."""
        own = zip(self.part_of(spans), spans, strict=True)
        return [self.parts[part].interval(*(span - self.offsets[part]), "") for part, span in own]


def make_axis(parts: Sequence[Frames], speech: Sequence[Spans]) -> tuple[Axis, Spans]:
    """The components are those of the `speech` of each part, which is also put on the axis."""
    offsets = np.cumsum([0, *(len(part.hidden) for part in parts)])
    spans = join([own + offset for own, offset in zip(speech, offsets, strict=False)])
    hidden = [part.hidden for part in parts]
    components = fit_components(hidden, speech)
    groups = groups_of(hidden, len, _FRAMES_AT_ONCE)
    frames = np.concatenate([components.of(np.concatenate(group)) for group in groups])
    return Axis(parts, offsets, frames, components.spreads), spans
