"""Orbax checkpoints that hold a model, its optimiser and the settings that made them."""

import dataclasses
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from orbax.checkpoint.experimental import v1 as ocp

from vqapc_jax.errors import InputError
from vqapc_jax.features import FeatureConfig
from vqapc_jax.model import VQAPC, ModelConfig, with_params
from vqapc_jax.presets import Recipe
from vqapc_jax.training import TrainingConfig, TrainState, initial_state

FORMAT_VERSION = 1
FOLDER = "checkpoints"

_KEPT = 2


class Checkpoint(NamedTuple):
    recipe: Recipe
    state: TrainState
    l1: float | None = None  # the loss on the last batch

    @property
    def model(self) -> VQAPC:
        return with_params(self.recipe.model, self.state.params)


def _named_arrays(state: TrainState) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path({"params": state.params, "optimizer": state.optimizer})
    return {jax.tree_util.keystr(path, simple=True, separator="-"): leaf for path, leaf in leaves}


def save_checkpoint(run: Path, checkpoint: Checkpoint) -> None:
    """Write `run/checkpoints/STEP` atomically, and keep only the latest two."""
    recipe = {name: dataclasses.asdict(part) for name, part in checkpoint.recipe._asdict().items()}
    policy = ocp.training.preservation_policies.LatestN(_KEPT)
    metadata = {"version": FORMAT_VERSION, "recipe": recipe, "l1": checkpoint.l1}
    arrays = jax.tree.map(np.asarray, _named_arrays(checkpoint.state))
    try:
        with ocp.training.Checkpointer(
            (run / FOLDER).resolve(), preservation_policy=policy, cleanup_tmp_directories=True
        ) as saver:
            saver.save(checkpoint.state.step, arrays, custom_metadata=metadata)
    # TensorStore buries the system's error code in a `ValueError` of many lines.
    except (OSError, ValueError) as error:
        code = re.search(r"os_error_code='(\d+)'", str(error))
        cause = os.strerror(int(code[1])) if code else error
        raise InputError(f"{run / FOLDER}: cannot be written: {cause}") from error


def _latest_step(run: Path) -> Path | None:
    """The folder of the last whole checkpoint. Orbax gives unfinished ones another name."""
    steps = [path for path in (run / FOLDER).glob("*") if path.name.isdecimal()]
    return max(steps, key=lambda path: int(path.name), default=None)


def latest_files(run: Path) -> dict[str, Path]:
    """The files of the last whole checkpoint by name, or none."""
    folder = _latest_step(run)
    paths = sorted(folder.rglob("*")) if folder else []
    return {path.relative_to(run).as_posix(): path for path in paths if path.is_file()}


def load_checkpoint(run: Path) -> Checkpoint:
    """Read the latest checkpoint in the output folder of a run, on any number of devices."""
    folder = _latest_step(run)
    if folder is None:
        cause = f"holds no {FOLDER} folder with a step in it" if run.exists() else "does not exist"
        raise InputError(f"{run}: {cause}")
    try:
        metadata = ocp.metadata(folder.resolve()).custom_metadata
        if metadata["version"] > FORMAT_VERSION:
            raise ValueError(f"format version {metadata['version']} needs a newer vqapc-jax")
        saved = metadata["recipe"]
        recipe = Recipe(
            FeatureConfig.from_json(saved["features"]),
            ModelConfig.from_json(saved["model"]),
            TrainingConfig.from_json(saved["training"]),
        )
        like = jax.eval_shape(
            lambda: initial_state(recipe.model, recipe.training, jax.random.key(0))
        )
        arrays = ocp.load(folder.resolve())
        tree = jax.tree.structure({"params": like.params, "optimizer": like.optimizer})
        parts = jax.tree.unflatten(tree, [arrays[name] for name in _named_arrays(like)])
    # Orbax and TensorStore report damage with many types, bare `Exception` among them.
    except Exception as error:
        raise InputError(f"{folder}: cannot be read as a checkpoint: {error}") from error
    return Checkpoint(recipe, TrainState(**parts, step=int(folder.name)), metadata.get("l1"))
