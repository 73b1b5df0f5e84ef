"""What the environments and the harness need of any world.

A `World` starts a `Simulation`, which is a batch of episodes, or one `Episode`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from toolkit_gym.arrays import Bools, Floats, Ints, Keys, Observations
from toolkit_gym.errors import InputError
from toolkit_gym.problems.base import Problem
from toolkit_gym.randomness import next_keys


class Estimate(NamedTuple):
    """A number and its standard error, which is 0 when the number is exact."""

    mean: float
    stderr: float = 0.0


class Stakes(NamedTuple):
    """How much can ride on one episode. Intervals use it to allow for episodes that were not seen.

    Attributes:
        lasting: How far one episode's choices can move its return. With top-ups, after weighting.
        passing: How far one period's luck can move it.
        chances: The chance of each of `World.hypothesis_names`.
        by_hypothesis: `lasting` under each of those, not weighted.
        graded: As `lasting`, for the sum of an episode's Bellman gaps, where those were asked for.
    """

    lasting: float
    passing: float
    chances: Sequence[float] = ()
    by_hypothesis: Sequence[float] = ()
    graded: float = 0.0


class World(ABC):
    """A problem and the way its states are really drawn. Agents never see it."""

    problem: Problem
    follows_prior: bool = True  # only then are Ideal and the optimum bounds

    @abstractmethod
    def simulation(self, keys: Keys) -> "Simulation":
        """A batch of episodes, each fixed by its key."""

    @abstractmethod
    def episode(self, key: int) -> "Episode":
        """The episode that `simulation` plays for this key."""

    @property
    @abstractmethod
    def clairvoyant(self) -> Estimate | None:
        """The return of an agent who knows the truth, where that is defined."""

    @property
    def hypothesis_names(self) -> tuple[str, ...]:
        """Names for `Simulation.hypotheses`; empty where episodes cannot be grouped that way."""
        return ()

    @property
    @abstractmethod
    def stakes(self) -> Stakes: ...

    @property
    def top_up(self) -> "World | None":
        """A world for a second sample, in which rare hypotheses with high stakes are common, if any are."""
        return None

    def weights(self, keys: Keys) -> Floats:
        """What each episode counts for, when this world and its top-up play equally many."""
        return np.ones(len(keys))

    @property
    def misleading(self) -> "World":
        """A world whose keys 4n + 1 and 4n + 2 give possible episodes that are a poor guide to key 4n."""
        return self

    def is_certain(self, choice: int) -> bool:
        """Whether this choice is sure to show the same in every period of every episode."""
        return False


class Episodes(ABC):
    """A batch of episodes in progress. Arrays have a leading episode axis."""

    def __init__(self, keys: Keys) -> None:
        self.keys = keys.copy()
        self.periods = np.zeros(len(keys), np.int64)  # how many each episode has played
        self.terminated: Bools | None = None  # None where only the horizon ends an episode

    def restart(self, which: Bools, keys: Keys | None = None) -> None:
        """Begin new episodes in some rows; by default, each row's next one."""
        self.keys[which] = next_keys(self.keys[which]) if keys is None else keys
        self.periods[which] = 0
        if self.terminated is not None:
            self.terminated[which] = False

    @abstractmethod
    def step(self, choices: Ints) -> tuple[Observations, Floats]:
        """Play one period and return new arrays of observations and rewards."""

    def hidden(self) -> dict[str, np.ndarray]:
        """The truth of the period to be played next, for an environment that was asked to show it."""
        raise InputError("this kind of problem cannot show its truth")


class Simulation(Episodes):
    """Episodes of one problem, with what it takes to score them."""

    keeps_states = False  # set it before a step, for `full_observations`

    @abstractmethod
    def expected_rewards(self, choices: Ints) -> Floats:
        """What `choices` pay on average, under the truth of the period just played."""

    @abstractmethod
    def are_best(self, choices: Ints) -> Bools:
        """Whether `choices` are best under the truth of the period just played."""

    @abstractmethod
    def control(self) -> Floats:
        """For each episode, a measure of its luck whose mean is exactly 0, whatever the agent does."""

    def hypotheses(self) -> Ints:
        """Each episode's place in `World.hypothesis_names`, once it has played a period."""
        return np.zeros(len(self.keys), np.int64)

    def full_observations(self) -> Observations:
        """What seeing everything would have shown in the period just played."""
        raise InputError("only toolkit problems can show an agent whole states")


class Episode(ABC):
    """One episode in progress, for callers that cannot batch."""

    @abstractmethod
    def step(self, choice: int) -> tuple[Observations, float, bool]:
        """Play one period and return the observation, the reward and whether the episode terminated."""
