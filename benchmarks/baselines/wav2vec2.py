"""A pretrained encoder in Transformers, one recording at a time."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
import transformers


def transformers_encoder(
    name: str, layer: int, device: str, *, trimmed: bool, precision: str
) -> Callable[[Sequence[np.ndarray]], list[np.ndarray]]:
    """Unless `trimmed`, the layers above `layer` run too, as they do for most users."""
    prepare = transformers.AutoFeatureExtractor.from_pretrained(name)
    model = transformers.AutoModel.from_pretrained(name).to(device).eval()
    if trimmed:
        model.encoder.layers = model.encoder.layers[:layer]

    @torch.inference_mode()
    def encode(samples: np.ndarray) -> np.ndarray:
        inputs = prepare(samples, sampling_rate=16000, return_tensors="pt").input_values.to(device)
        with torch.autocast(device, torch.bfloat16, enabled=precision == "bfloat16"):
            states = model(inputs, output_hidden_states=True).hidden_states
        return states[layer][0].float().cpu().numpy()

    return lambda recordings: list(map(encode, recordings))
