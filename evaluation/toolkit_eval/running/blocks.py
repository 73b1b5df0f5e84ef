"""The unit of work: one agent on one block of episodes, with its own generators and a fresh agent."""

import copy
import json
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from toolkit_agents import Agent, BatchAgent
from toolkit_agents.loading.specs import AgentSpec
from toolkit_agents.rollout import Columns, Probe, play, stream_position
from toolkit_eval.results.agent_result import checkpoints
from toolkit_eval.results.comparison import plain
from toolkit_eval.results.failure import Failure
from toolkit_eval.running import leaks
from toolkit_eval.running.seeding import positions, seeded_globals
from toolkit_eval.running.shared_state import SharedState
from toolkit_gym import Problem, Truth
from toolkit_gym.arrays import Floats, Keys
from toolkit_gym.randomness import new_keys
from toolkit_gym.threads import one_thread
from toolkit_gym.worlds.base import World
from toolkit_gym.worlds.making import world_of

# Agents' random draws depend on these sizes, so changing one changes results.
BATCH_BLOCK = 2500
PLAIN_BLOCK = 100  # plain agents are slow, and small blocks share them out evenly

_WORLD_STREAM, _AGENT_STREAM, _GLOBAL_STREAM, _SPACE_STREAM, _CHECK_STREAM, _TOP_UP = range(6)
TRIAL_WEIGHT = 0.5  # a batch's trials stop once this share of the return is settled

ProbeMaker = Callable[[Problem, int], Probe]


def episode_keys(seed: int, start: int, count: int, top_up: bool = False) -> Keys:
    """The keys of some episodes. They depend on the seed and the episode's number, and on nothing else."""
    stream = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(_TOP_UP if top_up else _WORLD_STREAM,)))
    return stream.advance(start).random_raw(count)


class Leaked(Failure):
    @classmethod
    def by(cls, leak: leaks.Leak) -> Self:
        return cls(f"its episodes are not independent: {leak}")


class Outcome(NamedTuple):
    columns: Columns
    period_totals: Floats
    seconds: float = 0.0  # of CPU time, without the checks for leaks


@dataclass(frozen=True)
class Block:
    """Episodes `start` to `start + count` of one agent, or their top-ups. It can be run anywhere.

    Attributes:
        checked: For an agent that is to be checked for leaks, the episodes of the whole run; else 0.
        singly: Whether it is one episode, of an agent that gets a new instance for each.
        curves: Whether to keep each episode's return at some periods on the way.
    """

    problem: Problem
    truth: Truth | None
    agent: AgentSpec
    seed: int
    start: int
    count: int
    probes: tuple[ProbeMaker, ...] = ()
    top_up: bool = False
    checked: int = 0
    singly: bool = False
    curves: bool = False

    def run(self, alone: bool = True) -> Outcome | Failure:
        """Unless it is `alone` in its process, nothing is seeded or limited that other threads share."""
        try:
            maker = self.agent.load()  # a file's top level runs once in a process, so keep it off the streams
            with one_thread() if alone else nullcontext():
                return self._play_and_check(maker) if self.checked else self._play(alone)
        except leaks.Leak as leak:
            return Leaked.by(leak)
        except (Exception, SystemExit) as error:
            return Failure.of(error)

    def leak_since(self, before: SharedState) -> "Leaked | None":
        """Check the state outside the agent's instances, once this process has played all its episodes."""
        try:
            self._check_shared_state(before, np.random.default_rng(self._stream(_CHECK_STREAM)))
        except leaks.Leak as leak:
            return Leaked.by(leak)
        except Exception:  # it has played its own episodes, and need not cope with ours
            pass
        return None

    def _check_shared_state(self, before: SharedState, rng: np.random.Generator) -> None:
        if before.changes():
            build, world = partial(self.agent.build, self.problem), world_of(self.problem, self.truth)
            trial = partial(self._trial, build, world, new_keys(rng, 1), 0)
            leaks.check_shared_state(before, SharedState(self.agent.load()), trial)

    def _play(self, alone: bool = True) -> Outcome:
        world, space = world_of(self.problem, self.truth), self.problem.action_space
        world = (self.top_up and world.top_up) or world
        keys = episode_keys(self.seed, self.start, self.count, self.top_up)
        streams = self._stream(_GLOBAL_STREAM), self._stream(_SPACE_STREAM)
        started = time.thread_time()
        with seeded_globals(*streams, space) if alone else nullcontext():
            unused, agent = positions(space), self.agent.build(self.problem)
            probes = [make(self.problem, self.count) for make in self.probes]
            periods = checkpoints(self.problem.horizon) if self.curves else ()
            columns, period_totals = play(world, agent, keys, self._agents_rng(agent), probes, None, periods)
            columns["certain"] &= positions(space) == unused
        if self.singly and isinstance(agent, Agent):
            columns |= _as_columns(agent.episode_notes())
        return Outcome(columns, period_totals, time.thread_time() - started)

    def _agents_rng(self, agent: Agent | BatchAgent) -> np.random.Generator:
        """A plain agent's episode gets the same generator on its own as in a whole block."""
        before = self.start % PLAIN_BLOCK if isinstance(agent, Agent) else 0
        key = replace(self, start=self.start - before)._stream(_AGENT_STREAM).spawn_key
        return np.random.default_rng(
            np.random.SeedSequence(self.seed, spawn_key=key, n_children_spawned=before)
        )

    def _play_and_check(self, maker: object) -> Outcome:
        before, had_torch = SharedState(maker), "torch" in sys.modules
        outcome = self._play()
        if not (had_torch or self.singly) and "torch" in sys.modules:  # it was imported too late to be seeded
            with before.restored():
                outcome = self._play()
        try:
            self._check_shared_state(before, rng := np.random.default_rng(self._stream(_CHECK_STREAM)))
            if self.start == 0 and not self.top_up and self.checked > 1 and not self.singly:
                self._check_company(before, partial(self.agent.build, self.problem), rng)
        except leaks.Leak:
            raise
        except Exception:  # it has played its own episodes, and need not cope with ours
            pass
        return outcome

    def _check_company(
        self, before: SharedState, build: Callable[[], Agent | BatchAgent], rng: np.random.Generator
    ) -> None:
        with before.restored():
            first = build()

        def fresh() -> Agent | BatchAgent:
            with suppress(Exception):  # copying is quicker than loading weights, where it can be done
                return copy.deepcopy(first)
            return build()

        def trial(world: World, keys: Keys, seed: int) -> tuple[Floats, Any]:
            with before.restored():
                return self._trial(fresh, world, keys, seed)

        world = world_of(self.problem).misleading
        leaks.Company(world, trial, isinstance(first, BatchAgent), self.checked, rng).check()

    def _trial(
        self, build: Callable[[], Agent | BatchAgent], world: World, keys: Keys, seed: int
    ) -> tuple[Floats, Any]:
        weights = self.problem.period_weights
        periods = max(int(np.searchsorted(weights.cumsum(), TRIAL_WEIGHT * weights.sum())), 20)
        own, of_globals, of_space = np.random.SeedSequence(seed).spawn(3)
        with seeded_globals(of_globals, of_space, self.problem.action_space):
            agent, rng = build(), np.random.default_rng(own)
            columns, _ = play(
                world, agent, keys, rng, periods=periods if isinstance(agent, BatchAgent) else None
            )
            return columns["expected"], (stream_position(rng), positions(self.problem.action_space))

    def _stream(self, stream: int) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.seed, spawn_key=(stream, self.start, *[_TOP_UP] * self.top_up))


def _as_columns(notes: dict[str, Any]) -> Columns:
    columns: Columns = {key: np.array([int(notes[key])]) for key in ("tokens", "unreadable") if key in notes}
    if "transcript" in notes:
        columns["transcript"] = np.array([json.dumps(plain(notes["transcript"])).encode()])
    return columns
