"""The policy of a solved grid."""

import numpy as np

from toolkit_agents.heuristics import BayesianAgent
from toolkit_agents.solver.values import Values
from toolkit_gym.arrays import Floats, Ints

SLACK = 2e-4  # how far a belief moves before the policy looks at it again


class GridPolicy(BayesianAgent):
    """Follows the exact posterior, and takes the kit that is best at the nearest node."""

    def __init__(self, values: Values) -> None:
        super().__init__(values.model.problem, values.model.problem)
        self.values = values
        # Where a rare hypothesis has high stakes, smaller moves matter.
        size, stakes = abs(values.model.clairvoyant), values.model.worst_regret
        self._slack = SLACK * (size / stakes if stakes > size else 1)

    def choose(self) -> Ints:
        # What stands is each episode's node: its kit can still change as the horizon nears.
        return self.values.best_kits(self.period, self.standing_kits(self._nearest))

    def _nearest(self, beliefs: Floats) -> tuple[Ints, Floats]:
        return self.values.nearest(beliefs), np.full(len(beliefs), self._slack)
