"""A second estimate of an agent's return, from the sum of its Bellman gaps.

It is far less noisy than `mean`, but holds only for agents that see no more than they should, when the
truth is drawn from the prior. It scores each choice by the honest posterior, so it cannot expose a leak.
"""

from toolkit_agents.solver.gaps import GapMeter
from toolkit_agents.solver.solution import default_solution
from toolkit_eval.loop import Columns, Probe
from toolkit_gym.arrays import Floats, Ints, Observations
from toolkit_gym.problem import Problem, World

WHO = "the Bellman-gap estimate"


class BellmanProbe(Probe):
    def __init__(self, problem: Problem, episodes: int) -> None:
        super().__init__(problem, episodes)
        self._meter = GapMeter(default_solution(problem, WHO).values, episodes)

    def record(self, period: int, choices: Ints, observations: Observations, rewards: Floats) -> None:
        self._meter.record(period, choices, observations)

    def columns(self) -> Columns:
        return {"bellman": self._meter.returns}


def bellman_probe(world: World) -> type[BellmanProbe]:
    """Solve the problem now, if need be, so that workers find the solution in the cache."""
    if not world.follows_prior:
        raise ValueError(f"{WHO} holds only when the truth is drawn from the prior")
    default_solution(world.problem, WHO)
    return BellmanProbe
