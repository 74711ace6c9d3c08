"""How much the product takes on. `docs/inputs.md` sets these beside real use."""

import os

from vqapc_jax.errors import InputError
from vqapc_jax.job_memory import job_memory

SAMPLE_RATES = range(1_000, 768_001)
RECORDING_HOURS = 240
CORPUS_HOURS = 100_000
UTTERANCE_UNITS = 1_000_000
TASK_WORDS = 1_000
ACTIONS = 1_000_000
AGENT_BATCH = 10_000
REPLAY_SIZE = 10_000_000
SWEEP_RUNS = 1_000_000
SWEEP_EPISODES = 50_000_000


def check_limit(amount: float, limit: int, what: str) -> None:
    """Refuse more than `limit` of `what`.

    >>> check_limit(2000, 1000, "words in the task")
    Traceback (most recent call last):
    vqapc_jax.errors.InputError: 2,000 words in the task, and the limit is 1,000
    """
    if amount > limit:
        shown = f"{amount:,}" if isinstance(amount, int) else f"{amount:,.1f}"
        raise InputError(f"{shown} {what}, and the limit is {limit:,}")


def machine_memory() -> float:
    """In bytes. Windows does not say, and reports a failed allocation itself."""
    if not hasattr(os, "sysconf"):
        return float("inf")
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def check_memory(least_bytes: float, what: str) -> None:
    """Refuse what cannot fit, since the system would kill the process later without a word."""
    memory, holder = min((machine_memory(), "machine has"), (job_memory(), "job is limited to"))
    if least_bytes > memory:
        raise InputError(
            f"{what} needs at least {least_bytes / 1e9:,.1f} GB of memory, "
            f"and this {holder} {memory / 1e9:,.1f} GB"
        )
