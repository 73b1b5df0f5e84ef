"""What a truth's regimes are worth: the clairvoyant value, each episode's luck, and the stakes."""

from collections.abc import Iterable
from functools import cached_property
from typing import cast

import numpy as np

from toolkit_gym.arrays import Floats, Ints
from toolkit_gym.problems.independent import IndependentProblem
from toolkit_gym.problems.toolkit import ToolkitProblem
from toolkit_gym.worlds import clairvoyance, stakes
from toolkit_gym.worlds.base import Estimate, Stakes
from toolkit_gym.worlds.regimes import lay_out
from toolkit_gym.worlds.truth import Truth

MOST_GROUPS = 256  # hypotheses that results can be broken down by


class Prospects:
    """A truth laid out for one problem.

    Attributes:
        model: A problem whose hypotheses are the regimes.
        together: Whether all its factors are always in the same regime.
        priors: The chance of starting in each regime: one row if `together`, and else one for each tool.
    """

    def __init__(self, problem: ToolkitProblem, truth: Truth | None) -> None:
        self._problem = problem
        self.model, self.transition, self._regime_names = lay_out(problem, truth)
        self.together = bool(self._regime_names)
        self.priors = self.model.factor_priors[: 1 if self.together else None]
        self._weight = float(problem.period_weights.sum())

    @cached_property
    def hypothesis_names(self) -> tuple[str, ...]:
        if self.transition is not None:
            return ()
        if self.together:
            return self._regime_names
        return self.model.hypothesis_names if self.model.n_hypotheses <= MOST_GROUPS else ()

    @cached_property
    def best_kits(self) -> Ints:
        """Under each of `hypothesis_names`."""
        return self.model.best_kits_under(self._regimes if self.together else self.model.all_hypotheses)

    def hypotheses(self, regimes: Ints) -> Ints:
        if self.together or not self.hypothesis_names:
            return regimes[:, 0] * bool(self.hypothesis_names)
        return np.ravel_multi_index(tuple(regimes.T), self.model.factor_sizes)

    @cached_property
    def clairvoyant(self) -> Estimate:
        if not self.together:
            mean, stderr = self._by_tool.reward
            return Estimate(mean * self._weight, stderr * self._weight)
        chances = self.priors[0]
        if self.transition is None:
            return Estimate(float(self._weight * chances @ self._regime_rewards))
        total = 0.0
        for weight in self._problem.period_weights:
            total += weight * chances @ self._regime_rewards
            chances = chances @ self.transition
        return Estimate(float(total))

    def luck(self, path: Iterable[Ints]) -> Floats:
        """Each episode's clairvoyant return, or a stand-in for it, less its exact mean.

        `path` gives the episodes' regimes in each period in turn, for as long as it is asked.
        """
        weights = [self._weight] if self.transition is None else self._problem.period_weights
        total = sum(
            weight * (self._regime_rewards[regimes[:, 0]] if self.together else self._by_tool.luck(regimes))
            for weight, regimes in zip(weights, path, strict=False)
        )
        return np.asarray(total - self.clairvoyant.mean if self.together else total)

    @cached_property
    def tilt(self) -> Floats | None:
        """`priors` for the top-up episodes, if any are needed."""
        return stakes.tilted(self.priors, self._stakes) if self.transition is None else None

    @cached_property
    def stakes(self) -> Stakes:
        possible = (self.priors > 0) | (self.transition is not None)
        weights = possible if self.tilt is None else self.priors / (self.priors + self.tilt + ~possible)
        lasting = self._weight * float((weights * self._stakes).max())
        passing = float(self._problem.period_weights[0] * (weights * self._swings).max())
        if not self.hypothesis_names:
            return Stakes(lasting, passing)
        if self.together:
            chances, each = self.priors[0], self._stakes[0]
        else:
            chances = self.model.joint_prior
            each = self._stakes_of(self._tools.all_hypotheses, chances)
        return Stakes(lasting, passing, chances.tolist(), (self._weight * each).tolist())

    @cached_property
    def _stakes(self) -> Floats:
        if self.together:
            return self._stakes_of(self._regimes, self.priors[0])[None]
        return stakes.of_tools(self._tools)

    def _stakes_of(self, hypotheses: Ints, chances: Floats) -> Floats:
        return stakes.of_whole_hypotheses(self._problem.fast_form, self.model, hypotheses, chances)

    @property
    def _swings(self) -> Floats:
        """How far one state of each regime can move a reward."""
        sizes = np.where(self.model.factor_probabilities > 0, self.model.state_swings[:, None], 0).max(axis=2)
        return sizes.max(axis=0, keepdims=True) if self.together else sizes

    @property
    def _regimes(self) -> Ints:
        factors, regimes = self.model.factor_priors.shape
        return np.repeat(np.arange(regimes)[:, None], factors, axis=1)

    @cached_property
    def _regime_rewards(self) -> Floats:
        return clairvoyance.best_rewards(self.model, self._regimes)

    @property
    def _tools(self) -> IndependentProblem:
        return cast(IndependentProblem, self.model)

    @cached_property
    def _by_tool(self) -> clairvoyance.Clairvoyance:
        return clairvoyance.of_independent_tools(self._tools)
