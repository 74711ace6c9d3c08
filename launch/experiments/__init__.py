"""The published experiments, each with the figures that it is compared to."""
