"""VQ-APC: stacked GRUs and a quantiser that predict a frame of the future."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Key

from vqapc_jax.errors import InputError
from vqapc_jax.gru import GRU
from vqapc_jax.layers import Linear
from vqapc_jax.log_mel import MEL_BINS
from vqapc_jax.noise import uniform_noise
from vqapc_jax.quantiser import Quantiser
from vqapc_jax.settings import Config, setting


@dataclasses.dataclass(frozen=True)
class ModelConfig(Config):
    """The defaults and names are those of the thesis's Table 2."""

    rnn_num_layers: int = setting(3, "Number of GRU layers.", at_least=1, at_most=100)
    rnn_hidden_size: int = setting(512, "Size of each GRU's state.", at_least=1, at_most=8192)
    rnn_dropout: float = setting(0.1, "Dropout on each layer's output.", at_least=0, below=1)
    rnn_residual: bool = setting(True, "From the second layer on, add the input to the output.")
    codebook_size: int = setting(
        512, "Number of codes in each quantiser.", at_least=2, at_most=2**16
    )
    code_dim: int = setting(512, "Size of a code's vector.", at_least=1, at_most=8192)
    gumbel_temperature: float = setting(
        0.5, "Temperature of the Gumbel-Softmax.", above=0, at_most=10**6
    )
    apply_vq: tuple[bool, ...] | None = setting(
        None, "For each layer, whether a quantiser follows it. Unset, only the last has one."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.quantised) != self.rnn_num_layers or not any(self.quantised):
            raise InputError(
                f"apply_vq needs {self.rnn_num_layers} values, one for each layer, "
                "and at least one of them true"
            )
        if self.rnn_residual and any(self.quantised[:-1]) and self.code_dim != self.rnn_hidden_size:
            raise InputError(
                "code_dim must equal rnn_hidden_size when a residual layer follows a quantiser"
            )

    @property
    def quantised(self) -> tuple[bool, ...]:
        return self.apply_vq or (False,) * (self.rnn_num_layers - 1) + (True,)

    @property
    def unit_layer(self) -> int:
        """The layer under the last quantiser. Its states and codes are the speech units."""
        return max(layer for layer, quantised in enumerate(self.quantised) if quantised)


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
        self.postnet = Linear(width, MEL_BINS, rngs=rngs)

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
        """Run the model. `keys` turn on dropout and Gumbel noise, for training.

        Each utterance has its own key, so its noise does not depend on how a batch is divided.
        `precision` is that of the factors in the GRUs' products.
        """
        config = self.config
        if features.ndim != 3 or features.shape[-1] != MEL_BINS:
            raise InputError(f"features must be (batch, frames, {MEL_BINS}), not {features.shape}")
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
