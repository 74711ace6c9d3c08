"""Plumbing that all four packages use: settings, errors, files, devices, hosts and time."""

from vqapc_jax.core.errors import InputError, blaming
from vqapc_jax.core.settings import Config, setting

__all__ = ["Config", "InputError", "blaming", "setting"]
