"""The Bayes-rule heuristics of Francetich and Kreps (section 4), and their benchmark Ideal (section 6).

Kits whose expected rewards are within `problem.tie_tolerance` are tied, and the smallest kit number wins.
"""

from abc import abstractmethod
from typing import Any

import numpy as np
from numba import njit

from toolkit_agents import defaults
from toolkit_agents.agent import BuiltInAgent
from toolkit_agents.posterior import Posterior, toolkit_problem
from toolkit_gym import checks
from toolkit_gym.arrays import Floats, Ints
from toolkit_gym.joint import JointProblem
from toolkit_gym.kits import first_best
from toolkit_gym.problem import Problem
from toolkit_gym.toolkit import ToolkitProblem


class BayesianAgent(BuiltInAgent):
    """An agent that chooses from the posterior. `model` is the form of the problem that it computes with."""

    def __init__(self, problem: Problem, model: ToolkitProblem | None = None) -> None:
        super().__init__(problem)
        self.model = model or toolkit_problem(problem, type(self).__name__).fast_form
        self.posterior = Posterior(self.model)

    def reset(self, rng: np.random.Generator | int | None = None) -> None:
        super().reset(rng)
        self.posterior = Posterior(self.model)

    def start(self) -> None:
        if self.episodes > 1:
            self.posterior = Posterior(self.model, self.episodes)

    def update(self, actions: Any, rewards: Any, observations: np.ndarray) -> None:
        self.posterior.update(observations)

    def myopic_kits(self) -> Ints:
        """K*(π): the kit with the highest expected reward this period."""
        return self.model.best_kits(self.posterior.beliefs)

    def sampled_kits(self) -> Ints:
        """K*ₙ for a hypothesis n drawn from the posterior."""
        beliefs = self.posterior.beliefs
        return self.model.best_kits_under(_sample(beliefs, self.rng.random(beliefs.shape[:2])))


class AdaptiveMyopia(BayesianAgent):
    """AM: always the myopically best kit."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)

    def choose(self) -> Ints:
        return self.myopic_kits()


class Ideal(AdaptiveMyopia):
    """Myopic, but shown every past state whole. A bound, not a competitor; it needs the harness."""

    sees_states = True

    def update(self, actions: Any, rewards: Any, observations: np.ndarray) -> None:
        if not np.asarray(observations)[..., : self.model.n_tools].flat[: self.model.n_tools].all():
            raise ValueError("Ideal must be shown whole states, as compare() does; a plain loop cannot")
        super().update(actions, rewards, observations)


class HarmonicSampling(AdaptiveMyopia):
    """HS: every tool with probability 1 / (t + 1), and otherwise the myopically best kit."""

    def choose(self) -> Ints:
        kits = self.myopic_kits()
        kits[self.rng.random(self.episodes) < 1 / (self.period + 1)] = self.model.full_kit
        return kits


class ThompsonSampling(BayesianAgent):
    """TS: the best kit of a hypothesis drawn from the posterior."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)

    def choose(self) -> Ints:
        return self.sampled_kits()


class _PlausibleHypotheses(BayesianAgent):
    """Chooses among the best kits of the hypotheses with π > ε, or by Thompson sampling if there are none."""

    model: JointProblem

    def __init__(self, problem: Problem, epsilon: float) -> None:
        super().__init__(problem, problem.table)
        self.epsilon = checks.fraction(epsilon, "epsilon")
        self._hurdle = self.epsilon * (1 + 1e-9)  # rounding must not tip an equality

    def choose(self) -> Ints:
        kits, undecided = self._plausible_kits(self.posterior.beliefs[:, 0])
        return np.where(kits < 0, self.sampled_kits(), kits) if undecided else kits

    @abstractmethod
    def _plausible_kits(self, beliefs: Floats) -> tuple[Ints, bool]:
        """The kits, with -1 where no hypothesis is plausible, and whether there is any -1."""


class BayesianUCB(_PlausibleHypotheses):
    """BUCB: the best kit of the plausible hypothesis that promises most if it is true."""

    def __init__(self, problem: Problem, epsilon: float | None = None) -> None:
        super().__init__(problem, defaults.bucb_epsilon(problem) if epsilon is None else epsilon)
        kits, promise = self.model.hypothesis_kits, self.model.expected_rewards.max(axis=1)
        order = np.argsort(-promise)
        tiers = np.empty(len(kits), np.int64)
        tiers[order] = np.cumsum(-np.diff(promise[order], prepend=promise.max()) > self.model.tie_tolerance)
        self._preferences = tiers << self.model.n_tools | kits

    def _plausible_kits(self, beliefs: Floats) -> tuple[Ints, bool]:
        return _most_preferred(beliefs, self._hurdle, self._preferences, self.model.full_kit)


class BayesianUCBx(_PlausibleHypotheses):
    """BUCBx: of the plausible hypotheses' best kits, the one with the highest expected reward."""

    def __init__(self, problem: Problem, epsilon: float | None = None) -> None:
        super().__init__(problem, defaults.bucbx_epsilon(problem) if epsilon is None else epsilon)
        kits, self._option_of = np.unique(self.model.hypothesis_kits, return_inverse=True)
        self._rewards = np.ascontiguousarray(self.model.expected_rewards.T[kits])
        self._options = np.append(-1, kits)  # -1 wins only when every kit is ruled out

    def _plausible_kits(self, beliefs: Floats) -> tuple[Ints, bool]:
        values, undecided = _rule_out(self._rewards.dot(beliefs.T), beliefs, self._hurdle, self._option_of)
        return first_best(values, self._options, self.model.tie_tolerance), undecided


@njit(cache=True)
def _sample(beliefs: Floats, uniforms: Floats) -> Ints:
    episodes, factors, hypotheses = beliefs.shape
    drawn = np.empty((episodes, factors), np.int64)
    for episode in range(episodes):
        for factor in range(factors):
            # Aiming just short of 1 keeps rounding from running past the last possible hypothesis.
            left, passed = uniforms[episode, factor] * (1 - 1e-11), 0
            for h in range(hypotheses - 1):
                left -= beliefs[episode, factor, h]
                passed += left >= 0
            drawn[episode, factor] = passed
    return drawn


@njit(cache=True)
def _most_preferred(beliefs: Floats, hurdle: float, preferences: Ints, full_kit: int) -> tuple[Ints, bool]:
    """Preferences are least for the most preferred hypothesis, and hold its kit in their low bits."""
    kits, none, undecided = np.empty(len(beliefs), np.int64), 1 << 62, False
    for episode in range(len(beliefs)):
        least = none
        for h in range(len(preferences)):
            least = min(least, preferences[h] | none * (beliefs[episode, h] <= hurdle))
        kits[episode] = least & full_kit if least < none else -1
        undecided |= least == none
    return kits, undecided


@njit(cache=True)
def _rule_out(values: Floats, beliefs: Floats, hurdle: float, option_of: Ints) -> tuple[Floats, bool]:
    """A first row of -inf, then `values` with -inf for each kit that no plausible hypothesis wants."""
    options, episodes = values.shape
    allowed, decided = np.full((options + 1, episodes), -np.inf), np.zeros(episodes, np.bool_)
    for h in range(len(option_of)):
        option = np.uint64(option_of[h])
        row = allowed[option_of[h] + 1]
        for episode in range(episodes):
            plausible = beliefs[episode, h] > hurdle
            row[episode] = values[option, episode] if plausible else row[episode]
            decided[episode] |= plausible
    return allowed, not decided.all()
