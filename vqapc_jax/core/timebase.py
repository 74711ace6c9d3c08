"""The one place that converts between seconds, samples and frames."""

from typing import NamedTuple

import numpy as np

SAMPLE_RATE = 16_000
WINDOW_SAMPLES = 400
SHIFT_SAMPLES = 160
FRAMES_PER_SECOND = SAMPLE_RATE // SHIFT_SAMPLES


def count_frames(samples: int, width: int = WINDOW_SAMPLES, hop: int = SHIFT_SAMPLES) -> int:
    """How many whole windows fit in a signal."""
    return max(0, 1 + (samples - width) // hop)


def to_frames(seconds: float) -> int:
    """A duration as a number of log-Mel frames."""
    return round(seconds * FRAMES_PER_SECOND)


class Clock(NamedTuple):
    """When an encoder's frames begin."""

    frame_rate: float  # a second
    offset_s: float = 0.0  # of the first

    def seconds(self, frame: int) -> float:
        """When a frame begins."""
        return round(frame / self.frame_rate + self.offset_s, 9)

    def frames(self, seconds: float) -> int:
        """A duration as a number of frames, which is at least one."""
        return max(1, round(seconds * self.frame_rate))

    def convert(self, frames: np.ndarray, source: "Clock") -> np.ndarray:
        """The frames that begin nearest to these of another clock."""
        times = frames / source.frame_rate + source.offset_s
        return np.rint((times - self.offset_s) * self.frame_rate).astype(int)


# A frame begins halfway between the centre of its window and that of the one before.
LOG_MEL_CLOCK = Clock(FRAMES_PER_SECOND, (WINDOW_SAMPLES - SHIFT_SAMPLES) / 2 / SAMPLE_RATE)
boundary_seconds = LOG_MEL_CLOCK.seconds
