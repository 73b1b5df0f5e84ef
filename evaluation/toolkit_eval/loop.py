"""The run loop: one agent plays one batch of episodes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import njit

from toolkit_agents.agent import Agent, BatchAgent
from toolkit_gym.arrays import Floats, Ints, Keys, Observations
from toolkit_gym.problem import Problem, World

Columns = dict[str, np.ndarray]  # each with a leading episode axis


class Probe(ABC):
    """Watches a batch of episodes, seeing what the agent sees, and adds columns to the result."""

    def __init__(self, problem: Problem, episodes: int) -> None:
        self.problem, self.episodes = problem, episodes

    @abstractmethod
    def record(self, period: int, choices: Ints, observations: Observations, rewards: Floats) -> None: ...

    @abstractmethod
    def columns(self) -> Columns: ...


def play(
    world: World,
    agent: Agent | BatchAgent,
    keys: Keys,
    rng: np.random.Generator,
    probes: Sequence[Probe] = (),
) -> tuple[Columns, Floats]:
    """Returns each episode's outcome, and each period's total expected reward."""
    problem, episodes = world.problem, len(keys)
    player = agent if isinstance(agent, BatchAgent) else _OneByOne(world, agent, keys)
    simulation = world.simulation(keys)
    sums = np.zeros((2, episodes))  # of the realised and the expected rewards
    counts = np.zeros((3, episodes), np.int64)  # the last choice, the period it dates from, periods played
    period_totals = np.zeros(problem.horizon)
    playing = np.ones(episodes, bool)
    observations = np.zeros((episodes, *problem.observation_space.shape), np.float32)

    player.episodes = episodes
    player.reset(rng)
    for period, weight in enumerate(problem.period_weights.tolist()):
        actions = player.act(observations)
        choices = problem.choices_of(actions, episodes)
        observations, rewards = simulation.step(choices)
        expected = simulation.expected_rewards(choices)
        total = _tally(sums, counts, playing, period, weight, choices, rewards, expected)
        # Where episodes terminate, the expected rewards are right only in their sum over periods.
        period_totals[period] = total if simulation.terminated is None else rewards[playing].sum()
        for probe in probes:
            probe.record(period, choices, observations, rewards)
        player.update(
            actions, rewards, simulation.full_observations() if player.sees_states else observations
        )
        if simulation.terminated is not None:
            playing &= ~simulation.terminated
            if not playing.any():
                break

    columns: Columns = {
        "returns": sums[0],
        "expected": sums[1],
        "control": simulation.control(),
        "hypotheses": simulation.hypotheses().astype(np.int32),
        "last_choices": counts[0].astype(np.uint32),
        "settled": counts[1].astype(np.int32),
        "hits": simulation.are_best(counts[0]),
    }
    if simulation.terminated is not None:
        columns |= {"lengths": counts[2].astype(np.int32), "cut_off": playing}
    for probe in probes:
        columns |= probe.columns()
    return columns, period_totals


class _OneByOne(BatchAgent):
    """Lets a plain agent play the episodes in turn, then repeats its choices as a batch to be scored."""

    def __init__(self, world: World, agent: Agent, keys: Keys) -> None:
        super().__init__(world.problem)
        self._world, self._agent, self._keys = world, agent, keys

    def reset(self, rng: np.random.Generator) -> None:
        choices = np.zeros((self.problem.horizon, len(self._keys)), np.int64)
        blank = np.zeros(self.problem.observation_space.shape, np.float32)
        for episode, (key, own_rng) in enumerate(
            zip(self._keys.tolist(), rng.spawn(len(self._keys)), strict=True)
        ):
            self._agent.reset(own_rng)
            made = self._play_episode(key, blank.copy())
            choices[: len(made), episode] = made
        self._choices = iter(choices)

    def _play_episode(self, key: int, observation: Observations) -> list[int]:
        act, update = self._agent.act, self._agent.update
        step, choice_of = self._world.episode(key).step, self.problem.choice_of
        made = []
        for _ in range(self.problem.horizon):
            action = act(observation)
            made.append(choice := choice_of(action))
            observation, reward, terminated = step(choice)
            update(action, reward, observation)
            if terminated:
                break
        return made

    def act(self, observations: np.ndarray) -> Any:
        return self.problem.actions_of(next(self._choices))


@njit(cache=True)
def _tally(
    sums: Floats,
    counts: Ints,
    playing: np.ndarray,
    period: int,
    weight: float,
    choices: Ints,
    rewards: Floats,
    expected: Floats,
) -> float:
    total = 0.0
    for episode in range(len(choices)):
        if playing[episode]:
            total += expected[episode]
            sums[0, episode] += weight * rewards[episode]
            sums[1, episode] += weight * expected[episode]
            counts[1, episode] = period if choices[episode] != counts[0, episode] else counts[1, episode]
            counts[0, episode] = choices[episode]
            counts[2, episode] += 1
    return total
