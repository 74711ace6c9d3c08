from rl.dqn import DQNConfig
from rl.environment import Environment, Transition, make_environment
from rl.explorer import ExplorerConfig
from rl.lanes import EpisodeConfig, Record
from rl.q_network import QNetwork
from rl.sweep import Run
from rl.sweep import sweep as run_sweep
from rl.task import Task

__all__ = [
    "DQNConfig",
    "Environment",
    "EpisodeConfig",
    "ExplorerConfig",
    "QNetwork",
    "Record",
    "Run",
    "Task",
    "Transition",
    "make_environment",
    "run_sweep",
]
