"""A trained model in one `.npz` file, which holds no pickled objects."""

import dataclasses
import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import jax.numpy as jnp
import numpy as np
from flax import nnx

from segmentation.multimodal.kernels import GaussianKernel, MLPKernel, Standardiser
from segmentation.multimodal.model import Inputs, Model, PaperTables, WordTables
from vqapc_jax.core import InputError
from vqapc_jax.core.files import atomic_path

FORMAT_VERSION = 2
# Version 1 had its own names for the weights of the recogniser's LSTMs.
_RENAMED = {
    f"encoder/{layer}.{old}": f"encoder/{layer}.{new}"
    for layer in ("first", "second")
    for old, new in (
        ("input.kernel", "dense_i.kernel"),
        ("input.bias", "dense_h.bias"),
        ("recurrent.kernel", "dense_h.kernel"),
    )
}

M = TypeVar("M", bound=nnx.Module)
Arrays = Mapping[str, np.ndarray]

_TABLES: dict[str, Any] = {"paper": PaperTables, "word": WordTables}
_KERNELS: dict[type, str] = {GaussianKernel: "gaussian", MLPKernel: "mlp"}


class Saved(NamedTuple):
    model: Model
    notes: dict[str, Any]
    encoder: Arrays  # for `with_weights`


def _variables(module: nnx.Module) -> dict[str, nnx.Variable]:
    return {
        ".".join(map(str, path)): node
        for path, node in nnx.iter_graph(module)
        if isinstance(node, nnx.Variable) and not isinstance(node, nnx.RngState)
    }


def with_weights(module: M, weights: Arrays) -> M:
    """A copy of `module` with the saved weights of one like it."""
    variables = _variables(copy := nnx.clone(module))
    if {n: v.shape for n, v in variables.items()} != {n: w.shape for n, w in weights.items()}:
        raise InputError(f"the saved weights do not fit this {type(module).__name__}")
    for name, variable in variables.items():
        variable[...] = jnp.asarray(weights[name])
    copy.eval()
    return copy


def save_model(
    path: str | Path,
    model: Model,
    notes: Mapping[str, Any] = {},
    encoder: nnx.Module | None = None,
    extra: Mapping[str, np.ndarray] = {},
) -> None:
    """Kept with the model are `notes`, which JSON can hold, a network that made the inputs, and
    `extra` arrays, which come back as the note `arrays`."""
    arrays = {f"tables/{name}": table for name, table in model.tables._asdict().items()}
    arrays |= {f"extra/{name}": array for name, array in extra.items()}
    kernels = {"visual": model.visual, "acoustic": model.acoustic}
    for part, module in (kernels | {"encoder": encoder}).items():
        variables = _variables(module) if module else {}
        arrays |= {f"{part}/{name}": variable[...] for name, variable in variables.items()}
    header = {
        "version": FORMAT_VERSION,
        "model": "paper" if isinstance(model.tables, PaperTables) else "word",
        "kernels": {
            name: each and _KERNELS.get(type(each), "own") for name, each in kernels.items()
        },
        "inputs": dataclasses.asdict(model.inputs),
        "notes": dict(notes),
    }
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(
            file, header=json.dumps(header), phone_prior=model.phone_prior, **arrays
        )


def _kernel(
    kind: str | None, own: nnx.Module | None, weights: Arrays, width: int | None, classes: int
) -> nnx.Module | None:
    if width is None:
        return None
    sample = jnp.zeros((1, width))
    if kind == "gaussian":
        own = GaussianKernel(Standardiser(sample), sample.repeat(classes, axis=0), jnp.ones(()))
    elif kind == "mlp":
        own = MLPKernel(sample, classes, rngs=nnx.Rngs(0))
    elif own is None:
        raise InputError("has a kernel of its own; give `load_model` a module like it")
    return with_weights(own, weights)


def load_model(
    path: str | Path, *, visual: nnx.Module | None = None, acoustic: nnx.Module | None = None
) -> Saved:
    """`visual` and `acoustic` stand for kernels that were the caller's own modules."""

    def part(prefix: str) -> dict[str, np.ndarray]:
        return {n.partition("/")[2]: a for n, a in arrays.items() if n.startswith(f"{prefix}/")}

    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = {_RENAMED.get(name, name): array for name, array in file.items()}
        header = json.loads(str(arrays["header"]))
        if header["version"] > FORMAT_VERSION:
            raise InputError(f"has version {header['version']}, which needs a newer release")
        tables = _TABLES[header["model"]](**{n: jnp.asarray(a) for n, a in part("tables").items()})
        (concepts, phones, _), kinds = tables.phones.shape, header["kernels"]
        inputs = Inputs(**header["inputs"])
        model = Model(
            tables,
            _kernel(kinds["visual"], visual, part("visual"), inputs.region_width, concepts),
            _kernel(kinds["acoustic"], acoustic, part("acoustic"), inputs.speech_width, phones),
            jnp.asarray(arrays["phone_prior"]),
            inputs,
        )
        notes = header["notes"] | ({"arrays": extra} if (extra := part("extra")) else {})
        return Saved(model, notes, part("encoder"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: not a grounding model, or damaged") from error
