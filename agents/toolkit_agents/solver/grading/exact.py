"""Exact values, where all the histories of a problem lead to few enough beliefs."""

from typing import NamedTuple

import numpy as np

from toolkit_agents.solver.grids.model import Model
from toolkit_agents.solver.policies.enumeration import belief_keys
from toolkit_gym.arrays import Floats

MOST_NUMBERS = 8_000_000  # in the posteriors that are worked out from the prior on
LARGEST_TABLE, LONGEST_HORIZON = 20_000, 200
RESOLUTION = 1e-9  # in the logarithm of a belief


class Accuracy(NamedTuple):
    """How far a Q-value can be off, in units of return: on average, and in the worst of many trials."""

    typical: float
    worst: float


class _TooMany(Exception):
    pass


class ExactValues:
    """Dynamic programming over beliefs, each worked out when it is first met."""

    accuracy, entries = Accuracy(0.0, 0.0), MOST_NUMBERS

    def __init__(self, model: Model) -> None:
        self.model, table = model, model.problem.table
        _, kits, self._plan_of = np.unique(model.plan_of, return_index=True, return_inverse=True)
        views = [table.likelihoods(kit) for kit in kits]
        self._likelihoods = np.concatenate(views)
        self._starts = np.cumsum([0, *map(len, views[:-1])])
        self._known: list[dict[int, Floats]] = [{} for _ in range(table.horizon)]
        self._room: float = MOST_NUMBERS

    @classmethod
    def if_few(cls, model: Model) -> "ExactValues | None":
        problem = model.problem
        cells = np.prod([len(factor.views.likelihood) for factor in model.factors], dtype=float)
        if cells * problem.n_hypotheses > LARGEST_TABLE or problem.horizon > LONGEST_HORIZON:
            return None
        values = cls(model)
        try:
            values.later_regrets(0, problem.factor_priors[None])
        except _TooMany:
            return None
        values._room = np.inf
        return values

    def later_regrets(self, period: int, beliefs: Floats) -> Floats:
        """For each belief and kit, the least regret to be expected from the next period on."""
        return self._later(period, self.model.problem.joint_beliefs(beliefs))

    def _later(self, period: int, beliefs: Floats) -> Floats:
        if period + 1 == len(self._known):
            return np.zeros((len(beliefs), len(self._plan_of)))
        known = self._known[period]
        keys, first, inverse = np.unique(belief_keys(beliefs, RESOLUTION), True, True)
        if new := [place for place, key in enumerate(keys.tolist()) if key not in known]:
            known.update(zip(keys[new].tolist(), self._look_ahead(period, beliefs[first[new]]), strict=True))
        return np.array([known[key] for key in keys.tolist()])[:, self._plan_of][inverse]

    def _look_ahead(self, period: int, beliefs: Floats) -> Floats:
        self._room -= len(beliefs) * self._likelihoods.size
        if self._room < 0:
            raise _TooMany
        joint, problem = beliefs[:, None] * self._likelihoods, self.model.problem
        chances = joint.sum(axis=2)
        possible = chances > 0
        posteriors = joint[possible] / chances[possible, None]
        now = problem.period_weights[0] * posteriors @ self.model.regrets.T
        chances[possible] *= (now + problem.discount * self._later(period + 1, posteriors)).min(axis=1)
        return np.add.reduceat(chances, self._starts, axis=1)
