"""The policy of a solved grid."""

import numpy as np

from toolkit_agents.heuristics import BayesianAgent
from toolkit_agents.solver.values import Values
from toolkit_gym.arrays import Floats, Ints

SLACK = 1e-5  # how far a belief moves before the policy looks at it again


class GridPolicy(BayesianAgent):
    """Follows the exact posterior, and takes the kit that is best at the nearest node."""

    def __init__(self, values: Values) -> None:
        super().__init__(values.model.problem, values.model.problem)
        self.values = values

    def choose(self) -> Ints:
        if self.period and self.values.row(self.period) != self.values.row(self.period - 1):
            self._good_until[:] = -1
        return self.standing_kits(self._decide)

    def _decide(self, beliefs: Floats) -> tuple[Ints, Floats]:
        return self.values.best_kits(self.period, beliefs), np.full(len(beliefs), SLACK)
