"""What an environment is, the checks of one, and the task of saying words in order."""

from rl.environment.interface import Environment, Transition
from rl.environment.speaking import make_environment

__all__ = ["Environment", "Transition", "make_environment"]
