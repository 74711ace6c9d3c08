"""Audio to frames: the `Encoder` interface, the encoders, and their frames on disk."""

from vqapc_jax.encoding.inference import Encoded, encode_pieces

__all__ = ["Encoded", "encode_pieces"]
