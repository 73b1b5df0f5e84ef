"""The environments that draw a new problem at each reset."""

import copy
from typing import Any, cast

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from toolkit_gym import checks
from toolkit_gym.arrays import Ints
from toolkit_gym.envs.description import Described, space_of, with_tables
from toolkit_gym.envs.single import ToolkitEnv
from toolkit_gym.envs.vector import ToolkitVectorEnv
from toolkit_gym.problems.base import Problem
from toolkit_gym.worlds.dealt import FamilyEpisode, FamilyEpisodes
from toolkit_gym.worlds.family import Family, FamilyNaming, load_family


class FamilyEnv(ToolkitEnv):
    """`ToolkitEnv`, with a new problem at each reset. `problem` is the current one.

    The spaces are the same for every problem, and their bounds say nothing of it. The seed fixes the
    problem, its hypothesis and every state.

    Args:
        family: "all", one of `FAMILIES` or a list of them; a list of problems with equally many tools; or
            a function from a NumPy generator to such a problem.
        split: For the built-in families, "train" draws numbers from 1,000 up, and "test" those below.
        describe: Whether an observation is a dictionary, with the usual one under "observation", the
            "period", and the problem's "states", "probabilities", "prior", "costs", "discount" and
            "horizon". Your own problems add "rewards", by kit and state. Tables are padded with zeros.
        show_truth: For critics and probes. `info["means"]` then has each tool's true mean.
    """

    def __init__(
        self,
        family: FamilyNaming = "all",
        *,
        split: str = "train",
        describe: bool = False,
        show_truth: bool = False,
        render_mode: str | None = None,
    ) -> None:
        self.family = load_family(family, split)
        self._specify_family(self.family)
        self._set_up(show_truth, render_mode)
        self._batch: FamilyEpisodes | None = None
        self._describes = checks.flag(describe, "describe")
        if describe:
            self.observation_space = cast(Any, space_of(self.family))

    @property
    def problem(self) -> Problem:  # type: ignore[override]
        if self._batch is None:
            raise _NoProblemYet("no problem has been drawn; call reset() first")
        return self._batch.problem(0)

    def _begin(self, key: int) -> FamilyEpisode:
        episode = self.family.episode(key)
        self._batch, self._limit = episode.batch, episode.batch.tables.horizon.item()
        if self._show_truth:
            self._twin = copy.deepcopy(episode.batch, {id(self.family): self.family})
        return episode

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observation, info = super().reset(seed=seed, options=options)
        return self._described(observation), info

    def step(self, action: Any) -> Any:
        observation, *rest = super().step(action)
        return self._described(observation), *rest

    def _described(self, observation: np.ndarray) -> Any:
        if not self._describes or self._batch is None:
            return observation
        batch = with_tables(
            self.observation_space, self._batch.tables, self._batch.periods, observation[None]
        )
        return {key: rows[0] for key, rows in batch.items()}


class FamilyVectorEnv(ToolkitVectorEnv):
    """`num_envs` copies of `FamilyEnv`, stepped as arrays. `problems` lists their current problems."""

    def __init__(
        self,
        num_envs: int = 1,
        family: FamilyNaming | Family = "all",
        *,
        split: str = "train",
        describe: bool = False,
        show_truth: bool = False,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.family = load_family(family, split)
        self._specify_family(self.family)
        self._set_up(num_envs, show_truth, autoreset_mode, max_episode_steps, render_mode)
        self._describes = checks.flag(describe, "describe")
        if describe:
            self.single_observation_space = cast(Any, space_of(self.family))
            self.observation_space = batch_space(self.single_observation_space, self.num_envs)

    @property
    def episodes(self) -> FamilyEpisodes:
        return cast(FamilyEpisodes, self._running())

    @property
    def problems(self) -> list[Problem]:
        return [self.episodes.problem(row) for row in range(self.num_envs)]

    def _numbers_per_env(self) -> int:
        return sum(array[0].size for array in self.family.sample)

    def _limits(self) -> Ints:
        return np.minimum(self.episodes.tables.horizon, self._limit)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        observations, info = super().reset(seed=seed, options=options)
        return self._described(observations) if self._describes else observations, info

    def step(self, actions: Any) -> Any:
        if not self._describes:
            return super().step(actions)
        before = self._described(self._observations) if self._may_restart_at_once() else {}
        observations, *rest, info = super().step(actions)
        for row in np.flatnonzero(info.get("_final_obs", ())):
            final = {key: rows[row] for key, rows in before.items()}
            info["final_obs"][row] = final | {
                "observation": info["final_obs"][row],
                "period": final["period"] + 1,
            }
        return self._described(observations), *rest, info

    def _described(self, observations: np.ndarray) -> Described:
        return with_tables(
            self.single_observation_space, self.episodes.tables, self.episodes.periods, observations
        )

    def _may_restart_at_once(self) -> bool:
        is_last = self.episodes.periods + 1 >= self._limits()
        return self.autoreset_mode is AutoresetMode.SAME_STEP and bool(is_last.any())


class _NoProblemYet(ResetNeeded, AttributeError):
    """`hasattr` must not raise."""
