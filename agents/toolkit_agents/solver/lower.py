"""Lower bounds on the optimum: what a real policy earns, worked out exactly or from sampled episodes."""

import math

import numpy as np

from toolkit_agents.agent import BuiltInAgent
from toolkit_agents.solver.budget import Budget
from toolkit_agents.solver.gaps import GapMeter
from toolkit_agents.solver.model import Factor
from toolkit_agents.solver.product_kernels import average_over_hypotheses
from toolkit_agents.solver.values import Values
from toolkit_gym.arrays import Floats, Ints
from toolkit_gym.randomness import new_keys
from toolkit_gym.toolkit import ToolkitProblem

CONFIDENCE = 0.999
ERRORS = 4.3  # standard errors: each of up to a hundred looks then fails with a chance under 1e-5
UNSEEN = 3  # episodes' worth of the worst regret, for histories too rare to have been sampled
FIRST_BLOCK, LARGEST_BLOCK = 1024, 8192
MOST_BELIEFS = 8192  # that an exact evaluation follows in one period
MOST_BRANCHES = 1 << 22  # numbers that it may hold while it updates them


class Sample:
    """Episodes of one policy, scored by their Bellman gaps if there are `values`."""

    def __init__(self, agent: BuiltInAgent, values: Values | None, seed: int) -> None:
        self._agent, self._values = agent, values
        self._rng, self.returns = np.random.default_rng(seed), np.empty(0)
        self.work_per_episode = 0.0

    @property
    def mean(self) -> float:
        return float(self.returns.mean())

    @property
    def lower(self) -> float:
        return self.mean - self.margin(len(self.returns))

    def margin(self, episodes: float) -> float:
        """How far under the mean the lower bound is, with this many episodes."""
        worst = self._values.model.regrets.max() if self._values else np.ptp(self.returns)
        return float(ERRORS * self.returns.std(ddof=1) / math.sqrt(episodes) + UNSEEN * worst / episodes)

    def extend(self, budget: Budget) -> bool:
        """Play another block of episodes. Returns False, and keeps none of them, if the budget ends first."""
        problem, agent = self._agent.problem, self._agent
        assert isinstance(problem, ToolkitProblem)
        count = min(max(len(self.returns), FIRST_BLOCK), LARGEST_BLOCK)
        simulation = problem.world().simulation(new_keys(self._rng, count))
        meter = self._values and GapMeter(self._values, count)
        returns, observations = -simulation.control(), np.zeros((count, 1), np.float32)
        agent.reset(self._rng)
        work = 0.0
        for period, weight in enumerate(problem.period_weights):
            kits = problem.choices_of(actions := agent.act(observations), count)
            observations, rewards = simulation.step(kits)
            agent.update(actions, rewards, observations)
            if meter:
                looked_up = meter.record(period, kits, observations)
            else:
                returns += weight * simulation.expected_rewards(kits)
            cost = period_work(problem, count, looked_up if meter else count)
            work += cost
            budget.spend(cost)
            if budget.left <= 0:
                return False
        self.returns, self.work_per_episode = (
            np.append(self.returns, meter.returns if meter else returns),
            work / count,
        )
        return True


def period_work(problem: ToolkitProblem, episodes: int, unsettled: float) -> float:
    """What one sampled period takes, in units of about a nanosecond."""
    factors, width = problem.factor_priors.shape
    look_up = 60 * factors * width**2 + 4 * 2 ** min(factors, 12)
    return 5e4 + episodes * (60 + 12 * factors * width) + unsettled * look_up


def exact_return(values: Values, allowance: float, budget: Budget) -> float | None:
    """What the grid's policy earns, from every history. Histories that end in one belief are merged.

    When there are too many, the rarest are charged the worst regret. Returns None if that passes `allowance`.
    """
    model, problem = values.model, values.model.problem
    beliefs, chances = np.array(problem.factor_priors[None]), np.ones(1)
    total, charged, later = model.clairvoyant, 0.0, float(problem.period_weights.sum())
    for period, weight in enumerate(problem.period_weights):
        kits = values.best_kits(period, beliefs)
        total -= weight * chances @ average_over_hypotheses(beliefs, model.widths, model.regrets, kits)
        if period + 1 == problem.horizon:
            break
        for place, factor in enumerate(model.factors):
            if np.diff(factor.views.starts)[factor.view_of[kits]].sum() * beliefs[0].size > MOST_BRANCHES:
                return None
            beliefs, chances, kits = _branch(factor, place, beliefs, chances, kits)
        budget.spend(2e5 + 80 * beliefs.size)
        beliefs, chances = _merge(beliefs, chances)
        later -= weight
        charged += chances[MOST_BELIEFS:].sum() * later * model.regrets.max()
        beliefs, chances = beliefs[:MOST_BELIEFS], chances[:MOST_BELIEFS]
        if charged > allowance or budget.left <= 0:
            return None
    return float(total - charged)


def _branch(
    factor: Factor, place: int, beliefs: Floats, chances: Floats, kits: Ints
) -> tuple[Floats, Floats, Ints]:
    """Split each history by every cell of this factor that its kit could show."""
    likelihood, starts = factor.views
    views, width = factor.view_of[kits], len(factor.prior)
    counts = np.diff(starts)[views]
    parents = np.arange(len(kits)).repeat(counts)
    cells = np.arange(len(parents)) + (starts[views] + counts - counts.cumsum())[parents]
    joint = beliefs[parents, place, :width] * likelihood[cells]
    totals = joint.sum(axis=1)
    possible = totals > 0
    parents = parents[possible]
    beliefs = beliefs[parents]
    beliefs[:, place, :width] = joint[possible] / totals[possible, None]
    return beliefs, chances[parents] * totals[possible], kits[parents]


def _merge(beliefs: Floats, chances: Floats) -> tuple[Floats, Floats]:
    """The distinct beliefs, likeliest first."""
    rounded = beliefs.reshape(len(beliefs), -1).round(13)
    _, first, inverse = np.unique(rounded.view(f"V{rounded[0].nbytes}")[:, 0], True, True)
    chances = np.bincount(inverse, chances)
    order = np.argsort(-chances, kind="stable")
    return beliefs[first[order]], chances[order]
