"""Reading what `torch.save` wrote, without PyTorch.

Such a file is a pickle, which may name any function. Only the few that make tensors and containers
are known here, so no code in a file is run.
"""

import collections
import io
import pickle
import sys
import zipfile
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

from vqapc_jax.core.errors import InputError

_DTYPES = {
    "DoubleStorage": np.float64,
    "FloatStorage": np.float32,
    "HalfStorage": np.float16,
    "BFloat16Storage": ml_dtypes.bfloat16,
    "LongStorage": np.int64,
    "IntStorage": np.int32,
    "ByteStorage": np.uint8,
    "BoolStorage": np.bool_,
}
_OLD_FORMAT_MAGIC = 0x1950A86A20F9469CFC6C


def _tensor(storage: np.ndarray, first: int, shape: Any, strides: Any, *_: Any) -> np.ndarray:
    size = storage.itemsize  # NumPy refuses a view that reaches outside its buffer.
    return np.ndarray(shape, storage.dtype, storage, first * size, [s * size for s in strides])


# Types are given by name, since a pickle could alter a NumPy type that it was handed.
_KNOWN: dict[str, Any] = {f"torch.{name}": name for name in _DTYPES} | {
    "collections.OrderedDict": collections.OrderedDict,
    "torch.Size": tuple,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
}


class _Unpickler(pickle.Unpickler):
    """Its tensors are views of `storages`, which the caller fills afterwards."""

    def __init__(self, file: io.BufferedIOBase, storages: dict[str, np.ndarray]) -> None:
        super().__init__(file)
        self._storages = storages

    def find_class(self, module: str, name: str) -> Any:
        return _KNOWN[f"{module}.{name}"]

    def persistent_load(self, pid: Any) -> np.ndarray:
        _, dtype, key, _, count, *_ = pid
        if key not in self._storages:
            self._storages[key] = np.empty(count, _DTYPES[dtype])
        return self._storages[key]


def _fill(storage: np.ndarray, file: Any) -> None:
    if file.readinto(storage.view(np.uint8)) != storage.nbytes:
        raise EOFError


def _load(file: io.BufferedIOBase) -> Any:
    storages: dict[str, np.ndarray] = {}

    def unpickle(source: Any) -> Any:
        return _Unpickler(source, storages).load()

    zipped = file.read(2) == b"PK"
    file.seek(0)
    if zipped:
        with zipfile.ZipFile(file) as archive:
            members = {name.partition("/")[2]: name for name in archive.namelist()}
            order = archive.read(members["byteorder"]) if "byteorder" in members else b"little"
            content = unpickle(archive.open(members["data.pkl"]))
            for key, storage in storages.items():
                _fill(storage, archive.open(members[f"data/{key}"]))
    else:
        magic, _, _, content, keys = (unpickle(file) for _ in range(5))
        order = b"little"
        if magic != _OLD_FORMAT_MAGIC or sorted(keys) != sorted(storages):
            raise ValueError
        for key in keys:
            file.read(8)  # its length, once more
            _fill(storages[key], file)
    if order.decode() != sys.byteorder:
        raise ValueError
    return content


def load_torch_file(path: str | Path) -> dict[str, Any]:
    """The dictionary in a file of either of PyTorch's formats, with NumPy arrays for tensors."""
    try:
        with Path(path).open("rb") as file:
            return dict(_load(file).items())
    except (PermissionError, FileNotFoundError, IsADirectoryError) as error:
        raise InputError(error.strerror) from error
    # The unpickler reports damage with many types.
    except Exception as error:
        raise InputError("is not a PyTorch state dict, or is cut short") from error
