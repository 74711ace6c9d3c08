"""Tiny models of the wav2vec 2.0 family, as Transformers makes and runs them."""

import pytest

SIZES = {
    "conv_dim": (8,) * 7,
    "hidden_size": 16,
    "intermediate_size": 24,
    "num_attention_heads": 2,
    "num_hidden_layers": 2,
    "num_conv_pos_embeddings": 16,
    "num_conv_pos_embedding_groups": 2,
}
LARGE = {"do_stable_layer_norm": True, "feat_extract_norm": "layer", "conv_bias": True}


def save_tiny(folder, kind="Wav2Vec2", head="Model", normalise=True, seed=0, **changes):
    """No weight is left at 0 or 1, where a mistake would not show."""
    torch, transformers = map(pytest.importorskip, ("torch", "transformers"))
    torch.manual_seed(seed)
    config = getattr(transformers, f"{kind}Config")(**SIZES | changes)
    model = getattr(transformers, kind + head)(config).eval()
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.2 * torch.randn_like(weight)
    model.save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor(do_normalize=normalise).save_pretrained(folder)
    return model


def their_states(model, source, samples):
    import torch
    import transformers

    prepare = transformers.Wav2Vec2FeatureExtractor.from_pretrained(source)
    with torch.no_grad():
        inputs = prepare(samples, sampling_rate=16000, return_tensors="pt").input_values
        return [each[0].numpy() for each in model(inputs, output_hidden_states=True).hidden_states]
