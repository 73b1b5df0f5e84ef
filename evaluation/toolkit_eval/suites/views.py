"""Entries as ranked tables: for a suite's headline score, for a family, and for one scenario."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from toolkit_eval.results.statistics import half_width
from toolkit_eval.suites.entry import Entry, Headline, seed_scores
from toolkit_eval.suites.ranking import above_bound, shared_ranks
from toolkit_eval.suites.suite import Scenario, Suite
from toolkit_eval.tables import Cell, Number, Table, bounds, margin
from toolkit_gym.arrays import Floats
from toolkit_gym.worlds.base import Estimate

UNRANKED = ("bound", "unranked", "flagged", "partial")  # in the order they are listed
RANK_NOTE = "±: a 95% interval. Agents that paired tests cannot tell apart share a rank."
SEEDS_NOTE = "With several training seeds, the score is their mean, and its interval covers their spread too."
CPU_NOTE = (
    "CPU s: to build the agent and play the whole suite, on its author's machine. Training is left out."
)


@dataclass(frozen=True)
class Row:
    """`rank` is a number, or the reason that there is none."""

    entry: Entry
    score: float | None = None
    margin: float | None = None
    batches: Floats = field(default_factory=lambda: np.empty(0))
    seeds: list[float] = field(default_factory=list)
    details: dict[str, Cell] = field(default_factory=dict)
    rank: int | str = "partial"
    flag: str = ""
    plain: Estimate | None = None  # the score by the plain average, where Bellman gaps rank

    def cells(self) -> dict[str, Cell]:
        entry, steps = self.entry, self.entry.training_steps
        return {
            "rank": self.rank,
            "agent": entry.name,
            "score": "" if self.score is None else Number(self.score, "z.2f"),
            "±": "" if self.margin is None else margin(self.margin, ".2f"),
            "plain score": "" if self.plain is None else Number(self.plain.mean, "z.1f"),
            "± plain": ""
            if self.plain is None
            else margin(half_width(self.plain.stderr, entry.episodes), ".1f"),
            "given": entry.given,
            "training steps": "" if steps is None else Number(steps, ","),
            "training seeds": entry.training_seeds if entry.training_seeds > 1 else "",
            "CPU s": "" if entry.cpu_seconds is None else Number(entry.cpu_seconds, ",.1f"),
            **{key: self._total(key) for key in ("tokens", "unreadable")},
            **self.details,
            "flag": self.flag,
        }

    def _total(self, key: Any) -> Cell:
        counts = [scores.counts[key] for scores in self.entry.scenarios.values() if key in scores.counts]
        return Number(sum(counts), ",") if counts else ""

    def to_json(self) -> dict[str, Any]:
        ranked = isinstance(self.rank, int)
        return {
            "name": self.entry.name,
            "rank": self.rank if ranked else None,
            "unranked": None if ranked else self.rank,
            "score": self.score,
            "margin": self.margin,
            "given": self.entry.given,
            "flag": self.flag or None,
        }


@dataclass(frozen=True)
class View:
    """`suite` holds only the scenarios that are scored, and `part` names them, unless that is all."""

    suite: Suite
    part: str
    rows: list[Row]
    title: str
    notes: list[str]

    @property
    def band(self) -> tuple[float, float] | None:
        """The scores between which the optimum lies."""
        optima = {s.name: optimum for s in self.suite.scenarios if (optimum := s.optimum)}
        low, high = (
            self.suite.score({name: Estimate(ends[end]) for name, ends in optima.items()}) for end in (0, 1)
        )
        return (round(low.mean, 6), round(high.mean, 6)) if low and high and not self.suite.graded else None

    def table(self) -> Table:
        rows = [row.cells() for row in self.rows]
        keys = [key for key in rows[0] if any(row[key] != "" for row in rows)] if rows else ["agent"]
        band = (
            ["The optimum scores between {} and {}.".format(*bounds(*self.band, places=1))]
            if self.band
            else []
        )
        return Table(self.title, keys, [[row[key] for key in keys] for row in rows], [*band, *self.notes])


def headline_view(suite: Suite, entries: Sequence[Entry]) -> View:
    title = f"{suite.name}: {suite.episodes:,} episodes in each of {len(suite.scenarios)} scenarios"
    rows = [_row(suite, entry) for entry in entries]
    return View(suite, "", _ranked(suite, rows), title, [f"score: {suite.scale}", *_notes(suite, entries)])


def part_views(suite: Suite, entries: Sequence[Entry]) -> list[View]:
    """One for each family, and for each scenario that is in none."""
    by_family = [_family_view(part, name, entries) for name, part in suite.families.items()]
    return by_family + [scenario_view(suite, s, entries) for s in suite.scenarios if not s.family]


def _family_view(part: Suite, name: str, entries: Sequence[Entry]) -> View:
    rows = [row for entry in entries if (row := _row(part, entry)).score is not None]
    title = f"{part.name}, {name}: {part.episodes:,} episodes in each of {len(part.scenarios)} scenarios"
    return View(part, name, _ranked(part, rows), title, _notes(part, entries))


def scenario_view(suite: Suite, scenario: Scenario, entries: Sequence[Entry]) -> View:
    rows, part = [], suite.part([scenario])
    for entry in entries:
        if scores := entry.scenarios.get(scenario.name):
            details: dict[str, Cell] = {
                "mean": Number(scores.mean, ".4f"),
                "hit rate": Number(scores.hit_rate, ".1%"),
                "parameters": ", ".join(f"{name}={value}" for name, value in scores.parameters.items()),
            }
            rows.append(replace(_row(part, entry), details=details))
    anchors = f"score: 0 is a mean return of {scenario.zero:.4f}, and 100 is one of {scenario.hundred:.4f}."
    title = f"{suite.name}, {scenario.name}: {suite.episodes:,} episodes"
    return View(part, scenario.name, _ranked(suite, rows), title, [anchors, *_notes(suite, entries)])


def _row(suite: Suite, entry: Entry) -> Row:
    """What the file claims as its headline is not taken on trust."""
    if not (headline := Headline.of(suite, entry.scenarios)):
        return Row(entry, details={"scenarios": f"{len(entry.scenarios)} of {len(suite.scenarios)}"})
    batches = np.sum(
        [np.multiply(entry.scenarios[name].batches, x) for name, x in suite.points.items()], axis=0
    )
    raw = {name: Estimate(scores.raw_mean, scores.raw_stderr) for name, scores in entry.scenarios.items()}
    row = Row(
        entry, headline.score, headline.high - headline.score, batches, seed_scores(suite, entry.scenarios)
    )
    return replace(row, details={"scenarios": ""}, plain=suite.score(raw) if suite.graded else None)


def _notes(suite: Suite, entries: Sequence[Entry]) -> list[str]:
    return (
        [RANK_NOTE]
        + [SEEDS_NOTE] * any(entry.training_seeds > 1 for entry in entries)
        + [CPU_NOTE] * suite.timed
    )


def _ranked(suite: Suite, rows: list[Row]) -> list[Row]:
    competitors: list[Row] = []
    others: list[Row] = []
    for row in sorted(rows, key=lambda row: (-(row.score or 0), row.entry.name)):
        if places := above_bound(suite, row.entry):
            more = f" and {len(places) - 1} more" if len(places) > 1 else ""
            others.append(replace(row, rank="flagged", flag=f"above the bound in {places[0]}{more}"))
        elif row.entry.given == "states":
            follows_prior = all(scenario.truth is None for scenario in suite.scenarios)
            others.append(replace(row, rank="bound" if follows_prior else "unranked"))
        else:
            (others if row.score is None else competitors).append(row)
    ranks = shared_ranks(
        np.array([row.score for row in competitors]),
        np.array([row.batches for row in competitors]),
        [row.seeds for row in competitors],
    )
    ranked = [replace(row, rank=int(rank)) for row, rank in zip(competitors, ranks, strict=True)]
    return ranked + sorted(others, key=lambda row: UNRANKED.index(str(row.rank)))
