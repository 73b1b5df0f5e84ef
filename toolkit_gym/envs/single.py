"""The single Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from numpy import ndarray

from toolkit_gym import checks
from toolkit_gym.arrays import Observations
from toolkit_gym.envs import rendering
from toolkit_gym.envs.specs import Specified, TruthNaming
from toolkit_gym.problems.catalogue import Naming
from toolkit_gym.randomness import new_keys
from toolkit_gym.worlds.base import Episode


class ToolkitEnv(Specified, gymnasium.Env[np.ndarray, Any]):
    """Rent a kit of tools each period, see only what it reveals, and be paid by the best of them.

    Action: `MultiBinary(n)`, with 1 for each tool to rent. Lists, bools and 0.0/1.0 will do.

    Observation: float32, of length 2n: the last kit's mask, then the values of the tools in it, with 0
    elsewhere. It is all zero after `reset`. A problem with its own partitions shows a 0/1 vector over
    the states in place of the values.

    Reward: W, undiscounted; by default, the best value in the kit less the kit's cost.

    Start: a hidden hypothesis is drawn from the prior, unless `truth` says otherwise. The seed fixes it
    and every state, whatever the actions.

    End: the problem's horizon sets `truncated`. `info` is empty, unless `show_truth` is set.

    The classical bandits use this class too, with `Discrete` actions; their target processes terminate.

    Args:
        problem: A name, the path of a problem file, or a `Problem`.
        truth: How states are really drawn; see `Truth`.
        show_truth: For critics and probes. `info` then tells what holds in the period to be played next:
            "hypothesis" has one index, or one for each independent tool, and "means" each tool's mean.
        settings: Changes to the problem, such as `cost`, `discount` and `horizon`.
    """

    metadata = {"render_modes": rendering.RENDER_MODES, "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        problem: Naming = "2-2",
        *,
        truth: TruthNaming = None,
        show_truth: bool = False,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self._specify(problem, truth, settings)
        self._set_up(show_truth, render_mode)

    def _set_up(self, show_truth: bool, render_mode: str | None) -> None:
        self.action_space = self._stage.new_action_space()
        self.observation_space = self._stage.observation_space
        self.render_mode = rendering.checked_mode(render_mode)
        self._show_truth = checks.flag(show_truth, "show_truth")
        self._episode: Episode | None = None
        self._period = 0
        self._checked: dict[Any, int] = {}
        self._blank = np.zeros(self._stage.observation_space.shape, np.float32)
        self._shown: tuple[Observations, float] | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        if options:
            checks.options(options)
        super().reset(seed=seed)
        self._episode = self._begin(new_keys(self.np_random, 1).item())
        self._period, self._shown = 0, (self._blank, 0.0)
        return self._blank.copy(), self._truth_info() if self._show_truth else {}

    def _begin(self, key: int) -> Episode:
        if self._show_truth:  # an episode draws ahead, and keeps only the states
            self._twin = self._world.simulation(np.array([key], np.uint64))
        return self._world.episode(key)

    def step(self, action: Any) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        if self._episode is None:
            why = "the episode has ended" if self._period else "no episode has begun"
            raise ResetNeeded(f"{why}; call reset() before step()")
        # Checking an action is a third of a step, so those that passed are remembered.
        flags = action.tolist() if type(action) is ndarray else action
        try:
            choice = self._checked.get(tuple(flags)) if type(flags) is list else None
        except TypeError:  # nested lists
            choice = None
        if choice is None:
            choice = self._stage.choice_of(action)
            if type(flags) is list and len(self._checked) < 4096:
                self._checked[tuple(np.asarray(flags).tolist())] = choice
        observation, reward, terminated = self._episode.step(choice)
        self._period += 1
        truncated = self._period == self._limit and not terminated
        if terminated or truncated:
            self._episode = None
        if self.render_mode:
            self._shown = observation.copy(), reward
        if not self._show_truth:
            return observation, reward, terminated, truncated, {}
        self._twin.step(np.array([choice]))
        return observation, reward, terminated, truncated, self._truth_info()

    def _truth_info(self) -> dict[str, Any]:
        return {key: rows[0] for key, rows in self._twin.hidden().items()}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        if self._shown is None:
            raise ResetNeeded("call reset() before render()")
        return rendering.render(self.render_mode, self.problem, self._period, *self._shown)
