"""Arrays that the user computed."""

from pathlib import Path

import numpy as np

from vqapc_jax.core import InputError


def read_array(path: Path) -> np.ndarray:
    """A `.npy` file of real numbers. It is mapped, so only the rows in use are read."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (ValueError, EOFError) as error:
        raise InputError(f"{path}: not a .npy file of numbers") from error
    if array.dtype.kind not in "buif" or not array.ndim:
        raise InputError(f"{path}: must hold an array of real numbers")
    return array
