"""Training VQ-APC on all devices of all hosts."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Key

from vqapc_jax.config import TrainingConfig
from vqapc_jax.core import InputError, devices, hosts
from vqapc_jax.model import VQAPC, ModelConfig
from vqapc_jax.training.batches import FeatureSequence, Windows
from vqapc_jax.training.update import optimizer, parallel_updates

# One call of the devices makes several updates. A GPU then waits less for the host, and a CPU
# maps its scratch memory once for all of them.
_STEPS_PER_CALL = 20
_FRAMES_PER_CALL = 2**16
# A call keeps the state of each step, since making one again later would need every host's help.
_HISTORY_BYTES = 2**28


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


def check_finite(finite: bool, step: int) -> None:
    if not finite:
        raise InputError(f"the loss is not finite at step {step}; try a lower learning_rate")


def data_seed(key: Key[Array, ""]) -> tuple[int, ...]:
    """The `TrainState.seed` of a run that starts from `key`."""
    return tuple(jax.random.key_data(jax.random.split(key)[1]).tolist())


class Trainer:
    """Makes updates, and saves nothing. They do not depend on the number of devices.

    Under `jax.distributed` every process gives the same arguments, and reads only its own rows.

    Args:
        utterances: Each is `Piece.features`, or a piece from `cache_features`.
        model: The sizes.
        config: The optimiser, the batches and when to end.
        key: For the first weights, the batches and the noise.
        state: To go on from.
        device_count: How many of this host's devices to use. Unset, all.
        every_state: Without it training is a little faster, and `state` can be read only once
            `run` has ended.

    Attributes:
        step: The updates that have been reported, with those of the given `state`.
        total_steps: The step at which training ends.
    """

    def __init__(
        self,
        utterances: Sequence[FeatureSequence],
        model: ModelConfig,
        config: TrainingConfig,
        key: Key[Array, ""],
        *,
        state: TrainState | None = None,
        device_count: int | None = None,
        every_state: bool = True,
    ) -> None:
        state = state or initial_state(model, config, jax.random.split(key)[0])
        self.step = state.step
        self._seed = state.seed or data_seed(key)
        self._windows = Windows(
            utterances, config.batch_size, config.window_frames, config.n_future, self._seed
        )
        self.total_steps = config.steps or config.epochs * self._windows.steps_per_epoch
        if self.step > self.total_steps:
            raise InputError(
                f"the state is at step {self.step}, and training ends at step {self.total_steps}; "
                "ask for more steps or epochs"
            )

        self._devices = device_count or jax.local_device_count()
        if jax.process_count() == 1:
            self._devices = min(self._devices, config.batch_size)
        per_device = -(-config.batch_size // (self._devices * jax.process_count()))
        per_host = per_device * self._devices
        self._rows = range(jax.process_index() * per_host, (jax.process_index() + 1) * per_host)
        replica = state.params, state.optimizer
        fitting = _FRAMES_PER_CALL // (config.batch_size * config.window_frames)
        if every_state:
            state_bytes = sum(leaf.nbytes for leaf in jax.tree.leaves(replica))
            fitting = min(fitting, _HISTORY_BYTES // state_bytes)
        self._steps_per_call = min(max(fitting, 1), _STEPS_PER_CALL)
        kept = self._steps_per_call if every_state else 0
        # Placed as an update leaves them, or the second call would be compiled anew.
        self._held = devices.parallel(functools.partial(_with_history, kept))(
            devices.replicate(replica, self._devices)
        )
        self._made = range(self.step, self.step)  # by the latest call, and perhaps not yet reported
        self._advance = parallel_updates(model, config)

    @property
    def state(self) -> TrainState:
        """The state after `step` updates. One host may read it without the others."""
        latest, history = self._held
        if self.step in self._made:
            if history is None:
                raise InputError("without every_state, the state can be read only after `run` ends")
            params, optimizer_state = devices.first_replica(history, self.step - self._made.start)
        else:
            params, optimizer_state = devices.first_replica(latest)
        return TrainState(params, optimizer_state, self.step, self._seed)

    def run(
        self, until: int | None = None, stop: Callable[[], bool] = lambda: False
    ) -> Iterator[StepReport]:
        """Train. The loop may be left at any report, and a later `run` goes on from there.

        Args:
            until: The step to pause at, if it comes before `total_steps`.
            stop: Asked at least every 20 updates. True on any host pauses all at the same step.

        Yields:
            A report of each update. `step` and `state` are then those of that report.
        """
        last = self.total_steps if until is None else min(until, self.total_steps)
        with ThreadPoolExecutor() as readers:
            while steps := self._next_steps(last):
                batches = readers.map(self._windows.batch, steps, itertools.repeat(self._rows))
                shards = jax.tree.map(self._shard, *batches)
                # The devices were busy with the previous call while the host read this one's.
                yield from self._reports(last)
                if self._made.stop != steps.start:
                    continue  # Another `run` went on while this one was suspended.
                if hosts.sum_over_hosts(int(bool(stop()))):
                    return
                count = np.full(self._devices, len(steps), np.int32)
                self._held, measured = self._advance(self._held, shards, count)
                self._measured = functools.cache(functools.partial(devices.first_replica, measured))
                self._made = steps
        yield from self._reports(last)

    def _next_steps(self, last: int) -> range:
        first, width = self._made.stop, self._windows.width
        steps = range(first, min(first + self._steps_per_call, last))
        return range(first, next((at for at in steps if width(at) != width(first)), steps.stop))

    def _reports(self, last: int) -> Iterator[StepReport]:
        while self.step < min(self._made.stop, last):
            index = self.step - self._made.start
            l1, code_counts, frames, finite = (part[index] for part in self._measured())
            check_finite(bool(finite), self.step + 1)
            self.step += 1
            yield StepReport(self.step, float(l1), code_usage(code_counts).perplexity, int(frames))

    def _shard(self, *steps: np.ndarray) -> np.ndarray:
        """As (devices, steps, rows, ...), with zeros for the steps that this call leaves out."""
        parts = [step.reshape(self._devices, -1, *step.shape[1:]) for step in steps]
        return np.stack(parts + [np.zeros_like(parts[0])] * (self._steps_per_call - len(parts)), 1)


def _with_history(length: int, replica: Any) -> Any:
    history = jax.tree.map(lambda leaf: jnp.zeros((length, *leaf.shape), leaf.dtype), replica)
    return replica, history if length else None
