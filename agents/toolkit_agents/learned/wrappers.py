"""Observations that summarise the history, for single and vector environments."""

from collections.abc import Sequence
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space

from toolkit_agents.learned.views import BeliefView, CountsView, HistoryView, View
from toolkit_gym import InputError, Problem
from toolkit_gym.arrays import Bools, Floats, Observations
from toolkit_gym.worlds.family import Family
from toolkit_gym.wrappers import VectorWrapper


class _Viewed(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    kind: type[View]

    def __init__(self, env: gymnasium.Env) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self.view = self.kind(_problem_of(env, env.observation_space), 1)
        self.observation_space = self.view.space
        self._ended = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        _, info = self.env.reset(seed=seed, options=options)
        self.view.reset(np.ones(1, bool))
        self._ended = False
        return self.view.features()[0], info

    def step(self, action: Any) -> tuple[Observations, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if self._ended:  # a step after the end can only be a wrapper's automatic reset
            self.view.reset(np.ones(1, bool))
        else:
            self.view.update(observation[None], reward)
        self._ended = terminated or truncated
        return self.view.features()[0], reward, terminated, truncated, info


class _VectorViewed(VectorWrapper):
    kind: type[View]

    def __init__(self, env: VectorEnv) -> None:
        super().__init__(env)
        self.view = self.kind(_problem_of(env, env.single_observation_space), self.num_envs)
        self.single_observation_space = self.view.space
        self.observation_space = batch_space(self.view.space, self.num_envs)
        self._mode = self.autoreset_mode
        self._ended = np.zeros(self.num_envs, bool)  # those that the next step resets

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        which = (options or {}).get("reset_mask", np.ones(self.num_envs, bool))
        _, info = self.env.reset(seed=seed, options=options)
        self.view.reset(which)
        self._ended[which] = False
        return self.view.features(), info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        if "final_obs" in info:
            info = info | {
                "final_obs": self._finish(observations, rewards, info["final_obs"], info["_final_obs"])
            }
        else:
            self.view.update(observations, rewards)
        if self._mode is AutoresetMode.NEXT_STEP:
            if self._ended.any():
                self.view.reset(self._ended)
            self._ended = terminated | truncated
        return self.view.features(), rewards, terminated, truncated, info

    def _finish(
        self, observations: Observations, rewards: Floats, last: np.ndarray, ended: Bools
    ) -> np.ndarray:
        """Take a step in which some episodes ended and began again. Returns their last features."""
        seen = observations.copy()
        seen[ended] = np.stack(list(last[ended]))
        self.view.update(seen, rewards)
        final = last.copy()
        final[ended] = np.fromiter(self.view.features()[ended], dtype=object)
        self.view.reset(ended)
        return final


class BeliefObservations(_Viewed):
    """Observe the posterior: each hypothesis's probability or, with independent tools, each tool's own."""

    kind = BeliefView


class CountObservations(_Viewed):
    """Observe log(1 + n) for each tool that was rented n times, then the mean of each tool's values."""

    kind = CountsView


class HistoryObservations(_Viewed):
    """Observe each tool's counts, values and estimated cost, and the last reward. It suits a family."""

    kind = HistoryView


class VectorBeliefObservations(_VectorViewed):
    """`BeliefObservations` for a vector environment, in any autoreset mode."""

    kind = BeliefView


class VectorCountObservations(_VectorViewed):
    """`CountObservations` for a vector environment, in any autoreset mode."""

    kind = CountsView


class VectorHistoryObservations(_VectorViewed):
    """`HistoryObservations` for a vector environment, in any autoreset mode."""

    kind = HistoryView


def _problem_of(env: gymnasium.Env | VectorEnv, space: gymnasium.Space) -> Problem | Family:
    subjects = _attributes(env, "family") or _attributes(env, "problem")
    if not subjects or not all(
        isinstance(x, Problem | Family) and space == x.observation_space for x in subjects
    ):
        raise InputError(
            "this wrapper needs a toolkit-gym environment with its own observations "
            f"and no description, not {env}"
        )
    if len({subject.model_fingerprint for subject in subjects if isinstance(subject, Problem)}) > 1:
        raise InputError("this wrapper needs the same problem in every environment")
    return subjects[0]


def _attributes(env: gymnasium.Env | VectorEnv, name: str) -> Sequence[Any]:
    """One for each of a sync or async vector's environments; none if any lacks it."""
    if isinstance(base := env.unwrapped, SyncVectorEnv | AsyncVectorEnv):
        # Asking a worker for an attribute that it lacks would shut the worker down.
        return base.get_attr(name) if all(base.call("has_wrapper_attr", name)) else []
    return [getattr(base, name)] if hasattr(base, name) else []
