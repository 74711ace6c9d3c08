"""Tiny VQ-APC models, and something to train them on."""

import dataclasses

import jax
import numpy as np
from flax import nnx

from vqapc_jax.config import TrainingConfig
from vqapc_jax.model import VQAPC, ModelConfig
from vqapc_jax.training import Trainer

MODEL = ModelConfig(
    rnn_num_layers=2, rnn_hidden_size=16, codebook_size=16, code_dim=8, apply_vq=(False, True)
)
TRAINING = TrainingConfig(batch_size=8, learning_rate=0.01, steps=4, window_frames=30, n_future=2)
TINY_MODEL = ModelConfig(rnn_hidden_size=16, codebook_size=8, code_dim=16)


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def tiny(**changes):
    return VQAPC(dataclasses.replace(TINY_MODEL, **changes), rngs=nnx.Rngs(0))


def utterances():
    """A cycle of eight patterns in noise: predictable, but not by copying the last frame."""
    rng = np.random.default_rng(0)
    patterns = rng.normal(size=(8, 80))
    return [
        (patterns[np.arange(n) % 8] + 0.1 * rng.normal(size=(n, 80))).astype(np.float32)
        for n in (1, 9, 14, 20, 25, 28, 60)
    ]


def trained(config=TRAINING, until=None, **options):
    trainer = Trainer(utterances(), MODEL, config, jax.random.key(0), **options)
    return list(trainer.run(until)), trainer.state
