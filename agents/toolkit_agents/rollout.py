"""The run loop: one agent plays one batch of episodes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from toolkit_agents.agent import Agent, BatchAgent
from toolkit_gym.arrays import Floats, Ints, Keys, Observations
from toolkit_gym.compiling import njit
from toolkit_gym.worlds.base import World

Columns = dict[str, np.ndarray]  # each with a leading episode axis


class Probe(ABC):
    """Watches a batch of episodes, seeing what the agent sees, and adds columns to the result."""

    @abstractmethod
    def record(self, period: int, choices: Ints, observations: Observations, rewards: Floats, /) -> None: ...

    def columns(self) -> Columns:
        return {}


def play(
    world: World,
    agent: Agent | BatchAgent,
    keys: Keys,
    rng: np.random.Generator,
    probes: Sequence[Probe] = (),
    periods: int | None = None,
    checkpoints: Sequence[int] = (),
) -> tuple[Columns, Floats]:
    """Returns each episode's outcome, and each period's total expected reward, by the episodes' weights.

    A batch agent is stopped after `periods`, if that is given. With `checkpoints`, the column "so_far" has
    the expected return up to each of those periods.
    """
    problem, episodes = world.problem, len(keys)
    player = agent if isinstance(agent, BatchAgent) else _OneByOne(world, agent, keys)
    simulation = world.simulation(keys)
    simulation.keeps_states = player.sees_states
    returns, expected_returns, weights = np.zeros(episodes), np.zeros(episodes), world.weights(keys)
    last_choices, settled, lengths, rented = np.zeros((4, episodes), np.int64)
    playing, period_totals = np.ones(episodes, bool), np.zeros(problem.horizon)
    tallies = returns, expected_returns, last_choices, settled, lengths, rented
    observations = np.zeros((episodes, *problem.observation_space.shape), np.float32)
    so_far: list[np.ndarray] = []

    player.episodes, unused = episodes, stream_position(rng)
    player.reset(rng)
    for period, weight in enumerate(problem.period_weights[:periods].tolist()):
        actions = player.act(observations)
        choices = problem.choices_of(actions, episodes)
        observations, rewards = simulation.step(choices)
        expected = simulation.expected_rewards(choices)
        total = _tally(*tallies, playing, weights, period, weight, choices, rewards, expected)
        # Where episodes terminate, the expected rewards are right only in their sum over periods.
        period_totals[period] = total if simulation.terminated is None else rewards[playing].sum()
        if period in checkpoints:
            so_far.append(expected_returns.astype(np.float32))
        for probe in probes:
            probe.record(period, choices, observations, rewards)
        player.update(
            actions, rewards, simulation.full_observations() if player.sees_states else observations
        )
        if simulation.terminated is not None:
            playing &= ~simulation.terminated
            if not playing.any():
                break

    drew = player.drew if isinstance(player, _OneByOne) else stream_position(rng) != unused
    columns: Columns = {
        "returns": returns,
        "expected": expected_returns,
        "control": simulation.control(),
        "weights": weights,
        "hypotheses": simulation.hypotheses().astype(np.int32),
        "last_choices": last_choices.astype(np.uint32),
        "settled": settled.astype(np.int32),
        "hits": simulation.are_best(last_choices),
    }
    seen = 2**problem.n_tools - 1 if player.sees_states else np.bitwise_or.reduce(rented)
    columns["certain"] = np.full(episodes, not drew and world.is_certain(int(seen)))
    if simulation.terminated is not None:
        columns |= {"lengths": lengths.astype(np.int32), "cut_off": playing}
    if checkpoints:  # all the episodes may have terminated before the last
        columns["so_far"] = np.stack(
            so_far + [expected_returns] * (len(checkpoints) - len(so_far)), 1, dtype=np.float32
        )
    for probe in probes:
        columns |= probe.columns()
    return columns, period_totals


def stream_position(rng: np.random.Generator) -> tuple[Any, ...]:
    """Changes whenever the generator is drawn from or spawns another."""
    return rng.bit_generator.state, getattr(rng.bit_generator.seed_seq, "n_children_spawned", 0)


class _OneByOne(BatchAgent):
    """Lets a plain agent play the episodes in turn, then repeats its choices as a batch to be scored."""

    def __init__(self, world: World, agent: Agent, keys: Keys) -> None:
        super().__init__(world.problem)
        self._world, self._agent, self._keys = world, agent, keys
        self.drew = False

    def reset(self, rng: np.random.Generator) -> None:
        choices = np.zeros((self.problem.horizon, len(self._keys)), np.int64)
        blank = np.zeros(self.problem.observation_space.shape, np.float32)
        for episode, (key, own_rng) in enumerate(
            zip(self._keys.tolist(), rng.spawn(len(self._keys)), strict=True)
        ):
            unused = stream_position(own_rng)
            self._agent.reset(own_rng)
            made = self._play_episode(key, blank.copy())
            self.drew |= stream_position(own_rng) != unused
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
    returns: Floats,
    expected_returns: Floats,
    last_choices: Ints,
    settled: Ints,
    lengths: Ints,
    rented: Ints,
    playing: np.ndarray,
    weights: Floats,
    period: int,
    weight: float,
    choices: Ints,
    rewards: Floats,
    expected: Floats,
) -> float:
    total = 0.0
    for episode in range(len(choices)):
        if playing[episode]:
            total += weights[episode] * expected[episode]
            returns[episode] += weight * rewards[episode]
            expected_returns[episode] += weight * expected[episode]
            settled[episode] = period if choices[episode] != last_choices[episode] else settled[episode]
            last_choices[episode] = choices[episode]
            rented[episode] |= choices[episode]
            lengths[episode] += 1
    return total
