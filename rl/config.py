"""The limits and settings of a sweep. They need no JAX."""

from vqapc_jax.core import Config, setting

TASK_WORDS = 1_000
ACTIONS = 1_000_000
AGENT_BATCH = 10_000
REPLAY_SIZE = 10_000_000
SWEEP_RUNS = 1_000_000
SWEEP_EPISODES = 50_000_000


ENVIRONMENTS = ("standard", "thesis")


class EpisodeConfig(Config):
    """The length of each run."""

    episodes: int = setting(50, "Episodes in each run.", at_least=1, at_most=100_000)
    max_steps: int = setting(
        100_000, "Actions after which an episode ends unfinished.", at_least=1, below=2**31
    )


class SweepConfig(Config):
    """Which agent learns in which environment."""

    seeds: int = setting(
        100, "Agents to train, on consecutive seeds.", at_least=1, at_most=SWEEP_RUNS
    )
    environment: str = setting(
        "standard", "As the thesis's text describes it, or as its code does.", choices=ENVIRONMENTS
    )
    mishearing: float = setting(
        0.0, "Share of actions heard as another word or as none.", at_least=0, below=1
    )
    agent: str = setting("explorer", "The learner.", choices=("explorer", "thesis"))
