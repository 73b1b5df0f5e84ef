"""Episodes of a classical bandit. An arm's hidden parameter is held as the mean of its draws."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from toolkit_gym.arrays import Bools, Floats, Ints, Keys, Observations
from toolkit_gym.problems.bandit import BanditProblem
from toolkit_gym.randomness import uniforms
from toolkit_gym.worlds.base import Episode, Estimate, Simulation, Stakes, World

DRAWS_AHEAD = 320  # how many a single episode makes at once, over all arms


class BanditWorld(World):
    problem: BanditProblem

    def __init__(self, problem: BanditProblem) -> None:
        self.problem = problem
        self.process = problem.sampling

    def simulation(self, keys: Keys) -> "BanditSimulation":
        return BanditSimulation(self, keys)

    def episode(self, key: int) -> Episode:
        return _BanditEpisode(self, key)

    def means(self, keys: Keys) -> Floats:
        """Each episode's arms, of shape (episodes, arms). They take the first draws of its key."""
        arms = self.problem.n_tools
        chances = uniforms(keys.repeat(arms), np.arange(len(keys) * arms) % arms)
        return self._mean_exceeded(chances.reshape(-1, arms))

    def _mean_exceeded(self, chances: Floats) -> Floats:
        return self.process.mean_exceeded(chances, self.problem.total, self.problem.n)

    def hit_chances(self, means: Floats) -> Floats:
        return self.process.hit_chances(means).clip(1e-100, 1 - 1e-16)

    def returns(self, means: Floats) -> Floats:
        """The expected return of always pulling an arm with this mean."""
        problem = self.problem
        if problem.target is None:
            return means * problem.period_weights.sum()
        return -_expected_draws(self.hit_chances(means), problem.horizon)

    @cached_property
    def clairvoyant(self) -> Estimate:
        """Integrates over the quantiles of the best arm's mean, by the tanh-sinh rule."""
        places = np.linspace(-3.2, 3.2, 257)
        weights = np.cosh(places) / np.cosh(np.pi / 2 * np.sinh(places)) ** 2
        chances = special.expit(np.pi * np.sinh(places)).clip(max=1 - 1e-15)
        return Estimate(float(np.average(self._best_return_exceeded(chances), weights=weights)))

    @cached_property
    def stakes(self) -> Stakes:
        """Draws have no bounds, so the clairvoyant's returns, but for 1% at each end, stand for the range."""
        lasting = float(np.ptp(self._best_return_exceeded(np.array([0.01, 0.99]))))
        return Stakes(lasting, 0.0)

    def _best_return_exceeded(self, chances: Floats) -> Floats:
        chances = chances[:, None]
        each = -np.expm1(np.log1p(-chances) / self.problem.n_tools)
        # If all arms have one prior, the upper end is the answer.
        alike = np.ptp(self.problem.total) == np.ptp(self.problem.n) == 0
        low, high = (self._mean_exceeded(chance).max(1) for chance in (chances, each))
        for _ in range(0 if alike else 60):
            middle = self.process.between(low, high)
            above = self.process.chance_to_exceed(middle[:, None], self.problem.total, self.problem.n)
            spared = np.log1p(-above.clip(max=1 - 1e-16)).sum(1)
            too_low = -np.expm1(spared) > chances[:, 0]
            low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
        return self.returns(high)


class BanditSimulation(Simulation):
    def __init__(self, world: BanditWorld, keys: Keys) -> None:
        super().__init__(keys)
        self.world, self.means = world, world.means(keys)
        self._arms, self._target, self._rows = (
            world.problem.n_tools,
            world.problem.target,
            np.arange(len(keys)),
        )
        if self._target is not None:
            self.terminated = np.zeros(len(keys), bool)

    def restart(self, which: Bools, keys: Keys | None = None) -> None:
        super().restart(which, keys)
        self.means[which] = self.world.means(self.keys[which])
        vars(self).pop("_hit_chances", None)

    def step(self, choices: Ints) -> tuple[Observations, Floats]:
        self.periods += 1
        chances = uniforms(self.keys, self.periods * self._arms + choices)
        draws = self.world.process.draws(self._chosen_means(choices), chances)
        observations = np.zeros((len(choices), 2 * self._arms), np.float32)
        places = self._rows * (2 * self._arms) + choices
        observations.ravel()[places], observations.ravel()[places + self._arms] = 1, draws
        if self._target is None or self.terminated is None:
            return observations, draws
        self.terminated |= draws >= self._target
        return observations, np.full(len(choices), -1.0)

    def _chosen_means(self, choices: Ints) -> Floats:
        return self.means.take(self._rows * self._arms + choices)

    def expected_rewards(self, choices: Ints) -> Floats:
        """For a target process, where every draw pays −1, a less noisy series with the same expected sum.

        The first period is charged the best arm's expected draws, and each period the draws that its
        choice is expected to add to those.
        """
        if self._target is None:
            return self._chosen_means(choices)
        chances, best = self._hit_chances
        left = self.world.problem.horizon - self.periods
        rewards = (chances.take(self._rows * self._arms + choices) - best) * _expected_draws(best, left)
        first = self.periods == 1
        rewards[first] -= _expected_draws(best[first], self.world.problem.horizon)
        return rewards

    @cached_property
    def _hit_chances(self) -> tuple[Floats, Floats]:
        """Each arm's, and the best arm's."""
        chances = self.world.hit_chances(self.means)
        return chances, chances.max(1)

    def are_best(self, choices: Ints) -> Bools:
        return self._chosen_means(choices) == self.means.max(1)

    def hidden(self) -> dict[str, np.ndarray]:
        return {"means": self.means.copy()}

    def control(self) -> Floats:
        return self.world.returns(self.means.max(1)) - self.world.clairvoyant.mean


class _BanditEpisode(Episode):
    """Draws do not depend on actions, so a single episode makes every arm's, many periods at a time."""

    def __init__(self, world: BanditWorld, key: int) -> None:
        self._world, self._arms, self._target = world, world.problem.n_tools, world.problem.target
        self._periods = max(1, DRAWS_AHEAD // self._arms)
        self._keys = np.full(self._periods * self._arms, key, np.uint64)
        self._means, self._counter = world.means(self._keys[:1]), self._arms
        self._upcoming: list[Any] = []  # last first

    def step(self, choice: int) -> tuple[Observations, float, bool]:
        if not self._upcoming:
            chances = uniforms(self._keys, self._counter + np.arange(len(self._keys)))
            self._upcoming = self._world.process.draws(self._means, chances.reshape(self._periods, -1))[
                ::-1
            ].tolist()
            self._counter += len(self._keys)
        draw = self._upcoming.pop()[choice]
        observation = np.zeros(2 * self._arms, np.float32)
        observation[choice], observation[self._arms + choice] = 1, draw
        if self._target is None:
            return observation, draw, False
        return observation, -1.0, draw >= self._target


def _expected_draws(hit_chances: Floats, periods: Ints | int) -> Floats:
    """Until the first hit, or until the periods run out."""
    return -np.expm1(periods * np.log1p(-hit_chances)) / hit_chances
