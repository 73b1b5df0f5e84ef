"""Where agents lost return, decision by decision."""

from collections.abc import Mapping
from dataclasses import replace

from toolkit_agents.registry import record_of
from toolkit_agents.solver.grading.grader import CAUSES
from toolkit_eval.grading import grades_of, is_graded_unasked
from toolkit_eval.replays import replay
from toolkit_eval.results.comparison import Comparison
from toolkit_eval.results.grades import COST_NOTE, MISTAKE_COLUMNS, Grades
from toolkit_eval.tables import Cell, Number, Table

MOST_PERIODS = 30  # of an episode, in a report
CAUSE_NOTE = (
    "Against the best kit, one that pays more now explores too little, and one that teaches more, too much."
)


def decision_tables(result: Comparison) -> dict[str, Table]:
    """By the stems of their files. There are none unless the run kept its actions."""
    names = [name for name in result if "choices" in result[name].columns and is_graded_unasked(result, name)]
    if not (grades := {name: grades_of(result, name) for name in names}):
        return {}
    mistakes = [[name, *row] for name, found in grades.items() for row in found.mistakes(3)]
    losses = losses_table("Return lost, by the kind of mistake", {n: g.losses for n, g in grades.items()})
    tables = {
        "losses": replace(losses, notes=[CAUSE_NOTE, grades[names[0]].accuracy_note]),
        "mistakes": Table("The costliest mistakes", ["agent", *MISTAKE_COLUMNS], mistakes, [COST_NOTE]),
    }
    # One's own agents are what a reader came for; failing those, the leader.
    own = [name for name in names if not (record := record_of(result[name].built_in)) or record.remote]
    for number, name in enumerate(own or [max(names, key=lambda name: result[name].mean)], 1):
        tables[f"worst-episode-{number}"] = _worst_episode(result, name, grades[name])
    return tables


def losses_table(title: str, losses: Mapping[str, Mapping[str, float]], style: str = ".4f") -> Table:
    rows: list[list[Cell]] = [
        [name, *(Number(loss, style) for loss in (*by_cause.values(), sum(by_cause.values())))]
        for name, by_cause in losses.items()
    ]
    return Table(title, ["agent", *CAUSES[1:], "in all"], rows, [CAUSE_NOTE])


def _worst_episode(result: Comparison, name: str, grades: Grades) -> Table:
    table = replay(result, name, grades.worst_episode).table()
    more = [f"The first {MOST_PERIODS} periods; toolkit-gym replay shows all."] * (
        len(table.rows) > MOST_PERIODS
    )
    return Table(
        f"The worst episode of {table.title}", table.columns, table.rows[:MOST_PERIODS], [*table.notes, *more]
    )
