"""Orbax checkpoints that hold a model, its optimiser and the settings that made them."""

import contextlib
import dataclasses
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import orbax.checkpoint as ocp
from flax import nnx

from vqapc_jax.config import PRESETS, Recipe, TrainingConfig
from vqapc_jax.core import InputError
from vqapc_jax.core.files import local_path
from vqapc_jax.features import FeatureConfig
from vqapc_jax.model import VQAPC, ModelConfig, with_params
from vqapc_jax.torch_weights import FEATURES, read_torch_file
from vqapc_jax.training.trainer import TrainState, initial_state

FORMAT_VERSION = 2
FOLDER = "checkpoints"
_ITEM = "state"


class Checkpoint(NamedTuple):
    recipe: Recipe
    state: TrainState
    l1: float | None = None  # the loss on the last batch
    validation_l1: float | None = None
    data_id: str | None = None  # of what it was trained and validated on

    @property
    def model(self) -> VQAPC:
        return with_params(self.recipe.model, self.state.params)


def _named_arrays(state: TrainState) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path({"params": state.params, "optimizer": state.optimizer})
    return {jax.tree_util.keystr(path, simple=True, separator="-"): leaf for path, leaf in leaves}


def _alone() -> ocp.options.MultiprocessingOptions:
    """Orbax would otherwise wait for every process of a job to make the same call.

    Its v1 API takes these numbers both for `jax.process_index()` and for the coordinator's ids,
    which differ on a TPU slice. The API used here keeps to one numbering.
    """
    own = ocp.multihost.process_index()
    return ocp.options.MultiprocessingOptions(primary_host=own, active_processes={own})


def _handler() -> ocp.PyTreeCheckpointHandler:
    return ocp.PyTreeCheckpointHandler(use_zarr3=True, multiprocessing_options=_alone())


def save_checkpoint(run: str | Path, checkpoint: Checkpoint, keep: int = 2) -> None:
    """Write `run/checkpoints/STEP` atomically, and `keep` only the latest few.

    Of several processes, only the one whose `jax.process_index()` is 0 may call this.
    """
    run = local_path(run)
    # On any other, Orbax would commit a checkpoint without its arrays.
    if process := ocp.multihost.process_index():
        raise InputError(f"only process 0 can save a checkpoint, and this is process {process}")
    recipe = {name: dataclasses.asdict(part) for name, part in checkpoint.recipe._asdict().items()}
    metadata = {
        "version": FORMAT_VERSION,
        "recipe": recipe,
        "seed": checkpoint.state.seed,
        "l1": checkpoint.l1,
        "validation_l1": checkpoint.validation_l1,
        "data_id": checkpoint.data_id,
    }
    arrays = jax.tree.map(np.asarray, _named_arrays(checkpoint.state))
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise InputError(
            f"the weights are not finite at step {checkpoint.state.step}; try a lower learning_rate"
        )
    options = ocp.CheckpointManagerOptions(
        max_to_keep=keep,
        create=False,  # Orbax can do that only for all processes together.
        cleanup_tmp_directories=True,
        enable_async_checkpointing=False,
        multiprocessing_options=_alone(),
    )
    try:
        (folder := (run / FOLDER).resolve()).mkdir(parents=True, exist_ok=True)
        with ocp.CheckpointManager(
            folder, options=options, item_handlers={_ITEM: _handler()}
        ) as saver:
            items = ocp.args.Composite(**{_ITEM: ocp.args.PyTreeSave(arrays)})
            saver.save(checkpoint.state.step, args=items, custom_metadata=metadata)
    # TensorStore buries the system's error code in a `ValueError` of many lines.
    except (OSError, ValueError) as error:
        code = re.search(r"os_error_code='(\d+)'", str(error))
        cause = os.strerror(int(code[1])) if code else error
        raise InputError(f"{run / FOLDER}: cannot be written: {cause}") from error
    # Orbax passes over a step that is not its latest, without an error.
    if (latest := _latest_step(run)) != run / FOLDER / str(checkpoint.state.step):
        raise InputError(f"{latest}: is in the way of step {checkpoint.state.step}; move it away")


def _latest_step(run: Path) -> Path | None:
    """The folder of the last whole checkpoint. Orbax gives unfinished ones another name."""
    steps = [path for path in (run / FOLDER).glob("*") if path.name.isdecimal()]
    return max(steps, key=lambda path: int(path.name), default=None)


def latest_files(run: str | Path) -> dict[str, Path]:
    """The files of the last whole checkpoint by name, or none."""
    run = Path(run)
    if run.is_file():
        return {"": run}
    folder = _latest_step(run)
    paths = sorted(folder.rglob("*")) if folder else []
    return {path.relative_to(run).as_posix(): path for path in paths if path.is_file()}


@contextlib.contextmanager
def _reading(folder: Path) -> Iterator[dict[str, Any]]:
    """Yields the custom metadata."""
    try:
        metadata = json.loads((folder / "_CHECKPOINT_METADATA").read_bytes())["custom_metadata"]
        if metadata["version"] > FORMAT_VERSION:
            raise ValueError(f"format version {metadata['version']} needs a newer vqapc-jax")
        yield metadata
    # Orbax and TensorStore report damage with many types, bare `Exception` among them.
    except Exception as error:
        raise InputError(f"{folder}: cannot be read as a checkpoint: {error}") from error


def latest_validation(run: str | Path) -> tuple[int, float] | None:
    """The step and validation loss of the last whole checkpoint, without reading its arrays."""
    if (folder := _latest_step(Path(run))) is None:
        return None
    with _reading(folder) as metadata:
        return int(folder.name), float(metadata["validation_l1"])


def load_checkpoint(run: str | Path, *, residual: bool = True) -> Checkpoint:
    """Read a model and its training state, on any number of devices.

    Args:
        run: A folder that `train` or a command wrote, whose latest step is read, or a PyTorch file.
        residual: For a PyTorch file, whether its model was.
    """
    run = Path(run)
    if run.is_file():
        model = read_torch_file(run, residual=residual)
        state = TrainState(nnx.to_pure_dict(nnx.state(model)), optimizer=None, step=0)
        return Checkpoint(Recipe(FEATURES, model.config, PRESETS["thesis"].training), state)
    if (folder := _latest_step(run)) is None:
        cause = f"holds no {FOLDER} folder with a step in it" if run.exists() else "does not exist"
        raise InputError(f"{run}: {cause}")
    with _reading(folder) as metadata:
        saved = metadata["recipe"]
        recipe = Recipe(
            FeatureConfig.from_json(saved["features"]),
            ModelConfig.from_json(saved["model"]),
            TrainingConfig.from_json(saved["training"]),
        )
        like = jax.eval_shape(
            lambda: initial_state(recipe.model, recipe.training, jax.random.key(0))
        )
        with ocp.Checkpointer(_handler(), multiprocessing_options=_alone()) as reader:
            arrays = reader.restore(folder.resolve() / _ITEM)
        tree = jax.tree.structure({"params": like.params, "optimizer": like.optimizer})
        parts = jax.tree.unflatten(tree, [arrays[name] for name in _named_arrays(like)])
    # Version 1 has neither the seed, which the run's key then gives, nor a validation loss.
    seed = tuple(metadata.get("seed") or ()) or None
    state = TrainState(**parts, step=int(folder.name), seed=seed)
    return Checkpoint(recipe, state, *map(metadata.get, Checkpoint._fields[2:]))
