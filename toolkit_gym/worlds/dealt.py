"""Episodes that each have their own problem. An episode's key fixes the problem, the truth and the states."""

from typing import Any, Protocol

import numpy as np

from toolkit_gym.arrays import Bools, Floats, Ints, Keys, Observations
from toolkit_gym.compiling import njit
from toolkit_gym.problems.families.tables import Tables
from toolkit_gym.problems.toolkit import ToolkitProblem
from toolkit_gym.randomness import uniforms
from toolkit_gym.worlds.base import Episode, Episodes

FAMILY, NUMBER, HYPOTHESIS, FIRST_STATE = range(4)  # what an episode's draws decide


class Dealer(Protocol):
    def deal(self, keys: Keys) -> tuple[np.ndarray, Tables]: ...

    def problem(self, label: Any) -> ToolkitProblem: ...


class FamilyEpisodes(Episodes):
    """A batch of episodes in progress, each of its own problem."""

    def __init__(self, family: Dealer, keys: Keys) -> None:
        super().__init__(keys)
        self._family = family
        self.labels, self.tables = family.deal(self.keys)
        self._draw_hypotheses()

    def problem(self, row: int) -> ToolkitProblem:
        return self._family.problem(self.labels[row])

    def restart(self, which: Bools, keys: Keys | None = None) -> None:
        super().restart(which, keys)
        if which.all():
            self.labels, self.tables = self._family.deal(self.keys)
        elif which.any():
            self.labels[which], tables = self._family.deal(self.keys[which])
            self.tables = self.tables.with_rows(which, tables)
        self._draw_hypotheses()

    def _draw_hypotheses(self) -> None:
        draws = uniforms(self.keys, np.full(len(self.keys), HYPOTHESIS))
        self._hypotheses, self._thresholds = _true_chances(
            self.tables.prior, self.tables.probabilities, draws
        )

    def step(self, choices: Ints) -> tuple[Observations, Floats]:
        states = _draw_states(self._thresholds, uniforms(self.keys, self.periods + FIRST_STATE))
        self.periods += 1
        return self._reveal(choices, states)

    def _reveal(self, kits: Ints, states: Ints) -> tuple[Observations, Floats]:
        return _reveal(kits, states, self.tables.states, self.tables.costs, self.tables.rewards)

    @property
    def _chances(self) -> Floats:
        return self.tables.probabilities[np.arange(len(self.keys)), self._hypotheses]

    def hidden(self) -> dict[str, np.ndarray]:
        return {"means": np.einsum("es,est->et", self._chances, self.tables.states)}

    def kit_means(self) -> Floats:
        """What each kit pays on average under each episode's truth."""
        rewards, (episodes, states, tools) = self.tables.rewards, self.tables.states.shape
        if not rewards.size:
            pairs = np.indices((1 << tools, states)).reshape(2, -1, 1).repeat(episodes, axis=2)
            paid = [self._reveal(*pair)[1] for pair in zip(*pairs, strict=True)]
            rewards = np.transpose(paid).reshape(episodes, -1, states)
        return np.einsum("es,eks->ek", self._chances, rewards)


class FamilyEpisode(Episode):
    def __init__(self, batch: FamilyEpisodes) -> None:
        self.batch = batch

    def step(self, choice: int) -> tuple[Observations, float, bool]:
        observations, rewards = self.batch.step(np.array([choice]))
        return observations[0], rewards.item(), False


@njit(cache=True)
def _true_chances(priors: Floats, probabilities: Floats, draws: Floats) -> tuple[Ints, Floats]:
    """Each episode's hypothesis, and the running total of its chances of the states."""
    episodes, hypotheses, states = probabilities.shape
    drawn, thresholds = np.zeros(episodes, np.int64), np.empty((episodes, states))
    for episode in range(episodes):
        left, total = draws[episode] * (1 - 1e-11), 0.0  # rounding must not reach the padding
        for h in range(hypotheses - 1):
            left -= priors[episode, h]
            drawn[episode] += left >= 0
        for state in range(states):
            total += probabilities[episode, drawn[episode], state]
            thresholds[episode, state] = total
    return drawn, thresholds


@njit(cache=True)
def _draw_states(thresholds: Floats, draws: Floats) -> Ints:
    drawn = np.empty(len(draws), np.int64)
    for episode in range(len(draws)):
        draw, passed = draws[episode] * (1 - 1e-11), 0
        for state in range(thresholds.shape[1]):
            passed += thresholds[episode, state] <= draw
        drawn[episode] = passed
    return drawn


@njit(cache=True)
def _reveal(
    choices: Ints, drawn: Ints, states: Floats, costs: Floats, table: Floats
) -> tuple[Observations, Floats]:
    episodes, _, tools = states.shape
    observations, rewards = np.empty((episodes, 2 * tools), np.float32), np.empty(episodes)
    for episode in range(episodes):
        kit, state, best, rent = choices[episode], np.uint64(drawn[episode]), -1e300, 0.0
        for tool in range(tools):  # with no branch on the kit, which is unpredictable
            rented, value = float(kit >> tool & 1), states[episode, state, tool]
            observations[episode, tool], observations[episode, tools + tool] = rented, rented * value + 0.0
            best, rent = max(best, value - (1 - rented) * 1e300), rent + rented * costs[episode, tool]
        rewards[episode] = table[episode, kit, state] if table.size else best - rent if kit else 0.0
    return observations, rewards
