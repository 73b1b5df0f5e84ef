"""The base of agents that choose from the posterior."""

from typing import Any

import numpy as np

from toolkit_agents.agent import BuiltInAgent
from toolkit_agents.posterior import Posterior
from toolkit_agents.standing import Contest, Rule, Standing
from toolkit_gym import IndependentProblem, Problem, ToolkitProblem
from toolkit_gym.arrays import Floats, Ints
from toolkit_gym.compiling import njit
from toolkit_gym.problems.toolkit import toolkit_problem


class BayesianAgent(BuiltInAgent):
    """Keeps the posterior of a batch of episodes. A subclass defines `choose`, which gives each one's kit.

    Attributes:
        model: The form of the problem that beliefs are held in; by default, the quicker to compute with.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.model = self.form_of(toolkit_problem(problem, type(self).__name__))
        self.posterior = Posterior(self.model)
        self._myopic = Standing(myopic_rule(self.model))

    def form_of(self, problem: ToolkitProblem) -> Any:
        return problem.fast_form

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
        return self._myopic(self.posterior.beliefs)

    def sampled_kits(self) -> Ints:
        """K*ₙ for a hypothesis n drawn from the posterior."""
        beliefs = self.posterior.beliefs
        return self.model.best_kits_under(_sample(beliefs, self.rng.random(beliefs.shape[:2])))


def myopic_rule(model: ToolkitProblem) -> Rule:
    if not isinstance(model, IndependentProblem):
        return Contest(model.table, model.table.contenders)

    def rule(beliefs: Floats) -> tuple[Ints, Floats]:
        kits, leads = model.kits_and_leads(model.chances(beliefs))
        return kits, leads / model.steepest_change

    return rule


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
