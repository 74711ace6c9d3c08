"""ResNet-34 (He et al. 2016) up to its penultimate layer, for `timm`'s or torchvision's weights."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float, UInt8

from vqapc_jax.core.devices import FULL_PRECISION

_STAGES = (3, 4, 6, 3)
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_NORM_EPSILON = 1e-5

StateDict = Mapping[str, np.ndarray]


class _Convolution(nnx.Module):
    """A convolution, with the batch normalisation after it folded in."""

    def __init__(self, weights: StateDict, name: str, norm: str, stride: int = 1) -> None:
        scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + _NORM_EPSILON)
        kernel = weights[f"{name}.weight"].transpose(2, 3, 1, 0) * scale
        bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
        self.kernel, self.bias = (nnx.Param(jnp.asarray(x, jnp.float32)) for x in (kernel, bias))
        self.stride = stride

    def __call__(self, x: Array) -> Array:
        kernel = self.kernel[...]
        strides, padding = (self.stride,) * 2, [(len(kernel) // 2,) * 2] * 2
        layout = "NHWC", "HWIO", "NHWC"
        return self.bias[...] + jax.lax.conv_general_dilated(
            x, kernel, strides, padding, dimension_numbers=layout, precision=FULL_PRECISION
        )


class _Block(nnx.Module):
    def __init__(self, weights: StateDict, name: str, halves: bool) -> None:
        self.first = _Convolution(weights, f"{name}.conv1", f"{name}.bn1", 1 + halves)
        self.second = _Convolution(weights, f"{name}.conv2", f"{name}.bn2")
        shortcut = f"{name}.downsample"
        self.shortcut = nnx.data(
            _Convolution(weights, f"{shortcut}.0", f"{shortcut}.1", 2) if halves else None
        )

    def __call__(self, x: Array) -> Array:
        residual = self.second(jax.nn.relu(self.first(x)))
        return jax.nn.relu(residual + (x if self.shortcut is None else self.shortcut(x)))


class ResNet34(nnx.Module):
    """`weights` are named as in PyTorch's state dict."""

    def __init__(self, weights: StateDict) -> None:
        self.stem = _Convolution(weights, "conv1", "bn1", 2)
        self.blocks = nnx.List(
            [
                _Block(weights, f"layer{stage}.{block}", halves=stage > 1 and block == 0)
                for stage, blocks in enumerate(_STAGES, 1)
                for block in range(blocks)
            ]
        )

    def __call__(
        self, images: UInt8[Array | np.ndarray, "images height width 3"]
    ) -> Float[Array, "images features"]:
        x = (jnp.asarray(images) / 255 - jnp.array(_MEAN)) / jnp.array(_DEVIATION)
        x = nnx.max_pool(jax.nn.relu(self.stem(x)), (3, 3), (2, 2), ((1, 1), (1, 1)))
        for block in self.blocks:
            x = block(x)
        return x.mean(axis=(1, 2))
