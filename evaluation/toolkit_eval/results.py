"""What a comparison found. Every episode's score is kept."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from toolkit_agents.specs import AgentSpec
from toolkit_eval.blocks import Failure
from toolkit_eval.loop import Columns
from toolkit_eval.statistics import estimate, half_width
from toolkit_gym import checks
from toolkit_gym.arrays import Floats
from toolkit_gym.problem import Estimate, Problem
from toolkit_gym.truth import Truth

FORMAT = 1


class Optimum(NamedTuple):
    """Certified bounds on the best return that any agent can expect."""

    lower: float
    upper: float


@dataclass(frozen=True, eq=False, repr=False)
class AgentResult:
    """One agent's episodes.

    Attributes:
        columns: Arrays with one entry for each episode. `expected` is the return with each reward
            replaced by its mean under the truth, `control` is the episode's luck, `last_choices` is the
            last kit as an integer, `settled` is the period from which it was kept, and `hits` says
            whether it is best under the truth.
        period_means: The average undiscounted reward in each period, by its mean under the truth.
    """

    name: str
    parameters: dict[str, Any]
    sees_states: bool
    columns: Columns
    period_means: Floats

    @property
    def returns(self) -> Floats:
        """Each episode's realised discounted return."""
        return self.columns["returns"]

    @property
    def scores(self) -> Floats:
        """Each episode's expected return less its luck: the same mean as `returns`, with less noise."""
        return self.columns["expected"] - self.columns["control"]

    @cached_property
    def _score(self) -> Estimate:
        return estimate(self.scores)

    @property
    def mean(self) -> float:
        return self._score.mean

    @property
    def stderr(self) -> float:
        return self._score.stderr

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval of `mean`."""
        margin = half_width(self.stderr, len(self.returns))
        return self.mean - margin, self.mean + margin

    @property
    def raw_mean(self) -> float:
        """The plain average of `returns`: the paper's estimator."""
        return estimate(self.returns).mean

    @property
    def raw_stderr(self) -> float:
        return estimate(self.returns).stderr

    @property
    def bellman(self) -> Estimate | None:
        """The return estimated from Bellman gaps, if asked for. It takes the agent to be honest."""
        return (
            None if self.sees_states or "bellman" not in self.columns else estimate(self.columns["bellman"])
        )

    @property
    def hit_rate(self) -> float:
        """The share of episodes whose last kit is best under the truth."""
        return float(self.columns["hits"].mean())

    @property
    def cut_off(self) -> int | None:
        """How many episodes the horizon ended short of the target; None where there is no target."""
        return int(self.columns["cut_off"].sum()) if "cut_off" in self.columns else None

    def __repr__(self) -> str:
        return f"<{self.name}: {self.mean:.4f}, standard error {self.stderr:.4f}>"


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

    def raise_failures(self) -> None:
        """For callers that cannot go on without every agent."""
        for name, failure in self.failures.items():
            raise ValueError(f"{name} failed: {failure.message}")

    def ranked(self) -> list[AgentResult]:
        """The competitors, best first. Agents that see whole states are not among them."""
        return sorted(
            (agent for agent in self.values() if not agent.sees_states), key=lambda agent: -agent.mean
        )

    def difference(self, name: str, other: str) -> Estimate:
        """How much more `name` earns than `other`, from their paired episodes."""
        return estimate(self[name].columns["expected"] - self[other].columns["expected"])

    def gap(self, name: str) -> float | None:
        """How far `name` falls short of the certified upper bound, where that means something."""
        if self.optimum is None or self[name].sees_states:
            return None
        return self.optimum.upper - self[name].mean

    def bellman_gap(self, name: str) -> Estimate | None:
        """The same gap, from the Bellman-gap estimate."""
        found = self[name].bellman
        return self.optimum and found and Estimate(self.optimum.upper - found.mean, found.stderr)

    def by_hypothesis(self, name: str, column: str = "expected") -> dict[str, Estimate]:
        """The agent's return under each hypothesis that was drawn. No control is subtracted."""
        if not self.hypothesis_names:
            raise ValueError(
                "these episodes cannot be grouped: the truth switches, or has too many hypotheses"
            )
        columns = self[name].columns
        drawn = columns["hypotheses"]
        return {self.hypothesis_names[h]: estimate(columns[column][drawn == h]) for h in np.unique(drawn)}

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
                "seed": self.seed,
                "clairvoyant": self.clairvoyant and self.clairvoyant._asdict(),
                "optimum": self.optimum and self.optimum._asdict(),
                "agents": [
                    self._summary(agent) | (self._breakdown(name) if by_hypothesis else {})
                    for name, agent in self.items()
                ],
                "failures": [
                    {"name": name, "error": failure.message} for name, failure in self.failures.items()
                ],
            }
        )

    def _summary(self, agent: AgentResult) -> dict[str, Any]:
        keys = ("name", "parameters", "sees_states", "mean", "stderr", "raw_mean", "raw_stderr", "hit_rate")
        cut_off = {} if agent.cut_off is None else {"cut_off": agent.cut_off}
        gaps: dict[str, Any] = {"gap": self.gap(agent.name)}
        if agent.bellman:
            gap = self.bellman_gap(agent.name)
            gaps |= {"bellman_mean": agent.bellman.mean, "bellman_stderr": agent.bellman.stderr}
            gaps["bellman_gap"] = gap and gap.mean
        return {key: getattr(agent, key) for key in keys} | cut_off | gaps

    def _breakdown(self, name: str) -> dict[str, Any]:
        means = {hypothesis: mean._asdict() for hypothesis, mean in self.by_hypothesis(name).items()}
        return {"by_hypothesis": means, "worst_case": self.worst_case(name)[0]}

    def __repr__(self) -> str:
        from toolkit_eval.standings import standings

        return standings(self).text()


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
