"""Audio to representations: features, the VQ-APC model, its training and its checkpoints."""

from vqapc_jax.exports import from_stub

__getattr__, __all__ = from_stub(__file__)
