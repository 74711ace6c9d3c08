"""Named combinations of feature, model and training settings."""

from typing import NamedTuple

from vqapc_jax.features import FeatureConfig
from vqapc_jax.model import ModelConfig
from vqapc_jax.training import TrainingConfig


class Recipe(NamedTuple):
    features: FeatureConfig
    model: ModelConfig
    training: TrainingConfig


PRESETS = {
    "small": Recipe(
        FeatureConfig(),
        ModelConfig(rnn_hidden_size=128, codebook_size=64, code_dim=128),
        TrainingConfig(learning_rate=2e-3, steps=800, window_frames=100),
    ),
    "thesis": Recipe(
        FeatureConfig(cut_at_pauses=False), ModelConfig(), TrainingConfig(precision="bfloat16")
    ),
}
