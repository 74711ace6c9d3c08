"""The interface of a word discovery method. `methods.METHODS` lists those that there are."""

import abc
from collections.abc import Sequence
from typing import NamedTuple

from jaxtyping import Array, Key

from vqapc_jax.core.progress import OnProgress, no_progress
from vqapc_jax.core.settings import Frozen
from vqapc_jax.encoding.interface import Encoder, Frames
from vqapc_jax.intervals import Interval


class Segmentation(NamedTuple):
    """What a method found. Only `words` is needed."""

    words: list[Interval]  # labelled with a cluster
    units: Sequence[Interval] = ()  # labelled with a code
    unit_penalty: float | None = None  # of the unit DP, where the method uses it
    styles: dict[str, int] | None = None  # how many words were cut in each of the method's ways


class Segmenter(Frozen, abc.ABC):
    """Each field is a `Config` with a default, from which the commands take flags."""

    @abc.abstractmethod
    def segment(
        self,
        encoder: Encoder,
        encoded: Sequence[Frames],
        key: Key[Array, ""],
        on_progress: OnProgress = no_progress,
    ) -> Segmentation:
        """Find the words in some audio, without labels.

        Args:
            encoder: The one that encoded it.
            encoded: The frames of all recordings in order, as `encode_corpus` gives them.
            key: For all that is random.
            on_progress: Told each further share of the work, out of 1, that is done.

        Returns:
            Words and units in order, with times in seconds.
        """

    def check_fits(self, encoder: Encoder) -> None:
        """Refuse an encoder that these settings cannot work with. It may not be trained yet."""
