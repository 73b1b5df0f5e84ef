"""A look-ahead agent that scales: myopia, with each tool made cheaper by what it could still teach."""

from functools import cached_property, lru_cache

import numpy as np

from toolkit_agents.bayesian import BayesianAgent
from toolkit_agents.gittins import finite_index
from toolkit_agents.standing import Standing
from toolkit_gym import IndependentProblem, Problem, Tool, ToolkitProblem
from toolkit_gym.arrays import Floats, Ints
from toolkit_gym.compiling import njit
from toolkit_gym.problems.independent import independent_problem, padded


class IndexMyopia(BayesianAgent):
    """The myopic kit when each tool's cost is scaled by its mean over its Gittins index.

    What a tool adds to a kit grows with its mean, so it just earns its place when share × mean = cost.
    Judged by its index, it does so when share × index = cost, which is the same as paying
    cost × mean / index. Both are measured from the tool's lowest value, which adds nothing to a kit.

    With two hypotheses, the index is exactly the mean under a belief whose odds are tilted by a constant.
    With more, that constant comes from merging those better and those worse than the prior mean, and the
    tilt is exponential in each hypothesis's own mean.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._means = padded([_means(tool) for tool in self.model.tools])
        self.tilts = padded([_tilt(tool, self.planning_discount()) for tool in self.model.tools])
        self._standing = Standing(self.rule)

    def form_of(self, problem: ToolkitProblem) -> IndependentProblem:
        return independent_problem(problem, "the index agent")

    def choose(self) -> Ints:
        return self._standing(self.posterior.beliefs)

    def rule(self, beliefs: Floats) -> tuple[Ints, Floats | float]:
        kits, leads = self.model.kits_and_leads(self.model.chances(beliefs), self.learning_costs(beliefs))
        return kits, leads / (self.model.steepest_change + self._steepest_cost)

    @cached_property
    def _steepest_cost(self) -> float:
        """The most that a learning cost changes as a belief moves by 1, from the quotient rule."""
        slopes = [0.0]
        for cost, size, means, tilts in zip(
            self.model.costs, self.model.factor_sizes, self._means, self.tilts, strict=True
        ):
            m, w = means[:size], tilts[:size]
            rise = np.ptp(m) * w.max() + m.max() * np.ptp(w) + np.ptp(m * w)  # the cost's factor is at most 1
            slopes.append(cost * rise / (2 * (m * w).min()) if (m * w).min() > 0 else np.inf)
        return max(slopes)

    def learning_costs(self, beliefs: Floats) -> Floats:
        return _learning_costs(beliefs, self._means, self.tilts, self.model.costs)


def _means(tool: Tool) -> Floats:
    return tool.probabilities @ (tool.values - tool.values.min())


@lru_cache(maxsize=256)
def _tilt(tool: Tool, discount: float) -> Floats:
    """Weights on the hypotheses that turn the tool's mean into its index."""
    means = _means(tool)
    better = means > tool.prior @ means + 1e-9 * means.max()
    if not tool.prior @ better:
        return np.ones(len(means))
    groups = np.array([tool.prior * ~better, tool.prior * better])
    groups /= groups.sum(axis=1, keepdims=True)
    low, high = groups @ means
    # In units where the worse group pays 0 and the better pays 1, the index is the tilted belief.
    values = (tool.values - tool.values.min() - low) / (high - low)
    belief = finite_index(
        values, groups @ tool.probabilities, [0.5, 0.5], discount=discount, tolerance=1e-3
    ).index
    # The weights stand for discounted times spent with the tool, which run from 1 to 1 / (1 − δ).
    longest = -np.log1p(-discount)
    return np.exp(np.clip(np.log(belief / (1 - belief)) * (means - low) / (high - low), 0, longest))


@njit(cache=True)
def _learning_costs(beliefs: Floats, means: Floats, tilts: Floats, costs: Floats) -> Floats:
    episodes, tools, hypotheses = beliefs.shape
    scaled = np.empty((episodes, tools))
    for episode in range(episodes):
        for tool in range(tools):
            mean = tilted = weight = 0.0
            for h in range(hypotheses):
                belief = beliefs[episode, tool, h]
                mean += belief * means[tool, h]
                tilted += belief * tilts[tool, h] * means[tool, h]
                weight += belief * tilts[tool, h]
            scaled[episode, tool] = costs[tool] * (mean * weight / tilted if tilted > 0 else 1.0)
    return scaled
