"""The environments that draw a new problem at each reset."""

import copy
from typing import Any, cast

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from toolkit_gym import checks
from toolkit_gym.arrays import Ints
from toolkit_gym.envs.single import ToolkitEnv
from toolkit_gym.envs.vector import ToolkitVectorEnv
from toolkit_gym.errors import InputError
from toolkit_gym.problems.base import Problem
from toolkit_gym.problems.families.tables import widened
from toolkit_gym.worlds.family import Family, FamilyEpisode, FamilyEpisodes, FamilyNaming, load_family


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
        self._describer = _Describer(self.family) if checks.flag(describe, "describe") else None
        if self._describer:
            self.observation_space = cast(Any, self._describer.space)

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
        if self._describer is None or self._batch is None:
            return observation
        return {key: rows[0] for key, rows in self._describer(self._batch, observation[None]).items()}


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
        self._describer = _Describer(self.family) if checks.flag(describe, "describe") else None
        if self._describer:
            self.single_observation_space = cast(Any, self._describer.space)
            self.observation_space = batch_space(self._describer.space, self.num_envs)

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
        return self._describer(self.episodes, observations) if self._describer else observations, info

    def step(self, actions: Any) -> Any:
        if self._describer is None:
            return super().step(actions)
        before = self._describer(self.episodes, self._observations) if self._may_restart_at_once() else {}
        observations, *rest, info = super().step(actions)
        for row in np.flatnonzero(info.get("_final_obs", ())):
            final = {key: rows[row] for key, rows in before.items()}
            info["final_obs"][row] = final | {
                "observation": info["final_obs"][row],
                "period": final["period"] + 1,
            }
        return self._describer(self.episodes, observations), *rest, info

    def _may_restart_at_once(self) -> bool:
        is_last = self.episodes.periods + 1 >= self._limits()
        return self.autoreset_mode is AutoresetMode.SAME_STEP and bool(is_last.any())


class _NoProblemYet(ResetNeeded, AttributeError):
    """`hasattr` must not raise."""


class _Describer:
    """Observations with their problems' tables, in the shapes of the family's sample."""

    def __init__(self, family: Family) -> None:
        tables = {key: array for key, array in family.sample._asdict().items() if array.size}
        self._shapes = {key: array.shape[1:] or (1,) for key, array in tables.items()} | {"period": (1,)}
        boxes = {key: _box(key, shape) for key, shape in self._shapes.items()}
        self.space = spaces.Dict({"observation": family.observation_space, **boxes})

    def __call__(self, episodes: FamilyEpisodes, observations: np.ndarray) -> dict[str, np.ndarray]:
        arrays, described = episodes.tables._asdict() | {"period": episodes.periods}, {}
        for key, shape in self._shapes.items():
            rows = arrays[key].reshape(len(observations), *arrays[key].shape[1:] or (1,))
            if any(have > room for have, room in zip(rows.shape[1:], shape, strict=True)):
                raise InputError(
                    f"a sampled problem's {key} have shape {rows.shape[1:]}, and the first one's, {shape}, "
                    "fixed the size of a description; pass a list, or sample problems of one size"
                )
            described[key] = widened(rows.astype(np.float32), shape)
        return {"observation": observations, **described}


def _box(key: str, shape: tuple[int, ...]) -> spaces.Box:
    low = -checks.LARGEST_NUMBER if key in ("states", "rewards") else 0
    high = 1 if key in ("probabilities", "prior", "discount") else checks.LARGEST_NUMBER
    return spaces.Box(low, high, shape, np.float32)
