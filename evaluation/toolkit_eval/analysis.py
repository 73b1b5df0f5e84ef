"""The paper's analyses (sections 6 and 7), as functions of any result: why does an agent win or lose?"""

import itertools
import math
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from toolkit_agents import Posterior
from toolkit_agents.bayesian import myopic_rule
from toolkit_agents.registry import BUILT_IN
from toolkit_agents.rollout import Columns, Probe
from toolkit_agents.standing import Standing
from toolkit_eval.results.agent_result import checkpoints
from toolkit_eval.results.comparison import Comparison
from toolkit_eval.results.statistics import estimate, half_width, scores
from toolkit_eval.running.harness import Agents, Run, complete
from toolkit_eval.running.rerun import rerun
from toolkit_gym import Problem, Truth, load_problem
from toolkit_gym.arrays import Floats, Ints, Observations
from toolkit_gym.problems.toolkit import toolkit_problem

SIGNIFICANT_T = 2.5  # the paper's hurdle


class Rank(NamedTuple):
    """A place from 1, and the places of the agents that cannot be told from this one."""

    place: int
    tied_with: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.place} ({','.join(map(str, self.tied_with))})" if self.tied_with else str(self.place)


def t_statistics(result: Comparison) -> dict[tuple[str, str], float]:
    """The paired t-statistic of each agent's lead over each other. It is 0 for agents that play alike."""
    statistics = {}
    for one, other in itertools.combinations(result, 2):
        lead, stderr = result.difference(one, other)
        t = lead / stderr if stderr else math.copysign(math.inf, lead) if lead else 0.0
        statistics[one, other], statistics[other, one] = t, 0.0 - t
    return statistics


def ranks(result: Comparison, *, bounds: bool = True) -> dict[str, Rank]:
    """Each agent's rank, with those within |t| ≤ 2.5 of it marked as tied.

    As in the paper, Ideal is ranked too. Without `bounds`, the ranks are those of the printed table.
    """
    ranked = [name for name in result if bounds or not result[name].sees_states]
    order, t = sorted(ranked, key=lambda name: -result[name].mean), t_statistics(result)
    places = list(enumerate(order, 1))
    return {
        name: Rank(
            place,
            tuple(p for p, other in places if other != name and not abs(t[name, other]) > SIGNIFICANT_T),
        )
        for place, name in places
    }


def payoffs_by_period(result: Comparison) -> dict[str, Floats]:
    """Each agent's average undiscounted reward in each period."""
    return {name: agent.period_means for name, agent in result.items()}


def shortfalls(result: Comparison, name: str) -> tuple[list[int], Floats, Floats | None]:
    """Some periods, how far the agent's return up to each is behind the leader's, and the 95% margins.

    A run of over 100,000 episodes, or one of a suite, keeps too little for margins.
    """
    agent, leader, periods = result[name], result.ranked()[0], checkpoints(result.problem.horizon)
    if "so_far" not in agent.columns or "so_far" not in leader.columns:
        behind = (leader.period_means - agent.period_means) * result.problem.period_weights
        return periods, behind.cumsum()[periods], None
    behind, weights = (
        leader.with_top_ups("so_far") - agent.with_top_ups("so_far"),
        agent.with_top_ups("weights"),
    )
    means, stderrs = np.transpose(
        [estimate(scores(part, weights)) for part in np.moveaxis(behind.astype(float), 2, 0)]
    )
    return periods, means, half_width(1, result.episodes) * stderrs


def hit_rates_by_hypothesis(result: Comparison, name: str) -> dict[str, float]:
    """Under each hypothesis that was drawn, the share of episodes whose last kit is the best."""
    return {hypothesis: rate.mean for hypothesis, rate in result.by_hypothesis(name, "hits").items()}


def final_kits(result: Comparison, name: str) -> dict[str, float]:
    """The share of episodes that end on each kit, commonest first."""
    counts = Counter(result[name].columns["last_choices"].tolist())
    return {result.problem.label(kit): count / result.episodes for kit, count in counts.most_common()}


def never_settles(result: Comparison, name: str) -> bool:
    """Whether this is a built-in agent that never stops exploring."""
    return (built_in := result[name].built_in) in BUILT_IN and BUILT_IN[str(built_in)].explores


def settling_times(result: Comparison, name: str, *, myopic: bool | None = None) -> Ints:
    """For each episode, the period from which the agent kept its final kit.

    With `myopic`, it is the period from which the myopic kit under the agent's posterior stayed the same.
    That is the paper's rule for HS and TS, which never stop exploring, and so the default for them.
    """
    if myopic is None:
        myopic = never_settles(result, name)
    if myopic:
        return rerun(result, name, _MyopicSettling, range(result.episodes))["myopic_settled"]
    return result[name].columns["settled"]


def kit_sizes(problem: Problem | str, *, beliefs: int = 10_000, seed: int = 0) -> Floats:
    """The share of uniformly drawn beliefs whose myopic kit has 0, 1, ..., n tools.

    The tools of an independent problem each get their own belief, as only such beliefs can be reached.
    """
    toolkit, rng = toolkit_problem(load_problem(problem), "kit_sizes"), np.random.default_rng(seed)
    drawn = rng.exponential(size=(beliefs, *toolkit.factor_priors.shape))
    drawn *= toolkit.factor_probabilities.sum(axis=2) > 0  # padding is no hypothesis
    kits = toolkit.best_kits(drawn / drawn.sum(axis=2, keepdims=True))
    return np.bincount(np.bitwise_count(kits), minlength=toolkit.n_tools + 1) / beliefs


def robustness(
    problem: Problem | str,
    truths: Mapping[str, Truth | str | None],
    agents: Agents = None,
    *,
    episodes: int = 1000,
    seed: int = 0,
    workers: int | Executor = 1,
    progress: bool = True,
) -> dict[str, Comparison]:
    """The same agents, with the same model, against each of several truths. None stands for the prior."""
    runs = [Run(problem, agents, episodes=episodes, seed=seed, truth=truth) for truth in truths.values()]
    return dict(zip(truths, complete(runs, workers, progress), strict=True))


class _MyopicSettling(Probe):
    def __init__(self, problem: Problem, episodes: int) -> None:
        self._posterior = Posterior(toolkit_problem(problem, "settling by myopic kits").fast_form, episodes)
        self._myopic = Standing(myopic_rule(self._posterior.problem))
        self._kits, self._settled = self._myopic(self._posterior.beliefs), np.zeros(episodes, np.int64)

    def record(self, period: int, choices: Ints, observations: Observations, rewards: Floats) -> None:
        kits = self._myopic(self._posterior.beliefs)
        self._settled[kits != self._kits], self._kits = period, kits
        self._posterior.update(observations)

    def columns(self) -> Columns:
        return {"myopic_settled": self._settled}
