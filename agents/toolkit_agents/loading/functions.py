"""A plain policy, a function from observations to actions, where an agent is expected."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from toolkit_agents.agent import Agent, BatchAgent
from toolkit_agents.learned.policy import SEEN
from toolkit_agents.learned.views import VIEWS
from toolkit_gym import Problem, checks
from toolkit_gym.errors import BadSpec

HINT = 'if it is a policy, name its parameter "observation", or pass toolkit_agents.as_agent(function)'


def as_agent(policy: Callable[..., Any], observation: str = "raw", *, batched: bool = False) -> type:
    """An agent class that plays `policy(features, **parameters)`.

    Args:
        observation: "raw", or "belief" or "counts" for what the wrappers of those names give.
        batched: Whether the policy takes a row for each episode, and gives an action for each.
    """
    if not callable(policy):
        raise BadSpec(f"a policy must be a function from observations to actions, not {policy!r}")
    checks.place(observation, list(VIEWS), "observation")
    attributes = {
        "policy": staticmethod(policy),
        "observation": observation,
        "given": "model" if observation == "belief" else "observations",
        "given_note": SEEN[observation],
        "__module__": getattr(policy, "__module__", None) or "__main__",  # so it is checked as users' code is
    }
    name = getattr(policy, "__name__", type(policy).__name__)
    return type(name, (_ManyAtOnce if batched else _OneAtATime,), attributes)


def first_parameter(maker: Callable[..., Any]) -> str:
    """What tells a policy from a function that builds an agent. A class always builds one."""
    return "problem" if isinstance(maker, type) else next(iter(inspect.signature(maker).parameters), "")


class _Playing:
    policy: ClassVar[Any]
    observation: ClassVar[str]
    episodes = 1

    def __init__(self, problem: Problem, **parameters: Any) -> None:
        self.problem, self._parameters = problem, parameters
        self.reset()

    def reset(self, rng: np.random.Generator | None = None) -> None:
        self._view = VIEWS[self.observation](self.problem, self.episodes)

    def update(self, actions: Any, rewards: Any, observations: np.ndarray) -> None:
        self._view.update(np.atleast_2d(observations), rewards)


class _OneAtATime(_Playing, Agent):
    def act(self, observation: np.ndarray) -> Any:
        return self.policy(self._view.features()[0], **self._parameters)


class _ManyAtOnce(_Playing, BatchAgent):
    def act(self, observations: np.ndarray) -> Any:
        if len(observations) != self.episodes:  # a plain vector loop does not say how many there are
            self.episodes = len(observations)
            self.reset()
        return self.policy(self._view.features(), **self._parameters)
