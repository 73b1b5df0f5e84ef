"""Closing the bracket: grow a grid, solve it, value its policy, and go on with more nodes or finer levels."""

import math
from collections.abc import Callable

import numpy as np

from toolkit_agents.agent import BuiltInAgent
from toolkit_agents.heuristics import AdaptiveMyopia
from toolkit_agents.solver import lower
from toolkit_agents.solver.axis import Axis
from toolkit_agents.solver.bracket import Bracket
from toolkit_agents.solver.budget import Budget
from toolkit_agents.solver.grid import Grid
from toolkit_agents.solver.growth import Growth
from toolkit_agents.solver.model import Model, has_grid
from toolkit_agents.solver.policy import GridPolicy
from toolkit_agents.solver.spacing import choose_step
from toolkit_agents.solver.values import Values, solve_grid
from toolkit_gym.independent import MOST_LISTED, IndependentProblem
from toolkit_gym.toolkit import ToolkitProblem

FIRST_NOISE, FIRST_LOSS = 0.5, 0.02
MOST_STAGES = 24
HOLES = 2.5  # about how much wider the bracket is for each unit of lost weight, in regrets of a fixed kit
SAMPLING_SHARE = 0.25  # of the budget, kept for the lower bound


class Search:
    """`bracket` is valid at every moment, so the search can be stopped at any.

    Attributes:
        values: The solved grid with the best policy so far, which earns at least `policy_lower`.
    """

    def __init__(self, problem: ToolkitProblem, tolerance: float, time_limit: float | None) -> None:
        if isinstance(problem, IndependentProblem) and problem.n_hypotheses > MOST_LISTED:
            raise ValueError(
                f"{problem.name} has {problem.n_hypotheses:,} hypotheses, and the solver takes at most "
                f"{MOST_LISTED:,}; compare shows an estimate of the clairvoyant value, which is also a bound"
            )
        self.problem, self.tolerance, self._budget = problem, tolerance, Budget(time_limit)
        weight = float(problem.period_weights.sum())
        clairvoyant = problem.world().clairvoyant
        assert clairvoyant is not None
        fixed = weight * problem.prior_kit_reward
        self._rounding = 1e-12 * max(abs(fixed), abs(clairvoyant.mean))
        self.bracket = Bracket(fixed - self._rounding, clairvoyant.mean + self._rounding)
        self._fixed_regret = clairvoyant.mean - fixed
        self.values: Values | None = None
        self.policy_lower = self._policy_mean = -math.inf
        self._sample: lower.Sample | None = None
        self._samples = 0

    @property
    def closed(self) -> bool:
        return self.bracket.width <= self.tolerance

    def run(self, report: Callable[[str], None]) -> None:
        self._report = report
        if has_grid(self.problem):
            self._refine(Model(self.problem))
        if self._sample:
            self._sharpen(self._sample, final=True)
            self.policy_lower = self._sample.lower
        if not self.closed and (myopic := self._new_sample(AdaptiveMyopia(self.problem), self.values)):
            self._sharpen(myopic, final=myopic.mean > self.bracket.lower)

    @property
    def _allowed(self) -> float:
        return self.tolerance * abs(self.bracket.upper)

    def _refine(self, model: Model) -> None:
        noise, loss, growth = FIRST_NOISE, FIRST_LOSS, None
        for _ in range(MOST_STAGES):
            steps = [choose_step(factor, noise) for factor in model.factors]
            if growth is None or steps != [axis.step for axis in growth.grid.axes]:
                growth = Growth(Grid(model, list(map(Axis, model.factors, steps))), self._budget)
            while growth.lost > loss and growth.can_grow(SAMPLING_SHARE * self._budget.total):
                growth.grow()
                self._report(f"growing a grid of {growth.grid.size:,} beliefs")
            gap = self._stage(growth.grid)
            if self.closed or growth.lost > loss or gap is None:
                return
            holes = HOLES * self._fixed_regret
            if holes * growth.lost > gap / 4:
                loss = growth.lost * float(np.clip(0.4 * self._allowed / gap, 1 / 12, 1 / 3))
            else:
                noise, loss = noise / 4, max(gap / 10, self._allowed / 4) / holes

    def _stage(self, grid: Grid) -> float | None:
        """Solve a grid and value its policy. Returns about how far apart they are, unless the budget ends."""
        self._report(f"solving a grid of {grid.size:,} beliefs")
        upper, values = solve_grid(grid, self._budget)
        self.bracket = self.bracket.meet(self.bracket._replace(upper=upper + self._rounding))
        sample, exact = None, lower.exact_return(values, self._allowed / 4, self._budget)
        if exact is not None:
            mean = least = exact - self._rounding
            self.bracket = self.bracket.meet(Bracket(least, math.inf))
        elif sample := self._new_sample(GridPolicy(values), values):
            self._sharpen(sample, final=False)
            mean, least = sample.mean, sample.lower
        else:
            return None
        if mean > self._policy_mean or self.closed:
            self.values, self._sample, self._policy_mean, self.policy_lower = values, sample, mean, least
        return upper - mean

    def _new_sample(self, agent: BuiltInAgent, values: Values | None) -> lower.Sample | None:
        self._samples += 1
        sample = lower.Sample(agent, values, seed=self._samples)
        return sample if sample.extend(self._budget) else None

    def _sharpen(self, sample: lower.Sample, final: bool) -> None:
        """Add episodes while they could close the bracket; if `final`, while they narrow it much."""
        while True:
            self.bracket = self.bracket.meet(Bracket(sample.lower, math.inf, lower.CONFIDENCE))
            self._report(f"valuing a policy on {len(sample.returns):,} episodes")
            gap, played = self.bracket.upper - sample.mean, len(sample.returns)
            affordable = max(self._budget.left, 0) * SAMPLING_SHARE / sample.work_per_episode
            hopeful = gap + sample.margin(played + affordable) < self._allowed
            useful = hopeful or (final and sample.margin(played) > gap / 10)
            if self.closed or not useful or not sample.extend(self._budget):
                return
