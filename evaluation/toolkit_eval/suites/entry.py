"""An entry: one agent's scores on one suite, small enough to keep in git. Reading one runs no code."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field

from toolkit_eval.documents import Document, Record
from toolkit_eval.results.agent_result import AgentResult
from toolkit_eval.results.statistics import estimate, half_width
from toolkit_eval.suites.suite import SUITES, Suite, load_suite
from toolkit_gym import InputError, checks
from toolkit_gym.worlds.base import Estimate

BATCHES = 50

Given = Literal["model", "observations", "states"]
Name = Annotated[str, Field(min_length=1, max_length=1000)]
Return = Annotated[float, Field(ge=-1e12, le=1e12)]
Error = Annotated[float, Field(ge=0, le=1e12)]


def training_stderr(means: Sequence[float]) -> float:
    """Of the mean over some training seeds; 0 for one or none."""
    return estimate(np.array(means)).stderr if len(means) > 1 else 0.0


class Scores(Record):
    """One scenario's scores.

    Attributes:
        batches: The means of consecutive episodes, for pairing with others'.
        seeds: Each training seed's mean, if there are several. `stderr` then covers their spread too.
    """

    parameters: dict[str, Any]
    mean: Return
    stderr: Error
    raw_mean: Return
    raw_stderr: Error
    hit_rate: Annotated[float, Field(ge=0, le=1)]
    batches: Annotated[list[Return], Field(min_length=2, max_length=BATCHES)]
    counts: dict[Literal["tokens", "unreadable"], Annotated[int, Field(ge=0, le=10**18)]] = Field(
        default_factory=dict
    )
    seeds: list[Return] = Field(default_factory=list)

    @property
    def evaluation_stderr(self) -> float:
        return math.sqrt(max(self.stderr**2 - training_stderr(self.seeds) ** 2, 0))

    @classmethod
    def over_seeds(cls, each: Sequence["Scores"], parameters: dict[str, Any]) -> "Scores":
        """The seeds play the same episodes, so the luck of those does not average out."""
        keys = "mean", "stderr", "raw_mean", "raw_stderr", "hit_rate", "batches"
        found = {key: np.mean([getattr(scores, key) for scores in each], axis=0).tolist() for key in keys}
        for mean, stderr in ("mean", "stderr"), ("raw_mean", "raw_stderr"):
            found[stderr] = math.hypot(found[stderr], training_stderr([getattr(one, mean) for one in each]))
        counts = {key: sum(scores.counts[key] for scores in each) for key in each[0].counts}
        return Scores(**found, parameters=parameters, counts=counts, seeds=[scores.mean for scores in each])

    @classmethod
    def of(cls, result: AgentResult, parameters: dict[str, Any], graded: bool = False) -> "Scores":
        found = {
            key: getattr(result, key) for key in ("mean", "stderr", "raw_mean", "raw_stderr", "hit_rate")
        }
        scores = result.scores
        if graded and result.bellman:
            found, scores = found | result.bellman._asdict(), result.bellman_scores
        batches = np.array_split(scores, min(BATCHES, len(scores)))
        found |= {
            "parameters": parameters,
            "batches": [round(float(batch.mean()), 7) for batch in batches],
            "counts": {
                key: getattr(result, key) for key in ("tokens", "unreadable") if key in result.columns
            },
        }
        if not graded:
            return Scores(**found)
        noise = min(estimate(scores).stderr, found["stderr"])
        return GradedScores(**found, noise=noise, actions=result.columns["choices"].tolist())


class GradedScores(Scores):
    """Here `mean` comes from Bellman gaps.

    Attributes:
        noise: `stderr` without its allowance for episodes that were not seen.
        actions: Each episode's kits, as integers.
    """

    noise: Error
    actions: list[list[Annotated[int, Field(ge=0, lt=1 << 32)]]]


class Headline(Record):
    """A suite's score, and its 95% interval."""

    score: float
    stderr: float
    low: float
    high: float

    @classmethod
    def of(cls, suite: Suite, returns: Mapping[str, Scores]) -> Self | None:
        returns = {s.name: returns[s.name] for s in suite.scenarios if s.name in returns}
        estimates = {
            name: Estimate(scores.mean, scores.evaluation_stderr) for name, scores in returns.items()
        }
        graded = {name: scores for name, scores in returns.items() if isinstance(scores, GradedScores)}
        # The allowance for a few unseen episodes is made once for the whole suite, where it is largest.
        for name in sorted(graded, key=lambda name: graded[name].stderr ** 2 - graded[name].noise ** 2)[:-1]:
            estimates[name] = Estimate(graded[name].mean, graded[name].noise)
        found = suite.score(estimates)
        if found is None:
            return None
        stderr, margin = found.stderr, half_width(found.stderr, suite.episodes)
        if seeds := seed_scores(suite, returns):  # they are few, so their part has its own degrees of freedom
            training = training_stderr(seeds)
            stderr, margin = (
                math.hypot(stderr, training),
                math.hypot(margin, half_width(training, len(seeds))),
            )
        return cls(score=found.mean, stderr=stderr, low=found.mean - margin, high=found.mean + margin)


def seed_scores(suite: Suite, returns: Mapping[str, Scores]) -> list[float]:
    """Each training seed's score, if there are several. The returns must cover the suite."""
    points = suite.points
    gains = [points[s.name] * (np.array(returns[s.name].seeds) - s.zero) for s in suite.scenarios]
    return np.sum(gains, axis=0).tolist()


class Entry(Document):
    """One agent on one suite.

    Attributes:
        format: In format 1, a mean has all of its luck taken off, and an error allows for nothing unseen.
        name: What the board calls the agent.
        agent: The spec that builds it, with its parameters.
        code: A hash of the user's Python files, if the spec names a file or a module.
        given: `model` if it uses the hypotheses or the prior, `observations` if it uses neither, and
            `states` if it is shown whole states, as Ideal is.
        given_note: The agent's own words on that.
        training_steps: The most that it trained for any one scenario; None if it states none.
        cpu_seconds: On a timed suite, what building the agent and playing took.
        headline: None unless it covers every scenario.
        own_suite: The whole suite, if it is a user's own.
    """

    format: Annotated[int, Field(ge=1, le=2)] = 2
    suite: Name
    suite_fingerprint: str
    episodes: Annotated[int, Field(ge=2)]
    seed: int
    name: Name
    agent: Name
    code: str | None
    given: Given
    given_note: str
    training_steps: Annotated[int, Field(ge=0, le=10**18)] | None
    cpu_seconds: Error | None = None
    version: str
    headline: Headline | None
    scenarios: Annotated[dict[str, GradedScores | Scores], Field(min_length=1)]
    own_suite: Suite | None = None

    @property
    def training_seeds(self) -> int:
        return max(len(scores.seeds) for scores in self.scenarios.values()) or 1

    @property
    def pinned_suite(self) -> Suite:
        """The suite that it names, with that suite's own episodes and seed."""
        return self.own_suite if self.own_suite and self.suite not in SUITES else load_suite(self.suite)

    def has_play_of(self, other: "Entry") -> bool:
        """Whether the two come from the same choices in the same episodes, in whichever formats."""
        # Machines differ in the last digits of a sum.
        return self.scenarios.keys() == other.scenarios.keys() and all(
            np.isclose(scores.raw_mean, other.scenarios[name].raw_mean, rtol=1e-9, atol=0)
            for name, scores in self.scenarios.items()
        )

    def described(
        self, name: str | None = None, given: str | None = None, training_steps: int | None = None
    ) -> Self:
        """A copy with what its author says of it. The scores stay as they are."""
        if name is not None and not (name.strip() and len(name) <= 100):
            raise InputError("an entry's name must have from 1 to 100 characters")
        if given is not None and self.given == "states":
            raise InputError(f"{self.name} is shown whole states, and cannot be entered as anything else")
        said = {"name": name, "given": given, "training_steps": training_steps}
        return self.model_validate(self.model_dump() | {k: v for k, v in said.items() if v is not None})

    def suite_as_run(self, suite: Suite | None = None) -> Suite:
        """Its suite with this entry's episodes and seed, once that is known to be the one that was run."""
        suite = suite or self.pinned_suite
        as_run = suite.changed(self.episodes, self.seed)
        known = {scenario.name for scenario in suite.scenarios}
        if as_run.fingerprint != self.suite_fingerprint or not self.scenarios.keys() <= known:
            raise InputError(f"{self.name} was not run on {suite.name} as this toolkit-gym defines it")
        if any(len(scores.batches) != min(BATCHES, self.episodes) for scores in self.scenarios.values()):
            raise InputError(f"the entry of {self.name} has the wrong number of batches")
        if len({len(scores.seeds) for scores in self.scenarios.values()}) > 1:
            raise InputError(f"the entry of {self.name} has other training seeds in some scenarios")
        if any(isinstance(scores, GradedScores) != suite.graded for scores in self.scenarios.values()):
            raise InputError(
                f"the entry of {self.name} {'lacks' if suite.graded else 'should not hold'} its actions"
            )
        return as_run


def suite_of(entries: Sequence[Entry]) -> Suite:
    """The one that they all ran, under names that differ."""
    if len({entry.suite_fingerprint for entry in entries}) != 1:
        raise InputError("expected entries of one suite, with the same episodes and seed")
    checks.names([entry.name for entry in entries], "entries' names", len(entries))
    return entries[0].suite_as_run()
