"""Samples to frames: normalised pieces, MFCCs, voicing, VAD, and the cache on disk."""

from vqapc_jax.config import FeatureConfig
from vqapc_jax.features.pieces import Piece, stream_pieces

__all__ = ["FeatureConfig", "Piece", "stream_pieces"]
