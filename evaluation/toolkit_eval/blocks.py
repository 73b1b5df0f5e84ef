"""The unit of work: one agent on one block of episodes, with its own generators and a fresh agent."""

import random
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import toolkit_agents
from toolkit_agents.specs import AgentSpec
from toolkit_eval.loop import Columns, Probe, play
from toolkit_gym.arrays import Floats, Keys
from toolkit_gym.problem import Problem
from toolkit_gym.truth import Truth

# Agents' random draws depend on these sizes, so changing one changes results.
BATCH_BLOCK = 2500
PLAIN_BLOCK = 100  # plain agents are slow, and small blocks share them out evenly

_WORLD_STREAM, _AGENT_STREAM, _GLOBAL_STREAM, _SPACE_STREAM = range(4)

ProbeMaker = Callable[[Problem, int], Probe]


def episode_keys(seed: int, start: int, count: int) -> Keys:
    """The keys of some episodes. They depend on the seed and the episode's number, and on nothing else."""
    stream = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(_WORLD_STREAM,)))
    return stream.advance(start).random_raw(count)


class Outcome(NamedTuple):
    columns: Columns
    period_totals: Floats


class Failure(NamedTuple):
    """What an agent raised, as text, since an exception may not survive the trip from a worker."""

    message: str
    details: str = ""

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        """The details are the traceback's frames in the user's own code."""
        ours = (str(Path(toolkit_agents.__file__).parent), str(Path(__file__).parent))
        frames = traceback.extract_tb(error.__traceback__)
        while frames and frames[0].filename.startswith(ours):
            del frames[0]
        in_package = bool(frames) and Path(frames[0].filename).parent.name == "toolkit_gym"
        return cls(f"{type(error).__name__}: {error}", "" if in_package else "".join(frames.format()))


@dataclass(frozen=True)
class Block:
    """Episodes `start` to `start + count` of one agent. It can be pickled and run anywhere."""

    problem: Problem
    truth: Truth | None
    agent: AgentSpec
    seed: int
    start: int
    count: int
    probes: tuple[ProbeMaker, ...] = ()

    def run(self) -> Outcome | Failure:
        world = self.problem.world(self.truth)
        rng = np.random.default_rng(self._stream(_AGENT_STREAM))
        try:
            self.agent.load()  # a file's top level runs once in a process, so keep it off the seeded stream
            with threadpool_limits(1), _seeded_globals(self._stream(_GLOBAL_STREAM)):
                self.problem.action_space.seed(int(self._stream(_SPACE_STREAM).generate_state(1)[0]))
                agent = self.agent.build(self.problem)
                probes = [make(self.problem, self.count) for make in self.probes]
                return Outcome(
                    *play(world, agent, episode_keys(self.seed, self.start, self.count), rng, probes)
                )
        except (Exception, SystemExit) as error:
            return Failure.of(error)

    def _stream(self, stream: int) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.seed, spawn_key=(stream, self.start))


@contextmanager
def _seeded_globals(seed: np.random.SeedSequence) -> Iterator[None]:
    """Makes an agent repeatable even if it draws from `random` or `np.random` and not from its generator."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    words = seed.generate_state(8)
    random.seed(words[:4].tobytes())
    np.random.seed(words[4:])  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
