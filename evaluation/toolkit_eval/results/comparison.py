"""What a comparison found. Every episode's score is kept."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from toolkit_agents.loading.specs import AgentSpec
from toolkit_eval.results.agent_result import AgentResult, Optimum
from toolkit_eval.results.failure import Failure
from toolkit_eval.results.standings import Line, horizon_notes, standings
from toolkit_eval.results.statistics import estimate
from toolkit_eval.tables import Table, bounds
from toolkit_gym import InputError, Problem, Truth, checks
from toolkit_gym.worlds.base import Estimate

FORMAT = 1


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Mapping[str, AgentResult]):
    """Each agent's result, by name. Printing it shows the ranked table.

    `optimum` is None unless the truth is drawn from the prior and the problem has been solved.
    """

    problem: Problem
    truth: Truth | None
    episodes: int
    seed: int
    agents: dict[str, AgentResult]
    failures: dict[str, Failure]
    hypothesis_names: tuple[str, ...]
    clairvoyant: Estimate | None
    optimum: Optimum | None
    specs: dict[str, AgentSpec] = field(default_factory=dict)  # empty in a loaded result, which holds no code

    def __getitem__(self, name: str) -> AgentResult:
        if name in self.failures:
            raise KeyError(f"{name} failed: {self.failures[name].message}")
        if name not in self.agents:
            raise KeyError(str(checks.unknown("agent", name, self.agents)))
        return self.agents[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.agents)

    def __len__(self) -> int:
        return len(self.agents)

    @property
    def top_ups(self) -> int:
        """How many more episodes each agent played, so that rare hypotheses were not left to chance."""
        return self.episodes * any(agent.top_ups for agent in self.values())

    def raise_failures(self) -> None:
        """For callers that cannot go on without every agent."""
        for name, failure in self.failures.items():
            raise InputError(f"{name} failed: {failure.message}")

    def ranked(self) -> list[AgentResult]:
        """The competitors, best first. Agents that see whole states are not among them."""
        return sorted(
            (agent for agent in self.values() if not agent.sees_states), key=lambda agent: -agent.mean
        )

    def difference(self, name: str, other: str) -> Estimate:
        """How much more `name` earns than `other`, from their paired episodes."""
        return self[name].lead_over(self[other])

    def gap(self, name: str) -> float | None:
        """How far `name` falls short of the certified upper bound, where that means something."""
        return Line(self[name], self.optimum).gap

    def bellman_gap(self, name: str) -> Estimate | None:
        """The same gap, from the Bellman-gap estimate."""
        return Line(self[name], self.optimum).bellman_gap

    def by_hypothesis(self, name: str, column: str = "expected") -> dict[str, Estimate]:
        """The agent's return under each hypothesis that was drawn. No control is subtracted."""
        if not self.hypothesis_names:
            raise InputError(
                "these episodes cannot be grouped: the truth switches, or has too many hypotheses"
            )
        agent = self[name]
        drawn, values = agent.with_top_ups("hypotheses"), agent.with_top_ups(column)
        stakes = (
            agent.stakes.by_hypothesis if agent.stakes and agent.stake else [0.0] * len(self.hypothesis_names)
        )
        return {
            self.hypothesis_names[h]: estimate(
                values[drawn == h], 1.0 if column == "hits" else stakes[int(h)]
            )
            for h in np.unique(drawn)
        }

    def worst_case(self, name: str) -> tuple[str, Estimate]:
        """The hypothesis under which the agent earns least, and what it earns there."""
        return min(self.by_hypothesis(name).items(), key=lambda item: item[1].mean)

    def to_json(self, by_hypothesis: bool = False) -> dict[str, Any]:
        """The summary that `--json` prints, as plain data."""
        return plain(
            {
                "format": FORMAT,
                "problem": self.problem.name,
                "fingerprint": self.problem.fingerprint,
                "discount": self.problem.discount,
                "horizon": self.problem.horizon,
                "truth": self.truth and self.truth.name,
                "episodes": self.episodes,
                "top_ups": self.top_ups,
                "seed": self.seed,
                "clairvoyant": self.clairvoyant and self.clairvoyant._asdict(),
                "optimum": self.optimum and self.optimum._asdict(),
                "agents": [
                    Line(agent, self.optimum).summary() | (self._breakdown(name) if by_hypothesis else {})
                    for name, agent in self.items()
                ],
                "failures": [
                    {"name": name, "error": failure.message} for name, failure in self.failures.items()
                ],
            }
        )

    def _breakdown(self, name: str) -> dict[str, Any]:
        means = {hypothesis: mean._asdict() for hypothesis, mean in self.by_hypothesis(name).items()}
        return {"by_hypothesis": means, "worst_case": self.worst_case(name)[0]}

    @property
    def kind_of_return(self) -> str:
        return "discounted return" if self.problem.discount < 1 else "sum of rewards"

    @property
    def title(self) -> str:
        problem, truth = self.problem, f", truth {self.truth.name}" if self.truth else ""
        return (
            f"Problem {problem.name}, discount {problem.discount}, {problem.horizon} periods{truth}: "
            f"{self.episodes:,} episodes, seed {self.seed}"
        )

    def table(self) -> Table:
        others = {
            agent: "unranked" if self.truth else "bound" for agent in self.values() if agent.sees_states
        }
        return Table(
            self.title, *standings(self.ranked(), others, self.optimum, self.clairvoyant), _notes(self)
        )

    def __repr__(self) -> str:
        return self.table().text()


def _notes(result: Comparison) -> list[str]:
    if any(agent.cut_off is not None for agent in result.values()):
        notes = [
            "mean: minus the draws until the target, with a 95% interval. cut off: episodes that had not "
            f"reached it by the horizon, each counted as {result.problem.horizon:,} draws."
        ]
    else:
        kind = result.kind_of_return
        notes = [f"mean: {kind}, with a 95% interval. hit rate: the last choice is best under the truth."]
    notes += horizon_notes(result.problem)
    if result.top_ups:
        notes.append(
            f"A rare hypothesis has high stakes, so each agent played {result.top_ups:,} more episodes "
            "in which it is more common. The means weight them."
        )
    if any(agent.stakes is None for agent in result.values()):
        notes.append("These are the figures of release 0.1.0, which can be wrong if anything rare matters.")
    if result.optimum:
        lower, upper = bounds(*result.optimum)
        notes.append(f"gap: to the upper end of the optimum, which lies between {lower} and {upper}.")
    if any(agent.bellman for agent in result.values()):
        notes.append("Bellman gap: the same gap with less noise, if the agent sees no more than it should.")
    return notes + [f"FAILED {name}: {failure.message}" for name, failure in result.failures.items()]


def plain(value: Any) -> Any:
    """Data that strict JSON can hold: no NaN, and anything exotic as text."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else repr(value)
