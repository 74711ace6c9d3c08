"""Kernels: Flax modules from features to the logits of concepts, or of phones."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jaxtyping import Array, Float, Key

from segmentation.algorithms.fitting import fit
from vqapc_jax.core.devices import FULL_PRECISION, full_matmul
from vqapc_jax.encoding.kmeans import fit_means

_HIDDEN = 256
# Large weights on small inputs learn slowly, at about the pace of a Gaussian's means.
_GAIN = 0.1
_IMITATION_STEPS, _IMITATION_ROWS, _IMITATION_RATE = 300, 128, 3e-3


Rows = Float[Array | np.ndarray, "rows size"]


class Fixed(nnx.Variable):
    """Set from the data once, and never trained."""


class Standardiser(nnx.Module):
    """Centres features and gives them a mean variance of one, so that one rate suits any."""

    def __init__(self, sample: Float[Array, "rows size"]) -> None:
        self.centre = Fixed(sample.mean(axis=0))
        self.scale = Fixed(jax.lax.rsqrt(sample.var(axis=0).mean() + 1e-20))

    def __call__(self, features: Rows) -> Float[Array, "rows size"]:
        return (jnp.asarray(features) - self.centre[...]) * self.scale[...]


class GaussianKernel(nnx.Module):
    """g_k(y) = -|y - mean_k|² / (2 variance), less a term that all k share."""

    def __init__(
        self, standardiser: Standardiser, means: Float[Array, "classes size"], variance: Array
    ) -> None:
        self.standardiser, self.means = standardiser, nnx.Param(means)
        self.variance = Fixed(variance)

    def __call__(self, features: Rows) -> Float[Array, "rows classes"]:
        means = self.means[...]
        products = full_matmul(self.standardiser(features), means.T)
        return (products - (means**2).sum(axis=1) / 2) / self.variance[...]


class MLPKernel(nnx.Module):
    def __init__(self, sample: Float[Array, "rows size"], classes: int, *, rngs: nnx.Rngs) -> None:
        self.standardiser = Standardiser(sample)
        wide = nnx.initializers.variance_scaling(_GAIN**-2, "fan_in", "normal")
        linear = functools.partial(nnx.Linear, kernel_init=wide, precision=FULL_PRECISION)
        self.hidden = linear(sample.shape[1], _HIDDEN, rngs=rngs)
        self.output = linear(_HIDDEN, classes, rngs=rngs)

    def __call__(self, features: Rows) -> Float[Array, "rows classes"]:
        hidden = jax.nn.relu(self.hidden(_GAIN * self.standardiser(features)))
        return self.output(_GAIN * hidden)


@functools.partial(jax.jit, static_argnames="classes")
def gaussian_kernel(
    sample: Float[Array, "rows size"], classes: int, key: Key[Array, ""], sharpness: Array | float
) -> GaussianKernel:
    """Start from K-means, since equal means would stay equal.

    The logit of a mean falls by `sharpness` at the sample's root-mean-square radius from it.
    """
    standardiser = Standardiser(sample)
    means = fit_means(standardiser(sample), jnp.ones(len(sample)), classes, key)
    return GaussianKernel(standardiser, means, jnp.array(sample.shape[1] / sharpness / 2))


@jax.jit
def imitate(
    kernel: nnx.Module, teacher: GaussianKernel, sample: Array, key: Key[Array, ""]
) -> nnx.Module:
    """Start any kernel from K-means too, by fitting it to the Gaussian one."""

    def loss(kernel: Any, rows: Array) -> Array:
        wanted = jax.nn.softmax(teacher(sample[rows]))
        return optax.softmax_cross_entropy(kernel(sample[rows]), wanted).mean()

    draws = jax.random.randint(key, (_IMITATION_STEPS, _IMITATION_ROWS), 0, len(sample))
    return fit(kernel, loss, optax.adam(_IMITATION_RATE), draws)
