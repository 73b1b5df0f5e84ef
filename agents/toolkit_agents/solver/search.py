"""Which bounds to try, and how to share the work among them."""

from collections.abc import Callable, Sequence

import numpy as np

from toolkit_agents.heuristics.myopia import AdaptiveMyopia
from toolkit_agents.solver.budget import Budget
from toolkit_agents.solver.findings import Findings, has_exact_clairvoyant
from toolkit_agents.solver.grids.model import has_grid
from toolkit_agents.solver.policies.sampling import CONFIDENCE, safe_margin
from toolkit_agents.solver.policies.tilted_index import SEARCH_LIMIT, TiltedIndex, best_power
from toolkit_agents.solver.prices.decomposition import Decomposition
from toolkit_agents.solver.refinement import refine
from toolkit_gym import IndependentProblem
from toolkit_gym.arrays import Floats
from toolkit_gym.worlds.stakes import draw_hypotheses

MANY_UNKNOWN = 6  # tools; from here on, prices usually beat a grid
GRID_SHARE = 0.15  # of the work, then
LEAST_WORK = 50_000  # for each tool and period, under which prices could not be valued
ROUNDS = (0.06, 1.0)  # each one's share of the work that is left; a loose tolerance is met by the first
MANY_TOOLS_LIMIT = "with this many tools some width always stays"


def search(found: Findings) -> None:
    problem, budget = found.problem, found.budget
    many = sum(size > 1 for size in problem.factor_sizes) >= MANY_UNKNOWN
    limit = "a grid cannot hold so many hypotheses"
    if has_grid(problem):
        with budget.part(GRID_SHARE if many else 1):
            limit = refine(found)
    if found.closed:
        return
    if isinstance(problem, IndependentProblem) and (many or not has_grid(problem)):
        _price(found, problem, ROUNDS if many else ROUNDS[:1])
        limit = f"{budget.limit}, and {MANY_TOOLS_LIMIT}" if many else limit
    else:
        _sample_the_best(found)
    found.bracket = found.bracket._replace(limit="" if found.bracket.width <= found.tolerance else limit)


def _sample_the_best(found: Findings) -> None:
    """Where no grid is fine enough, a heuristic may earn more than the best grid's policy."""
    problem = found.problem
    heuristic = TiltedIndex(problem) if isinstance(problem, IndependentProblem) else AdaptiveMyopia(problem)
    found.new_sample(heuristic, found.values)
    if found.samples:
        found.sharpen(max(found.samples, key=lambda sample: sample.mean), final=True)


def _price(found: Findings, problem: IndependentProblem, rounds: Sequence[float]) -> None:
    budget, weight = found.budget, float(problem.period_weights.sum())
    if not has_exact_clairvoyant(problem):  # prices need some work before they beat it
        with budget.part(0.002):
            ceiling, rng = weight * max(problem.cell_values.max(), 0), np.random.default_rng(0)
            _value(found, lambda: weight * _best_rewards(problem, rng, budget), ceiling)
    with budget.part(0.08 * rounds[-1]):
        found.report("tuning a policy")
        policy = TiltedIndex(problem, best_power(problem, budget))
    sample = found.new_sample(policy, None)
    if problem.horizon * problem.n_tools * LEAST_WORK > budget.left:
        return
    bound = Decomposition(problem, budget)
    for share in rounds:
        if found.bracket.width <= found.tolerance:
            return
        with budget.part(share):
            with budget.part(0.5):
                while budget.left > 0:
                    bound.fit()
                    found.report("fitting prices")
            with budget.part(0.45):
                _value(found, lambda: bound.draw() + bound.rounding, bound.ceiling)
            if sample:
                found.sharpen(sample, final=True)


def _best_rewards(problem: IndependentProblem, rng: np.random.Generator, budget: Budget) -> Floats:
    """The most that any kit pays, under each of some hypotheses drawn from the prior."""
    drawn = draw_hypotheses(problem, problem.factor_priors, 256, rng)
    chances = problem.cell_probabilities[np.arange(problem.n_tools), drawn]
    _, ceilings, _, work = problem.search_kits(chances, np.array([problem.costs]), SEARCH_LIMIT)
    budget.spend(work + 1e6)
    return ceilings + problem.n_tools * problem.tie_tolerance


def _value(found: Findings, draw: Callable[[], Floats], ceiling: float) -> None:
    """Take in a bound from draws whose mean is above the optimum, and so above what a fixed kit earns."""
    draws = [np.empty(0)]
    while found.budget.left > 0:
        draws.append(draw())
        found.report("valuing a bound")
    if len(scores := np.concatenate(draws)) and ceiling > found.fixed:
        margin = safe_margin(len(scores), float(scores.var()), ceiling - found.fixed)
        found.add_upper(float(scores.mean()) + margin, CONFIDENCE)
