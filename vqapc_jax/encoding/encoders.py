"""Choosing an encoder by name, and running any of them over a corpus."""

import pkgutil
from collections.abc import Callable, Iterable
from pathlib import Path

from jaxtyping import Array, Key

from vqapc_jax.config import ENCODERS, VQAPC_NAME, EncoderConfig
from vqapc_jax.core import InputError
from vqapc_jax.encoding.codes import fit_codebook, with_codes
from vqapc_jax.encoding.interface import Audio, Encoder, Frames


def load_encoder(
    name: str | Path,
    layer: int | None = None,
    *,
    precision: str | None = None,
    cache_dir: str | Path | None = None,
) -> Encoder:
    """An encoder that needs no training here. For a VQ-APC, make a `VQAPCEncoder`.

    Args:
        name: "mfcc", or a model of the wav2vec 2.0 family: a Hugging Face name, `NAME@REVISION`, or
            a folder of its files. The other arguments are for such a model.
        layer: As in Transformers' `hidden_states`. Unset, one that suits words.
        precision: Of the factors in its products: "bfloat16" or "float32". Unset, the faster here.
        cache_dir: Where its frames are kept between runs, if anywhere.
    """
    if name == VQAPC_NAME:
        raise InputError("a VQ-APC is trained or loaded first, and then given to VQAPCEncoder")
    if name not in ENCODERS:
        from vqapc_jax.encoding.wav2vec2.encoder import Wav2Vec2Encoder

        return Wav2Vec2Encoder(name, layer, precision, cache_dir)
    if layer is not None or precision:
        raise InputError(f"{'precision' if precision else 'layer'} has no effect on encoder {name}")
    return pkgutil.resolve_name(ENCODERS[str(name)])()


def configured_encoder(config: EncoderConfig, cache_dir: str | Path | None) -> Encoder:
    """`load_encoder` of the one that `config` names."""
    precision = config.encoder_precision
    return load_encoder(str(config.encoder), config.layer, precision=precision, cache_dir=cache_dir)


def encode_corpus(
    encoder: Encoder,
    audio: Iterable[Audio],
    key: Key[Array, ""],
    codes: int = EncoderConfig.codes,
    on_frames: Callable[[Frames], object] = lambda frames: None,
) -> list[Frames]:
    """All frames of some recordings, as word discovery takes them.

    Args:
        encoder: Any.
        audio: What `open_audio` gives, or an `Audio("name", [samples])` for each. Names differ.
        key: For K-means, which gives codes where the encoder has none.
        codes: How many it finds.
        on_frames: Called with each part as it is encoded.

    Returns:
        The frames of each piece, with their codes and that piece.
    """
    config, encoded = EncoderConfig(codes=codes), []
    for frames in encoder.encode_by_piece(audio):
        encoded.append(frames)
        on_frames(frames)
    if encoder.codebook_size:
        return encoded
    return list(with_codes(encoded, fit_codebook(encoded, config.codes, key)))
