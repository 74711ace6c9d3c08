"""Steady-state speed of each numerical part, on whatever device JAX finds. It reads no audio.

python -m benchmarks.speed [--brent=prepared.txt] [PART ...]
"""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
from flax import nnx

from rl.dqn import DQNConfig
from rl.environment import make_environment
from rl.explorer import ExplorerConfig
from rl.lanes import AgentConfig
from rl.sweep import Run, sweep
from rl.task import Task
from segmentation.adaptor_grammar import GrammarConfig, sample_parses
from segmentation.text import parse_prepared
from segmentation.unit_dp import segment_units
from vqapc_jax.encoding import encode_pieces
from vqapc_jax.features import FeatureConfig, Piece, stream_pieces
from vqapc_jax.files import read_lines
from vqapc_jax.model import VQAPC
from vqapc_jax.presets import PRESETS
from vqapc_jax.training import Trainer


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The median time, after one run that compiles."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        jax.block_until_ready(work())
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def noise(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def features() -> None:
    samples = noise(600 * 16000)
    taken = seconds(lambda: list(stream_pieces("", [samples], FeatureConfig())))
    print(f"features with voicing: {600 / taken:,.0f} times real time")


def model() -> None:
    pieces = [Piece("", 0, frames, frames[:, 0]) for frames in noise(64, 1000, 80)]
    for name, (_, sizes, config) in PRESETS.items():
        steps = 3 if jax.default_backend() == "cpu" else 30
        run = Trainer([piece.features for piece in pieces], sizes, config, jax.random.key(0)).run()
        taken = seconds(lambda run=run, steps=steps: list(itertools.islice(run, steps)))
        frames = steps * config.batch_size * config.window_frames
        print(f"training, {name}: {frames / taken:,.0f} frames/s")
        network = VQAPC(sizes, rngs=nnx.Rngs(0))
        taken = seconds(lambda network=network: list(encode_pieces(network, pieces)))
        print(f"encoding, {name}: {64_000 / taken:,.0f} frames/s")


def unit_dp() -> None:
    for batch, shortest, longest in ((1, 1, None), (1, 1, 100), (1, 3, 100), (32, 1, 100)):
        costs = jax.device_put(noise(batch, 1000, 512))
        limits = {"min_frames": shortest, "max_frames": longest}
        taken = seconds(lambda c=costs, limits=limits: segment_units(c, 1000, 5.0, **limits), 9)
        print(f"unit DP, batch {batch}, {limits}: {1e3 * taken / batch:.2f} ms per 1,000 frames")


def time_sweep(title: str, rules: str, pairs: list[tuple[int, int]], agent: AgentConfig) -> None:
    runs = [
        Run(make_environment(rules, Task(), Task().simulate(*pair, seed)), seed, agent)
        for pair in pairs
        for seed in range(100)
    ]
    records = []
    taken = seconds(lambda: records.append(sweep(runs)), 1)
    print(f"{title}: {taken:.2f} s, {1e6 * taken / records[0].steps.sum():.1f} µs a step")


def dqn() -> None:
    for rules in ("standard", "thesis"):
        time_sweep(f"DQN, {rules}, 100 seeds at (500, 200)", rules, [(500, 200)], DQNConfig())
    time_sweep("explorer, 100 seeds at (500, 200)", "standard", [(500, 200)], ExplorerConfig())


def large_sweep() -> None:
    pairs = [(a, 200) for a in range(200, 800, 100)] + [(500, v) for v in range(250, 550, 50)]
    time_sweep("1,200 runs of 12 settings", "thesis", pairs, DQNConfig())


def adaptor_grammar(path: Path) -> None:
    text = parse_prepared(read_lines(path))
    for grammar in ("unigram", "colloc"):
        config = GrammarConfig(grammar, chains=1, sweeps=200)
        taken = seconds(lambda config=config: sample_parses(text, config, jax.random.key(0)), 1)
        print(f"adaptor grammar, {grammar}: {1e3 * taken / config.sweeps:.1f} ms a sweep")


def main() -> None:
    parts = {part.__name__: part for part in (features, model, unit_dp, dqn, large_sweep)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--brent", type=Path, help="prepared text for the adaptor grammar")
    parser.add_argument("parts", nargs="*", default=list(parts), help=" ".join(parts))
    arguments = parser.parse_args()
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}")
    for name in arguments.parts:
        parts[name]()
    if arguments.brent:
        adaptor_grammar(arguments.brent)


if __name__ == "__main__":
    main()
