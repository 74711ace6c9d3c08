"""Hugging Face's files of a model, as a `Wav2Vec2`."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import safetensors.numpy
from flax import nnx

from vqapc_jax.core import InputError, blaming
from vqapc_jax.core.errors import check_shape, loading
from vqapc_jax.core.pretrained import first_model_file, model_files
from vqapc_jax.core.timebase import SAMPLE_RATE
from vqapc_jax.core.torch_files import load_torch_file
from vqapc_jax.encoding.wav2vec2.network import Architecture, Wav2Vec2

_TYPES = ("wav2vec2", "hubert", "wavlm")
_WEIGHTS = (
    "model.safetensors",
    "pytorch_model.bin",
    "model.safetensors.index.json",
    "pytorch_model.bin.index.json",
)
# Variations that the network lacks, with the value that it is built for.
_FIXED = {
    "hidden_act": "gelu",
    "feat_extract_activation": "gelu",
    "conv_pos_batch_norm": False,
    "adapter_attn_dim": None,
    "sampling_rate": SAMPLE_RATE,
}
# From the paths in our network to the names in the files.
_NAMES = {
    r"^front_end\.conv_layers": "feature_extractor.conv_layers",
    r"^front_end": "feature_projection",
    r"^positions": "encoder.pos_conv_embed.conv",
    r"^rel_attn_embed": "encoder.layers.0.attention.rel_attn_embed.weight",
    r"^layer": "encoder.layer",
    r"(\w+_dense)": r"feed_forward.\1",
    r"(kernel|scale)$": "weight",
}


class ModelFiles(NamedTuple):
    sizes: Architecture
    normalises: bool  # whether samples are brought to zero mean and unit variance first
    trained_on_labels: bool | None  # as far as its head shows
    configs: list[Path]
    weights: list[Path]


def find_model(model: str | Path) -> ModelFiles:
    """Find and check the files of a folder, a Hugging Face name, or `NAME@REVISION`."""
    with loading(str(model), "Give a Hugging Face name, or a folder with config.json and weights."):
        (path,) = configs = model_files(model, ["config.json"])
        config = json.loads(path.read_bytes())
        if (kind := config.get("model_type")) not in _TYPES:
            raise InputError(f"its model_type is {kind}, and not one of {', '.join(_TYPES)}")
        # The other files must be of the same commit.
        model = model if Path(model).is_dir() else f"{str(model).split('@')[0]}@{path.parent.name}"
        if found := first_model_file(model, ["preprocessor_config.json", "processor_config.json"]):
            audio = json.loads(found.read_bytes())
            configs, config = [path, found], config | audio.get("feature_extractor", audio)
        for key, value in _FIXED.items():
            if config.get(key, value) != value:
                raise InputError(f"its {key} is {config[key]}, and only {value} is built")
        if not (weights := first_model_file(model, _WEIGHTS)):
            raise InputError(f"it has neither {_WEIGHTS[0]} nor {_WEIGHTS[1]}")
        shards = [weights]
        if weights.suffix == ".json":
            shards = model_files(
                model, sorted({*json.loads(weights.read_bytes())["weight_map"].values()})
            )
        given: Any = {k: tuple(v) if type(v) is list else v for k, v in config.items()}
        sizes = Architecture(**{key: given[key] for key in Architecture._fields if key in given})
    # Only HuBERT reads this key, which others' files may hold all the same.
    sizes = sizes if kind == "hubert" else sizes._replace(feat_proj_layer_norm=True)
    head = re.search(r"For(\w+)", str(config.get("architectures")))
    labelled = head[1] != "PreTraining" if head else None
    return ModelFiles(sizes, config.get("do_normalize", True), labelled, configs, shards)


def _read(paths: Sequence[Path], model_type: str) -> dict[str, np.ndarray]:
    weights: dict[str, np.ndarray] = {}
    for path in paths:
        with blaming(path):
            read = load_torch_file if path.suffix == ".bin" else safetensors.numpy.load_file
            weights |= {k.removeprefix(f"{model_type}."): v for k, v in read(path).items()}
    return weights


def _position_kernel(weights: Mapping[str, np.ndarray], name: str, groups: int) -> np.ndarray:
    """It is stored as a length and a direction for each tap (weight normalisation)."""
    old = f"{name}_g", f"{name}_v"
    new = (f"{name.removesuffix('weight')}parametrizations.weight.original{i}" for i in range(2))
    lengths, directions = (
        weights[each].astype(float) for each in (old if old[0] in weights else new)
    )
    kernel = lengths * directions / np.sqrt((directions**2).sum(axis=(0, 1)))
    return kernel.reshape(groups, -1, *kernel.shape[1:]).transpose(3, 0, 2, 1)


def load_network(files: ModelFiles, layer: int, precision: str = "float32") -> Wav2Vec2:
    """The network up to `layer`, whose products have factors of that `precision`."""
    weights, sizes = _read(files.weights, files.sizes.model_type), files.sizes
    graph, state = nnx.split(nnx.eval_shape(lambda: Wav2Vec2(sizes, layer)))
    params: list[Any] = []
    for path, variable in nnx.to_flat_state(state):
        name = ours = ".".join(map(str, path))
        for pattern, theirs in _NAMES.items():
            name = re.sub(pattern, theirs, name)
        if ours == "positions.kernel":
            array = _position_kernel(weights, name, sizes.num_conv_pos_embedding_groups)
        elif path[-1] == "kernel":
            array = weights[name].T.reshape(-1, len(weights[name]))
        else:
            array = weights[name]
        check_shape(array, variable.shape, name, f"of shape {variable.shape}")
        if not np.isfinite(array).all():
            raise InputError(f"{name} holds values that are not finite")
        # Rounding the samples themselves would add noise, and save no time.
        rounded = path[-1] == "kernel" and ours != "front_end.conv_layers.0.conv.kernel"
        params.append((path, variable.replace(jnp.asarray(array, precision if rounded else "f4"))))
    return nnx.merge(graph, nnx.from_flat_state(params))
