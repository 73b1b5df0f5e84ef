"""What a policy is shown of the history. Wrappers and agents share these, so training and play agree."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from gymnasium import spaces

from toolkit_agents.posterior import Posterior
from toolkit_gym import InputError, Problem
from toolkit_gym.arrays import Bools, Floats, Observations
from toolkit_gym.compiling import njit
from toolkit_gym.problems.base import LONGEST_HORIZON
from toolkit_gym.worlds.family import Family


class View(ABC):
    """A summary of each episode's observations so far, for a batch of episodes."""

    space: spaces.Box  # of one episode's features

    @abstractmethod
    def __init__(self, problem: Problem | Family, episodes: int) -> None: ...

    @abstractmethod
    def reset(self, which: Bools) -> None:
        """Forget the episodes that `which` marks."""

    @abstractmethod
    def update(self, observations: Observations, rewards: Any) -> None: ...

    @abstractmethod
    def features(self) -> Observations:
        """A new array with one row for each episode."""


class RawView(View):
    """The last observation, as the environment gave it."""

    def __init__(self, problem: Problem | Family, episodes: int) -> None:
        self.space = problem.observation_space
        self._last = np.zeros((episodes, *self.space.shape), np.float32)

    def reset(self, which: Bools) -> None:
        self._last[which] = 0

    def update(self, observations: Observations, rewards: Any) -> None:
        self._last[:] = observations

    def features(self) -> Observations:
        return self._last.copy()


class BeliefView(View):
    """The posterior: each hypothesis's probability or, with independent tools, each tool's own in turn."""

    def __init__(self, problem: Problem | Family, episodes: int) -> None:
        if isinstance(problem, Family):
            raise InputError(
                "a belief's shape differs between a family's problems; observe counts or history"
            )
        self.posterior = Posterior(problem, episodes)
        self._possible = np.flatnonzero(self.posterior.problem.factor_priors)
        self.space = spaces.Box(0, 1, self._possible.shape, np.float32)

    def reset(self, which: Bools) -> None:
        self.posterior.reset(which)

    def update(self, observations: Observations, rewards: Any) -> None:
        self.posterior.update(observations)

    def features(self) -> Observations:
        beliefs = self.posterior.beliefs
        rows = beliefs.reshape(len(beliefs), -1)
        return _without_denormals(
            rows if len(self._possible) == rows.shape[1] else rows.take(self._possible, axis=1)
        )


class CountsView(View):
    """log(1 + n) for each tool that was rented n times, then the mean of each tool's values; 0 if unseen.

    Where a problem shows cells in place of values, the means are of those 0/1 vectors, over all periods.
    """

    def __init__(self, problem: Problem | Family, episodes: int) -> None:
        raw, self._tools = problem.observation_space, problem.n_tools
        high = raw.high.copy()
        high[: self._tools] = np.log1p(LONGEST_HORIZON)
        self.space = spaces.Box(raw.low, high)
        self._shows_values = problem.shows_values
        self._totals = np.zeros((episodes, *raw.shape))
        self._periods = np.zeros((episodes, 1))

    def reset(self, which: Bools) -> None:
        self._totals[which], self._periods[which] = 0, 0

    def update(self, observations: Observations, rewards: Any) -> None:
        self._totals += observations
        self._periods += 1

    def features(self) -> Observations:
        counts, totals = self._totals[:, : self._tools], self._totals[:, self._tools :]
        means = totals / np.maximum(counts if self._shows_values else self._periods, 1)
        return np.concatenate([np.log1p(counts, dtype=np.float32), means], axis=1, dtype=np.float32)


class HistoryView(View):
    """For problems whose costs and scale are unknown. Amounts are shown as their asinh, to bring them closer.

    For each tool: whether it was just rented, log(1 + its rentals), and how often it showed its highest
    value so far; then its last value, that highest, its mean, its cost as far as rewards tell it, and its
    mean less that cost. Last come the reward and log(1 + the period).
    """

    def __init__(self, problem: Problem | Family, episodes: int) -> None:
        if not problem.shows_values:
            raise InputError(f"history needs the values of tools, which {problem.name} does not show")
        tools = problem.n_tools
        self.space = spaces.Box(-100, 100, (8 * tools + 2,), np.float32)
        self._by_tool, self._whole = np.zeros((7, episodes, tools)), np.zeros((2, episodes, 1))

    def reset(self, which: Bools) -> None:
        self._by_tool[:, which], self._whole[:, which] = 0, 0

    def update(self, observations: Observations, rewards: Any) -> None:
        (rented, values, counts, highs, highest, totals, costs), (reward, period) = self._by_tool, self._whole
        rented[:], values[:], reward[:, 0] = *np.split(observations, 2, axis=1), rewards
        is_record = (rented > 0) & ((values > highest) | (counts == 0))
        highest[is_record], highs[is_record] = values[is_record], 0
        highs += rented * (values == highest)
        counts += rented
        totals += values
        period += 1
        # What the kit cost beyond its tools' estimates goes mostly to the tools that were rented least.
        best = np.where(rented > 0, values, values.min(axis=1, keepdims=True)).max(axis=1, keepdims=True)
        surprise = best - reward - (rented * costs).sum(axis=1, keepdims=True)
        doubts = rented / np.maximum(counts, 1) ** 4
        costs += surprise * doubts / np.maximum(doubts.sum(axis=1, keepdims=True), 1e-300)

    def features(self) -> Observations:
        (rented, values, counts, highs, highest, totals, costs), (reward, period) = self._by_tool, self._whole
        means, shares = np.array([totals, highs]) / np.maximum(counts, 1)
        amounts = np.arcsinh(
            np.hstack([values, highest, means, costs, means - costs, reward], dtype=np.float32)
        )
        return np.hstack([rented, np.log1p(counts), shares, amounts, np.log1p(period)], dtype=np.float32)


VIEWS: dict[str, type[View]] = {
    "belief": BeliefView,
    "counts": CountsView,
    "history": HistoryView,
    "raw": RawView,
}


@njit(cache=True)
def _without_denormals(beliefs: Floats) -> Observations:
    """Adding and taking away 1 rounds tiny numbers to 0. As denormals they would slow a network down."""
    features = np.empty(beliefs.shape, np.float32)
    for episode in range(len(beliefs)):
        for place in range(beliefs.shape[1]):
            features[episode, place] = beliefs[episode, place] + 1 - 1
    return features
