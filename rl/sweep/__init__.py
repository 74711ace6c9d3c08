"""Many runs as one program: scheduling them, resuming them, and their statistics."""

from rl.sweep.scheduler import Run, run_sweep, sweep

__all__ = ["Run", "run_sweep", "sweep"]
