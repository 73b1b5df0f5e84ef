"""The learned baselines that come with the package."""

from functools import cache
from pathlib import Path

from toolkit_agents.learned.generalist import Generalist, agent_of
from toolkit_agents.learned.policy import Policy, PolicyAgent
from toolkit_gym import DoesNotFit, Problem

WEIGHTS = Path(__file__).with_name("weights")

# Each baseline's algorithm and observation. scripts/remake_learned.py trains them.
BASELINES = {
    "ppo": ("ppo", "belief"),
    "ppo-counts": ("ppo", "counts"),
    "dqn": ("dqn", "belief"),
    "recurrent-ppo": ("recurrent-ppo", "raw"),
}
GENERALISTS = {"generalist": "generalist", "recurrent-generalist": "recurrent-ppo"}  # trained on all families


def shipped_policy(baseline: str, problem: Problem) -> Policy | None:
    """The baseline's weights for this problem and discount, whatever its name and horizon."""
    return next((p for p in _policies(baseline, problem.discount) if p.about.fits(problem)), None)


@cache
def _policies(baseline: str, discount: float) -> list[Policy]:
    return [Policy.load(path) for path in sorted(WEIGHTS.glob(f"{baseline}_*_{discount}.npz"))]


def shipped_agent(baseline: str, problem: Problem) -> PolicyAgent:
    if (policy := shipped_policy(baseline, problem)) is None:
        algorithm, observation = BASELINES[baseline]
        command = f"{algorithm} PROBLEM --discount {problem.discount} --observation {observation}"
        raise DoesNotFit(
            f"no {baseline} weights are shipped for {problem.name} at discount {problem.discount}; "
            f"train some with `toolkit-gym train {command} --out runs/mine`, then use the agent runs/mine"
        )
    return PolicyAgent(problem, policy)


def shipped_generalist(baseline: str, problem: Problem) -> Generalist | PolicyAgent:
    return agent_of(_family_policy(baseline), problem)


@cache
def _family_policy(baseline: str) -> Policy:
    return Policy.load(WEIGHTS / f"{baseline}.npz")
