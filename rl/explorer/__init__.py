"""The default agent: a dueling Q-network with count-based exploration."""

from rl.explorer.agent import ExplorerConfig

__all__ = ["ExplorerConfig"]
