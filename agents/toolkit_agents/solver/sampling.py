"""A lower bound on the optimum from sampled episodes of a real policy."""

import math

import numpy as np

from toolkit_agents.agent import BuiltInAgent
from toolkit_agents.solver.budget import Budget
from toolkit_agents.solver.gaps import GapMeter
from toolkit_agents.solver.values import Values
from toolkit_gym.randomness import new_keys
from toolkit_gym.toolkit import ToolkitProblem

CONFIDENCE = 0.999
ERRORS = 4.3  # standard errors: each of a hundred looks at the mean then misleads with a chance under 1e-5
UNSEEN = 3  # episodes' worth of the worst regret, for histories too rare to have been sampled
FIRST_BLOCK, LARGEST_BLOCK = 1024, 8192


class Sample:
    """Episodes of one policy. They are scored by their Bellman gaps if there are `values`."""

    def __init__(self, agent: BuiltInAgent, values: Values | None, seed: int) -> None:
        assert isinstance(agent.problem, ToolkitProblem)
        self.agent, self._problem, self._values = agent, agent.problem, values
        self._rng, self.returns = np.random.default_rng(seed), np.empty(0)
        self.work_per_episode = 0.0

    @property
    def mean(self) -> float:
        return float(self.returns.mean())

    @property
    def lower(self) -> float:
        return self.mean - self.margin(len(self.returns))

    def margin(self, episodes: float) -> float:
        """How far under the mean the lower bound would be with this many episodes."""
        worst = self._values.model.worst_regret if self._values else np.ptp(self.returns)
        return float(ERRORS * self.returns.std(ddof=1) / math.sqrt(episodes) + UNSEEN * worst / episodes)

    def extend(self, budget: Budget) -> bool:
        """Play another block of episodes. If the budget falls short, keep none and return False."""
        problem, agent = self._problem, self.agent
        count = min(max(len(self.returns), FIRST_BLOCK), LARGEST_BLOCK)
        period_work = 5e4 + count * (60 + 12 * problem.factor_priors.size)
        if period_work * problem.horizon > budget.left:
            return False
        simulation = problem.world().simulation(new_keys(self._rng, count))
        meter = self._values and GapMeter(self._values, count)
        returns = meter.returns if meter else -simulation.control()
        observations, total = np.zeros((count, *problem.observation_space.shape), np.float32), 0.0
        agent.reset(self._rng)
        for period, weight in enumerate(problem.period_weights):
            actions = agent.act(observations)
            kits = problem.choices_of(actions, count)
            observations, rewards = simulation.step(kits)
            agent.update(actions, rewards, observations)
            if meter:
                work = period_work + meter.record(period, kits, observations)
            else:
                work = period_work
                returns += weight * simulation.expected_rewards(kits)
            total += work
            budget.spend(work)
            if budget.left <= 0:
                return False
        self.returns, self.work_per_episode = np.append(self.returns, returns), total / count
        return True
