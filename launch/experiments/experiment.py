"""What `reproduce` needs of an experiment."""

import abc

from launch.flags import Flags
from launch.run_folder import RunFolder
from launch.stages.stage import Stage


class Experiment(Stage, abc.ABC):
    @abc.abstractmethod
    def __init__(self, flags: Flags) -> None:
        """Check flags and inputs, and declare settings and outputs. No work is done yet."""
        super().__init__()

    @abc.abstractmethod
    def run(self, run: RunFolder, seed: int) -> str:
        """Return the published results beside ours, as Markdown."""
