"""Any stable-baselines3 model, as an agent."""

import copy
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from gymnasium import spaces

from toolkit_agents.agent import BuiltInAgent
from toolkit_agents.learned.policy import SEEN
from toolkit_agents.learned.views import VIEWS
from toolkit_gym import InputError, Problem, ToolkitProblem, checks
from toolkit_gym.arrays import Floats, Ints
from toolkit_gym.envs import description
from toolkit_gym.worlds.family import open_space

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.common.vec_env import VecNormalize

Masks = Callable[[np.ndarray], Any]


class SB3Agent(BuiltInAgent):
    """Plays a copy of a model's policy, in batches. Recurrent state starts afresh with each episode.

    Args:
        observation: "raw", "belief", "counts" or "history". By default, the one that has the model's space.
        normalize: The `VecNormalize` that the model was trained with, or False if it had none. By default,
            the model's own.
        deterministic: Whether to take the policy's best action, or to draw one.
        action_masks: For MaskablePPO, a function from a batch of observations to their masks.
    """

    def __init__(
        self,
        problem: Problem,
        model: "BaseAlgorithm",
        *,
        observation: str | None = None,
        normalize: "VecNormalize | Literal[False] | None" = None,
        deterministic: bool = True,
        action_masks: Masks | None = None,
    ) -> None:
        super().__init__(problem)
        space = model.observation_space
        self._description = (
            space if isinstance(space, spaces.Dict) and space.keys() <= description.KEYS else None
        )
        if self._description:  # a problem that it cannot hold must be refused now
            description.described(space, problem, problem.observation_space.low, 0)
        self._observation = "raw" if self._description else _observation_of(space, problem, observation)
        self._numbers_kits = _numbers_kits(model.action_space, problem)
        self._normalization = _normalization(model, normalize)
        self._policy, self._deterministic = _copy_of_policy(model), deterministic
        self._action_masks = _checked_masks(model, action_masks)
        self.given = "model" if self._description or self._observation == "belief" else "observations"
        self.given_note = "the problem's description" if self._description else SEEN[self._observation]
        self.training_steps = model.num_timesteps

    def start(self) -> None:
        self._view = VIEWS[self._observation](self.problem, self.episodes)
        self._memory: Any = None

    def choose(self) -> Ints:
        import torch

        features: Any = self._view.features()
        if self._description:
            features = description.described(self._description, self.problem, features, self.period)
        masks = {"action_masks": np.asarray(self._action_masks(features))} if self._action_masks else {}
        if self._normalization is not None:
            mean, spread, limit = self._normalization
            features = np.clip((features - mean) / spread, -limit, limit).astype(np.float32)
        starts = np.full(self.episodes, self.period == 0)
        # Draws follow the agent's generator, and leave alone the one that training uses.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(self.rng.integers(1 << 63)))
            actions, self._memory = self._policy.predict(
                features, self._memory, starts, self._deterministic, **masks
            )
        return actions if self._numbers_kits else self.problem.choices_of(actions, self.episodes)

    def update(self, actions: Any, rewards: Any, observations: np.ndarray) -> None:
        self._view.update(np.atleast_2d(observations), rewards)


def _observation_of(space: spaces.Space, problem: Problem, asked: str | None) -> str:
    is_toolkit = isinstance(problem, ToolkitProblem)
    applies = {"belief": is_toolkit, "history": is_toolkit and problem.shows_values}
    names = [name for name in VIEWS if applies.get(name, True)]
    if asked is not None and asked not in names:
        raise checks.unknown("observation", asked, names)
    offered = {name: VIEWS[name](problem, 1).space for name in ([asked] if asked else names)}
    fitting = [name for name, own in offered.items() if (own.shape == space.shape if asked else own == space)]
    if not fitting and space.shape == (2 * problem.n_tools,) and applies["history"]:
        # A family's bounds are the same for every problem, and only its counts have others for the mask.
        assert isinstance(space, spaces.Box)
        if (space.high[problem.n_tools :] == open_space(problem.n_tools).high[-1]).all():
            return "raw" if space.high[0] == 1 else "counts"
    if not fitting:
        sizes = ", ".join(f"{name} has {own.shape[0]}" for name, own in offered.items())
        if any(own.shape == space.shape for own in offered.values()):
            raise InputError(
                f"this model's observations have other bounds than those of {problem.name}; if you mean to "
                f"play it here, say what it observes, as in SB3Agent(problem, model, observation='raw')"
            )
        seen = f"{space.shape[0]} numbers" if space.shape and len(space.shape) == 1 else space
        raise InputError(f"this model observes {seen}, which does not fit {problem.name}: {sizes}")
    if len(fitting) > 1:
        raise InputError(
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
    raise InputError(f"this model acts in {space}, which does not fit {problem.name}: {problem.action_space}")


def _checked_masks(model: "BaseAlgorithm", masks: Masks | None) -> Masks | None:
    takes_masks = "action_masks" in inspect.signature(model.policy.predict).parameters
    if takes_masks and masks is None:
        raise InputError(
            f"a {type(model).__name__} model needs its action masks; pass SB3Agent(problem, model, "
            "action_masks=f), where f maps a batch of observations to their masks"
        )
    if masks and not takes_masks:
        raise InputError(f"a {type(model).__name__} model takes no action masks")
    return masks


def _normalization(model: "BaseAlgorithm", given: Any) -> tuple[Floats, Floats, float] | None:
    """The mean, spread and limit that VecNormalize applies. It cannot itself be copied more than once."""
    normalize: Any = model.get_vec_normalize_env() if given is None else given
    remedy = "pass SB3Agent(problem, model, normalize=VecNormalize.load(path, env))"
    if isinstance(model.observation_space, spaces.Dict):
        if normalize and normalize.norm_obs:
            raise InputError("normalized descriptions cannot be played; scale them inside the policy instead")
        return None
    if normalize and normalize.norm_obs:
        running = normalize.obs_rms
        if running.count < 1 <= model.num_timesteps:
            raise InputError(f"this model's VecNormalize is a new one, without its statistics; {remedy}")
        return running.mean.copy(), np.sqrt(running.var + normalize.epsilon), normalize.clip_obs
    # A saved model loses its VecNormalize, but keeps the last thing that it saw unless it is loaded with an
    # environment. All that is left then is a raw copy, which VecNormalize or a replay buffer had it keep.
    seen, space = model._last_obs, model.observation_space
    assert isinstance(space, spaces.Box)
    if isinstance(seen, np.ndarray) and ((seen < space.low) | (seen > space.high)).any():
        raise InputError(f"this model was trained on normalized observations; {remedy}")
    if normalize is None and seen is None and model._last_original_obs is not None:
        raise InputError(
            f"this model may have been trained on normalized observations, and env= in load() hides whether; "
            f"{remedy}, or normalize=False if it was not"
        )
    return None


def _copy_of_policy(model: "BaseAlgorithm") -> Any:
    """A policy that has trained holds its last distribution, whose tensors cannot be copied."""
    blank: dict[int, Any] = {id(model.policy.optimizer): None} if hasattr(model.policy, "optimizer") else {}
    if head := getattr(model.policy, "action_dist", None):
        blank[id(getattr(head, "distribution", None))] = None
    return copy.deepcopy(model.policy, blank).to("cpu")
