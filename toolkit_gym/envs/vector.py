"""The native vector environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from toolkit_gym import checks
from toolkit_gym.arrays import Bools, Floats, Ints, Keys, Observations
from toolkit_gym.envs import rendering
from toolkit_gym.envs.single import ToolkitEnv
from toolkit_gym.envs.specs import Specified, TruthNaming
from toolkit_gym.errors import InputError
from toolkit_gym.problems.base import Problem
from toolkit_gym.problems.catalogue import Naming
from toolkit_gym.randomness import new_keys
from toolkit_gym.worlds.base import Episodes

MOST_ENVS = 10_000_000
MOST_NUMBERS = 16 * MOST_ENVS  # in one batch of observations


class ToolkitVectorEnv(Specified, VectorEnv):
    """`num_envs` copies of `ToolkitEnv`, stepped as arrays. It takes the same keywords, and two more.

    A seed is one integer, or a list in which each gives its copy the episode that `ToolkitEnv` plays for it.

    Args:
        autoreset_mode: "NextStep", Gymnasium's default, spends one step with reward 0 on each reset.
            "SameStep" resets at once and puts the last observations in `info["final_obs"]`. "Disabled"
            waits for `reset(options={"reset_mask": mask})`, which works in any mode and at any time.
        max_episode_steps: Truncates earlier than the problem's horizon, as in `gymnasium.make`.
    """

    metadata = ToolkitEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        problem: Naming = "2-2",
        *,
        truth: TruthNaming = None,
        show_truth: bool = False,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self._specify(problem, truth, settings)
        self._set_up(num_envs, show_truth, autoreset_mode, max_episode_steps, render_mode)

    def _numbers_per_env(self) -> int:
        return self._stage.observation_space.shape[0]

    def _set_up(
        self,
        num_envs: int,
        show_truth: bool,
        autoreset_mode: AutoresetMode | str,
        max_episode_steps: int | None,
        render_mode: str | None,
    ) -> None:
        self.single_action_space = self._stage.new_action_space()
        self.single_observation_space = self._stage.observation_space
        most = min(MOST_ENVS, MOST_NUMBERS // self._numbers_per_env())
        self.num_envs = checks.whole_number(num_envs, f"num_envs for {self._stage.name}", most=most)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.render_mode = rendering.checked_mode(render_mode)
        if not isinstance(autoreset_mode, AutoresetMode) and autoreset_mode not in (
            modes := [m.value for m in AutoresetMode]
        ):
            raise checks.unknown("autoreset mode", autoreset_mode, modes)
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        if max_episode_steps is not None:
            self._limit = min(self._limit, checks.whole_number(max_episode_steps, "max_episode_steps"))
        self._show_truth = checks.flag(show_truth, "show_truth")
        self._simulation: Episodes | None = None
        self._ended: Bools | None = None  # the environments that await a reset, if any do
        self._observations = np.zeros((self.num_envs, *self._stage.observation_space.shape), np.float32)
        self._rewards = np.zeros(self.num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        mask = checks.options(options, "reset_mask").get("reset_mask", np.ones(self.num_envs, bool))
        which = np.asarray(mask)
        if which.shape != (self.num_envs,) or which.dtype != bool:
            raise InputError(f"reset_mask must be an array of {self.num_envs} bools, not {which!r}")
        if which.all():
            self._simulation = self._world.simulation(self._new_keys(seed))
        else:
            self._running().restart(which, None if seed is None else self._new_keys(seed)[which])
        if self._ended is not None:
            waiting = self._ended & ~which
            self._ended = waiting if waiting.any() else None
        self._observations[which], self._rewards[which] = 0, 0
        return self._observations.copy(), self._truth_info(which)

    def _new_keys(self, seed: Any) -> Keys:
        if not isinstance(seed, Sequence | np.ndarray):
            super().reset(seed=None if seed is None else checks.whole_number(seed, "seed", least=0))
            return new_keys(self.np_random, self.num_envs)
        if len(seed) != self.num_envs:
            raise InputError(f"expected one seed, or a list of {self.num_envs}, not of {len(seed)}")
        given = {
            row: checks.whole_number(s, "a seed", least=0) for row, s in enumerate(seed) if s is not None
        }
        key_of = {s: new_keys(np.random.default_rng(s), 1)[0] for s in dict.fromkeys(given.values())}
        keys = new_keys(self.np_random, self.num_envs)
        keys[list(given)] = [key_of[s] for s in given.values()]
        if given:  # later resets with no seed must repeat too
            self.np_random = np.random.default_rng(list(key_of)).spawn(1)[0]
        return keys

    def step(self, actions: Any) -> tuple[Observations, Floats, Bools, Bools, dict[str, Any]]:
        simulation, waiting = self._running(), self._ended
        if waiting is not None and self.autoreset_mode is AutoresetMode.DISABLED:
            raise ResetNeeded(f"environment {waiting.argmax()} has ended; call reset() with a reset_mask")
        observations, rewards = simulation.step(self._stage.choices_of(actions, self.num_envs))
        if waiting is not None:
            simulation.restart(waiting)
            observations[waiting], rewards[waiting] = 0, 0
        ended = truncated = simulation.periods >= self._limits()
        if simulation.terminated is None:
            terminated = np.zeros(self.num_envs, bool)
        else:
            terminated = simulation.terminated.copy()
            ended, truncated = truncated | terminated, truncated & ~terminated
        self._ended = ended.copy() if np.count_nonzero(ended) else None
        info: dict[str, Any] = {}
        if self._ended is not None and self.autoreset_mode is AutoresetMode.SAME_STEP:
            info = _final_info(observations, ended, self._truth_info(ended))
            simulation.restart(ended)
            observations[ended], self._ended = 0, None
        if self._show_truth:
            info |= self._truth_info(np.ones(self.num_envs, bool))
        self._observations[...], self._rewards[...] = observations, rewards  # the caller may change its own
        return observations, rewards, terminated, truncated, info

    def _limits(self) -> int | Ints:
        return self._limit

    def _truth_info(self, which: Bools) -> dict[str, Any]:
        hidden = self._running().hidden() if self._show_truth else {}
        return hidden | {f"_{key}": which.copy() for key in hidden}

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        periods, rewards = self._running().periods.tolist(), self._rewards.tolist()
        rows = zip(self.problems, periods, self._observations, rewards, strict=True)
        return tuple(rendering.render(self.render_mode, *row) for row in rows)

    @property
    def problems(self) -> list[Problem]:
        """The one that each environment is playing."""
        return [self.problem] * self.num_envs

    def _running(self) -> Episodes:
        if self._simulation is None:
            raise ResetNeeded("no episode has begun; call reset() first")
        return self._simulation


def _final_info(observations: Observations, ended: Bools, info: dict[str, Any]) -> dict[str, Any]:
    """The last observations of ended episodes, laid out as Gymnasium's own vector environments do."""
    final = np.full(len(ended), None, dtype=object)
    final[ended] = np.fromiter(observations[ended], dtype=object)
    return {"final_obs": final, "_final_obs": ended.copy(), "final_info": info, "_final_info": ended.copy()}
