"""From a Gymnasium vector environment to stable-baselines3's own vector interface."""

from typing import Any

import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv, VectorWrapper
from gymnasium.wrappers.vector import DictInfoToList
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from toolkit_gym import InputError
from toolkit_gym.arrays import Bools


class SB3VecEnv(VecEnv):
    """Lets SB3 train on `gymnasium.make_vec(...)`, wrapped or not, in any autoreset mode.

    As SB3 expects, an episode that ends restarts in the same step, and its info holds
    `terminal_observation` and `TimeLimit.truncated` beside the environment's own. Unless the mode is
    "SameStep", episodes that end at different times need wrappers that honour `reset_mask`.
    """

    def __init__(self, env: VectorEnv) -> None:
        if not isinstance(env, VectorEnv):
            raise InputError(f"SB3VecEnv needs a vector environment from gymnasium.make_vec, not {env}")
        self.env, self._layers = env, [env]  # outermost first
        while isinstance(layer := self._layers[-1], VectorWrapper):
            self._layers.append(layer.env)
        self._listed: Any = DictInfoToList(env)
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self) -> np.ndarray:
        if not all(data_equivalence(options, self._options[0]) for options in self._options):
            raise InputError("these environments are reset together, so they must all have the same options")
        observations, self.reset_infos = self._listed.reset(
            seed=self._seeds[0], options=self._options[0] or None
        )
        self._reset_seeds()
        self._reset_options()
        return _copy(observations)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, infos = self._listed.step(self._actions)
        observations, ended = _copy(observations), terminated | truncated  # it may reuse its array
        rows = np.flatnonzero(ended).tolist()
        has_restarted = bool(rows) and "final_obs" in infos[rows[0]]
        for row in rows:
            info = infos[row]
            last, final_info = info.pop("final_obs", None), info.pop("final_info", {})
            if has_restarted:
                self.reset_infos[row] = dict(info)
            info |= final_info | {
                "terminal_observation": _copy(observations, row) if last is None else _copy(last),
                "TimeLimit.truncated": not terminated[row],
            }
        if rows and not has_restarted:
            fresh, reset_infos = self._restart(ended)
            for old, new in zip(_arrays(observations), _arrays(fresh), strict=True):
                old[ended] = new[ended]
            for row in rows:
                self.reset_infos[row] = reset_infos[row]
        return observations, rewards.astype(np.float32), ended, infos

    def _restart(self, ended: Bools) -> tuple[np.ndarray, list[dict[str, Any]]]:
        if ended.all():
            return self._listed.reset()
        try:
            return self._listed.reset(options={"reset_mask": ended})
        except (ValueError, AssertionError) as error:
            raise InputError(
                f"some episodes ended before the others, and a wrapper would not reset them alone ({error}); "
                'pass autoreset_mode="SameStep" to make_vec, or use SB3\'s own wrapper, such as VecNormalize'
            ) from error

    def close(self) -> None:
        self.env.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if copies := self._copies_holding(attr_name):
            values = copies.get_attr(attr_name)
        else:
            values = (getattr(self._holder(attr_name), attr_name),) * self.num_envs
        return [values[row] for row in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._refuse_some(indices)
        if copies := self._copies_holding(attr_name):
            copies.set_attr(attr_name, [value] * self.num_envs)
        else:
            setattr(self._holder(attr_name), attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        self._refuse_some(indices)
        if copies := self._copies_holding(method_name):
            return list(copies.call(method_name, *args, **keywords))
        return [getattr(self._holder(method_name), method_name)(*args, **keywords)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        wrapped = any(isinstance(layer, wrapper_class) for layer in self._layers)
        return [wrapped for _ in self._get_indices(indices)]

    def get_images(self) -> list[Any]:
        return list(self.env.render() or ())

    def _holder(self, name: str) -> VectorEnv:
        """The outermost layer that has this attribute, or else the innermost."""
        return next((layer for layer in self._layers if hasattr(layer, name)), self._layers[-1])

    def _copies_holding(self, name: str) -> SyncVectorEnv | AsyncVectorEnv | None:
        """Gymnasium's vector of single environments, if only those have this attribute."""
        base = self._holder(name)
        if isinstance(base, SyncVectorEnv | AsyncVectorEnv) and not hasattr(base, name):
            return base if all(base.call("has_wrapper_attr", name)) else None
        return None

    def _refuse_some(self, indices: VecEnvIndices) -> None:
        if len(set(self._get_indices(indices))) != self.num_envs:
            raise InputError("these environments are one object, so they can only be changed all together")


def _arrays(observations: Any) -> list[np.ndarray]:
    return (
        [observations[key] for key in sorted(observations)]
        if isinstance(observations, dict)
        else [observations]
    )


def _copy(observations: Any, rows: Any = ...) -> Any:
    if isinstance(observations, dict):
        return {key: array[rows].copy() for key, array in observations.items()}
    return observations[rows].copy()
