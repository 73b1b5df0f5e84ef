"""A result, split by the hypothesis that was true."""

import numpy as np

from toolkit_eval.results.comparison import Comparison
from toolkit_eval.results.statistics import estimate, half_width
from toolkit_eval.tables import Cell, Interval, Number, Table, margin
from toolkit_gym import IndependentProblem
from toolkit_gym.arrays import Bools
from toolkit_gym.worlds.toolkit import toolkit_world

MOST_ROWS = 16  # in a report
HEADS = ["hypothesis", "best kit", "episodes"]


def hypothesis_table(result: Comparison, most: int | None = None) -> Table:
    """Each agent's return under each hypothesis, and its worst case."""
    returns = [agent.with_top_ups("expected") for agent in result.values()]
    rows = [
        [*first, *(Number(own[episodes].mean()) for own in returns)]
        for first, episodes, _ in _groups(result, most)
    ]
    worst = [result.worst_case(name) for name in result]
    rows.append(["worst case", "", "", *(Number(found.mean) for _, found in worst)])
    rows.append(["its standard error", "", "", *(margin(found.stderr, ".3f") for _, found in worst)])
    rows.append(["its hypothesis", "", "", *(hypothesis for hypothesis, _ in worst)])
    return Table("Return by hypothesis", [*HEADS, *result], rows, [naming_note(result)])


def differences_table(result: Comparison) -> Table:
    leader, *others = result.ranked()
    rows, of_leader = [], leader.with_top_ups("expected")
    differences = [agent.with_top_ups("expected") - of_leader for agent in others]
    for first, episodes, stake in _groups(result, MOST_ROWS):
        rows.append(row := [first[0]])
        for agent, difference in zip(others, differences, strict=True):
            leads = difference[episodes]
            lead, stderr = estimate(leads, stake * bool(agent.stake or leader.stake))
            row.append(Interval(Number(lead, "+.3f"), margin(half_width(stderr, len(leads)), ".3f")))
    note = "±: a 95% interval, from paired episodes."
    return Table(
        f"Return less that of {leader.name}, by hypothesis",
        [HEADS[0], *(a.name for a in others)],
        rows,
        [note],
    )


def hit_rates_table(result: Comparison) -> Table:
    hits = [agent.with_top_ups("hits") for agent in result.values()]
    rows = [
        [first[0], *(Number(own[episodes].mean(), ".1%") for own in hits)]
        for first, episodes, _ in _groups(result, MOST_ROWS)
    ]
    return Table("Episodes that end on the best kit, by hypothesis", [HEADS[0], *result], rows)


def naming_note(result: Comparison) -> str:
    problem, best = result.problem, "Its best kit is the one to keep if it is known to be true."
    if not isinstance(problem, IndependentProblem) or (result.truth and result.truth.regimes):
        return f"A hypothesis is one way that states may be drawn, under the problem's name for it. {best}"
    if "0" in problem.hypothesis_names[:1]:
        return (
            f"A hypothesis is named by its good tools: in 13 tools 1 and 3 are good, and in 0 none is. {best}"
        )
    return f"A hypothesis is named by that of each tool in turn, joined by +. {best}"


def _groups(result: Comparison, most: int | None) -> list[tuple[list[Cell], Bools, float]]:
    """Each row's first cells, episodes and stake. Past `most` rows, the rarest hypotheses share one."""
    some = next(iter(result.values()))
    drawn, prospects = some.with_top_ups("hypotheses"), toolkit_world(result.problem, result.truth).prospects
    places, counts = np.unique(drawn, return_counts=True)
    stakes = np.array(some.stakes.by_hypothesis if some.stakes else [0.0] * len(result.hypothesis_names))
    if most and len(places) > most:
        places = np.sort(places[np.argsort(-counts, kind="stable")[: most - 1]])
    groups = [
        (
            [result.hypothesis_names[h], result.problem.label(int(prospects.best_kits[h]))],
            drawn == h,
            stakes[h],
        )
        for h in places
    ]
    if (rest := ~np.isin(drawn, places)).any():
        groups.append(([f"{len(counts) - len(places)} others", ""], rest, stakes[drawn[rest]].max()))
    return [([*first, int(episodes.sum())], episodes, float(stake)) for first, episodes, stake in groups]
