"""One agent across a suite: its run on each scenario that it covers, and its entry."""

import time
from dataclasses import replace
from importlib.metadata import version
from typing import Any, NamedTuple

from toolkit_agents.loading.specs import AgentSpec, resolve
from toolkit_agents.loading.trained import SEED
from toolkit_eval.results.comparison import Comparison, plain
from toolkit_eval.results.failure import Failure
from toolkit_eval.running.harness import Run, failure_to_build
from toolkit_eval.suites.entry import Entry, Given, Headline, Scores
from toolkit_eval.suites.identity import Identity, watching_reads
from toolkit_eval.suites.suite import Suite
from toolkit_gym import DoesNotFit, InputError, Problem, checks

GIVEN: dict[str, Given] = {"model": "model", "observations": "observations", "model-free": "observations"}
BY_KNOWLEDGE = ("observations", "model", "states")


class Contestant:
    """An agent that fits only some scenarios sits the others out. One that fits none is refused.

    Attributes:
        runs: By slot, which is the scenario's place in the suite; further training seeds follow in turn.
        failures: Its runs share this, so that all stop when one fails.
    """

    def __init__(self, name: str, suite: Suite, problems: list[Problem], concurrency: int = 1) -> None:
        self.name, self.suite, self._concurrency = name, suite, concurrency
        self.runs: dict[int, Run] = {}
        self.failures: dict[str, Failure] = {}
        self.refusals: list[str] = []
        self._claims: list[_Claims] = []
        started = time.process_time()
        with watching_reads() as opened:
            spec = resolve(name, problems[0])
            self.seeds = _training_seeds(spec, suite)
            for place, problem in enumerate(problems):
                # A user's files are read once, so an edit made meanwhile cannot reach half of the scenarios.
                spec = resolve(name, problem) if spec.built_in else spec
                members = [replace(spec, parameters=spec.parameters | {SEED: seed}) for seed in self.seeds]
                if not self.failures:
                    self._enter(members or [spec], place, problem)
        if not (self.runs or self.failures):
            raise DoesNotFit(self.refusals[0])
        self.identity, self._building_seconds = Identity.of(spec, opened), time.process_time() - started

    def _enter(self, members: list[AgentSpec], place: int, problem: Problem) -> None:
        scenario = self.suite.scenarios[place]
        try:
            self._claims += [_Claims.of(spec.build(problem)) for spec in members]
        except (DoesNotFit, NotImplementedError) as refusal:
            self.refusals.append(f"{self.name} does not play {scenario.name}: {refusal}")
            return
        except (Exception, SystemExit) as error:
            self.failures[self.name] = failure_to_build(members[0], error)
            return
        for member, spec in enumerate(members):
            run = Run(
                problem,
                [spec],
                episodes=self.suite.episodes,
                seed=self.suite.seed_of(scenario),
                truth=scenario.truth,
                concurrency=self._concurrency,
                graded=self.suite.graded,
                checked=not self.runs,
            )
            self.failures.update(run.failures)
            self.runs[member * len(self.suite.scenarios) + place], run.failures = run, self.failures

    def check_claims(self) -> None:
        for claims in self._claims:
            if claims.given is None:
                raise InputError(
                    f'{self.name} must set given to "model" or "observations", not {claims.said!r}; '
                    "put any other words in given_note"
                )

    def entry(self, results: dict[int, Comparison], own_suite: Suite | None) -> Entry:
        """`results` are those of `runs`, by slot."""
        found: dict[str, list[Scores]] = {}
        for slot, result in results.items():
            scores = Scores.of(result[self.name], plain(result[self.name].parameters), self.suite.graded)
            found.setdefault(self.suite.scenarios[slot % len(self.suite.scenarios)].name, []).append(scores)
        scenarios = {
            name: Scores.over_seeds(each, each[0].parameters | {SEED: self.seeds}) if each[1:] else each[0]
            for name, each in found.items()
        }
        seconds = (self._building_seconds + sum(run.seconds for run in self.runs.values())) / (
            len(self.seeds) or 1
        )
        return Entry(
            suite=self.suite.name,
            suite_fingerprint=self.suite.fingerprint,
            episodes=self.suite.episodes,
            seed=self.suite.seed,
            name=self.name,
            agent=self.name,
            code=self.identity.code,
            given=max((claims.given or "model" for claims in self._claims), key=BY_KNOWLEDGE.index),
            given_note="; ".join(dict.fromkeys(claims.note for claims in self._claims if claims.note)),
            training_steps=max(
                (c.training_steps for c in self._claims if c.training_steps is not None), default=None
            ),
            cpu_seconds=round(seconds, 1) if self.suite.timed else None,
            version=version("toolkit-gym"),
            headline=Headline.of(self.suite, scenarios),
            scenarios=scenarios,
            own_suite=own_suite,
        )


def _training_seeds(spec: AgentSpec, suite: Suite) -> list[Any]:
    """Those that the agent is to be built with in turn; none if it is built once."""
    if not isinstance(seeds := spec.parameters.get(SEED), list | tuple):
        return []
    checks.names(seeds, "training seeds", checks.whole_number(len(seeds), "the number of training seeds"))
    if suite.graded and len(seeds) > 1:
        raise InputError(f"an entry of {suite.name} holds its actions, so give it one {SEED}")
    return list(seeds)


class _Claims(NamedTuple):
    """What an agent says of itself, in one scenario. `given` is None if what it `said` is no known word."""

    said: Any
    given: Given | None
    note: str
    training_steps: int | None

    @classmethod
    def of(cls, agent: Any) -> "_Claims":
        word = GIVEN.get(str(agent.given).lower().replace(" ", "-"))
        if (steps := getattr(agent, "training_steps", None)) is not None:
            whole = int(steps) if isinstance(steps, float) and steps.is_integer() else steps
            steps = checks.whole_number(whole, "an agent's training_steps", 0, 10**18)
        given: Given | None = "states" if getattr(agent, "sees_states", False) else word
        return cls(agent.given, given, str(getattr(agent, "given_note", "")), steps)
