"""Representations to words: units, word segmentation and its measures."""

from vqapc_jax.exports import from_stub

__getattr__, __all__ = from_stub(__file__)
