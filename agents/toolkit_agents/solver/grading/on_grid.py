"""Values from a grid that also covers the beliefs of poor play, and a measure of their error."""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np

from toolkit_agents.bayesian import BayesianAgent
from toolkit_agents.distinct import distinct
from toolkit_agents.rollout import play
from toolkit_agents.solver.budget import Budget
from toolkit_agents.solver.grading.exact import Accuracy
from toolkit_agents.solver.grids.grid import Grid
from toolkit_agents.solver.grids.growth import Growth, finer_noise, first_grid
from toolkit_agents.solver.grids.model import Model
from toolkit_agents.solver.grids.product_kernels import average_over_product, average_rows_over_product
from toolkit_agents.solver.grids.values import Values, solve_grid
from toolkit_gym import ToolkitProblem
from toolkit_gym.arrays import Floats, Ints
from toolkit_gym.randomness import new_keys
from toolkit_gym.worlds.making import world_of

GOAL = 1e-3  # of the clairvoyant value
WORK_SHARE = 0.3  # of a default solve
STRAYING = 0.5
MOST_NODES = 100_000
ROUGH_NOISE, ROUGH_LOSS, ROUGH_NODES = 0.03, 0.001, 8000
KEPT_ENTRIES = 64_000_000  # of tables by node and plan
TRIALS = 1000
RULED_OUT = 1e-3  # of its prior: a hypothesis that has sunk so far is left out of a look-up


class GridValues(Values):
    """Between the periods that the grid kept, values are blended by the weight that is left."""

    accuracy = Accuracy(math.inf, math.inf)

    @property
    def entries(self) -> int:
        """About the most that its tables come to hold."""
        return int(np.clip(self.regrets.size * len(self.model.plan_of), KEPT_ENTRIES // 100, KEPT_ENTRIES))

    def later_regrets(self, period: int, beliefs: Floats) -> Floats:
        """For each belief and kit, the least regret to be expected from the next period on."""
        if period + 1 == self.model.problem.horizon:
            return np.zeros((len(beliefs), len(self.model.plan_of)))
        least = RULED_OUT * self.model.problem.factor_priors
        beliefs, _, places = distinct(beliefs, np.zeros(len(beliefs), np.int64), least)
        (one, other, share), table = self._rows_around(period + 1), self._table_of_row
        return average_rows_over_product(self.mixtures(beliefs), self.sizes, table(one), table(other), share)[
            places
        ]

    def regret(self, period: int, beliefs: Floats, kits: Ints | None = None) -> Floats:
        kits = np.zeros(len(beliefs), np.int64) if kits is None else kits
        beliefs, kits, places = distinct(beliefs, kits, np.zeros(beliefs.shape[1:]))
        rows, (one, other, share) = self.mixtures(beliefs, kits), self._rows_around(period)
        regrets = (1 - share) * self.regrets[one] + share * self.regrets[other]
        return average_over_product(rows, self.sizes, regrets)[places]

    def _rows_around(self, period: int) -> tuple[int, int, float]:
        weights = self._weights_left
        place = float(np.interp(weights[-1 - period], weights[self.to_go - 1], np.arange(len(self.to_go))))
        return math.floor(place), math.ceil(place), place % 1

    @cached_property
    def _weights_left(self) -> Floats:
        return self.model.problem.period_weights.cumsum()

    @cached_property
    def _table_of_row(self) -> Callable[[int], np.ndarray]:
        grid, regrets, plans = Grid(self.model, self.axes), self.regrets, self.model.plan_of
        kept = lru_cache(max(2, KEPT_ENTRIES // (grid.size * len(plans))))
        return kept(lambda row: grid.expectations(regrets[row]).take(plans, axis=1))


def grid_values(model: Model) -> GridValues:
    """The most accurate of ever finer grids, within a fixed amount of work."""
    budget, noise, loss, found = Budget(None), 0.5, 0.01, []
    with budget.part(WORK_SHARE):
        while True:
            growth = Growth(first_grid(model, noise), budget, STRAYING)
            while growth.lost > loss and growth.can_grow() and growth.grid.size < MOST_NODES:
                growth.grow()
            found.append(values := _solved(model, growth, budget))
            values.accuracy = _measured_accuracy(values, budget)
            spent = growth.grid.size > MOST_NODES / 2 or growth.lost > loss or budget.left < budget.reserve
            in_vain = len(found) > 2 and values.accuracy.typical > 0.7 * found[-3].accuracy.typical
            if spent or in_vain or values.accuracy.worst <= GOAL * abs(model.clairvoyant):
                return min(found, key=lambda values: values.accuracy)
            noise, loss = finer_noise(model, noise) or noise, loss / 10


def rough_values(model: Model) -> GridValues:
    """One coarse grid, whose accuracy is not measured: enough to teach by, and far quicker."""
    growth = Growth(first_grid(model, ROUGH_NOISE), budget := Budget(None), STRAYING)
    while growth.lost > ROUGH_LOSS and growth.grid.size < ROUGH_NODES:
        growth.grow()
    return _solved(model, growth, budget)


def _solved(model: Model, growth: Growth, budget: Budget) -> GridValues:
    _, solved = solve_grid(growth.grid, budget, lambda activity: None)
    return GridValues(model, solved.axes, solved.to_go, solved.regrets, solved.kits)


def _measured_accuracy(values: GridValues, budget: Budget) -> Accuracy:
    problem, rng = values.model.problem, np.random.default_rng(0)
    budget.spend(problem.horizon * (5e5 + TRIALS * 2e3))
    play(world_of(problem), trial := _Trial(values), new_keys(rng, TRIALS), rng)
    errors = np.abs(trial.errors) + 1e-6 * values.model.worst_regret  # the tables are float32
    return Accuracy(float(errors.mean()), float(errors.max()))


class _Trial(BayesianAgent):
    """Strays until some period, takes any kit, and then plays by the values.

    A Q-value is never too low, and a real policy earns it less the Bellman errors that the policy meets.
    So the sum of those, in `errors`, is on average at least the error of the Q-value of that kit.
    """

    def __init__(self, values: GridValues) -> None:
        super().__init__(values.model.problem)
        self._values = values

    def form_of(self, problem: ToolkitProblem) -> ToolkitProblem:
        return problem

    def start(self) -> None:
        super().start()
        weights = self.problem.period_weights
        self._turns = self.rng.choice(len(weights), self.episodes, p=weights / weights.sum())
        self._straying, self.errors = self.rng.random(self.episodes), np.zeros(self.episodes)

    def choose(self) -> Ints:
        values, problem, period, beliefs = self._values, self.model, self.period, self.posterior.beliefs
        now = problem.period_weights[0] * problem.joint_beliefs(beliefs) @ values.model.regrets.T
        regrets = now + problem.discount * values.later_regrets(period, beliefs)
        strays = (period == self._turns) | (period < self._turns) & (
            self.rng.random(self.episodes) < self._straying
        )
        kits = np.where(strays, self.rng.integers(now.shape[1], size=self.episodes), regrets.argmin(axis=1))
        chosen = np.arange(self.episodes), kits
        later = values.regret(period + 1, beliefs, kits) if period + 1 < problem.horizon else 0
        claimed = np.where(period == self._turns, regrets[chosen], values.regret(period, beliefs))
        weights = (period >= self._turns) * problem.discount ** np.maximum(period - self._turns, 0)
        self.errors += weights * (now[chosen] + problem.discount * later - claimed)
        return kits
