"""Keeping every core or accelerator busy with runs, whose lengths differ widely."""

import contextlib
import functools
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, NamedTuple

import jax
import numpy as np

from rl.dqn import DQNConfig
from rl.environment import Environment
from rl.lanes import EpisodeConfig, Job, Program, Record
from rl.q_network import QNetwork
from vqapc_jax.devices import usable_cores
from vqapc_jax.errors import InputError

# One run's weights and optimiser state fit a core's cache; many runs' do not.
_CPU_LANES = 1
_ACCELERATOR_LANES = 128
# The host looks in after this many blocks, so that an interruption is noticed.
_BLOCKS_PER_CALL = 256
# A step is some sixty tiny kernels. Handing them to other threads, or to libraries made for large
# ones, costs more than they do.
_CPU_OPTIONS = {
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    "xla_cpu_multi_thread_eigen": False,
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_cpu_prefer_vector_width": 512,
}


class Run(NamedTuple):
    environment: Environment
    seed: int
    agent: DQNConfig = DQNConfig()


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
    options = _CPU_OPTIONS if platform == "cpu" else None
    return jax.jit(program.advance, donate_argnums=0, compiler_options=options)


def sweep(
    runs: Sequence[Run],
    config: EpisodeConfig = EpisodeConfig(),
    *,
    network: QNetwork = QNetwork(),
    lanes: int | None = None,
    on_run: Callable[[int, Record], object] = lambda index, record: None,
) -> Record:
    """Train one agent for each run, in one program that is compiled once and `vmap`ped over lanes.

    A lane takes the next run as soon as its own finishes, and `on_run` is told the result.
    """
    if not runs:
        raise InputError("a sweep needs at least one run")
    if len({(np.shape(r.environment.observations), jax.tree.structure(r)) for r in runs}) > 1:
        raise InputError("the runs of a sweep must share their states, batch size and replay size")
    jobs = _stack(
        [Job(r.environment, r.environment.actions, r.agent, np.uint32(r.seed)) for r in runs]
    )
    program = Program(config, network, int(jobs.actions.max()))
    devices = jax.local_devices()
    on_cpu = devices[0].platform == "cpu"
    workers = min(len(runs), usable_cores() if on_cpu else len(devices))
    width = min(lanes or (_CPU_LANES if on_cpu else _ACCELERATOR_LANES), -(-len(runs) // workers))
    advance = _compiled(program, devices[0].platform)

    def take(indices: np.ndarray) -> Job:
        return jax.tree.map(lambda leaf: leaf[indices], jobs)

    shapes = jax.eval_shape(program.start, take(np.zeros(width, int)))
    waiting: queue.SimpleQueue[int] = queue.SimpleQueue()
    for index in range(len(runs)):
        waiting.put(index)
    records: dict[int, Record] = {}
    abandoned, reporting = threading.Event(), threading.Lock()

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
                index, held[lane] = int(held[lane]), -1
                records[index] = Record(*(part[lane].copy() for part in record))
                with reporting:
                    on_run(index, records[index])

    with ThreadPoolExecutor(workers) as pool:
        try:
            for done in as_completed(
                pool.submit(work, devices[i % len(devices)]) for i in range(workers)
            ):
                done.result()
        finally:
            abandoned.set()
    return _stack([records[index] for index in range(len(runs))])
