"""Words to meanings: listeners, the environment, agents and sweeps."""
