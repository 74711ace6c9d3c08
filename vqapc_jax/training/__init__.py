"""Training: `update` is the step, `trainer` feeds it, and `loop` validates, saves and resumes."""

from vqapc_jax.training.trainer import Trainer

__all__ = ["Trainer"]
