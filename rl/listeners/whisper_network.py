"""Whisper's (Radford et al. 2022) encoder and decoder, as pure functions of its published weights.

The published code pads every clip to 30 s. These functions take any length, so a spoken word need
not pay for all that silence.
"""

import re
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from vqapc_jax.core.devices import FULL_PRECISION, fastest_precision, full_matmul
from vqapc_jax.core.timebase import WINDOW_SAMPLES
from vqapc_jax.log_mel import windows

Weights = dict[str, Any]  # nested by the parts of the names in `model.safetensors`

_HEAD_SIZE = 64
_OF_EVERY_FRAME = re.compile(r"encoder\.layers|.*encoder_attn\.[kv]_proj")


class KVCache(NamedTuple):
    """What one attention layer can look at."""

    keys: Float[Array, "heads positions size"]
    values: Float[Array, "heads positions size"]


def spectrogram(
    samples: Float[Array, " samples"], filters: Float[Array, "bins frequencies"]
) -> Float[Array, "frames bins"]:
    """Whisper's own log-Mel features, one frame for every 160 samples."""
    frames = windows(jnp.pad(samples, WINDOW_SAMPLES // 2, mode="reflect"))[:-1]
    power = abs(jnp.fft.rfft(frames * np.hanning(WINDOW_SAMPLES + 1)[:-1].astype("float32"))) ** 2
    levels = jnp.log10(jnp.maximum(full_matmul(power, filters.T), 1e-10))
    return (jnp.maximum(levels, levels.max() - 8) + 4) / 4


def for_speed(weights: Weights) -> Weights:
    """The matrices that every frame meets take the faster precision. Sums stay float32."""

    def cast(path: Any, weight: Array) -> Array:
        name = jax.tree_util.keystr(path, simple=True, separator=".")
        rounded = weight.ndim == 2 and _OF_EVERY_FRAME.match(name)
        return weight.astype(fastest_precision() if rounded else jnp.float32)

    return jax.tree.map_with_path(cast, weights)


def _linear(weights: Weights, x: Array) -> Array:
    kernel = weights["weight"]
    product = jnp.inner(
        x.astype(kernel.dtype), kernel, precision=FULL_PRECISION, preferred_element_type=jnp.float32
    )
    return product + weights.get("bias", 0.0)


def _norm(weights: Weights, x: Array) -> Array:
    centred = x - x.mean(axis=-1, keepdims=True)
    scale = jax.lax.rsqrt((centred**2).mean(axis=-1, keepdims=True) + 1e-5)
    return centred * scale * weights["weight"] + weights["bias"]


def _heads(weights: Weights, x: Array) -> Array:
    return _linear(weights, x).reshape(len(x), -1, _HEAD_SIZE).swapaxes(0, 1)


def _keys_and_values(weights: Weights, x: Array) -> KVCache:
    return KVCache(_heads(weights["k_proj"], x), _heads(weights["v_proj"], x))


def _attend(weights: Weights, x: Array, cache: KVCache, visible: Array | bool = True) -> Array:
    scores = full_matmul(_heads(weights["q_proj"], x), cache.keys.swapaxes(1, 2)) * _HEAD_SIZE**-0.5
    mixed = full_matmul(jax.nn.softmax(jnp.where(visible, scores, -1e30)), cache.values)
    return _linear(weights["out_proj"], mixed.swapaxes(0, 1).reshape(x.shape))


def _feed_forward(layer: Weights, x: Array) -> Array:
    inner = _linear(layer["fc1"], _norm(layer["final_layer_norm"], x))
    return _linear(layer["fc2"], jax.nn.gelu(inner, approximate=False))


def _convolve(weights: Weights, x: Array, stride: int) -> Array:
    padded = jnp.pad(x, ((1, 1), (0, 0)))
    patches = jnp.stack([padded[tap : tap + len(x) : stride] for tap in range(3)], axis=-1)
    kernel = weights["weight"].reshape(len(weights["weight"]), -1)
    mixed = full_matmul(patches.reshape(len(patches), -1), kernel.T) + weights["bias"]
    return jax.nn.gelu(mixed, approximate=False)


def _layers(stack: Weights) -> list[Weights]:
    return [stack["layers"][str(index)] for index in range(len(stack["layers"]))]


def encode(weights: Weights, features: Float[Array, "frames bins"]) -> list[KVCache]:
    """What each decoder layer sees of the audio."""
    encoder = weights["encoder"]
    x = _convolve(encoder["conv2"], _convolve(encoder["conv1"], features, 1), 2)
    x += encoder["embed_positions"]["weight"][: len(x)]
    for layer in _layers(encoder):
        normed = _norm(layer["self_attn_layer_norm"], x)
        x += _attend(layer["self_attn"], normed, _keys_and_values(layer["self_attn"], normed))
        x += _feed_forward(layer, x)
    x = _norm(encoder["layer_norm"], x)
    return [_keys_and_values(layer["encoder_attn"], x) for layer in _layers(weights["decoder"])]


def decode(
    weights: Weights,
    audio: list[KVCache],
    tokens: Int[Array, " nodes"],
    ancestors: Bool[Array, "nodes nodes"],
) -> Float[Array, "nodes width"]:
    """The decoder's state after each node of a tree of tokens, all in one pass.

    `ancestors[i, j]` says that node j is on the path to node i, itself included.
    """
    decoder = weights["decoder"]
    x = decoder["embed_tokens"]["weight"][tokens]
    x += decoder["embed_positions"]["weight"][ancestors.sum(axis=1) - 1]
    for layer, heard in zip(_layers(decoder), audio, strict=True):
        normed = _norm(layer["self_attn_layer_norm"], x)
        x += _attend(
            layer["self_attn"], normed, _keys_and_values(layer["self_attn"], normed), ancestors
        )
        x += _attend(layer["encoder_attn"], _norm(layer["encoder_attn_layer_norm"], x), heard)
        x += _feed_forward(layer, x)
    return _norm(decoder["layer_norm"], x)


def next_token(
    weights: Weights, states: Float[Array, "nodes width"]
) -> Float[Array, "nodes vocabulary"]:
    """Log-probabilities of the token that follows each state."""
    return jax.nn.log_softmax(full_matmul(states, weights["decoder"]["embed_tokens"]["weight"].T))
