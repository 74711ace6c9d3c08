"""What a stage contributes to a run's plan."""

from collections.abc import Sequence
from pathlib import Path

from launch.run_folder import Plan
from vqapc_jax.settings import Config


class Stage:
    def __init__(self) -> None:
        self.settings: dict[str, Config] = {}
        self.inputs: dict[str, dict[str, Path]] = {}
        self.outputs: list[str] = []


def plan(command: str, stages: Sequence[Stage], outputs: Sequence[str] = ()) -> Plan:
    return Plan(
        command,
        {name: config for stage in stages for name, config in stage.settings.items()},
        {flag: files for stage in stages for flag, files in stage.inputs.items()},
        [*(name for stage in stages for name in stage.outputs), *outputs],
    )
