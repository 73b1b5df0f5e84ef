"""Entries side by side, in each family or scenario of their suite."""

from collections.abc import Sequence

from toolkit_eval.suites.entry import Entry, Headline, suite_of
from toolkit_eval.suites.suite import Suite
from toolkit_eval.suites.views import headline_view
from toolkit_eval.tables import Cell, Interval, Number, Table, margin


def breakdown(suite: Suite, entries: Sequence[Entry]) -> Table:
    return (family_table if suite.families else scenario_table)(suite, entries)


def profiles(suite: Suite, entries: Sequence[Entry]) -> dict[str, dict[str, Headline | None]]:
    """Each agent's score in each family, and in each scenario that is in none. The best agent is first."""
    ordered = [row.entry for row in headline_view(suite, entries).rows]
    parts = suite.families | {s.name: suite.part([s]) for s in suite.scenarios if not s.family}
    return {e.name: {name: Headline.of(part, e.scenarios) for name, part in parts.items()} for e in ordered}


def family_table(suite: Suite, entries: Sequence[Entry]) -> Table:
    rows: list[list[Cell]] = [
        [agent, *(_score(found, "z.0f") if found else "" for found in profile.values())]
        for agent, profile in profiles(suite, entries).items()
    ]
    loners = [scenario.name for scenario in suite.scenarios if not scenario.family]
    return Table(f"{suite.name}: score by family", ["agent", *suite.families, *loners], rows)


def score_table(entries: Sequence[Entry]) -> Table:
    """Each agent's score and margin: in all, and in each family or scenario."""
    suite, rows = suite_of(entries), []
    found, by_name = profiles(suite, entries), {entry.name: entry for entry in entries}
    for name, profile in found.items():
        scores = [Headline.of(suite, by_name[name].scenarios), *profile.values()]
        rows.append([name, *(_interval(score) for score in scores)])
    notes = [f"score: {suite.scale}", "±: a 95% interval."]
    return Table(f"Scores on {suite.name}", ["agent", "overall", *next(iter(found.values()))], rows, notes)


def _interval(found: Headline | None) -> Cell:
    return Interval(_score(found, "z.1f"), margin(found.high - found.score, ".1f")) if found else ""


def scenario_table(suite: Suite, entries: Sequence[Entry]) -> Table:
    """Every agent's mean return in every scenario."""
    ordered = [row.entry for row in headline_view(suite, entries).rows]
    rows: list[list[Cell]] = []
    for scenario in suite.scenarios:
        found = [entry.scenarios.get(scenario.name) for entry in ordered]
        anchors = Number(scenario.zero), Number(scenario.hundred)
        rows.append([scenario.name, *anchors, *(Number(scores.mean) if scores else "" for scores in found)])
    columns = ["scenario", "score 0", "score 100", *(entry.name for entry in ordered)]
    return Table(f"{suite.name}: mean return by scenario", columns, rows)


def _score(found: Headline, style: str) -> Number:
    return Number(round(found.score, 4), style)  # a table of nothing but rounding errors would show them
