"""How much audio the product takes on. The manual sets these beside real use."""

from vqapc_jax.core.errors import InputError

SAMPLE_RATES = range(1_000, 768_001)
RECORDING_HOURS = 240
CORPUS_HOURS = 100_000


def check_limit(amount: float, limit: int, what: str) -> None:
    """Refuse more than `limit` of `what`.

    >>> check_limit(300, 240, "hours long")
    Traceback (most recent call last):
    vqapc_jax.core.errors.InputError: 300 hours long, and the limit is 240
    """
    if amount > limit:
        shown = f"{amount:,}" if isinstance(amount, int) else f"{amount:,.1f}"
        raise InputError(f"{shown} {what}, and the limit is {limit:,}")
