"""The interface of a kind of speech or of region. `config` has the tables of them."""

import abc
import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from flax import nnx
from jaxtyping import Array

from segmentation.multimodal.captions import Caption
from segmentation.multimodal.config import KERNEL_RATE, EncoderOptions
from segmentation.multimodal.segments import Segments
from vqapc_jax.core import InputError
from vqapc_jax.core.errors import reading_file
from vqapc_jax.core.progress import Progress, silent

Names = Sequence[str] | None


@dataclasses.dataclass
class InputEncoder(abc.ABC):
    """From one side of each caption to a sequence of symbols, or of rows of features."""

    kind: str
    settings: dict[str, Any]  # as JSON holds them
    network: Any = None
    arrays: dict[str, Any] = dataclasses.field(default_factory=dict)  # learnt beside the network
    cache_dir: Path | None = None

    needs: ClassVar[tuple[str, ...]] = ()  # the fields that every caption must have
    reads: ClassVar[tuple[str, ...]] = ()  # the settings that name files for it
    # For the fields of `GroundingConfig` that are unset.
    acoustic_scale: ClassVar[float] = 1.0
    kernel_rate: ClassVar[float] = KERNEL_RATE

    @classmethod
    def lack(cls, caption: Caption) -> str | None:
        """What the caption would need to have."""
        return next((name for name in cls.needs if getattr(caption, name) is None), None)

    def check_training(self, captions: Sequence[Caption], options: EncoderOptions) -> None:  # noqa: B027
        """Refuse at once what `fit` could not learn from."""

    def fit(  # noqa: B027
        self, captions: Sequence[Caption], options: EncoderOptions, key: Array, progress: Progress
    ) -> None:
        """Set `settings`, `network` and `arrays`, which are saved with the model."""

    def relocate(self, places: Mapping[str, Any]) -> None:
        """Tell a loaded one where its frames are now, by fields of `EncoderConfig`."""
        if places:
            raise InputError(f"was trained without that {min(places)}, which would have no effect")

    def blank_network(self) -> nnx.Module | None:
        """One of the shape that `settings` give, for saved weights."""
        return None

    @abc.abstractmethod
    def encode(self, captions: Sequence[Caption], progress: Progress = silent) -> list[Segments]:
        """The values of each caption, and their times in seconds if they have any."""


def vocabulary(lists: Iterable[Names]) -> list[str]:
    """Sorted, so that the numbers do not depend on the order of regions."""
    return sorted({name for names in lists for name in names or ()})


def number(lists: Sequence[Names], known: Sequence[str]) -> list[np.ndarray]:
    """Names that are not `known` get the numbers after those."""
    new = sorted(set(vocabulary(lists)).difference(known))
    numbers = {name: index for index, name in enumerate([*known, *new])}
    return [np.array([numbers[name] for name in names or ()], np.int32) for names in lists]


def read_array(path: str | Path) -> np.ndarray:
    """A `.npy` file of real numbers. It is mapped, so only the rows in use are read."""
    with reading_file(path):
        try:
            array = np.lib.format.open_memmap(path, mode="r")
        except (ValueError, EOFError) as error:
            raise InputError("not a .npy file of numbers") from error
    if array.dtype.kind not in "buif" or not array.ndim:
        raise InputError(f"{path}: must hold an array of real numbers")
    return array
