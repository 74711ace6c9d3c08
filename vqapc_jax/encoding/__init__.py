"""Running a trained model over audio, and storing its states and codes."""

from vqapc_jax.encoding.inference import Encoded, encode_pieces

__all__ = ["Encoded", "encode_pieces"]
