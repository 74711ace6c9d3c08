from vqapc_jax.checkpoints import load_checkpoint
from vqapc_jax.encoding import encode_pieces
from vqapc_jax.errors import InputError
from vqapc_jax.features import FeatureConfig, Piece, stream_pieces
from vqapc_jax.intervals import Interval
from vqapc_jax.model import VQAPC, ModelConfig, with_params
from vqapc_jax.presets import PRESETS
from vqapc_jax.training import Trainer
from vqapc_jax.update import TrainingConfig
from vqapc_jax.validation import validate

__all__ = [
    "PRESETS",
    "VQAPC",
    "FeatureConfig",
    "InputError",
    "Interval",
    "ModelConfig",
    "Piece",
    "Trainer",
    "TrainingConfig",
    "encode_pieces",
    "load_checkpoint",
    "stream_pieces",
    "validate",
    "with_params",
]
