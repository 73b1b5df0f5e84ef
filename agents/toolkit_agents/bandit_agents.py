"""Agents for the classical bandits. Each keeps every arm's state (total, n) and pulls the top scorer."""

from abc import abstractmethod
from typing import Any

import numpy as np

from toolkit_agents.agent import BuiltInAgent
from toolkit_agents.gittins import lookup, target
from toolkit_agents.gittins.quadrature import EXPONENTIAL_TARGET, NORMAL_TARGET
from toolkit_gym.arrays import Floats, Ints
from toolkit_gym.bandits import BanditProblem
from toolkit_gym.problem import Problem


class BanditAgent(BuiltInAgent):
    """Keeps `totals` and `pulls`, of shape (episodes, arms). Ties go to the first arm."""

    problem: BanditProblem

    def __init__(self, problem: Problem) -> None:
        if not isinstance(problem, BanditProblem):
            raise ValueError(f"{type(self).__name__} needs a classical bandit, not {problem.name}")
        super().__init__(problem)
        self._spread = np.sqrt(problem.variance or 1)

    def start(self) -> None:
        self.totals = np.tile(self.problem.total, (self.episodes, 1))
        self.pulls = np.zeros(self.totals.shape, np.int64)
        self._playing = np.arange(self.episodes)  # those that have not reached a target
        self._choices = np.zeros(self.episodes, np.int64)

    @abstractmethod
    def scores(self, episodes: Ints) -> Floats:
        """Every arm's score in these episodes."""

    def choose(self) -> Ints:
        self._choices[self._playing] = self.scores(self._playing).argmax(1)
        return self._choices

    def update(self, actions: Any, rewards: Any, observations: np.ndarray) -> None:
        problem, shown = self.problem, np.atleast_2d(observations)
        if self.period < 0 or shown.shape != (self.episodes, 2 * problem.n_tools):
            raise ValueError("update() must follow act(), with one observation for each of its episodes")
        episodes = self._playing
        arms = problem.choices_of(np.atleast_1d(actions), self.episodes)[episodes]
        draws = shown[episodes, problem.n_tools + arms]
        if problem.target is not None:
            missed = draws <= np.float32(problem.target)  # a miss may round to the target itself
            self._playing, arms, draws = episodes[missed], arms[missed], draws[missed]
        places = self._playing * problem.n_tools + arms
        self.totals.ravel()[places] += draws
        self.pulls.ravel()[places] += 1
        self.changed(places, arms)

    def changed(self, places: Ints, arms: Ints) -> None:
        """Called when the states at these flat places in `totals`, which are of these arms, have moved."""


class BanditThompson(BanditAgent):
    """TS: the arm that is best under one draw from the posterior."""

    def scores(self, episodes: Ints) -> Floats:
        totals, n = self.totals[episodes], self.problem.n + self.pulls[episodes]
        if self.problem.family == "bernoulli":
            return self.rng.beta(totals, n - totals)
        if self.problem.family == "normal":
            return totals / n + self._spread / np.sqrt(n) * self.rng.standard_normal(n.shape)
        return -self.rng.standard_gamma(n) / totals  # minus the rate


class BanditMyopia(BanditAgent):
    """AM: the arm with the highest expected draw, or the best chance of reaching the target at once."""

    def start(self) -> None:
        super().start()
        self._scores = np.empty(self.totals.shape)
        self.rescore()

    def rescore(self) -> None:
        places = np.arange(self.totals.size)
        self.changed(places, places % self.problem.n_tools)

    def changed(self, places: Ints, arms: Ints) -> None:
        self._scores.ravel()[places] = self.score(self.totals.take(places), self.pulls.take(places), arms)

    def scores(self, episodes: Ints) -> Floats:
        return self._scores.take(episodes, axis=0)

    @property
    def _target_process(self) -> int:
        return NORMAL_TARGET if self.problem.family == "normal" else EXPONENTIAL_TARGET

    def score(self, totals: Floats, pulls: Ints, arms: Ints) -> Floats:
        """The myopic value; for a target process, its log odds."""
        problem, n = self.problem, self.problem.n[arms] + pulls
        if problem.target is None:
            return totals / (n - 1 if problem.family == "exponential" else n)
        x = target.position(self._target_process, totals, n, self._spread, problem.target)
        return target.myopic_odds(self._target_process, x, n)


class BanditGittins(BanditMyopia):
    """The arm with the highest Gittins index, which is optimal but for the horizon's cut.

    A reward process at discount 1 has no optimal index. There the agent takes the discount 1 − 1/T, for
    the power of two T that is nearest to the number of periods left.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        priors = np.column_stack([self.problem.total, self.problem.n])
        self._priors, self._prior_of_arm = np.unique(priors, axis=0, return_inverse=True)
        self._discount = self._discount_at(0)
        self._table(0)  # so that a discount out of reach is refused before play

    def _discount_at(self, period: int) -> float:
        if self.problem.discount < 1 or self.problem.target is not None:
            return self.problem.discount
        return 1 - 0.5 ** round(np.log2(max(self.problem.horizon - period, 1)))

    def choose(self) -> Ints:
        if (discount := self._discount_at(self.period)) != self._discount:
            self._discount = discount
            self.rescore()
        return super().choose()

    def _table(self, prior: int) -> lookup.Table:
        problem, (total, n) = self.problem, self._priors[prior]
        if problem.target is not None:
            return lookup.target_lifts(self._target_process, n)
        if problem.family == "bernoulli":
            return lookup.bernoulli_table(total, n, self._discount, problem.horizon)
        if problem.family == "normal":
            return lookup.normal_table(n, problem.variance, self._discount, problem.horizon)
        return lookup.exponential_table(n, self._discount, problem.horizon)

    def score(self, totals: Floats, pulls: Ints, arms: Ints) -> Floats:
        """The index; for a target process, its log odds."""
        states = totals if self.problem.target is None else super().score(totals, pulls, arms)
        scores, priors = np.empty(len(totals)), self._prior_of_arm[arms]
        for prior in range(len(self._priors)):
            which = priors == prior
            scores[which] = self._table(prior)(states[which], pulls[which])
        return scores
