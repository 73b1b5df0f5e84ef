"""A suite: scenarios, episodes and seeds, and the two anchors that turn returns into one score."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from toolkit_agents.solver.bracket import shipped_bracket
from toolkit_eval.documents import Document, Record
from toolkit_eval.running.harness import MOST_EPISODES
from toolkit_gym import InputError, Problem, checks, load_problem, store
from toolkit_gym.worlds.base import Estimate

SUITES = ("unseen-v0", "robust-v0", "scale-v1", "quick-v0", "scale-v0", "paper-v0")  # those with room first
MOST_GRADED = 2500  # episodes of a trial, whose actions must fit in an entry


class Scenario(Record):
    """One problem and truth.

    Attributes:
        problem: Its name or, in a user's suite, its definition.
        fingerprint: The problem's hash.
        zero: The return that scores 0.
        hundred: The return that scores 100.
        bound: No agent can expect more.
        lower: A return that some policy is sure of, where no bracket ships to say so.
        family: The group that it is also scored in.
    """

    name: str
    problem: str | dict[str, Any]
    discount: float
    truth: str | None = None
    fingerprint: str
    zero: float
    hundred: float
    bound: float
    lower: float | None = None
    family: str | None = None

    @model_validator(mode="after")
    def _has_a_span(self) -> Self:
        if not self.hundred > self.zero:
            raise ValueError(f"in {self.name}, the return that scores 100 must be above that which scores 0")
        return self

    def load(self) -> Problem:
        problem = load_problem(self.problem, discount=self.discount)
        if problem.fingerprint != self.fingerprint:
            raise InputError(f"problem {problem.name} is no longer the one that scenario {self.name} pins")
        return problem

    @property
    def optimum(self) -> tuple[float, float] | None:
        """The returns between which the optimum lies, if that is known."""
        if self.lower is not None:
            return self.lower, self.bound
        bracket = None if self.truth else shipped_bracket(self.fingerprint)
        return bracket and (bracket.lower, min(bracket.upper, self.bound))

    def score(self, mean: float) -> float:
        return 100 * (mean - self.zero) / (self.hundred - self.zero)


class Suite(Document):
    """Scenarios that are scored together.

    Attributes:
        scale: What 0 and 100 stand for, in words.
        graded: Whether it ranks by Bellman gaps, and its entries hold the actions.
        weights: Whether a scenario counts by its span from 0 to 100, or all count alike.
        timed: Whether its entries hold their CPU time.
    """

    name: str
    description: str
    scale: str
    episodes: int
    seed: int
    scenarios: list[Scenario] = Field(min_length=1)
    graded: bool = False
    weights: Literal["spans", "equal"] = "spans"
    timed: bool = False

    @model_validator(mode="after")
    def _has_distinct_parts(self) -> Self:
        check_names([(scenario.name, scenario.family) for scenario in self.scenarios])
        return self

    @property
    def fingerprint(self) -> str:
        """Runs can be compared only if this is the same. Rewording a suite does not change it."""
        scenarios = [dict(sorted(s.model_dump(exclude={"lower", "family"}).items())) for s in self.scenarios]
        rules = ["graded"] * self.graded + ["equal"] * (self.weights == "equal")
        return store.digest([self.name, self.episodes, self.seed, scenarios, *rules])

    def part(self, scenarios: list[Scenario]) -> "Suite":
        """For scoring some of the scenarios."""
        return self.model_copy(update={"scenarios": scenarios})

    @property
    def families(self) -> dict[str, "Suite"]:
        names = dict.fromkeys(scenario.family for scenario in self.scenarios if scenario.family)
        return {name: self.part([s for s in self.scenarios if s.family == name]) for name in names}

    def changed(self, episodes: int | None, seed: int | None) -> "Suite":
        """A trial of this suite. Its fingerprint differs, so it cannot be entered."""
        episodes, seed = self.episodes if episodes is None else episodes, self.seed if seed is None else seed
        return self.model_copy(
            update={
                "episodes": checks.whole_number(
                    episodes, "episodes", least=2, most=MOST_GRADED if self.graded else MOST_EPISODES // 10
                ),
                "seed": checks.whole_number(seed, "seed", least=0, most=10**15),
            }
        )

    def seed_of(self, scenario: Scenario) -> int:
        """Scenarios share no episodes, so their errors are independent."""
        return 100 * self.seed + self.scenarios.index(scenario)

    @property
    def span(self) -> float:
        return math.fsum(scenario.hundred - scenario.zero for scenario in self.scenarios)

    @property
    def points(self) -> dict[str, float]:
        """What one unit of return in each scenario adds to the score."""
        count, span = len(self.scenarios), self.span
        return {
            s.name: 100 / (count * (s.hundred - s.zero) if self.weights == "equal" else span)
            for s in self.scenarios
        }

    def score(self, returns: Mapping[str, Estimate]) -> Estimate | None:
        """The headline. None unless every scenario has a return."""
        if any(scenario.name not in returns for scenario in self.scenarios):
            return None
        points = self.points
        score = math.fsum(points[s.name] * (returns[s.name].mean - s.zero) for s in self.scenarios)
        return Estimate(score, math.hypot(*(points[name] * returns[name].stderr for name in points)))


def check_names(scenarios: list[tuple[str, str | None]]) -> None:
    """Of some scenarios and their families. Each is the name of a view, so no two may be the same."""
    names = [name for name, _ in scenarios] + list({family for _, family in scenarios if family})
    checks.names(names, "scenarios' and families' names", len(names))


def suite_file(name: str) -> Path:
    if name not in SUITES:
        raise checks.unknown("suite", name, SUITES, "the path of a .toml file")
    return Path(__file__).with_name(f"{name}.json")


def load_suite(suite: str | Suite) -> Suite:
    return suite if isinstance(suite, Suite) else Suite.read(suite_file(suite))
