"""Proposition 1a's strategy as a batch agent: every tool at t = 1, 2, 4, 8, ..., and otherwise myopia."""

import numpy as np

from toolkit_agents import BatchAgent, Posterior
from toolkit_eval import compare


class DoublingSchedule(BatchAgent):
    def reset(self, rng):
        self.posterior, self.period = Posterior(self.problem, self.episodes), 0

    def act(self, observations):
        if self.period.bit_count() == 1:
            return np.ones((self.episodes, self.problem.n_tools), bool)
        return self.problem.actions_of(self.problem.best_kits(self.posterior.beliefs))

    def update(self, actions, rewards, observations):
        self.posterior.update(observations)
        self.period += 1


if __name__ == "__main__":
    print(compare("1-3", [DoublingSchedule, "am", "hs"], episodes=2000))
