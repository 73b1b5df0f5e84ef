"""One network for all problems. It is given the model, and scores each kit from features of the belief."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from toolkit_agents.bayesian import BayesianAgent
from toolkit_agents.distinct import distinct
from toolkit_agents.learned.kit_features import FEATURES, kit_features, work_per_decision
from toolkit_agents.learned.policy import Policy, PolicyAgent
from toolkit_gym import DoesNotFit, JointProblem, Problem, ToolkitProblem
from toolkit_gym.arrays import Floats, Ints

ALGORITHM = "generalist"
WORK_LIMIT = 1e6  # multiplications for one decision
KITS_AT_ONCE = 2048  # keeps a layer's output in the processor's cache
RULED_OUT = 1e-9  # of its prior: a hypothesis that has sunk so far is dropped, so that settled beliefs merge


def layer_shapes(first: int, second: int) -> list[tuple[int, int]]:
    return [(FEATURES, first), (first, second), (first, second), (second, second), (second, 1)]


def kit_scores(arrays: Mapping[str, Any], features: Any, candidates: Any, amax: Callable[..., Any]) -> Any:
    """Each kit is described, set against the strongest of the candidates, and scored.

    The arrays may be NumPy's or torch's, with that library's `amax`.
    """

    def layer(number: int, signal: Any) -> Any:
        flat = signal.reshape(-1, signal.shape[-1]) @ arrays[f"weights_{number}"] + arrays[f"biases_{number}"]
        return flat.reshape(*signal.shape[:-1], -1)

    described = layer(0, features).clip(0) * candidates[..., None]
    compared = (layer(1, described) + layer(2, amax(described, 1))[:, None]).clip(0)
    return layer(4, layer(3, compared).clip(0))[..., 0] - 1e9 * ~candidates


class Generalist(BayesianAgent):
    """Takes the kit with the highest score. It plays any problem that has a small table."""

    def __init__(self, problem: Problem, policy: Policy) -> None:
        super().__init__(problem)
        if work_per_decision(self.model) > WORK_LIMIT:
            raise DoesNotFit(
                f"{problem.name} is too large for generalist, which weighs all that each kit can show"
            )
        self._arrays, self.training_steps = policy.arrays, policy.about.steps
        self.given_note = (
            f"the posterior and the tables; taught by Q-values on the families {policy.about.problem}"
        )

    def form_of(self, problem: ToolkitProblem) -> JointProblem:
        return problem.table

    def choose(self) -> Ints:
        no_kits, least = np.zeros(self.episodes, np.int64), RULED_OUT * self.model.factor_priors
        beliefs, _, places = distinct(self.posterior.beliefs, no_kits, least)
        rows = max(KITS_AT_ONCE >> self.model.n_tools, 1)
        batches = (beliefs[start : start + rows, 0] for start in range(0, len(beliefs), rows))
        return np.concatenate([self._best_kits(batch) for batch in batches])[places]

    def _best_kits(self, beliefs: Floats) -> Ints:
        features, candidates, kits = kit_features(self.model, beliefs, self.period)
        if (is_open := candidates.sum(axis=1) > 1).any():
            kits[is_open] = kit_scores(self._arrays, features[is_open], candidates[is_open], np.amax).argmax(
                axis=1
            )
        return kits


def agent_of(policy: Policy, problem: Problem) -> Generalist | PolicyAgent:
    """The agent that plays a trained policy."""
    return (Generalist if policy.about.algorithm == ALGORITHM else PolicyAgent)(problem, policy)
