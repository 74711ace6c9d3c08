"""Half-whitened PCA, in which neither the largest components nor the noise decide a distance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float32

from segmentation.algorithms.chunks import cross_product, project, subsample
from segmentation.algorithms.spans import Spans

_COMPONENTS, _SAMPLE = 128, 2**16


class Components(NamedTuple):
    mean: Float32[np.ndarray, " size"]
    kernel: Float32[np.ndarray, "size components"]
    spreads: Float32[np.ndarray, " components"]  # their standard deviations, from the largest down

    def of(self, frames: np.ndarray) -> Float32[np.ndarray, "frames components"]:
        return project(frames - self.mean, self.kernel)


def fit_components(parts: Sequence[np.ndarray], spans: Sequence[Spans]) -> Components:
    """Those of the standardised frames within the `spans` of each part."""
    stretches = [
        part[first:end] for part, own in zip(parts, spans, strict=True) for first, end in own
    ]
    offsets = np.cumsum([0, *map(len, stretches)])
    chosen = subsample(np.arange(offsets[-1]), _SAMPLE)
    rows = zip(
        stretches, np.split(chosen, np.searchsorted(chosen, offsets[1:-1])), offsets, strict=False
    )
    sample = np.concatenate([stretch[own - offset] for stretch, own, offset in rows])
    mean = sample.mean(axis=0, dtype=float).astype(np.float32)
    sample -= mean
    # Scaled before they are multiplied, so that no square overflows. A constant says nothing.
    peaks = np.maximum(sample.max(axis=0), -sample.min(axis=0))
    sample /= (peaks := np.where(peaks > 0, peaks, np.inf))
    covariance = cross_product(sample, sample) / len(sample)
    scale = np.sqrt(np.where(np.diag(covariance) > 0, np.diag(covariance), 1))
    variances, axes = np.linalg.eigh(covariance / np.outer(scale, scale))
    variances, axes = variances[::-1][:_COMPONENTS], axes[:, ::-1][:, :_COMPONENTS]
    spreads = np.maximum(variances, 1e-4) ** 0.25
    kernel = axes / spreads / (scale * peaks)[:, None]
    return Components(mean, kernel.astype(np.float32), spreads.astype(np.float32))
