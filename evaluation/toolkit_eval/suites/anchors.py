"""The returns that score 0 and 100 in a scenario."""

import numpy as np

from toolkit_agents.solver.bracket import shipped_bracket
from toolkit_agents.solver.solution import default_solution
from toolkit_gym import ToolkitProblem, Truth
from toolkit_gym.worlds.making import world_of
from toolkit_gym.worlds.regimes import lay_out


def fixed_kit_return(problem: ToolkitProblem, truth: str | None) -> float:
    """The exact return of keeping the kit that is best under the prior."""
    if truth is None:
        return float(problem.prior_kit_reward * problem.period_weights.sum())
    model, transition, names = lay_out(problem, Truth.parse(truth))
    if not names:  # each tool draws its own hypothesis
        reward = model.kit_values(np.array([model.factor_priors]), np.array([problem.prior_kit]))[0]
        return float(reward * problem.period_weights.sum())
    factors, count = model.factor_priors.shape
    regimes = np.repeat(np.arange(count)[:, None], factors, axis=1)
    rewards = model.kit_values_under(regimes, np.full(count, problem.prior_kit))
    chances, total = model.factor_priors[0], 0.0
    for weight in problem.period_weights:
        total += weight * chances @ rewards
        chances = chances if transition is None else chances @ transition
    return float(total)


def by_optimum(problem: ToolkitProblem) -> dict[str, float]:
    """From the solver's default work, which gives the same whatever else has been solved."""
    bracket = shipped_bracket(problem.fingerprint) or default_solution(problem).bracket
    return {"hundred": bracket.upper, "bound": bracket.upper, "lower": bracket.lower}


def by_clairvoyance(problem: ToolkitProblem, truth: str | None) -> dict[str, float]:
    clairvoyant = world_of(problem, truth).clairvoyant
    assert clairvoyant is not None
    # With many tools it is itself an estimate.
    return {"hundred": clairvoyant.mean, "bound": clairvoyant.mean + 5 * clairvoyant.stderr}
