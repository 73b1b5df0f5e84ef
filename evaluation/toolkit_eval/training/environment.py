"""The environment as training sees it. Validation and `compare` use the real one."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from toolkit_agents import Posterior
from toolkit_agents.learned.views import VIEWS, BeliefView
from toolkit_agents.learned.wrappers import (
    VectorBeliefObservations,
    VectorCountObservations,
    VectorHistoryObservations,
)
from toolkit_eval.training.settings import Settings, Subject, lists_kits
from toolkit_gym import FamilyVectorEnv, IndependentProblem, ToolkitProblem, ToolkitVectorEnv
from toolkit_gym.arrays import Floats, Ints
from toolkit_gym.worlds.clairvoyance import additive_fit, best_rewards
from toolkit_gym.worlds.family import Family
from toolkit_gym.wrappers import VectorDiscreteActions, VectorMultiDiscreteActions

SAMPLE_PERIODS = 50  # of random play, to measure the scales
OBSERVERS: dict[str, Callable[[VectorEnv], VectorEnv]] = {
    "belief": VectorBeliefObservations,
    "counts": VectorCountObservations,
    "history": VectorHistoryObservations,
}


class Scales(NamedTuple):
    """The mean and spread of features and rewards under random play, which takes no model to measure."""

    centre: list[float]
    scale: list[float]
    reward_centre: float
    reward_scale: float


class RandomRestarts(VectorWrapper):
    """Truncates with probability 1 − δ a period, so that training weights periods as the score does."""

    def __init__(self, env: VectorEnv, discount: float) -> None:
        super().__init__(env)
        self._discount = discount

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        restart = self.np_random.random(self.num_envs) >= self._discount
        return observations, rewards, terminated, truncated | restart, info


class ShapedRewards(VectorWrapper):
    """Pays w(π, K) − Σₙ πₙ wₙ(K*ₙ): the kit's expected reward, less the belief's clairvoyant value.

    The second term is linear in π, so its mean is the same under every policy. Where the tools stay
    factored, a sum of one term for each tool stands in for it, which is linear in π too.

    If `env` already keeps a posterior over `problem.fast_form`, pass it as `kept`.
    """

    def __init__(self, env: VectorEnv, problem: ToolkitProblem, kept: Posterior | None = None) -> None:
        super().__init__(env)
        self._problem = form = problem.fast_form
        self._posterior, self._is_own = kept or Posterior(form, self.num_envs), kept is None
        if isinstance(form, IndependentProblem):
            reward, effects = additive_fit(form)
            self._best = (effects + reward.mean / form.n_tools).ravel()
        else:
            self._best = best_rewards(form, form.all_hypotheses)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if self._is_own:
            self._posterior.reset((options or {}).get("reset_mask"))
        return self.env.reset(seed=seed, options=options)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        rewards = self._shaped(self._problem.choices_of(actions, self.num_envs))
        observations, _, terminated, truncated, info = self.env.step(actions)
        if self._is_own:
            self._posterior.update(observations)
        return observations, rewards, terminated, truncated, info

    def _shaped(self, kits: Ints) -> Floats:
        beliefs = self._posterior.beliefs
        return self._problem.kit_values(beliefs, kits) - beliefs.reshape(len(beliefs), -1) @ self._best


class ScaledRewards(VectorWrapper):
    def __init__(self, env: VectorEnv, scales: Scales) -> None:
        super().__init__(env)
        self._centre, self._scale = scales.reward_centre, scales.reward_scale

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        return observations, (rewards - self._centre) / self._scale, terminated, truncated, info


class WeightedRewards(VectorWrapper):
    """For a family: weights each period as the score does, and ends an episode for good at its horizon.

    Rewards are in units of the most that one tool can gain, so that problems of any scale count alike. If
    `shaped`, they are the kit's mean under the episode's truth less the best kit's, which has no luck in it.
    """

    def __init__(self, env: VectorEnv, shaped: bool) -> None:
        super().__init__(env)
        self._base, self._shaped = cast(FamilyVectorEnv, env.unwrapped), shaped

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        started, tables = self.env.reset(seed=seed, options=options), self._base.episodes.tables
        gains = (tables.probabilities @ tables.states - tables.costs[:, None]).max(axis=(1, 2))
        periods = np.arange(tables.horizon.max())
        weights = (periods < tables.horizon[:, None]) * tables.discount[:, None] ** periods
        self._units = np.where(gains > 0, gains, 1) * weights.sum(axis=1) / tables.horizon
        if self._shaped:
            means = self._base.episodes.kit_means()
            self._regrets = means.max(axis=1, keepdims=True) - means
        return started

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        weights = self._base.episodes.tables.discount**self._base.episodes.periods / self._units
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        if self._shaped:
            rewards = -self._regrets[
                np.arange(self.num_envs), self._base.family.choices_of(actions, self.num_envs)
            ]
        return observations, weights * rewards, terminated | truncated, np.zeros_like(truncated), info


def training_env(problem: Subject, settings: Settings) -> tuple[VectorEnv, Scales]:
    """An environment that waits to be reset, with the features' scales for the policy to apply."""
    scales = _measure(problem, settings)
    env: VectorEnv = ScaledRewards(_observed(problem, settings, settings.envs), scales)
    if settings.algorithm == "dqn" or lists_kits(problem):
        env = VectorDiscreteActions(env)
    elif settings.algorithm == "recurrent-ppo":
        env = VectorMultiDiscreteActions(env)
    return env, scales


def _observed(problem: Subject, settings: Settings, envs: int) -> VectorEnv:
    observe = OBSERVERS.get(settings.observation, lambda env: env)
    if isinstance(problem, Family):
        played = FamilyVectorEnv(envs, problem, autoreset_mode="Disabled")
        return WeightedRewards(observe(played), settings.reward == "shaped")
    env: VectorEnv = RandomRestarts(
        ToolkitVectorEnv(envs, problem, autoreset_mode="Disabled"), problem.planning_discount
    )
    if (settings.observation, settings.reward) == ("belief", "shaped") and problem.fast_form is problem:
        beliefs = VectorBeliefObservations(env)
        return ShapedRewards(beliefs, problem, cast(BeliefView, beliefs.view).posterior)
    return observe(ShapedRewards(env, problem) if settings.reward == "shaped" else env)


def _measure(problem: Subject, settings: Settings) -> Scales:
    env, rng = _observed(problem, settings, 256), np.random.default_rng([settings.seed, 1])
    features, rewards = [env.reset(seed=settings.seed)[0]], []
    share = min(0.5, 4 / problem.n_tools)  # renting half of many tools is nothing like good play
    for _ in range(SAMPLE_PERIODS):
        seen, paid, terminated, truncated, _ = env.step(rng.random((env.num_envs, problem.n_tools)) < share)
        features.append(seen)
        rewards.append(paid)
        env.reset(options={"reset_mask": terminated | truncated})
    space, spread = VIEWS[settings.observation](problem, 1).space, np.std(features, axis=(0, 1), dtype=float)
    is_open = isinstance(problem, Family) or settings.observation == "history"  # bounds then tell nothing
    spread = np.maximum(spread, 0.05 if is_open else (space.high - space.low) / 20)
    periods = problem.horizon if isinstance(problem, Family) else 1 / (1 - problem.planning_discount)
    return Scales(
        centre=np.mean(features, axis=(0, 1), dtype=float).tolist(),
        scale=spread.tolist(),
        reward_centre=0.0 if settings.reward == "shaped" else float(np.mean(rewards)),
        # This keeps the values that the critic must learn near 1, at any discount.
        reward_scale=(float(np.std(rewards)) or 1.0) * periods**0.5,
    )
