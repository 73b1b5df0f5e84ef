"""Episodes of a toolkit problem. Every truth is the same mechanism: a hidden chain over distributions."""

from functools import cached_property, lru_cache
from typing import Any, cast

import numpy as np

from toolkit_gym import clairvoyance
from toolkit_gym.arrays import Bools, Floats, Ints, Keys, Observations
from toolkit_gym.independent import IndependentProblem
from toolkit_gym.problem import Episode, Estimate, Simulation, World
from toolkit_gym.randomness import alias_tables, draw_states
from toolkit_gym.regimes import lay_out
from toolkit_gym.toolkit import ToolkitProblem
from toolkit_gym.truth import Truth

MOST_GROUPS = 256  # hypotheses that results can be broken down by
PERIODS_AHEAD = 512  # how many states a single episode draws at once


def toolkit_world(problem: ToolkitProblem, truth: Truth | str | None) -> "ToolkitWorld":
    if not isinstance(truth, Truth | str | None):
        raise ValueError(f"a truth must be a Truth, or text such as 'hypothesis:12', not {truth!r}")
    return _cached_world(problem, Truth.parse(truth) if isinstance(truth, str) else truth)


class ToolkitWorld(World):
    problem: ToolkitProblem

    def __init__(self, problem: ToolkitProblem, truth: Truth | None) -> None:
        self.problem, self._truth, self.follows_prior = problem, truth, truth is None
        self.model, self._transition, self._regime_names = lay_out(problem, truth)
        self._together = bool(self._regime_names)
        moves = self.model.factor_priors[:, None]
        if self._transition is not None:
            moves = np.concatenate([moves, np.tile(self._transition, (len(moves), 1, 1))], axis=1)
        self._moves, self._emissions = alias_tables(moves), alias_tables(self.model.factor_probabilities)
        self.outcome = lru_cache(maxsize=1 << 14)(self._outcome)

    def _outcome(self, kit: int, state: int) -> tuple[Observations, float]:
        observations, rewards = self.model.reveal(np.array([kit]), np.array([[state]]))
        return observations[0], rewards.item()

    def __reduce__(self) -> tuple[Any, ...]:
        return toolkit_world, (self.problem, self._truth)

    def simulation(self, keys: Keys) -> "ToolkitSimulation":
        return ToolkitSimulation(self, keys)

    def episode(self, key: int) -> Episode:
        return _ToolkitEpisode(self.simulation(np.array([key], dtype=np.uint64)))

    def draw(self, simulation: "ToolkitSimulation", count: int) -> Ints:
        """The next `count` states of each episode, of shape (count, episodes, factors)."""
        keys, periods, regimes = simulation.keys, simulation.periods, simulation.regimes
        return draw_states(keys, periods, regimes, self._moves, self._emissions, self._together, count)

    @cached_property
    def hypothesis_names(self) -> tuple[str, ...]:
        if self._transition is not None:
            return ()
        if self._together:
            return self._regime_names
        return self.model.hypothesis_names if self.model.n_hypotheses <= MOST_GROUPS else ()

    def hypotheses(self, regimes: Ints) -> Ints:
        if self._together or not self.hypothesis_names:
            return regimes[:, 0] * bool(self.hypothesis_names)
        shape = [len(tool.prior) for tool in cast(IndependentProblem, self.model).tools]
        return np.ravel_multi_index(tuple(regimes.T), shape)

    @cached_property
    def clairvoyant(self) -> Estimate:
        weights = self.problem.period_weights
        if not self._together:
            mean, stderr = self._by_tool.reward
            return Estimate(mean * float(weights.sum()), stderr * float(weights.sum()))
        chances = self.model.factor_priors[0]
        if self._transition is None:
            return Estimate(float(weights.sum() * chances @ self._regime_rewards))
        total = 0.0
        for weight in weights:
            total += weight * chances @ self._regime_rewards
            chances = chances @ self._transition
        return Estimate(float(total))

    def control(self, keys: Keys) -> Floats:
        """Each episode's clairvoyant return, or a stand-in for it, less its exact mean."""
        weights = self.problem.period_weights
        simulation, total = self.simulation(keys), np.zeros(len(keys))
        for weight in [weights.sum()] if self._transition is None else weights:
            self.draw(simulation, 1)
            regimes = simulation.regimes
            total += weight * (
                self._regime_rewards[regimes[:, 0]] if self._together else self._by_tool.luck(regimes)
            )
        return total - self.clairvoyant.mean if self._together else total

    @cached_property
    def _regime_rewards(self) -> Floats:
        factors, regimes = self.model.factor_priors.shape
        return clairvoyance.best_rewards(self.model, np.repeat(np.arange(regimes)[:, None], factors, axis=1))

    @cached_property
    def _by_tool(self) -> clairvoyance.Clairvoyance:
        return clairvoyance.of_independent_tools(cast(IndependentProblem, self.model))


_cached_world = lru_cache(maxsize=4)(ToolkitWorld)


class ToolkitSimulation(Simulation):
    def __init__(self, world: ToolkitWorld, keys: Keys) -> None:
        super().__init__(keys)
        self.world, self._model = world, world.model
        self.regimes = np.zeros((len(keys), len(world.model.factor_priors)), np.int64)
        self._states = self.regimes.copy()

    def step(self, choices: Ints) -> tuple[Observations, Floats]:
        self._states = self.world.draw(self, 1)[0]
        return self._model.reveal(choices, self._states)

    def full_observations(self) -> Observations:
        return self._model.reveal(np.full(len(self.keys), self._model.full_kit), self._states)[0]

    def expected_rewards(self, choices: Ints) -> Floats:
        return self._model.kit_values_under(self.regimes, choices)

    def are_best(self, choices: Ints) -> Bools:
        best = clairvoyance.best_rewards(self._model, self.regimes)
        return self.expected_rewards(choices) >= best - self._model.tie_tolerance

    def control(self) -> Floats:
        return self.world.control(self.keys)

    def hypotheses(self) -> Ints:
        return self.world.hypotheses(self.regimes)


class _ToolkitEpisode(Episode):
    """States do not depend on actions, so a single episode draws them many periods at a time."""

    def __init__(self, simulation: ToolkitSimulation) -> None:
        self._simulation, self._world = simulation, simulation.world
        self._upcoming: list[Any] = []  # last first; the states of a table are plain integers

    def step(self, choice: int) -> tuple[Observations, float, bool]:
        if not self._upcoming:
            states = self._world.draw(self._simulation, min(self._world.problem.horizon, PERIODS_AHEAD))[::-1]
            self._upcoming = states.ravel().tolist() if states.shape[2] == 1 else list(states)
        state = self._upcoming.pop()
        if isinstance(state, int):
            observation, reward = self._world.outcome(choice, state)
            return observation.copy(), reward, False
        observations, rewards = self._world.model.reveal(np.array([choice]), state)
        return observations[0], rewards.item(), False
