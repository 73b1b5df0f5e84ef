"""A lower bound on the optimum from sampled episodes of a real policy."""

import math

import numpy as np

from toolkit_agents.agent import BuiltInAgent
from toolkit_agents.rollout import Probe, play
from toolkit_agents.solver.budget import Budget
from toolkit_agents.solver.grids.values import Values
from toolkit_agents.solver.policies.gaps import GapMeter
from toolkit_gym import IndependentProblem, ToolkitProblem
from toolkit_gym.arrays import Floats, Ints, Observations
from toolkit_gym.problems.toolkit import toolkit_problem
from toolkit_gym.randomness import new_keys
from toolkit_gym.worlds.making import world_of

CONFIDENCE = 0.999
MOST_SAMPLES = 25  # in one search; each gets an equal share of the chance to be wrong
FIRST_BLOCK, LARGEST_BLOCK = 1024, 8192
BETS = 0.9 / 2 ** (np.arange(20) / 1.5)
SHARES = 1 / np.arange(1, 21) / np.arange(2, 22)  # of a sample's chance to be wrong, for each bet


def safe_margin(count: float, variance: float, reach: float) -> float:
    """How far the true mean can be under that of `count` scores, none more than `reach` under it.

    With y = (score − true mean) / reach, the product of 1 + λy is a fair bet for any λ < 1, so by Ville's
    inequality it seldom grows large, however often it is looked at. Its logarithm is at least
    λ Σy − ψ Σy², with ψ = −log(1 − λ) − λ. The margin is the shortfall at which that would be too large.
    """
    hurdles = np.log(MOST_SAMPLES / (1 - CONFIDENCE) / SHARES) / count
    psi = -np.log1p(-BETS) - BETS
    needed = hurdles + psi * variance / reach**2
    room = BETS**2 - 4 * psi * needed
    margins = 2 * needed[room >= 0] / (BETS[room >= 0] + np.sqrt(room[room >= 0]))
    return reach * float(margins.min(initial=math.inf))


class Sample:
    """Episodes of one policy. They are scored by their Bellman gaps if there are `values`."""

    def __init__(self, agent: BuiltInAgent, values: Values | None, seed: int) -> None:
        assert seed <= MOST_SAMPLES
        self.agent, self._problem, self._values = agent, toolkit_problem(agent.problem, "the solver"), values
        self._rng, self.returns = np.random.default_rng(seed), np.empty(0)
        self._reach = _StopLoss(values, 0).deepest_fall if values else _worst_regret(self._problem)
        self.work_per_episode = 0.0

    @property
    def mean(self) -> float:
        return float(self.returns.mean())

    @property
    def lower(self) -> float:
        return self.mean - self.margin(len(self.returns))

    def margin(self, episodes: float) -> float:
        """How far under the mean the lower bound would be with this many episodes."""
        return safe_margin(episodes, float(self.returns.var()), self._reach) if self._reach else 0.0

    def extend(self, budget: Budget, most: int = LARGEST_BLOCK) -> bool:
        """Play another block of episodes. If the budget falls short, keep none and return False."""
        problem = self._problem
        count = min(max(len(self.returns), FIRST_BLOCK), most)
        period_work = 5e4 + count * (60 + 12 * problem.factor_priors.size)
        if period_work * problem.horizon > budget.left:
            return False
        meter = _Meter(self.agent, self._values, count, budget, period_work)
        try:
            columns, _ = play(world_of(problem), self.agent, new_keys(self._rng, count), self._rng, [meter])
        except _OutOfWork:
            return False
        returns = meter.gaps.returns if meter.gaps else columns["expected"] - columns["control"]
        self.returns, self.work_per_episode = np.append(self.returns, returns), meter.work / count
        return True


class _StopLoss(GapMeter):
    """Scores a policy that turns to the safest kit before its regrets pass twice that kit's worst.

    Such an episode is given the lowest score that it could have. Good play next to never comes to that,
    and without it a score could fall as far as the largest prize, however rare.
    """

    def __init__(self, values: Values, episodes: int) -> None:
        super().__init__(values, episodes)
        model, weights = values.model, values.model.problem.period_weights
        safest = float(model.regrets.max(axis=1).min())
        most = min(2 * safest * float(weights.sum()), model.worst_regret)
        self._limits = most * (1 + 1e-9) - safest * (weights.sum() - weights.cumsum())
        self._stopped = np.zeros(episodes, bool)
        self.deepest_fall = most * (1 + 1e-9) + 2 * values.largest_regret

    def record(self, period: int, kits: Ints, observations: Observations, rewards: Floats | None) -> None:
        super().record(period, kits, observations, rewards)
        self._stopped |= self.regrets > self._limits[period]

    @property
    def returns(self) -> Floats:
        return np.where(self._stopped, self._values.model.clairvoyant - self.deepest_fall, super().returns)


class _OutOfWork(Exception):
    pass


class _Meter(Probe):
    """Charges each period to the budget, with the `work` of the agent and of the Bellman gaps, if any."""

    def __init__(
        self, agent: BuiltInAgent, values: Values | None, episodes: int, budget: Budget, period_work: float
    ) -> None:
        self._agent = agent
        self.gaps, self.work = values and _StopLoss(values, episodes), 0.0
        self._budget, self._period_work = budget, period_work

    def record(self, period: int, kits: Ints, observations: Observations, rewards: Floats) -> None:
        if self.gaps:
            self.gaps.record(period, kits, observations, rewards)
        work = self._period_work + (self.gaps.work if self.gaps else 0) + vars(self._agent).pop("work", 0)
        self.work += work
        self._budget.spend(work)
        if self._budget.left <= 0:
            raise _OutOfWork


def _worst_regret(problem: ToolkitProblem) -> float:
    """The most that any kit, kept throughout, can lose against the best under any hypothesis."""
    if isinstance(problem, IndependentProblem):
        tools = problem.tools
        alone = [(tool.probabilities @ tool.values.clip(0)).max() - tool.cost for tool in tools]
        best = min(np.clip(alone, 0, None).sum(), max(problem.cell_values.max(), 0))
        regret = best - min(0, *((tool.probabilities @ tool.values).min() for tool in tools))
        regret += problem.costs.sum()
    else:
        regret = np.ptp(problem.table.expected_rewards, axis=1).max()
    return float(problem.period_weights.sum() * (regret + problem.tie_tolerance))
