"""The `config` in s3prl's files of VQ-APC, as settings of ours."""

from collections.abc import Mapping
from typing import Any

from vqapc_jax.errors import InputError
from vqapc_jax.log_mel import MEL_BINS
from vqapc_jax.model import ModelConfig

# Our features, which are also s3prl's where its config leaves an option out.
_AUDIO = {
    "feat_type": "fbank",
    "feat_dim": MEL_BINS,
    "frame_length": 25,
    "frame_shift": 10,
    "dither": 0,
    "cmvn": True,
}
_WITHOUT_EFFECT = ("decode_wav",)


def model_config(config: Mapping[str, Any]) -> ModelConfig:
    """The model that `config` describes. One that ours or our features cannot equal is refused."""
    try:
        for name, value in config["data"]["audio"].items():
            if name not in _WITHOUT_EFFECT and value != _AUDIO.get(name):
                ours = _AUDIO.get(name, "Kaldi's default")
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
