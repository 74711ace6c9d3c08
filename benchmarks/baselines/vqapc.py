"""VQ-APC on `torch.nn.GRU`, which is cuDNN's on a GPU. Its weights have the original's names."""

import math

import torch
from torch import nn
from torch.nn import functional

from vqapc_jax.config import TrainingConfig
from vqapc_jax.model import ModelConfig


class TorchVQAPC(nn.Module):
    """Residual layers with one quantiser after the last. Frames are the first axis."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config, size, layers = config, config.rnn_hidden_size, config.rnn_num_layers
        self.rnn_layers = nn.ModuleList(nn.GRU(size if i else 80, size) for i in range(layers))
        quantiser = {
            "vq_logits": nn.Linear(size, config.codebook_size),
            "codebook_CxE": nn.Linear(config.codebook_size, config.code_dim, bias=False),
        }
        self.vq_layers = nn.ModuleDict({str(layers - 1): nn.ModuleDict(quantiser)})
        self.postnet = nn.Linear(config.code_dim, 80)

    def encode(self, frames: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The last layer's states, and the logits of the codes."""
        for index, layer in enumerate(self.rnn_layers):
            outputs = functional.dropout(layer(frames)[0], self.config.rnn_dropout, self.training)
            frames = outputs + frames if index else outputs
        (quantiser,) = self.vq_layers.values()
        return frames, quantiser["vq_logits"](frames)

    def loss(self, frames: torch.Tensor, config: TrainingConfig) -> torch.Tensor:
        logits = self.encode(frames)[1][: -config.n_future]
        if self.training:
            choice = functional.gumbel_softmax(logits, self.config.gumbel_temperature, hard=True)
        else:
            choice = functional.one_hot(logits.argmax(-1), logits.shape[-1]).float()
        (quantiser,) = self.vq_layers.values()
        predicted = self.postnet(quantiser["codebook_CxE"](choice))
        usage = logits.float().softmax(-1).mean((0, 1))
        unevenness = 1 + (usage * (usage + 1e-9).log()).sum() / math.log(len(usage))
        error = functional.l1_loss(predicted.float(), frames[config.n_future :])
        return error + config.diversity_weight * unevenness


def update(
    model: TorchVQAPC, adam: torch.optim.Adam, frames: torch.Tensor, config: TrainingConfig
) -> None:
    with torch.autocast(frames.device.type, torch.bfloat16, config.precision == "bfloat16"):
        loss = model.loss(frames, config)
    adam.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), config.clip_norm)
    adam.step()
