"""The analyses of results, as tables with a column for each agent."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from toolkit_eval import analysis
from toolkit_eval.results.comparison import Comparison
from toolkit_eval.results.statistics import half_width
from toolkit_eval.tables import Cell, Interval, Number, Table, bounds, margin
from toolkit_gym import InputError

MOST_KITS = 16  # rows of final kits
MOST_NOTES = 12  # results whose settings a summary lists
T_NOTE = "A positive number means that the row's agent beat the column's."
RANKS_NOTE = "In brackets: the ranks that cannot be told from this one (|t| ≤ 2.5)."


class Row(NamedTuple):
    first: Sequence[Cell]
    result: Comparison
    cells: Mapping[str, Cell]  # by agent


def by_agent(title: str, heads: Sequence[str], rows: Sequence[Row], notes: Sequence[str] = ()) -> Table:
    """Each parameter that the agents used gets a last column, or a note if every row has the same."""
    names = list(
        dict.fromkeys(name for row in rows for name in row.result if any(name in r.cells for r in rows))
    )
    used = [_parameters_used(row.result) for row in rows]
    values = {key: {each[key] for each in used if key in each} for parameters in used for key in parameters}
    varying = [key for key, taken in values.items() if len(taken) > 1]
    constant = "; ".join(f"{key}={min(taken)}" for key, taken in values.items() if len(taken) == 1)
    body = [
        [*row.first, *(row.cells.get(name, "") for name in names), *(each.get(key, "") for key in varying)]
        for row, each in zip(rows, used, strict=True)
    ]
    return Table(
        title, [*heads, *names, *varying], body, [*notes, *[f"Parameters: {constant}."] * bool(constant)]
    )


def _parameters_used(result: Comparison) -> dict[str, str]:
    """Those that the agents' names do not already give."""
    return {
        f"{name} {key}": str(value)
        for name, agent in result.items()
        for key, value in agent.parameters.items()
        if f"{key}=" not in name
    }


def t_rows(result: Comparison, first: Sequence[Cell] = ()) -> list[Row]:
    t = analysis.t_statistics(result)
    return [
        Row(
            [*first, name],
            result,
            {other: Number(t[name, other], ".1f") for other in result if other != name},
        )
        for name in result
    ]


def payoff_rows(result: Comparison, periods: Iterable[int], first: Sequence[Cell] = ()) -> list[Row]:
    payoffs = analysis.payoffs_by_period(result)
    return [
        Row([*first, t], result, {name: Number(means[t]) for name, means in payoffs.items()}) for t in periods
    ]


def settling_rows(result: Comparison, first: Sequence[Cell] = ()) -> list[Row]:
    times = {name: analysis.settling_times(result, name) for name in result}
    last = result.problem.horizon - 1

    def reached(name: str, share: float) -> Cell:
        period = int(np.quantile(times[name], share, method="inverted_cdf"))
        return f"{last}+" if period == last > 0 else period

    shares = (0.25, 0.5, 0.75, 0.9, 1)
    return [
        Row([*first, f"{share:.0%}"], result, {name: reached(name, share) for name in result})
        for share in shares
    ]


def settling_notes(result: Comparison) -> list[str]:
    names = " and ".join(name for name in result if analysis.never_settles(result, name))
    note = f"For {names}, whose exploring never stops: when the posterior's myopic kit last changed."
    return [note] if names else []


def final_kits_table(title: str, result: Comparison) -> Table:
    shares = {name: analysis.final_kits(result, name) for name in result}
    overall: Counter[str] = Counter()
    for of_agent in shares.values():
        overall.update(of_agent)
    rows = [
        Row([kit], result, {name: Number(shares[name].get(kit, 0), ".1%") for name in result})
        for kit, _ in overall.most_common(MOST_KITS)
    ]
    if others := overall.keys() - {row.first[0] for row in rows}:
        rest = {
            name: Number(sum(share for kit, share in shares[name].items() if kit in others), ".1%")
            for name in result
        }
        rows.append(Row([f"{len(others):,} others"], result, rest))
    return by_agent(title, ["final choice"], rows)


def means_table(title: str, heads: Sequence[str], results: Mapping[tuple[Cell, ...], Comparison]) -> Table:
    """Each agent's mean in each of several results."""
    rows = [
        Row(first, r, {name: Number(agent.mean) for name, agent in r.items()}) for first, r in results.items()
    ]
    widest = max(half_width(agent.stderr, r.episodes) for r in results.values() for agent in r.values())
    return by_agent(title, heads, rows, [f"The widest 95% interval is ± {margin(widest, '.3f')}."])


def summary_table(results: Iterable[Comparison]) -> Table:
    """One table across several problems: each agent's mean and 95% margin in each result."""
    if not (results := list(results)):
        raise InputError("expected at least one result")
    names = dict.fromkeys(name for result in results for name in result)
    rows = [[name, *(_mean_of(name, result) for result in results)] for name in names]
    if any(result.optimum for result in results):
        uppers = [bounds(*result.optimum, places=3)[1] if result.optimum else "" for result in results]
        rows.append(["optimum, at most", *uppers])
    notes = ["±: a 95% interval.", *(f"{result.title}." for result in results[:MOST_NOTES])]
    return Table("Returns by problem", ["agent", *_headings(results)], rows, notes)


def _mean_of(name: str, result: Comparison) -> Cell:
    if not (agent := result.agents.get(name)):
        return ""
    return Interval(Number(agent.mean), margin(half_width(agent.stderr, result.episodes), ".3f"))


def _headings(results: Sequence[Comparison]) -> list[str]:
    """The problems' names, and as much more as it takes to tell the results apart."""
    headings = [result.problem.name for result in results]
    for details in (
        [f"discount {result.problem.discount}" for result in results],
        [f"horizon {result.problem.horizon}" for result in results],
        [result.truth.name if result.truth else "the prior" for result in results],
        [f"seed {result.seed}" for result in results],
        [f"result {number}" for number in range(1, len(results) + 1)],
    ):
        if len(set(zip(headings, details, strict=True))) > len(set(headings)):
            headings = list(map(", ".join, zip(headings, details, strict=True)))
    return headings
