"""The settings of a sweep. They need no JAX."""

import dataclasses

from rl import limits
from vqapc_jax.core import Config, setting

ENVIRONMENTS = ("standard", "thesis")


@dataclasses.dataclass(frozen=True)
class EpisodeConfig(Config):
    """The length of each run."""

    episodes: int = setting(50, "Episodes in each run.", at_least=1, at_most=100_000)
    max_steps: int = setting(
        100_000, "Actions after which an episode ends unfinished.", at_least=1, below=2**31
    )


@dataclasses.dataclass(frozen=True)
class SweepConfig(Config):
    """Which agent learns in which environment."""

    seeds: int = setting(
        100, "Agents to train, on consecutive seeds.", at_least=1, at_most=limits.SWEEP_RUNS
    )
    environment: str = setting(
        "standard", "As the thesis's text describes it, or as its code does.", choices=ENVIRONMENTS
    )
    mishearing: float = setting(
        0.0, "Share of actions heard as another word or as none.", at_least=0, below=1
    )
    agent: str = setting("explorer", "The learner.", choices=("explorer", "thesis"))
