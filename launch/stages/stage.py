"""What a stage contributes to a run's plan."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from launch.run_folder import Plan
from vqapc_jax.settings import Config


class Stage:
    def __init__(self) -> None:
        self.settings: dict[str, Config] = {}
        self.inputs: dict[str, dict[str, Path]] = {}
        self.outputs: list[str] = []
        self.checks: list[Callable[[], object]] = []

    def check_settings(self, settings: Mapping[str, Any]) -> None:
        """Refuse what cannot work with the settings of the other stages."""


def plan(command: str, stages: Sequence[Stage], outputs: Sequence[str] = ()) -> Plan:
    settings = {name: config for stage in stages for name, config in stage.settings.items()}
    for stage in stages:
        stage.check_settings(settings)
    return Plan(
        command,
        settings,
        {flag: files for stage in stages for flag, files in stage.inputs.items()},
        [*(name for stage in stages for name in stage.outputs), *outputs],
        [check for stage in stages for check in stage.checks],
    )
