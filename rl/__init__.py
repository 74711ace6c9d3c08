"""Words to meanings: listeners, the environment, agents and sweeps."""

from vqapc_jax.exports import from_stub

__getattr__, __all__ = from_stub(__file__)
