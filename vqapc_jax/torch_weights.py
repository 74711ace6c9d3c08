"""The weights of the original PyTorch VQ-APC or of s3prl's, as a model of ours."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
from flax import nnx

from vqapc_jax.core import InputError, blaming
from vqapc_jax.core.errors import check_shape
from vqapc_jax.core.torch_files import load_torch_file
from vqapc_jax.features import FeatureConfig
from vqapc_jax.log_mel import MEL_BINS
from vqapc_jax.model import VQAPC, ModelConfig, with_params

# Plain Kaldi energies, normalised every 10 s, as the thesis gives them to these models.
FEATURES = FeatureConfig(cut_at_pauses=False, floored=False)

_KNOWN = re.compile(
    r"rnn_layers\.\d+\.(weight|bias)_[ih]h_l0|"
    r"(vq_layers\.\d+\.(vq_logits|codebook_CxE)|postnet)\.(weight|bias)"
)


# Our features, which are also s3prl's where its config leaves an option out.
_S3PRL_AUDIO = {
    "feat_type": "fbank",
    "feat_dim": MEL_BINS,
    "frame_length": 25,
    "frame_shift": 10,
    "dither": 0,
    "cmvn": True,
}
_WITHOUT_EFFECT = ("decode_wav",)


def read_torch_file(path: str | Path, *, residual: bool = True) -> VQAPC:
    """Read either of PyTorch's formats. Only tensors and plain data are taken, so no code is run.

    Args:
        path: A state dict of the original code, or s3prl's file of `config` and `model`.
        residual: Whether the model was. s3prl's file says so itself, and false must agree with it.
    """
    with blaming(path):
        tensors, config = load_torch_file(path), None
        if {"config", "model"} <= tensors.keys():
            config, tensors = tensors["config"], tensors["model"]
        if not isinstance(tensors, dict) or not all(
            isinstance(name, str) and isinstance(each, np.ndarray) for name, each in tensors.items()
        ):
            raise InputError("is not a PyTorch state dict, or s3prl's config and model")
        # `DataParallel` adds the prefix.
        weights = {
            name.removeprefix("module."): each.astype("f4") for name, each in tensors.items()
        }
        if config is None:
            return from_state_dict(weights, residual=residual)
        return _from_s3prl(weights, _s3prl_config(config), residual)


def _s3prl_config(config: Mapping[str, Any]) -> ModelConfig:
    """The model that `config` describes. One that ours or our features cannot equal is refused."""
    try:
        for name, value in config["data"]["audio"].items():
            if name not in _WITHOUT_EFFECT and value != _S3PRL_AUDIO.get(name):
                ours = _S3PRL_AUDIO.get(name, "Kaldi's default")
                raise InputError(f"its features have {name} {value}, and ours have {ours}")
        sizes = config["model"]["paras"]
        if not (vq := sizes.get("vq")):
            raise InputError("it is APC without a quantiser, so it gives no codes")
        if (groups := len(vq["codebook_size"])) != 1:
            raise InputError(f"its quantiser has {groups} groups of codes, and ours has one")
        return ModelConfig(
            rnn_num_layers=sizes["num_layers"],
            rnn_hidden_size=sizes["hidden_size"],
            rnn_dropout=sizes["dropout"],
            rnn_residual=sizes["residual"],
            codebook_size=vq["codebook_size"][0],
            code_dim=vq["code_dim"][0],
            gumbel_temperature=vq["gumbel_temperature"],
        )
    except (LookupError, TypeError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"its config is not that of s3prl's VQ-APC: {cause}") from None


def _from_s3prl(weights: Mapping[str, np.ndarray], config: ModelConfig, residual: bool) -> VQAPC:
    if config.rnn_residual and not residual:
        raise InputError("its config says that the model is residual")
    # s3prl numbers the groups of one quantiser, where the original numbers the layer under each.
    last = f"vq_layers.{config.unit_layer}."
    renamed = {name.replace("vq_layers.0.", last): array for name, array in weights.items()}
    model = from_state_dict(renamed, residual=config.rnn_residual)
    for size in ("rnn_num_layers", "rnn_hidden_size", "codebook_size", "code_dim", "quantised"):
        if (found := getattr(model.config, size)) != (stated := getattr(config, size)):
            raise InputError(f"{size} is {stated} in its config, and {found} in its weights")
    return with_params(config, nnx.to_pure_dict(nnx.state(model)))


def from_state_dict(weights: Mapping[str, np.ndarray], *, residual: bool = True) -> VQAPC:
    """A model from the arrays of the original code's state dict, which also give its sizes.

    Args:
        weights: By PyTorch's names.
        residual: Whether the model was, which the weights do not record.
    """
    if any(".vq_hiddens." in name for name in weights):
        raise InputError("the quantiser has a hidden layer (vq_hidden_size), which ours lacks")
    if foreign := [name for name in weights if not _KNOWN.fullmatch(name)]:
        raise InputError(f"the weights are not VQ-APC's: they hold {foreign[0]!r}")
    try:
        config, params = _rename(weights, residual)
    except (KeyError, IndexError) as error:
        missing = error if isinstance(error, KeyError) else "a quantiser"
        raise InputError(f"the weights are not VQ-APC's: they lack {missing}") from None
    like = nnx.to_pure_dict(nnx.state(nnx.eval_shape(lambda: VQAPC(config, rngs=nnx.Rngs(0)))))
    for (path, expected), found in zip(
        jax.tree.leaves_with_path(like), jax.tree.leaves(params), strict=True
    ):
        name = jax.tree_util.keystr(path, simple=True, separator=".")
        check_shape(found, expected.shape, name, f"of shape {expected.shape}")
        if not np.isfinite(found).all():
            raise InputError(f"{name} holds values that are not finite")
    return with_params(config, params)


def _rename(
    weights: Mapping[str, np.ndarray], residual: bool
) -> tuple[ModelConfig, dict[str, Any]]:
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
    return config, params
