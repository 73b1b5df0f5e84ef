"""What a benchmark found."""

from dataclasses import dataclass, field, replace
from typing import Any

from toolkit_eval.documents import FORMAT
from toolkit_eval.results.comparison import Comparison
from toolkit_eval.results.failure import Failure
from toolkit_eval.results.storage import transcript_lines
from toolkit_eval.suites.breakdowns import breakdown
from toolkit_eval.suites.contestant import Contestant
from toolkit_eval.suites.entry import Entry, Headline
from toolkit_eval.suites.suite import Suite
from toolkit_eval.suites.views import headline_view


@dataclass(repr=False)
class SuiteResult:
    """Each agent's entry, by its spec. Printing it shows the ranked table."""

    suite: Suite
    own_suite: Suite | None = None  # as its file has it, if it is a user's own
    is_trial: bool = False
    entries: dict[str, Entry] = field(default_factory=dict)
    failures: dict[str, Failure] = field(default_factory=dict)
    _comparisons: dict[int, Comparison] = field(default_factory=dict)

    def add(self, contestant: Contestant) -> Entry | None:
        if contestant.failures:
            self.failures |= contestant.failures
            return None
        results = {slot: run.result() for slot, run in contestant.runs.items()}
        for slot, result in results.items():
            member, place = divmod(slot, len(self.suite.scenarios))
            name = contestant.name + (f", seed {contestant.seeds[member]}" if contestant.seeds[1:] else "")
            agents, specs = (
                {name: replace(result[contestant.name], name=name)},
                {name: result.specs[contestant.name]},
            )
            if others := self._comparisons.get(place):
                agents, specs = others.agents | agents, others.specs | specs
            self._comparisons[place] = replace(result, agents=agents, specs=specs)
        self.entries[contestant.name] = contestant.entry(results, self.own_suite)
        return self.entries[contestant.name]

    @property
    def scenarios(self) -> dict[str, Comparison]:
        """Each scenario as `compare` returns it, with every episode's score."""
        return {self.suite.scenarios[place].name: found for place, found in sorted(self._comparisons.items())}

    def transcripts(self, agent: str) -> str:
        found = ((name, result[agent]) for name, result in self.scenarios.items() if agent in result.agents)
        return "".join(transcript_lines(played, scenario=name) for name, played in found)

    def losses(self) -> dict[str, dict[str, float]]:
        """On a graded suite, the points that each agent lost to each kind of mistake."""
        from toolkit_eval.grading import grades_of  # it loads the solver

        points, worths = {}, self.suite.points
        for agent, entry in self.entries.items():
            if entry.headline and entry.given != "states":
                each = {name: grades_of(result, agent).losses for name, result in self.scenarios.items()}
                points[agent] = {
                    cause: sum(worths[name] * lost[cause] for name, lost in each.items())
                    for cause in next(iter(each.values()))
                }
        return points

    def to_json(self) -> dict[str, Any]:
        """The summary that `--json` prints, as plain data."""
        summary = {"name", "given", "training_steps", "cpu_seconds", "headline"}
        families = self.suite.families.items()
        return {
            "format": FORMAT,
            "suite": self.suite.name,
            "episodes": self.suite.episodes,
            "seed": self.suite.seed,
            "trial": self.is_trial,
            "agents": [entry.model_dump(include=summary) for entry in self.entries.values()],
            "scores": [
                {"name": name}
                | _score(entry.headline)
                | {
                    "families": {
                        family: _score(Headline.of(part, entry.scenarios)) for family, part in families
                    }
                }
                for name, entry in self.entries.items()
            ],
            "scenarios": [{"scenario": name} | found.to_json() for name, found in self.scenarios.items()],
            "failures": [{"name": name, "error": failure.message} for name, failure in self.failures.items()],
        }

    def __repr__(self) -> str:
        entries = list(self.entries.values())
        table = headline_view(self.suite, entries).table()
        notes = ["A trial, with other episodes or seeds: it cannot be entered."] if self.is_trial else []
        notes += [f"FAILED {name}: {failure.message}" for name, failure in self.failures.items()]
        tables = [breakdown(self.suite, entries), replace(table, notes=[*table.notes, *notes])]
        if self.suite.graded:
            from toolkit_eval.results.grades import losses_table  # it loads the solver

            tables.insert(1, losses_table(f"{self.suite.name}: points lost", self.losses(), ".1f"))
        return "\n\n".join(map(str, tables))


def _score(found: Headline | None) -> dict[str, float | None]:
    return {key: getattr(found, key, None) for key in ("score", "stderr")}
