"""Keeping every core or accelerator of every host busy with runs, whose lengths differ widely."""

import contextlib
import functools
import queue
import threading
import types
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import jax
import numpy as np

from rl.config import ACTIONS, SWEEP_EPISODES, SWEEP_RUNS, EpisodeConfig
from rl.environment import Environment
from rl.environment.interface import check_step, check_tables, describe_fault
from rl.explorer import ExplorerConfig
from rl.lanes import AgentConfig, Job, Program, Record
from rl.q_network import QNetwork
from vqapc_jax.core import InputError, devices, hosts
from vqapc_jax.core.limits import check_limit, check_memory

# One run's weights and optimiser state fit a core's cache; many runs' do not.
_CPU_LANES = 1
_ACCELERATOR_LANES = 128
# The host looks in after this many blocks, so that an interruption is noticed.
_BLOCKS_PER_CALL = 256
# Hosts exchange finished runs this often.
_EXCHANGE_S = 0.25
# A step is some sixty tiny kernels. Libraries made for large ones cost more than they save.
_CPU_OPTIONS = devices.ONE_CORE_OPTIONS | {"xla_cpu_experimental_ynn_fusion_type": ""}
# A GPU would otherwise choose its kernels by timing them, and each rounds in its own way.
_GPU_OPTIONS: dict[str, Any] = {"xla_gpu_deterministic_ops": True}


class Run(NamedTuple):
    """One agent's training."""

    environment: Environment
    seed: int
    agent: AgentConfig = ExplorerConfig()
    # A label for each action, the same for those that sound alike. Only the explorer uses them.
    clusters: Sequence[Any] | np.ndarray | jax.Array | None = None

    def job(self) -> Job:
        """The run as arrays."""
        actions = self.environment.actions
        if any(leaf is self.environment for leaf in jax.tree.leaves(self.environment)):
            raise InputError("environment must be a JAX pytree, such as a NamedTuple")
        check_tables(self.environment)
        if not 0 <= self.seed < 2**32:
            raise InputError(f"seed must lie between 0 and 2**32 - 1, not be {self.seed}")
        if self.clusters is None:
            clusters = np.full(actions, -1)
        elif np.shape(self.clusters) == (actions,):
            clusters = np.unique(np.asarray(self.clusters), return_inverse=True)[1]
        else:
            raise InputError(
                f"clusters must be one label for each of the {actions} actions, "
                f"not have shape {np.shape(self.clusters)}"
            )
        seed = np.uint32(self.seed)
        return Job(self.environment, actions, self.agent, seed, clusters.astype(np.int32))


def check_size(runs: int, episodes: int, actions: int, observations: int) -> None:
    """Refuse a sweep before it is built. The last three are the most in any one run."""
    check_limit(actions, ACTIONS, "actions")
    check_limit(runs, SWEEP_RUNS, "runs in the sweep")
    check_limit(runs * episodes, SWEEP_EPISODES, "episodes in the sweep")
    # Each run holds its observations, and a word and a cluster for each action, and so does the
    # stack of them all.
    check_memory(2 * 4 * runs * (observations + 2 * actions), f"a sweep of {runs:,} runs")


def _longest_first(jobs: Sequence[Job]) -> list[int]:
    """A long run that starts last leaves the other lanes idle."""
    lengths = [getattr(job.environment, "difficulty", job.actions) for job in jobs]
    return sorted(range(len(jobs)), key=lambda index: -lengths[index])


def _stack(trees: Sequence[Any]) -> Any:
    """Stack pytrees, padding leaves with zeros to their largest shape."""

    def stack(*leaves: Any) -> np.ndarray:
        shapes = np.array([np.shape(leaf) for leaf in leaves], int)
        dtype = jax.dtypes.canonicalize_dtype(
            np.result_type(*{np.asarray(x).dtype for x in leaves})
        )
        stacked = np.zeros((len(leaves), *shapes.max(axis=0)), dtype)
        for row, leaf in enumerate(leaves):
            stacked[row : row + 1][:, *map(slice, shapes[row])] = leaf
        return stacked

    return jax.tree.map(stack, *trees)


@functools.lru_cache(maxsize=8)
def _compiled(program: Program, platform: str) -> Callable[..., Any]:
    options = {"cpu": _CPU_OPTIONS, "gpu": _GPU_OPTIONS}.get(platform)
    return jax.jit(program.advance, donate_argnums=0, compiler_options=options)


def _exchange(own: Mapping[int, Record], faults: Sequence[str] = ()) -> dict[int, Record]:
    """The records of all hosts. One host's fault stops them all, so that none is left waiting."""
    listed = [(index, *(np.asarray(part).tolist() for part in own[index])) for index in own]
    gathered = hosts.gather((listed, list(faults)))
    if all_faults := [fault for _, theirs in gathered for fault in theirs]:
        raise InputError(all_faults[0])
    return {
        index: Record(np.array(steps, np.int32), np.array(finished), np.array(spoken, np.int32))
        for host, _ in gathered
        for index, steps, finished, spoken in host
    }


def run_sweep(
    runs: Sequence[Run | Job],
    config: EpisodeConfig = EpisodeConfig(),
    *,
    network: QNetwork | None = None,
    lanes: int | None = None,
    done: Mapping[int, Record] = types.MappingProxyType({}),
    on_run: Callable[[int, Record], object] = lambda index, record: None,
) -> Record:
    """Train one agent for each run, in one program that is compiled once and `vmap`ped over lanes.

    Under `jax.distributed` every process gives the same runs, makes its share and gets all results.
    An environment that breaks the rules of `Environment` raises `InputError`.

    Args:
        runs: Each may also be given as its `job()`.
        config: The length of each run.
        network: In place of the agent's own.
        lanes: Runs at once on each core or device. A lane takes the next as soon as its own ends.
        done: The records, by index, of runs that need not be made again. The first host's count.
        on_run: Told the index and the record of each run as it ends.

    Returns:
        The records of all runs, stacked in their order.
    """
    if not runs:
        raise InputError("a sweep needs at least one run")
    unbuilt = (run.job() if isinstance(run, Run) else run for run in runs)
    first, actions = next(unbuilt), max(run.environment.actions for run in runs)
    check_size(len(runs), config.episodes, actions, np.size(first.environment.observations))
    each = [first, *unbuilt]
    if len({(np.shape(job.environment.observations), jax.tree.structure(job)) for job in each}) > 1:
        raise InputError(
            "the runs of a sweep must share their states, kind of agent, batch size and replay size"
        )
    # Runs that are done still set the shapes, so that a resumed sweep rounds as a whole one does.
    jobs = _stack(each)
    program = Program(config, network, int(jobs.actions.max()))
    workers = devices.workers()[: len(runs)]
    platform, share = workers[0].platform, -(-len(runs) // (len(workers) * jax.process_count()))
    width = min(lanes or (_CPU_LANES if platform == "cpu" else _ACCELERATOR_LANES), share)
    advance = _compiled(program, platform)

    def take(indices: np.ndarray) -> Job:
        return jax.tree.map(lambda leaf: leaf[indices], jobs)

    check_step(jax.tree.map(lambda leaf: leaf[0], jobs.environment))
    shapes = jax.eval_shape(program.start, take(np.zeros(width, int)))
    waiting: queue.SimpleQueue[int] = queue.SimpleQueue()
    records = _exchange(done if hosts.is_first() else {})
    unmade = [index for index in _longest_first(each) if index not in records]
    for index in unmade[jax.process_index() :: jax.process_count()]:
        waiting.put(index)
    made: queue.SimpleQueue[tuple[int, Record]] = queue.SimpleQueue()
    faults: list[str] = []
    abandoned = threading.Event()

    def work(device: Any) -> None:
        state = jax.device_put(jax.tree.map(lambda s: np.zeros(s.shape, s.dtype), shapes), device)
        # Lanes that never get a run count as finished from the start.
        state = state._replace(episode=state.episode + config.episodes)
        held = np.full(width, -1)
        while not abandoned.is_set():
            fresh = np.zeros(width, bool)
            for lane in np.flatnonzero(held < 0):
                with contextlib.suppress(queue.Empty):
                    held[lane], fresh[lane] = waiting.get_nowait(), True
            if (held < 0).all():
                return
            state = advance(state, take(held), fresh, _BLOCKS_PER_CALL)
            episode, record = jax.device_get((state.episode, state.record))
            for lane in np.flatnonzero((held >= 0) & (episode >= config.episodes)):
                if fault := int(episode[lane]) - config.episodes:
                    cause = describe_fault(fault, record.spoken.shape[1])
                    faults.append(f"run {held[lane]}: {cause}")
                    return
                made.put((int(held[lane]), Record(*(part[lane].copy() for part in record))))
                held[lane] = -1

    with ThreadPoolExecutor(len(workers)) as pool:
        try:
            working = [pool.submit(work, device) for device in workers]
            while len(records) < len(runs):
                for ended in wait(working, _EXCHANGE_S, FIRST_EXCEPTION).done:
                    ended.result()
                own = dict(made.get() for _ in range(made.qsize()))
                for index, record in _exchange(own, faults).items():
                    records[index] = record
                    on_run(index, record)
        finally:
            abandoned.set()
    return _stack([records[index] for index in range(len(runs))])


sweep = run_sweep
