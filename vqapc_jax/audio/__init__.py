"""Files to 16 kHz samples: decoding, and corpora in folders or Kaldi data directories."""

from vqapc_jax.audio.corpus import (
    Recording,
    find_recordings,
    open_audio,
    read_pieces,
    read_segments,
)
from vqapc_jax.audio.reading import read_audio

__all__ = [
    "Recording",
    "find_recordings",
    "open_audio",
    "read_audio",
    "read_pieces",
    "read_segments",
]
