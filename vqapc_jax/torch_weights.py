"""The weights of the original PyTorch VQ-APC, as a model of ours."""

from collections.abc import Mapping

import numpy as np

from vqapc_jax.model import VQAPC, ModelConfig, with_params


def from_state_dict(weights: Mapping[str, np.ndarray], *, residual: bool = True) -> VQAPC:
    """Sizes are read from the weights, which do not record whether the model was `residual`."""

    def linear(name: str) -> dict[str, np.ndarray]:
        return {"kernel": weights[f"{name}.weight"].T, "bias": weights[f"{name}.bias"]}

    def gru(name: str) -> dict[str, np.ndarray]:
        return {
            f"{source}_{part}": weights[f"{name}.{torch_part}_{torch_source}_l0"].T
            for source, torch_source in (("input", "ih"), ("hidden", "hh"))
            for part, torch_part in (("kernel", "weight"), ("bias", "bias"))
        }

    layers = range(sum(name.endswith(".weight_ih_l0") for name in weights))
    quantised = tuple(f"vq_layers.{layer}.vq_logits.weight" in weights for layer in layers)
    names = [f"vq_layers.{layer}" for layer in layers if quantised[layer]]
    codebooks = [weights[f"{name}.codebook_CxE.weight"].T for name in names]
    config = ModelConfig(
        rnn_num_layers=len(layers),
        rnn_hidden_size=weights["rnn_layers.0.weight_hh_l0"].shape[1],
        rnn_residual=residual,
        codebook_size=codebooks[0].shape[0],
        code_dim=codebooks[0].shape[1],
        apply_vq=quantised,
    )
    params = {
        "layers": {layer: gru(f"rnn_layers.{layer}") for layer in layers},
        "quantisers": {
            index: {"logits": linear(f"{name}.vq_logits"), "codebook": codebooks[index]}
            for index, name in enumerate(names)
        },
        "postnet": linear("postnet"),
    }
    return with_params(config, params)
