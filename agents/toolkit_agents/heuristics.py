"""The Bayes-rule heuristics of Francetich and Kreps (section 4), and their benchmark Ideal (section 6).

Kits whose expected rewards are within `problem.tie_tolerance` are tied, and the smallest kit number wins.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from toolkit_agents import defaults
from toolkit_agents.agent import BuiltInAgent
from toolkit_agents.posterior import Posterior, toolkit_problem
from toolkit_gym import checks
from toolkit_gym.arrays import Bools, Floats, Ints
from toolkit_gym.joint import JointProblem, steepest_change
from toolkit_gym.kits import best_options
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
        self._kits, self._good_until = np.zeros(self.episodes, np.int64), np.full(self.episodes, -1.0)

    def update(self, actions: Any, rewards: Any, observations: np.ndarray) -> None:
        self.posterior.update(observations)

    def standing_kits(self, decide: Callable[[Floats], tuple[Ints, Floats]]) -> Ints:
        """The kits that `decide` gives for the present beliefs. An agent may use only one such rule.

        `decide` also says how far each belief can move before its kit could change, and is not asked
        about an episode again until then. Beliefs soon settle, so this saves most of the work.
        """
        travel = self.posterior.travel
        [stale] = (travel > self._good_until).nonzero()
        if len(stale):
            self._kits[stale], slack = decide(self.posterior.beliefs.take(stale, axis=0))
            self._good_until[stale] = travel[stale] + slack
        return self._kits

    def myopic_kits(self) -> Ints:
        """K*(π): the kit with the highest expected reward this period."""
        return self.standing_kits(self.model.best_kits_with_slack)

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
        if not np.asarray(observations).ravel()[: self.model.n_tools].all():
            raise ValueError("Ideal must be shown whole states, as compare() does; a plain loop cannot")
        super().update(actions, rewards, observations)


class HarmonicSampling(AdaptiveMyopia):
    """HS: every tool with probability 1 / (t + 1), and otherwise the myopically best kit."""

    def choose(self) -> Ints:
        kits, draws, chance = self.myopic_kits(), self.rng.random(self.episodes), 1 / (self.period + 1)
        return np.where(draws < chance, self.model.full_kit, kits) if draws[draws.argmin()] < chance else kits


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

    def _set_options(self, tiers: Ints) -> None:
        """List the hypotheses' best kits, by tier and then by number. The last entry, -1, stands for none."""
        pairs, self._option_of = np.unique(
            tiers << self.model.n_tools | self.model.hypothesis_kits, return_inverse=True
        )
        self._options = np.append(pairs & self.model.full_kit, -1)

    def choose(self) -> Ints:
        kits = self.standing_kits(self._decide)
        return np.where(kits < 0, self.sampled_kits(), kits) if kits[kits.argmin()] < 0 else kits

    def _decide(self, beliefs: Floats) -> tuple[Ints, Floats]:
        wanted, slack = _plausible(beliefs[:, 0], self._hurdle, self._option_of, len(self._options) - 1)
        options, steady = self._best_option(beliefs[:, 0], wanted)
        return self._options[options], np.minimum(slack, steady)

    @abstractmethod
    def _best_option(self, beliefs: Floats, wanted: Bools) -> tuple[Ints, Floats | float]:
        """The best wanted option, or -1, and how far the belief can move if those stay the wanted ones."""


class BayesianUCB(_PlausibleHypotheses):
    """BUCB: the best kit of the plausible hypothesis that promises most if it is true."""

    def __init__(self, problem: Problem, epsilon: float | None = None) -> None:
        super().__init__(problem, defaults.bucb_epsilon(problem) if epsilon is None else epsilon)
        promise = self.model.expected_rewards.max(axis=1)
        order, tiers = np.argsort(-promise), np.empty(len(promise), np.int64)
        tiers[order] = np.cumsum(-np.diff(promise[order], prepend=promise.max()) > self.model.tie_tolerance)
        self._set_options(tiers)

    def _best_option(self, beliefs: Floats, wanted: Bools) -> tuple[Ints, float]:
        return np.where(wanted.any(axis=1), wanted.argmax(axis=1), -1), np.inf


class BayesianUCBx(_PlausibleHypotheses):
    """BUCBx: of the plausible hypotheses' best kits, the one with the highest expected reward."""

    def __init__(self, problem: Problem, epsilon: float | None = None) -> None:
        super().__init__(problem, defaults.bucbx_epsilon(problem) if epsilon is None else epsilon)
        self._set_options(np.zeros(self.model.n_hypotheses, np.int64))
        self._rewards = np.ascontiguousarray(self.model.expected_rewards.T[self._options[:-1]])
        self._slope = steepest_change(self._rewards)

    def _best_option(self, beliefs: Floats, wanted: Bools) -> tuple[Ints, Floats]:
        options, leads = best_options(beliefs, self._rewards, wanted, self.model.tie_tolerance)
        return options, leads / self._slope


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
def _plausible(beliefs: Floats, hurdle: float, option_of: Ints, options: int) -> tuple[Bools, Floats]:
    """The options that some plausible hypothesis wants, and how far the belief is from changing them."""
    wanted, slack = np.zeros((len(beliefs), options), np.bool_), np.empty(len(beliefs))
    for episode in range(len(beliefs)):
        nearest = 1.0
        for h in range(len(option_of)):
            wanted[episode, np.uint64(option_of[h])] |= beliefs[episode, h] > hurdle
            nearest = min(nearest, abs(beliefs[episode, h] - hurdle))
        slack[episode] = 1.99 * nearest  # what one hypothesis gains, the others lose
    return wanted, slack
