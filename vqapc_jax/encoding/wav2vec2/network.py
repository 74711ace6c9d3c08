"""The network of wav2vec 2.0 (Baevski et al. 2020), with HuBERT's and WavLM's variations.

Convolutions turn samples into frames, and Transformer layers give each frame its context. Parts are
named as in Hugging Face's files. Several windows of audio may lie end to end in one input, and then
do not affect one another.
"""

import functools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Bool, Float, Int

from vqapc_jax.core.devices import FULL_PRECISION, scan_unroll

Hidden = Float[Array, "frames size"]

_CONV_EPSILON = 1e-5


class Architecture(NamedTuple):
    """The keys of `config.json` that matter, with Transformers' defaults."""

    model_type: str
    conv_dim: tuple[int, ...] = (512,) * 7
    conv_kernel: tuple[int, ...] = (10, 3, 3, 3, 3, 2, 2)
    conv_stride: tuple[int, ...] = (5, 2, 2, 2, 2, 2, 2)
    conv_bias: bool = False
    feat_extract_norm: str = "group"
    feat_proj_layer_norm: bool = True
    num_conv_pos_embeddings: int = 128
    num_conv_pos_embedding_groups: int = 16
    hidden_size: int = 768
    intermediate_size: int = 3072
    num_attention_heads: int = 12
    num_hidden_layers: int = 12
    do_stable_layer_norm: bool = False
    layer_norm_eps: float = 1e-5
    num_buckets: int = 320
    max_bucket_distance: int = 800

    @property
    def hop(self) -> int:
        """Samples from one frame to the next."""
        return math.prod(self.conv_stride)

    @property
    def width(self) -> int:
        """Samples under one frame."""
        reaches = (
            math.prod(self.conv_stride[:i]) * (k - 1) for i, k in enumerate(self.conv_kernel)
        )
        return 1 + sum(reaches)


def _product(pattern: str, x: Array, y: Array) -> Array:
    """Factors have the precision of `y`, and sums are float32."""
    return jnp.einsum(
        pattern, x.astype(y.dtype), y, precision=FULL_PRECISION, preferred_element_type=jnp.float32
    )


def _gelu(x: Array) -> Array:
    # The erfc of `jax.nn.gelu` takes several times as long on a CPU.
    return 0.5 * x * (1 + jax.lax.erf(x * 0.5**0.5))


class Linear(nnx.Module):
    def __init__(self, inputs: int, outputs: int, use_bias: bool = True) -> None:
        self.kernel = nnx.Param(jnp.zeros((inputs, outputs)))
        self.bias = nnx.Param(jnp.zeros(outputs)) if use_bias else None

    def __call__(self, x: Array) -> Array:
        product = _product("...i,io->...o", x, self.kernel[...])
        return product if self.bias is None else product + self.bias[...]


def _norm(size: int, epsilon: float) -> nnx.LayerNorm:
    return nnx.LayerNorm(size, epsilon=epsilon, use_fast_variance=False, rngs=nnx.Rngs(0))


class ConvLayer(nnx.Module):
    """As a product over shifted copies, which is faster than XLA's convolution on a CPU."""

    def __init__(self, sizes: Architecture, index: int) -> None:
        self.taps, self.stride = sizes.conv_kernel[index], sizes.conv_stride[index]
        inputs, outputs = (1, *sizes.conv_dim)[index : index + 2]
        self.conv = Linear(self.taps * inputs, outputs, sizes.conv_bias)
        normed = sizes.feat_extract_norm == "layer" or not index
        self.layer_norm = _norm(outputs, _CONV_EPSILON) if normed else None

    def __call__(self, x: Float[Array, "steps inputs"]) -> Float[Array, "fewer outputs"]:
        last = len(x) - self.taps + 1
        x = x.astype(self.conv.kernel.dtype)
        return self.conv(jnp.hstack([x[t : t + last : self.stride] for t in range(self.taps)]))


class FrontEnd(nnx.Module):
    """From samples to frames. It sees no context, so it can take any block of a window."""

    def __init__(self, sizes: Architecture) -> None:
        self.sizes, channels = sizes, sizes.conv_dim[-1]
        self.conv_layers = nnx.List(ConvLayer(sizes, i) for i in range(len(sizes.conv_dim)))
        normed = sizes.feat_proj_layer_norm
        self.layer_norm = _norm(channels, sizes.layer_norm_eps) if normed else None
        self.projection = Linear(channels, sizes.hidden_size)

    def group_norm(self, samples: Float[np.ndarray, " samples"]) -> Float[np.ndarray, "2 channels"]:
        """The gain and offset by which base models normalise their first layer over a window.

        That layer is linear, so its outputs' moments follow from those of its few inputs.
        """
        first = self.conv_layers[0]
        norm = first.layer_norm
        assert norm and norm.scale is not None and norm.bias is not None
        patches = np.lib.stride_tricks.sliding_window_view(samples, first.taps)[:: first.stride]
        kernel, patches = np.asarray(first.conv.kernel[...], float), patches.astype(float)
        mean = patches.mean(axis=0)
        covariance = patches.T @ patches / len(patches) - np.outer(mean, mean)
        variance = (covariance @ kernel * kernel).sum(axis=0).clip(0)
        scale, bias = np.asarray(norm.scale[...]), np.asarray(norm.bias[...])
        centre, offset = mean @ kernel, first.conv.bias
        if offset is not None:
            centre += np.asarray(offset[...])
        gain = scale / np.sqrt(variance + _CONV_EPSILON)
        return np.array([gain, bias - gain * centre], np.float32)

    def __call__(
        self, samples: Float[Array, " samples"], group_norms: Float[Array, "slots 2 channels"]
    ) -> Hidden:
        """`group_norms` is the `group_norm` of the window that each hop of `samples` is in."""
        x = samples[:, None]
        for index, layer in enumerate(self.conv_layers):
            x = layer(x)
            if self.sizes.feat_extract_norm == "layer":
                assert layer.layer_norm
                x = layer.layer_norm(x)
            elif not index:
                slots = jnp.arange(len(x)) * layer.stride // self.sizes.hop
                x = x * group_norms[slots, 0] + group_norms[slots, 1]
            x = _gelu(x)
        return self.projection(self.layer_norm(x) if self.layer_norm else x)


class Positions(nnx.Module):
    """A wide convolution in groups of channels, which tells the layers where frames are."""

    def __init__(self, sizes: Architecture) -> None:
        groups = sizes.num_conv_pos_embedding_groups
        channels = sizes.hidden_size // groups
        shape = sizes.num_conv_pos_embeddings, groups, channels, channels
        self.kernel, self.bias = (
            nnx.Param(jnp.zeros(shape)),
            nnx.Param(jnp.zeros(groups * channels)),
        )

    def __call__(self, x: Hidden, windows: Int[Array, " frames"]) -> Hidden:
        taps, groups, channels, _ = self.kernel.shape
        padding = taps // 2, taps // 2
        grouped = jnp.pad(x, (padding, (0, 0))).reshape(-1, groups, channels).swapaxes(0, 1)
        owners = jnp.pad(windows, padding)

        def add_tap(total: Array, tap: tuple[Array, Array]) -> tuple[Array, None]:
            shifted = jax.lax.dynamic_slice_in_dim(grouped, tap[0], len(x), axis=1)
            inside = jax.lax.dynamic_slice_in_dim(owners, tap[0], len(x)) == windows
            return total + _product("gfi,gio->gfo", shifted * inside[:, None], tap[1]), None

        total, _ = jax.lax.scan(
            add_tap,
            jnp.zeros((groups, len(x), channels)),
            (jnp.arange(taps), self.kernel[...]),
            unroll=scan_unroll(),
        )
        return _gelu(total.swapaxes(0, 1).reshape(x.shape) + self.bias[...])


class Attention(nnx.Module):
    def __init__(self, sizes: Architecture) -> None:
        size, self.heads = sizes.hidden_size, sizes.num_attention_heads
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (
            Linear(size, size) for _ in range(4)
        )
        if sizes.model_type == "wavlm":
            self.gru_rel_pos_linear = Linear(size // self.heads, 8)
            self.gru_rel_pos_const = nnx.Param(jnp.zeros((1, self.heads, 1, 1)))

    def __call__(
        self,
        x: Hidden,
        visible: Bool[Array, "frames frames"],
        by_distance: Float[Array, "heads distances"] | None,
    ) -> Hidden:
        def split(y: Array) -> Array:
            return y.reshape(len(x), self.heads, -1).swapaxes(0, 1)

        gates = None
        if by_distance is not None:
            # WavLM (Chen et al. 2022) lets each frame scale the bias for distance.
            sums = self.gru_rel_pos_linear(split(x)).reshape(self.heads, -1, 2, 4).sum(axis=-1)
            update, reset = jnp.moveaxis(jax.nn.sigmoid(sums), -1, 0)
            gates = update * (reset * self.gru_rel_pos_const[...].reshape(-1, 1) - 1) + 2

        def attend(head: tuple[Any, ...]) -> Array:
            queries, keys, values, gate, bias = head
            scores = _product("qc,kc->qk", queries * queries.shape[1] ** -0.5, keys)
            if gate is not None:
                frames = jnp.arange(len(x))
                scores += gate[:, None] * bias[frames - frames[:, None] + len(x)]
            scores = jnp.where(visible, scores, -1e30)
            weights = jnp.exp(scores - scores.max(axis=1, keepdims=True))
            return _product("qk,kc->qc", weights, values) / weights.sum(axis=1, keepdims=True)

        keys, values = (split(p(x)).astype(p.kernel.dtype) for p in (self.k_proj, self.v_proj))
        # One head's scores stay in a CPU's cache.
        mixed = jax.lax.map(
            attend,
            (split(self.q_proj(x)), keys, values, gates, by_distance),
            batch_size=None if jax.default_backend() == "cpu" else self.heads,
        )
        return self.out_proj(mixed.swapaxes(0, 1).reshape(x.shape))


class Layer(nnx.Module):
    def __init__(self, sizes: Architecture) -> None:
        self.norms_first = sizes.do_stable_layer_norm
        self.attention = Attention(sizes)
        self.intermediate_dense = Linear(sizes.hidden_size, sizes.intermediate_size)
        self.output_dense = Linear(sizes.intermediate_size, sizes.hidden_size)
        self.layer_norm = _norm(sizes.hidden_size, sizes.layer_norm_eps)
        self.final_layer_norm = _norm(sizes.hidden_size, sizes.layer_norm_eps)

    def __call__(self, x: Hidden, windows: Int[Array, " frames"], by_distance: Any) -> Hidden:
        visible = windows[:, None] == windows
        attend = functools.partial(self.attention, visible=visible, by_distance=by_distance)

        def feed_forward(y: Array) -> Array:
            return self.output_dense(_gelu(self.intermediate_dense(y)))

        for part, norm in ((attend, self.layer_norm), (feed_forward, self.final_layer_norm)):
            x = x + part(norm(x)) if self.norms_first else norm(x + part(x))
        return x


def _distance_buckets(frames: int, sizes: Architecture) -> Int[np.ndarray, " distances"]:
    """For distances from `-frames` up: exact when small, and then on a log scale."""
    distances, half = np.arange(-frames, frames), sizes.num_buckets // 2
    exact, apart = half // 2, abs(distances)
    share = np.log(np.maximum(apart, 1, dtype=np.float32) / exact)
    far = exact + share / np.float32(math.log(sizes.max_bucket_distance / exact)) * (half - exact)
    return (distances > 0) * half + np.where(
        apart < exact, apart, far.astype(int).clip(0, half - 1)
    )


class Wav2Vec2(nnx.Module):
    """The network up to one layer. Those above it are neither held nor run."""

    def __init__(self, sizes: Architecture, layer: int) -> None:
        self.sizes = sizes
        self.front_end, self.positions = FrontEnd(sizes), Positions(sizes)
        # Large models have this norm after their last layer, whose output is taken before it.
        normed = not sizes.do_stable_layer_norm
        self.layer_norm = _norm(sizes.hidden_size, sizes.layer_norm_eps) if normed else None
        self.layers = nnx.List(Layer(sizes) for _ in range(layer))
        if sizes.model_type == "wavlm":
            shape = sizes.num_buckets, sizes.num_attention_heads
            self.rel_attn_embed = nnx.Param(jnp.zeros(shape))

    def __call__(self, x: Hidden, windows: Int[Array, " frames"]) -> Hidden:
        """Transformers' `hidden_states[layer]`, from the front end's frames.

        Args:
            x: The frames of one or more windows.
            windows: The number of the window that each frame is in.
        """
        sizes, by_distance = self.sizes, None
        x += self.positions(x, windows)
        if self.layer_norm:
            x = self.layer_norm(x)
        if sizes.model_type == "wavlm":
            by_distance = self.rel_attn_embed[...][_distance_buckets(len(x), sizes)].T
        for layer in self.layers:
            x = layer(x, windows, by_distance)
        return x
