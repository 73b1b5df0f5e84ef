"""Where agents lost return, decision by decision."""

from dataclasses import replace

from toolkit_agents.registry import record_of
from toolkit_eval.grading import grades_of, is_graded_unasked
from toolkit_eval.replays import replay
from toolkit_eval.results.comparison import Comparison
from toolkit_eval.results.grades import CAUSE_NOTE, COST_NOTE, MISTAKE_COLUMNS, Grades, losses_table
from toolkit_eval.tables import Table

MOST_PERIODS = 30  # of an episode, in a report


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
    if not mistakes:
        del tables["mistakes"]
    # One's own agents are what a reader came for; failing those, the leader.
    own = [name for name in names if not (record := record_of(result[name].built_in)) or record.remote]
    for number, name in enumerate(own or [max(names, key=lambda name: result[name].mean)], 1):
        tables[f"worst-episode-{number}"] = _worst_episode(result, name, grades[name])
    return tables


def _worst_episode(result: Comparison, name: str, grades: Grades) -> Table:
    table = replay(result, name, grades.worst_episode).table()
    more = [f"The first {MOST_PERIODS} periods; toolkit-gym replay shows all."] * (
        len(table.rows) > MOST_PERIODS
    )
    return Table(
        f"The worst episode of {table.title}", table.columns, table.rows[:MOST_PERIODS], [*table.notes, *more]
    )
