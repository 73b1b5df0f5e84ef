"""The values that grade a problem's decisions. They depend on the problem alone."""

import sys
from functools import cached_property

import numpy as np

from toolkit_agents.posterior import Posterior
from toolkit_agents.solver.array_cache import cache_arrays, cached_arrays
from toolkit_agents.solver.factoring import factored
from toolkit_agents.solver.grading.exact import Accuracy, ExactValues
from toolkit_agents.solver.grading.on_grid import GridValues, grid_values, rough_values
from toolkit_agents.solver.grids.model import MOST_HYPOTHESES, Model, has_grid
from toolkit_agents.solver.grids.product_kernels import average_rows_over_hypotheses
from toolkit_gym import (
    DoesNotFit,
    IndependentProblem,
    InputError,
    Problem,
    ToolkitProblem,
    checks,
    load_problem,
)
from toolkit_gym.arrays import Floats
from toolkit_gym.problems.toolkit import toolkit_problem
from toolkit_gym.threads import one_thread

SUFFIX = ".grading.npz"
LONGEST_HORIZON = 10_000
REMEMBERED = 320_000_000  # entries, in the tables of all the oracles in memory

_oracles: dict[str, "Oracle"] = {}  # the last few, by fingerprint


class Oracle:
    """Beliefs are those of a `Posterior` of `problem`, which may be another form of the one asked for."""

    def __init__(self, values: ExactValues | GridValues) -> None:
        self.values, self.model, self.problem = values, values.model, values.model.problem
        self.accuracy = values.accuracy
        self._regrets_now = np.ascontiguousarray(self.problem.period_weights[0] * self.model.regrets.T)

    def regrets(self, period: int, beliefs: Floats) -> tuple[Floats, Floats]:
        """What each kit loses against the clairvoyant: in this period, and at best in all later ones."""
        now = average_rows_over_hypotheses(beliefs, self.model.widths, self._regrets_now)
        return now, self.problem.discount * self.values.later_regrets(period, beliefs)

    def q_values(self, period: int, beliefs: Floats) -> Floats:
        weight = self.problem.period_weights[: self.problem.horizon - period].sum()
        clairvoyant = weight * self.problem.joint_beliefs(beliefs) @ self.model.best_rewards
        return clairvoyant[:, None] - np.add(*self.regrets(period, beliefs))

    @cached_property
    def stake(self) -> float:
        """What it costs to keep, throughout, the worst kit that is empty or best under some hypothesis."""
        kits = np.unique([0, *self.model.regrets.argmin(axis=0)])
        regret = (
            self.model.regrets[kits] @ self.problem.joint_prior
        ).max() * self.problem.period_weights.sum()
        return float(self.optimum - self.model.clairvoyant + regret)

    @cached_property
    def optimum(self) -> float:
        return float(self.q_values(0, self.problem.factor_priors[None]).max())


def q_values(problem: Problem | str, posterior: Posterior, period: int) -> Floats:
    """The best return from `period` on that starts with each kit, with that period weighted as period 0 is.

    The shape is (kits,), or (episodes, kits) for a posterior of a batch. Kit k has tool i as bit i. The
    first call for a problem solves it, and `q_accuracy` says how far a value can be off.
    """
    oracle = oracle_of(loaded := load_problem(problem), "q_values")
    period = checks.whole_number(period, "period", least=0, most=loaded.horizon - 1)
    if not isinstance(posterior, Posterior):
        raise InputError(f"expected a Posterior, not {type(posterior).__name__}; see Posterior.after")
    values = oracle.q_values(period, _in_form(oracle.problem, toolkit_problem(loaded, "q_values"), posterior))
    return values if posterior.batched else values[0]


def q_accuracy(problem: Problem | str) -> Accuracy:
    """How far a Q-value or a gap can be off, in units of return. It is 0 where they are exact."""
    return oracle_of(load_problem(problem), "q_values").accuracy


def can_grade(problem: Problem) -> bool:
    return (
        isinstance(problem, ToolkitProblem)
        and problem.horizon <= LONGEST_HORIZON
        and has_grid(factored(problem))
    )


def oracle_of(problem: Problem, who: str) -> Oracle:
    """From memory or the cache; or else the problem is solved now. `who` needs it."""
    if problem.fingerprint not in _oracles:
        toolkit = gradable(problem, who)
        with one_thread():
            oracle = Oracle(_values(toolkit))
        _oracles[problem.fingerprint] = oracle
        while sum(kept.values.entries for kept in _oracles.values()) > REMEMBERED:
            del _oracles[next(iter(_oracles))]
    return _oracles[problem.fingerprint]


def rough_oracle(problem: Problem, who: str) -> Oracle:
    """For labelling thousands of problems. It takes a fraction of a second, and is not cached."""
    return Oracle(rough_values(Model(factored(gradable(problem, who)))))


def gradable(problem: Problem, who: str) -> ToolkitProblem:
    if not can_grade(toolkit := toolkit_problem(problem, who)):
        raise DoesNotFit(
            f"{problem.name} is too large for {who}, which takes up to 10 independent tools, "
            f"{MOST_HYPOTHESES} hypotheses in a joint problem or in one tool, "
            f"and {LONGEST_HORIZON:,} periods"
        )
    return toolkit


def _values(problem: ToolkitProblem) -> ExactValues | GridValues:
    model = Model(factored(problem))
    if arrays := cached_arrays(problem, SUFFIX):
        values = GridValues.from_arrays(model, arrays)
        values.accuracy = Accuracy(*arrays["accuracy"].tolist())
        return values
    if exact := ExactValues.if_few(model):
        return exact
    print(f"Working out the Q-values of {problem.name}, once", file=sys.stderr)
    values = grid_values(model)
    cache_arrays(problem, SUFFIX, values.arrays() | {"accuracy": values.accuracy})
    return values


def _in_form(form: ToolkitProblem, problem: ToolkitProblem, posterior: Posterior) -> Floats:
    """The posterior's beliefs, if need be turned from a table's into each tool's own."""
    held = posterior.problem
    if held.model_fingerprint == form.model_fingerprint:
        return posterior.beliefs
    is_table = isinstance(form, IndependentProblem) and not isinstance(held, IndependentProblem)
    if not (is_table and held.model_fingerprint == problem.table.model_fingerprint):
        raise InputError(f"this posterior is of {held.name}, which is not the same model as {problem.name}")
    assert isinstance(form, IndependentProblem)
    beliefs = np.zeros((len(posterior.beliefs), *form.factor_priors.shape))
    for place, tool in enumerate(form.tools):
        chances = held.table.probabilities @ (held.table.states[:, [place]] == tool.values)
        own = tool.probabilities @ (tool.values[:, None] == tool.values)
        alike = np.abs(chances[:, None] - own).sum(axis=2).argmin(axis=1)
        beliefs[:, place] = posterior.beliefs[:, 0] @ np.eye(beliefs.shape[2])[alike]
    return beliefs
