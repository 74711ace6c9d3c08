"""Training VQ-APC on all local devices."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
from flax import nnx
from jaxtyping import Array, Key

from vqapc_jax import devices
from vqapc_jax.batches import Batch, Windows
from vqapc_jax.errors import InputError
from vqapc_jax.loss import LossTerms, loss_terms
from vqapc_jax.model import VQAPC, ModelConfig, with_params
from vqapc_jax.settings import Config, setting


@dataclasses.dataclass(frozen=True)
class TrainingConfig(Config):
    """The defaults are those of the thesis's Table 2, where it gives one."""

    optimizer: str = setting("adam", "Optax optimiser.", choices=("adam", "adadelta", "sgd"))
    batch_size: int = setting(
        32, "Windows in a batch, over all devices.", at_least=1, at_most=2**16
    )
    learning_rate: float = setting(1e-4, "Learning rate.", above=0, at_most=10**6)
    epochs: int = setting(
        2000, "Passes over the audio, unless steps is set.", at_least=1, at_most=10**9
    )
    steps: int | None = setting(
        None, "Number of updates, in place of epochs.", at_least=1, at_most=10**9
    )
    n_future: int = setting(5, "How many frames ahead the model predicts.", at_least=1)
    window_frames: int = setting(200, "Frames in each training window.", at_least=2, at_most=10**5)
    clip_norm: float = setting(1.0, "Largest global norm of the gradient.", above=0, at_most=10**9)
    diversity_weight: float = setting(
        0.1,
        "Weight of the term that keeps the codebook in use. The thesis has none.",
        at_least=0,
        at_most=10**6,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.window_frames <= self.n_future:
            raise InputError(f"window_frames must be above n_future, which is {self.n_future}")


class TrainState(NamedTuple):
    """Everything that training changes. Random numbers follow from the key and `step`."""

    params: dict[Any, Any]
    optimizer: Any
    step: int


class StepReport(NamedTuple):
    step: int
    l1: float
    perplexity: float  # of the codes that won in this batch


class CodeUsage(NamedTuple):
    codes_used: int
    perplexity: float


def code_usage(counts: np.ndarray) -> CodeUsage:
    """How many codes occur, and exp(entropy) of their frequencies."""
    shares = counts[counts > 0] / counts.sum()
    return CodeUsage(len(shares), float(np.exp(-(shares * np.log(shares)).sum())))


def _optimizer(config: TrainingConfig) -> optax.GradientTransformation:
    rule = getattr(optax, config.optimizer)(config.learning_rate)
    return optax.chain(optax.clip_by_global_norm(config.clip_norm), rule)


def initial_state(model: ModelConfig, config: TrainingConfig, key: Key[Array, ""]) -> TrainState:
    """Fresh parameters and optimiser state."""

    @jax.jit
    def create(key: Array) -> tuple[Any, Any]:
        params = nnx.to_pure_dict(nnx.state(VQAPC(model, rngs=nnx.Rngs(key))))
        return params, _optimizer(config).init(params)

    params, optimizer = create(key)
    return TrainState(params, optimizer, step=0)


class Trainer:
    """Trains on normalised utterances. The updates do not depend on the number of devices."""

    def __init__(
        self,
        utterances: Sequence[np.ndarray],
        model: ModelConfig,
        config: TrainingConfig,
        key: Key[Array, ""],
        *,
        state: TrainState | None = None,
        device_count: int | None = None,
    ) -> None:
        self._model, self._config = model, config
        self._windows = Windows(utterances, config.window_frames, shortest=config.n_future + 1)
        self._devices = min(device_count or jax.local_device_count(), config.batch_size)
        model_key, data_key = jax.random.split(key)
        self._data_seed = jax.random.key_data(data_key).tolist()
        state = state or initial_state(model, config, model_key)
        self._replicas = devices.replicate((state.params, state.optimizer), self._devices)
        self._update = devices.parallel(self._update_replica, donate_first=True)
        self.step = state.step
        epoch = self._windows.total_frames / (config.batch_size * config.window_frames)
        self.total_steps = config.steps or config.epochs * math.ceil(epoch)

    @property
    def state(self) -> TrainState:
        return TrainState(*devices.first_replica(self._replicas), step=self.step)

    def run(self, until: int | None = None) -> Iterator[StepReport]:
        """Train up to step `until`, or to the end, and report each update."""
        last = min(until or self.total_steps, self.total_steps)
        waiting: list[tuple[int, LossTerms]] = []
        while self.step < last:
            batch = self._windows.batch(self._config.batch_size, [*self._data_seed, self.step])
            shards = Batch(*(devices.shard(part, self._devices) for part in batch))
            self._replicas, terms = self._update(self._replicas, shards)
            self.step += 1
            waiting.append((self.step, terms))
            # Reports lag by one update, so the devices work while the host draws a batch.
            while len(waiting) > (self.step < last):
                yield _report(*waiting.pop(0))

    def _update_replica(self, replica: tuple[Any, Any], batch: Any) -> tuple[Any, LossTerms]:
        params, optimizer_state = replica
        config = self._config

        def objective(params: dict[Any, Any]) -> tuple[Array, LossTerms]:
            keys = jax.random.wrap_key_data(batch.seeds, impl="threefry2x32")
            outputs = with_params(self._model, params)(batch.features, keys=keys)
            terms = loss_terms(
                outputs, batch.features, batch.lengths, config.n_future, devices.AXIS
            )
            return terms.l1 + config.diversity_weight * terms.diversity, terms

        gradient, terms = jax.grad(objective, has_aux=True)(params)
        # Each device differentiates the whole loss, so its share comes multiplied by their number.
        gradient = jax.lax.pmean(gradient, devices.AXIS)
        updates, optimizer_state = _optimizer(config).update(gradient, optimizer_state, params)
        return (optax.apply_updates(params, updates), optimizer_state), terms


def _report(step: int, replicated: LossTerms) -> StepReport:
    terms = devices.first_replica(replicated)
    if not np.isfinite(terms.l1):
        raise InputError(f"the loss is not finite at step {step}; try a lower learning_rate")
    return StepReport(step, float(terms.l1), code_usage(np.asarray(terms.code_counts)).perplexity)
