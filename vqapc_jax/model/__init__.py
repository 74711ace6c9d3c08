"""The VQ-APC network: GRUs, the quantiser, their noise, and the loss."""

from vqapc_jax.config import ModelConfig
from vqapc_jax.model.vqapc import VQAPC, with_params

__all__ = ["VQAPC", "ModelConfig", "with_params"]
