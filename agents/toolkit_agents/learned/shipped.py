"""The learned baselines that come with the package."""

from functools import cache
from pathlib import Path

from toolkit_agents.learned.policy import Policy, PolicyAgent
from toolkit_gym.problem import Problem

WEIGHTS = Path(__file__).with_name("weights")

# Each baseline's algorithm and observation. benchmarks/remake_learned.py trains them.
BASELINES = {
    "ppo": ("ppo", "belief"),
    "ppo-counts": ("ppo", "counts"),
    "dqn": ("dqn", "belief"),
    "recurrent-ppo": ("recurrent-ppo", "raw"),
}


def shipped_policy(baseline: str, problem: Problem) -> Policy | None:
    """The baseline's weights for this problem and discount, whatever its name and horizon."""
    return next((p for p in _policies(baseline, problem.discount) if p.about.fits(problem)), None)


@cache
def _policies(baseline: str, discount: float) -> list[Policy]:
    return [Policy.load(path) for path in sorted(WEIGHTS.glob(f"{baseline}_*_{discount}.npz"))]


class _Shipped(PolicyAgent):
    baseline: str

    def __init__(self, problem: Problem) -> None:
        policy = shipped_policy(self.baseline, problem)
        if policy is None:
            algorithm, observation = BASELINES[self.baseline]
            command = f"{algorithm} PROBLEM --discount {problem.discount} --observation {observation}"
            raise ValueError(
                f"no {self.baseline} weights are shipped for {problem.name} at discount {problem.discount}; "
                f"train some with `toolkit-gym train {command} --out runs/mine`, then use the agent runs/mine"
            )
        super().__init__(problem, policy)


class ShippedPPO(_Shipped):
    """PPO on the posterior."""

    baseline = "ppo"


class ShippedCountsPPO(_Shipped):
    """PPO on running counts and means."""

    baseline = "ppo-counts"


class ShippedDQN(_Shipped):
    """DQN on the posterior."""

    baseline = "dqn"


class ShippedRecurrentPPO(_Shipped):
    """PPO with an LSTM, on raw observations."""

    baseline = "recurrent-ppo"
