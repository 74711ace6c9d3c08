"""The table of commands, and `--help`, which imports neither the command nor JAX."""

import ast
from pathlib import Path

from launch import options as o
from launch.harness.flags import Flags
from rl.config import EpisodeConfig, SweepConfig
from rl.listeners.base import ListenerConfig
from segmentation.adaptor_grammar.config import GrammarConfig
from segmentation.multimodal.config import CaptionSetConfig, GroundingConfig, InputConfig
from segmentation.tp import TPConfig
from vqapc_jax.config import EncoderConfig, ScheduleConfig, TrainingConfig
from vqapc_jax.core import Config

_ENCODER = "encoder layer features frame_rate"
# Each command is the script of that name. These are its main flags, by config.
COMMANDS: dict[str, dict[type[Config], str]] = {
    "acquire": {
        o.AudioFlags: "audio",
        o.ReferenceFlags: "reference",
        o.TaskFlags: "task",
        EncoderConfig: "encoder",
        o.MethodFlags: "method",
        ListenerConfig: "listener",
        SweepConfig: "seeds",
        EpisodeConfig: "episodes",
    },
    "make_recording": {o.ClipFlags: "clips words per_word noises"},
    "train": {
        o.AudioFlags: "audio",
        o.PresetFlags: "preset validation_audio",
        TrainingConfig: "steps",
        ScheduleConfig: "checkpoint_every",
    },
    "encode": {o.AudioFlags: "audio", EncoderConfig: _ENCODER, o.CheckpointFlags: "checkpoint"},
    "segment": {
        o.AudioFlags: "audio",
        o.ReferenceFlags: "reference",
        EncoderConfig: _ENCODER,
        o.CheckpointFlags: "checkpoint",
        o.MethodFlags: "method",
    },
    "segment_text": {
        o.TextFlags: "text train_text method",
        TPConfig: "dependency threshold",
        GrammarConfig: "grammar chains sweeps",
    },
    "evaluate": {
        o.ReferenceFlags: "reference",
        o.FoundFlags: "found phones tolerance frame_rate shared_only",
    },
    "export": {o.ExportFlags: "format found units", o.AudioFlags: "audio"},
    "import_text": {o.ImportFlags: "text units"},
    "sweep": {
        o.ActionFlags: "heard actions valid",
        o.TaskFlags: "task",
        SweepConfig: "seeds environment agent",
        EpisodeConfig: "episodes",
    },
    "make_captions": {CaptionSetConfig: "coco images mnist clips count"},
    "ground": {
        o.CaptionFlags: "captions",
        GroundingConfig: "model",
        InputConfig: "speech regions",
        EncoderConfig: "encoder features frame_rate",
        o.TrainedFlags: "trained",
    },
    "reproduce": {o.ExperimentFlags: "experiment"},
}


def description(command: str) -> str:
    """The script's docstring."""
    script = Path(__file__).parents[1] / f"{command}.py"
    return ast.get_docstring(ast.parse(script.read_bytes())) or ""


def usage(command: str, flags: str) -> str:
    return f"usage: vqapc {command} [FLAGS]\n\n{description(command)}\n\n{flags}"


def short_help(command: str) -> str:
    main = COMMANDS[command] | {o.CommonFlags: "out seed"}
    lines = Flags(main).help({config: names.split() for config, names in main.items()})
    return usage(
        command, f"{lines}\n\n--helpfull lists all flags, and --flagfile reads them from a file."
    )
