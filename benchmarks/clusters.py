"""How much clusters of a given quality shorten the explorer's first episode.

python -m benchmarks.clusters digits.wrd

Each reference word is an action. Its cluster is its word, or for a share of them a random word.
"""

import argparse
from pathlib import Path

import numpy as np

from rl.environment import make_environment
from rl.sweep import Run, sweep
from rl.task import Task
from segmentation.formats.wrd import read_wrd

SEEDS = range(100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path)
    heard = [word.label for word in read_wrd(parser.parse_args().reference)]
    environment = make_environment("standard", Task(tuple(sorted(set(heard)))), heard)

    def corrupted(share: float, seed: int) -> np.ndarray:
        random = np.random.default_rng(seed)
        return np.where(random.random(len(heard)) < share, random.choice(heard, len(heard)), heard)

    cases = {
        "no clusters": [None] * len(SEEDS),
        "each action alone": [np.arange(len(heard))] * len(SEEDS),
    } | {
        f"{s:.0%} in a random cluster": [corrupted(s, seed) for seed in SEEDS]
        for s in (0, 0.1, 0.2, 1)
    }
    for name, clusters in cases.items():
        steps = sweep([Run(environment, seed, clusters=clusters[seed]) for seed in SEEDS]).steps
        print(f"{name}: first episode {steps[:, 0].mean():.1f}, last {steps[:, -1].mean():.1f}")


if __name__ == "__main__":
    main()
