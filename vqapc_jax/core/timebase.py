"""The one place that converts between seconds, samples and frames."""

SAMPLE_RATE = 16_000
WINDOW_SAMPLES = 400
SHIFT_SAMPLES = 160
FRAMES_PER_SECOND = SAMPLE_RATE // SHIFT_SAMPLES


def count_frames(samples: int, width: int = WINDOW_SAMPLES) -> int:
    """How many whole windows fit in a signal."""
    return max(0, 1 + (samples - width) // SHIFT_SAMPLES)


def to_frames(seconds: float) -> int:
    """A duration as a number of frames."""
    return round(seconds * FRAMES_PER_SECOND)


def boundary_seconds(frame: int) -> float:
    """When a frame begins: halfway between the centre of its window and that of the one before."""
    return (frame * SHIFT_SAMPLES + (WINDOW_SAMPLES - SHIFT_SAMPLES) // 2) / SAMPLE_RATE
