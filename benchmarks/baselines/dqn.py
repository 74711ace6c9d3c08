"""The thesis's agent in eager PyTorch, one run at a time."""

import copy
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from rl.dqn import DQNConfig
from rl.environment.speaking import PENALTY, SpeakingEnvironment


class TorchDQN:
    def __init__(self, environment: SpeakingEnvironment, config: DQNConfig) -> None:
        self._environment, self._config = environment, config
        self._observations = torch.tensor(environment.observations)
        widths = [self._observations.shape[1], 32, 32, 32]
        hidden = [part for size in widths[:-1] for part in (nn.Linear(size, 32), nn.ReLU())]
        self.policy = nn.Sequential(*hidden, nn.Linear(widths[-1], environment.actions))
        self.target = copy.deepcopy(self.policy)
        self._adam = torch.optim.Adam(self.policy.parameters(), config.learning_rate)
        self._replay = torch.zeros(config.replay_size, 5)
        self.steps = 0

    def act(self, state: int, draws: Sequence[float]) -> int:
        config = self._config
        decay = math.exp(-self.steps / config.eps_decay)
        if draws[0] < config.eps_end + (config.eps_start - config.eps_end) * decay:
            return int(draws[1] * self._environment.actions)
        with torch.no_grad():
            return int(self.policy(self._observations[state]).argmax())

    def take(self, state: int, action: int) -> tuple[int, float, bool]:
        """A step of the `standard` environment, which is then remembered."""
        wanted = self._environment.wanted
        right = bool(self._environment.words[action] == wanted[state])
        done = right and state == len(wanted) - 1
        result = state + (right and not done), 1.0 if right else PENALTY, done
        self._replay[self.steps % len(self._replay)] = torch.tensor([state, action, *result])
        self.steps += 1
        return result

    def learn(self, places: np.ndarray) -> None:
        batch = self._replay[places]
        states, actions, following = batch[:, :3].long().T
        with torch.no_grad():
            future = self.target(self._observations[following]).max(1).values * (1 - batch[:, 4])
        values = self.policy(self._observations[states]).gather(1, actions[:, None])[:, 0]
        self._adam.zero_grad()
        nn.functional.smooth_l1_loss(values, batch[:, 3] + self._config.gamma * future).backward()
        nn.utils.clip_grad_value_(self.policy.parameters(), 1)
        self._adam.step()

    def play(self, episodes: int, rng: np.random.Generator) -> None:
        config = self._config
        for episode in range(episodes):
            state, done = 0, False
            while not done:
                state, _, done = self.take(state, self.act(state, rng.random(2).tolist()))
                if (stored := min(self.steps, config.replay_size)) >= config.batch_size:
                    self.learn(rng.choice(stored, config.batch_size, replace=False))
            if episode % config.target_update == 0:
                self.target.load_state_dict(self.policy.state_dict())
