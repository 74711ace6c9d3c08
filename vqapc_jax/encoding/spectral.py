"""The encoders that work on log-Mel pieces: VQ-APC, and MFCCs."""

import abc
import itertools
from collections.abc import Iterable, Iterator

import numpy as np
from scipy import ndimage

from vqapc_jax.config import FeatureConfig
from vqapc_jax.core.timebase import LOG_MEL_CLOCK
from vqapc_jax.encoding.inference import encode_pieces
from vqapc_jax.encoding.interface import Audio, Encoder, Frames, need_samples
from vqapc_jax.features.mfcc import mfcc
from vqapc_jax.features.pieces import Piece, standardise, stream_pieces
from vqapc_jax.model.vqapc import VQAPC

_MFCCS = 13
# The slope of a line through five frames.
_DELTA = np.arange(-2, 3) / 10


class SpectralEncoder(Encoder):
    """Has a frame for each 10 ms frame of each piece."""

    clock, spectral, trained_on_labels = LOG_MEL_CLOCK, True, False

    @abc.abstractmethod
    def encode_pieces(self, pieces: Iterable[Piece]) -> Iterator[Frames]:
        """The same as `encode`, for a caller that has the pieces already."""

    def encode(self, audio: Iterable[Audio]) -> Iterator[Frames]:
        pieces = (stream_pieces(each.name, need_samples(*each), self.features) for each in audio)
        return self.encode_pieces(itertools.chain.from_iterable(pieces))


class VQAPCEncoder(SpectralEncoder):
    """The states of a VQ-APC, with the codes of its last quantiser.

    Args:
        model: A trained one.
        features: That of its recipe.
        layer: The GRU whose states are taken, from 1. Unset, the one under the last quantiser.
    """

    def __init__(
        self, model: VQAPC, features: FeatureConfig = FeatureConfig(), layer: int | None = None
    ) -> None:
        sizes = model.config
        sizes.check_layer(layer)
        self.network, self.features, self.layer = model, features, layer
        self.size, self.codebook_size = sizes.rnn_hidden_size, sizes.codebook_size
        self.quantised_by = model if layer in (None, sizes.unit_layer + 1) else None

    def encode_pieces(self, pieces: Iterable[Piece]) -> Iterator[Frames]:
        for piece, hidden, codes in encode_pieces(self.network, pieces, self.layer):
            yield Frames(piece.recording, piece.first_frame, self.clock, hidden, codes, piece)


class MFCCEncoder(SpectralEncoder):
    """13 MFCCs with their first and second deltas, each standardised over its piece (CMVN)."""

    size = 3 * _MFCCS

    def encode_pieces(self, pieces: Iterable[Piece]) -> Iterator[Frames]:
        for piece in pieces:
            terms = [mfcc(piece.log_mel, _MFCCS)]
            for _ in range(2):
                terms.append(ndimage.correlate1d(terms[-1], _DELTA, axis=0, mode="nearest"))
            hidden = standardise(np.hstack(terms))
            yield Frames(piece.recording, piece.first_frame, self.clock, hidden, None, piece)
