"""Episodes of a toolkit problem. Every truth is the same mechanism: a hidden chain over distributions."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from toolkit_gym.arrays import Bools, Floats, Ints, Keys, Observations
from toolkit_gym.problems.toolkit import ToolkitProblem
from toolkit_gym.randomness import alias_tables, draw_states
from toolkit_gym.worlds import clairvoyance, stakes
from toolkit_gym.worlds.base import Episode, Estimate, Simulation, Stakes, World
from toolkit_gym.worlds.prospects import Prospects
from toolkit_gym.worlds.truth import Truth

PERIODS_AHEAD = 512  # how many states a single episode draws at once
ALL = np.empty(0, np.int64)  # in place of kits: every tool


class ToolkitWorld(World):
    """Episodes start in regimes drawn from `starts`, which has the shape of the prospects' `priors`."""

    problem: ToolkitProblem

    def __init__(
        self, problem: ToolkitProblem, truth: Truth | None, prospects: Prospects, starts: Floats
    ) -> None:
        self.problem, self._truth, self.follows_prior = problem, truth, truth is None
        self.prospects, self.model = prospects, prospects.model
        moves = np.broadcast_to(starts, self.model.factor_priors.shape)[:, None]
        if prospects.transition is not None:
            moves = np.concatenate([moves, np.tile(prospects.transition, (len(moves), 1, 1))], axis=1)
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

    def draw(self, simulation: "ToolkitSimulation", count: int, kits: Ints = ALL) -> Ints:
        """The next `count` states of each episode, of shape (count, episodes, factors).

        With `kits`, only those of the tools in each episode's kit are sure to be drawn.
        """
        wanted = kits if simulation.regimes.shape[1] > 1 else ALL
        return self._draw(simulation.keys, simulation.periods, simulation.regimes, count, wanted)

    def _draw(self, keys: Keys, periods: Ints, regimes: Ints, count: int, wanted: Ints = ALL) -> Ints:
        return draw_states(
            keys, periods, regimes, self._moves, self._emissions, self.prospects.together, count, wanted
        )

    def next_regimes(self, simulation: "ToolkitSimulation") -> Ints:
        """Those of the period to be played next. The simulation does not move."""
        regimes = simulation.regimes.copy()
        self._draw(simulation.keys, simulation.periods.copy(), regimes, 1)
        return regimes

    def as_hypotheses(self, regimes: Ints) -> Ints:
        """Regimes as the problem's own hypotheses, factor by factor. One that is none of them is all -1."""
        if regimes.shape[1] > 1 and not self.prospects.together:  # each tool has drawn its own
            return regimes
        return self._hypothesis_of_regime[regimes[:, 0]]

    @cached_property
    def _hypothesis_of_regime(self) -> Ints:
        problem, none = self.problem, [-1] * len(self.problem.factor_sizes)
        if self._truth is None or self._truth.regimes is None:
            return problem.all_hypotheses
        return np.array(
            [problem.hypothesis_named(r) if isinstance(r, str) else none for r in self._truth.regimes]
        )

    def path(self, keys: Keys) -> Iterator[Ints]:
        """The regimes of these episodes, period by period."""
        simulation = self.simulation(keys)
        while True:
            self.draw(simulation, 1)
            yield simulation.regimes

    @property
    def hypothesis_names(self) -> tuple[str, ...]:
        return self.prospects.hypothesis_names

    @property
    def clairvoyant(self) -> Estimate:
        return self.prospects.clairvoyant

    @property
    def stakes(self) -> Stakes:
        return self.prospects.stakes

    @cached_property
    def top_up(self) -> World | None:
        tilt = self.prospects.tilt
        return None if tilt is None else ToolkitWorld(self.problem, self._truth, self.prospects, tilt)

    def weights(self, keys: Keys) -> Floats:
        priors, tilt = self.prospects.priors, self.prospects.tilt
        if tilt is None:
            return super().weights(keys)
        return stakes.weights(priors, tilt, next(self.path(keys))[:, : len(priors)])

    @cached_property
    def misleading(self) -> World:
        possible = self.prospects.priors > 0
        starts = possible / possible.sum(axis=1, keepdims=True)
        return _MisleadingWorld(self.problem, self._truth, self.prospects, starts)

    def is_certain(self, choice: int) -> bool:
        possible = self.model.factor_probabilities.max(axis=1)
        states = np.stack([np.resize(np.flatnonzero(row), len(row)) for row in possible], axis=1)
        shown, _ = self.model.reveal(np.full(len(states), choice), states)
        return bool((shown == shown[0]).all())


class _MisleadingWorld(ToolkitWorld):
    """Key 4n + 1 plays key 4n with likely and rare states trading places; 4n + 2 has only the likeliest."""

    @cached_property
    def _opposites(self) -> Ints:
        chances = self.model.factor_probabilities
        opposites = np.zeros(chances.shape, np.int64)
        for regime in np.ndindex(chances.shape[:2]):
            order = np.argsort(chances[regime], kind="stable")[(chances[regime] == 0).sum() :]
            opposites[regime][order] = order[::-1]
        return opposites

    def _draw(self, keys: Keys, periods: Ints, regimes: Ints, count: int, wanted: Ints = ALL) -> Ints:
        states, factors = (
            super()._draw(keys & ~np.uint64(3), periods, regimes, count, wanted),
            np.arange(regimes.shape[1]),
        )
        likeliest = self.model.factor_probabilities.argmax(axis=2)[factors, regimes]
        kinds = (keys[:, None] % 4).astype(np.int64)
        return np.choose(kinds, [states, self._opposites[factors, regimes, states], likeliest], mode="clip")


@lru_cache(maxsize=4)
def toolkit_world(problem: ToolkitProblem, truth: Truth | None) -> ToolkitWorld:
    prospects = Prospects(problem, truth)
    return ToolkitWorld(problem, truth, prospects, prospects.priors)


class ToolkitSimulation(Simulation):
    def __init__(self, world: ToolkitWorld, keys: Keys) -> None:
        super().__init__(keys)
        self.world, self._model = world, world.model
        self.regimes = np.zeros((len(keys), len(world.model.factor_priors)), np.int64)
        self._states = self.regimes.copy()
        self._valued, self._values = np.full(len(keys), -1), np.zeros(len(keys))  # the last kits, and theirs

    def step(self, choices: Ints) -> tuple[Observations, Floats]:
        self._states = self.world.draw(self, 1, ALL if self.keeps_states else choices)[0]
        return self._model.reveal(choices, self._states)

    def full_observations(self) -> Observations:
        return self._model.reveal(np.full(len(self.keys), self._model.full_kit), self._states)[0]

    def expected_rewards(self, choices: Ints) -> Floats:
        if self.regimes.shape[1] == 1 or self.world.prospects.transition is not None:
            return self._model.kit_values_under(self.regimes, choices)
        # With many tools this is dear, and a kit that is kept is worth what it was.
        new = np.flatnonzero((choices != self._valued) | (self.periods == 1))
        self._valued[new] = choices[new]
        self._values[new] = self._model.kit_values_under(self.regimes.take(new, axis=0), choices[new])
        return self._values.copy()

    def are_best(self, choices: Ints) -> Bools:
        best = clairvoyance.best_rewards(self._model, self.regimes)
        return self.expected_rewards(choices) >= best - self._model.tie_tolerance

    def hidden(self) -> dict[str, np.ndarray]:
        regimes = self.world.next_regimes(self)
        return {"hypothesis": self.world.as_hypotheses(regimes), "means": self._model.tool_means(regimes)}

    def control(self) -> Floats:
        return self.world.prospects.luck(self.world.path(self.keys))

    def hypotheses(self) -> Ints:
        return self.world.prospects.hypotheses(self.regimes)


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
