"""Training VQ-APC on all devices of all hosts."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np
from flax import nnx
from jaxtyping import Array, Key

from vqapc_jax import devices, hosts
from vqapc_jax.batches import Utterance, Windows
from vqapc_jax.errors import InputError
from vqapc_jax.model import VQAPC, ModelConfig
from vqapc_jax.update import Measured, TrainingConfig, optimizer, parallel_updates

# One call of the devices makes several updates. A GPU then waits less for the host, and a CPU
# maps its scratch memory once for all of them.
_STEPS_PER_CALL = 20
_FRAMES_PER_CALL = 2**16


class TrainState(NamedTuple):
    """All that training goes on from. Batches and noise follow from `seed` and `step`."""

    params: dict[Any, Any]
    optimizer: Any
    step: int
    seed: tuple[int, ...] | None = None


class StepReport(NamedTuple):
    step: int
    l1: float
    perplexity: float  # of the codes that won in this batch
    frames: int  # without padding


class CodeUsage(NamedTuple):
    codes_used: int
    perplexity: float


def code_usage(counts: np.ndarray) -> CodeUsage:
    """How many codes occur, and exp(entropy) of their frequencies."""
    shares = counts[counts > 0] / counts.sum()
    return CodeUsage(len(shares), float(np.exp(-(shares * np.log(shares)).sum())))


@jax.jit(static_argnums=0)
def _initial_params(model: ModelConfig, key: Array) -> dict[Any, Any]:
    return nnx.to_pure_dict(nnx.state(VQAPC(model, rngs=nnx.Rngs(key))))


def initial_state(model: ModelConfig, config: TrainingConfig, key: Key[Array, ""]) -> TrainState:
    """Fresh parameters and optimiser state."""
    params = _initial_params(model, key)
    return TrainState(params, jax.jit(optimizer(config).init)(params), step=0)


class Trainer:
    """Trains on normalised utterances. The updates do not depend on the number of devices.

    Under `jax.distributed` every process gives the same arguments, and reads only its own rows.
    """

    def __init__(
        self,
        utterances: Sequence[Utterance],
        model: ModelConfig,
        config: TrainingConfig,
        key: Key[Array, ""],
        *,
        state: TrainState | None = None,
        device_count: int | None = None,
    ) -> None:
        model_key, data_key = jax.random.split(key)
        state = state or initial_state(model, config, model_key)
        self.step = state.step
        self._seed = state.seed or tuple(jax.random.key_data(data_key).tolist())
        self._windows = Windows(
            utterances, config.batch_size, config.window_frames, config.n_future, self._seed
        )
        self.total_steps = config.steps or config.epochs * self._windows.steps_per_epoch

        self._devices = device_count or jax.local_device_count()
        if jax.process_count() == 1:
            self._devices = min(self._devices, config.batch_size)
        per_device = -(-config.batch_size // (self._devices * jax.process_count()))
        per_host = per_device * self._devices
        self._rows = range(jax.process_index() * per_host, (jax.process_index() + 1) * per_host)
        fitting = _FRAMES_PER_CALL // (config.batch_size * config.window_frames)
        self._steps_per_call = min(max(fitting, 1), _STEPS_PER_CALL)
        # Placed as an update leaves them, or the second call would be compiled anew.
        self._replicas = devices.parallel(lambda replica: replica)(
            devices.replicate((state.params, state.optimizer), self._devices)
        )
        self._advance = parallel_updates(model, config)

    @property
    def state(self) -> TrainState:
        params, optimizer_state = devices.first_replica(self._replicas)
        return TrainState(params, optimizer_state, self.step, self._seed)

    def run(
        self, until: int | None = None, stop: Callable[[], bool] = lambda: False
    ) -> Iterator[StepReport]:
        """Report each update, up to step `until`, the end, or a true `stop()` on any host."""
        last = min(until or self.total_steps, self.total_steps)
        running: Iterator[StepReport] = iter(())
        with ThreadPoolExecutor() as readers:
            while self.step < last:
                steps = self._next_steps(last)
                batches = list(
                    readers.map(self._windows.batch, steps, itertools.repeat(self._rows))
                )
                shards = jax.tree.map(self._shard, *batches)
                # The devices were busy with the previous call while the host read this one's.
                yield from running
                if any(hosts.gather(stop())):
                    return
                count = np.full(self._devices, len(steps), np.int32)
                self._replicas, measured = self._advance(self._replicas, shards, count)
                self.step, running = self.step + len(steps), _reports(steps, measured)
        yield from running

    def _next_steps(self, last: int) -> list[int]:
        width = self._windows.width
        steps = range(self.step, min(self.step + self._steps_per_call, last))
        return list(itertools.takewhile(lambda step: width(step) == width(self.step), steps))

    def _shard(self, *steps: np.ndarray) -> np.ndarray:
        """As (devices, steps, rows, ...), with zeros for the steps that this call leaves out."""
        parts = [step.reshape(self._devices, -1, *step.shape[1:]) for step in steps]
        return np.stack(parts + [np.zeros_like(parts[0])] * (self._steps_per_call - len(parts)), 1)


def _reports(steps: Sequence[int], replicated: Measured) -> Iterator[StepReport]:
    l1, code_counts, frames, finite = devices.first_replica(replicated)
    for index, step in enumerate(steps):
        if not finite[index]:
            raise InputError(
                f"the loss is not finite at step {step + 1}; try a lower learning_rate"
            )
        usage = code_usage(code_counts[index])
        yield StepReport(step + 1, float(l1[index]), usage.perplexity, int(frames[index]))
