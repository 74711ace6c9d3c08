"""How large a task or a sweep may be. The manual sets these beside real use."""

TASK_WORDS = 1_000
ACTIONS = 1_000_000
AGENT_BATCH = 10_000
REPLAY_SIZE = 10_000_000
SWEEP_RUNS = 1_000_000
SWEEP_EPISODES = 50_000_000
