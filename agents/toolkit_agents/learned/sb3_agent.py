"""Any stable-baselines3 model, as an agent."""

import copy
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from toolkit_agents.agent import BuiltInAgent
from toolkit_agents.learned.policy import SEEN
from toolkit_agents.learned.views import VIEWS
from toolkit_gym import checks
from toolkit_gym.arrays import Ints
from toolkit_gym.problem import Problem
from toolkit_gym.toolkit import ToolkitProblem

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.common.vec_env import VecNormalize


class SB3Agent(BuiltInAgent):
    """Plays a copy of a model's policy, in batches. Recurrent state starts afresh with each episode.

    Args:
        observation: "raw", "belief" or "counts". By default, the one with the model's observation space.
        normalize: The `VecNormalize` that the model was trained with. By default, the model's own.
        deterministic: Whether to take the policy's best action, or to draw one.
    """

    def __init__(
        self,
        problem: Problem,
        model: "BaseAlgorithm",
        *,
        observation: str | None = None,
        normalize: "VecNormalize | None" = None,
        deterministic: bool = True,
    ) -> None:
        super().__init__(problem)
        self._observation = _observation_of(model.observation_space, problem, observation)
        self._numbers_kits = _numbers_kits(model.action_space, problem)
        # Copying drops the environment that a VecNormalize wraps.
        self._normalize = copy.deepcopy(normalize or model.get_vec_normalize_env())
        if self._normalize is None and _saw_normalized(model):
            raise ValueError(
                "this model was trained on normalized observations; "
                "pass SB3Agent(problem, model, normalize=VecNormalize.load(path, env))"
            )
        self._policy, self._deterministic = _copy_of_policy(model), deterministic
        self.given, self.training_steps = SEEN[self._observation], model.num_timesteps

    def start(self) -> None:
        self._view = VIEWS[self._observation](self.problem, self.episodes)
        self._memory: Any = None

    def choose(self) -> Ints:
        import torch

        features: Any = self._view.features()
        if self._normalize is not None:
            features = self._normalize.normalize_obs(features)
        starts = np.full(self.episodes, self.period == 0)
        # Draws follow the agent's generator, and leave alone the one that training uses.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(self.rng.integers(1 << 63)))
            actions, self._memory = self._policy.predict(features, self._memory, starts, self._deterministic)
        return actions if self._numbers_kits else self.problem.choices_of(actions, self.episodes)

    def update(self, actions: Any, rewards: Any, observations: np.ndarray) -> None:
        self._view.update(np.atleast_2d(observations))


def _observation_of(space: spaces.Space, problem: Problem, asked: str | None) -> str:
    names = [name for name in VIEWS if name != "belief" or isinstance(problem, ToolkitProblem)]
    if asked is not None and asked not in names:
        raise checks.unknown("observation", asked, names)
    offered = {name: VIEWS[name](problem, 1).space for name in ([asked] if asked else names)}
    fitting = [name for name, own in offered.items() if (own.shape == space.shape if asked else own == space)]
    if not fitting:
        listed = "; ".join(f"{name}: {own}" for name, own in offered.items())
        raise ValueError(f"this model observes {space}, which does not fit {problem.name} ({listed})")
    if len(fitting) > 1:
        raise ValueError(
            f"this model may observe {' or '.join(fitting)}; say which, "
            f"as in SB3Agent(problem, model, observation={fitting[0]!r})"
        )
    return fitting[0]


def _numbers_kits(space: spaces.Space, problem: Problem) -> bool:
    """Whether the model's actions are kits' numbers, rather than the problem's own actions."""
    tools, toolkit = problem.n_tools, isinstance(problem, ToolkitProblem)
    if toolkit and space == spaces.Discrete(1 << tools):
        return True
    if space == problem.action_space or (toolkit and space == spaces.MultiDiscrete([2] * tools)):
        return False
    raise ValueError(f"this model acts in {space}, which does not fit {problem.name}: {problem.action_space}")


def _saw_normalized(model: "BaseAlgorithm") -> bool:
    """A saved model does not keep its VecNormalize, but it does keep the last thing that it saw."""
    seen, space = model._last_obs, model.observation_space
    assert isinstance(space, spaces.Box)
    return isinstance(seen, np.ndarray) and bool(((seen < space.low) | (seen > space.high)).any())


def _copy_of_policy(model: "BaseAlgorithm") -> Any:
    """A policy that has trained holds its last distribution, whose tensors cannot be copied."""
    blank: dict[int, Any] = {id(model.policy.optimizer): None} if hasattr(model.policy, "optimizer") else {}
    if head := getattr(model.policy, "action_dist", None):
        blank[id(getattr(head, "distribution", None))] = None
    return copy.deepcopy(model.policy, blank).to("cpu")
