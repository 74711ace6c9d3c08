"""Speech units: the duration-penalised DP, and the thesis's words over sequences of units."""

from segmentation.units.dp import segment_units
from segmentation.units.sequences import UnitConfig, find_units

__all__ = ["UnitConfig", "find_units", "segment_units"]
