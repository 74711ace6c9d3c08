"""VQ-APC (Chung, Tang and Glass 2020): GRUs and a quantiser that predict a future frame."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Key

from vqapc_jax.config import ModelConfig
from vqapc_jax.core.errors import check_shape
from vqapc_jax.log_mel import MEL_BINS
from vqapc_jax.model.gru import GRU
from vqapc_jax.model.layers import linear
from vqapc_jax.model.noise import uniform_noise
from vqapc_jax.model.quantiser import Quantiser


class Outputs(NamedTuple):
    predicted: Float[Array, "batch frames bins"]
    hidden: tuple[Float[Array, "batch frames size"], ...]  # each layer's, before quantising
    logits: tuple[Float[Array, "batch frames codes"], ...]  # each quantiser's
    state: Float[Array, "layers batch size"]  # pass it back in to continue the sequences


class VQAPC(nnx.Module):
    """The model is causal, so padding after an utterance never changes its outputs."""

    def __init__(self, config: ModelConfig, *, rngs: nnx.Rngs) -> None:
        self.config = config
        layers, quantisers, width = [], [], MEL_BINS
        for quantised in config.quantised:
            layers.append(GRU(width, config.rnn_hidden_size, rngs=rngs))
            width = config.rnn_hidden_size
            if quantised:
                sizes = width, config.codebook_size, config.code_dim
                quantisers.append(Quantiser(*sizes, config.gumbel_temperature, rngs=rngs))
                width = config.code_dim
        self.layers = nnx.List(layers)
        self.quantisers = nnx.List(quantisers)
        self.postnet = linear(width, MEL_BINS, rngs=rngs)

    def initial_state(self, batch: int) -> Float[Array, "layers batch size"]:
        return jnp.zeros((self.config.rnn_num_layers, batch, self.config.rnn_hidden_size))

    def __call__(
        self,
        features: Float[Array | np.ndarray, "batch frames bins"],
        *,
        keys: Key[Array, " batch"] | None = None,
        state: Float[Array, "layers batch size"] | None = None,
        precision: DTypeLike = jnp.float32,
    ) -> Outputs:
        """Run the model.

        Args:
            features: `Piece.features`, padded at the end.
            keys: These turn on dropout and Gumbel noise, for training. Each utterance has its
                own, so its noise does not depend on how a batch is divided.
            state: `Outputs.state` of the frames before these. Unset, zeros.
            precision: Of the factors in the GRUs' products.
        """
        config = self.config
        check_shape(features, (None, None, MEL_BINS), "features", f"(batch, frames, {MEL_BINS})")
        batch, frames, _ = features.shape
        state = self.initial_state(batch) if state is None else state

        quantisers = iter(self.quantisers)
        hidden, logits, final = [], [], []
        inputs = jnp.swapaxes(features, 0, 1)
        for index, layer in enumerate(self.layers):
            outputs = layer(inputs, state[index], precision)
            final.append(outputs[-1])
            if keys is not None and config.rnn_dropout:
                uniform = uniform_noise(keys, 2 * index, frames, config.rnn_hidden_size)
                outputs *= jnp.where(uniform < config.rnn_dropout, 0, 1 / (1 - config.rnn_dropout))
            if config.rnn_residual and index:
                outputs = outputs + inputs
            hidden.append(outputs.swapaxes(0, 1))
            then = self.postnet if layer is self.layers[-1] else lambda vectors: vectors
            if config.quantised[index]:
                gumbel = None
                if keys is not None:
                    uniform = uniform_noise(keys, 2 * index + 1, frames, config.codebook_size)
                    gumbel = -jnp.log(-jnp.log(uniform))
                inputs, scores = next(quantisers)(outputs, gumbel, then)
                logits.append(scores.swapaxes(0, 1))
            else:
                inputs = then(outputs)
        return Outputs(inputs.swapaxes(0, 1), tuple(hidden), tuple(logits), jnp.stack(final))


def with_params(config: ModelConfig, params: dict[Any, Any]) -> VQAPC:
    """A model that holds `params`, a nested dict as `nnx.to_pure_dict` gives."""
    graph, state = nnx.split(nnx.eval_shape(lambda: VQAPC(config, rngs=nnx.Rngs(0))))
    nnx.replace_by_pure_dict(state, jax.tree.map(jnp.asarray, params))
    return nnx.merge(graph, state)
