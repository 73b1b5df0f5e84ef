"""One self-contained HTML page. Beside it, each table is CSV and LaTeX, and each figure PDF and SVG."""

import base64
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.figure import Figure

from toolkit_eval import analysis, plots
from toolkit_eval.reporting import analysis_tables as tables
from toolkit_eval.reporting import html, hypothesis_tables
from toolkit_eval.reporting.decision_tables import decision_tables
from toolkit_eval.results.comparison import Comparison
from toolkit_eval.results.storage import FIGURES, PAGE, REPORT_FILES, TABLES
from toolkit_eval.tables import Table
from toolkit_gym import ToolkitProblem, store
from toolkit_gym.worlds.prospects import MOST_GROUPS

WIDTH = 4  # inches, of every figure: a phone's screen, or a column of a paper
MANY_TABLES = 15  # with more, the page opens with their list


@dataclass(frozen=True)
class Section:
    """Its figures, with their captions, and its tables are keyed by the stems of their files."""

    title: str
    text: str = ""
    figures: dict[str, tuple[str, Figure]] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)


def write_report(result: Comparison, folder: str | os.PathLike[str]) -> Path:
    """Write the report of one comparison, and return the path of its page."""
    with store.new_files(Path(folder), *REPORT_FILES) as draft:
        draft_report(result, draft)
    return Path(folder, PAGE)


def draft_report(result: Comparison, folder: Path) -> None:
    parts = [_ranking, _decisions, _through_time, _by_hypothesis] if result else [_ranking]
    draft_page(result.title, [section for part in parts if (section := part(result))], folder)


def draft_page(title: str, sections: Sequence[Section], folder: Path) -> None:
    pictures = {}
    (folder / FIGURES).mkdir()
    for section in sections:
        for stem, table in section.tables.items():
            table.save(folder / TABLES / f"{stem}.csv")
            table.save(folder / TABLES / f"{stem}.tex")
        for stem, (_, figure) in section.figures.items():
            (folder / FIGURES / f"{stem}.svg").write_bytes(svg := plots.saved(figure, "svg"))
            figure.set_layout_engine("none")  # it is laid out now, which takes half of the time
            (folder / FIGURES / f"{stem}.pdf").write_bytes(plots.saved(figure, "pdf"))
            pictures[stem] = base64.b64encode(svg).decode()
    is_long = sum(len(section.tables) for section in sections) > MANY_TABLES
    page = html.render(
        PAGE,
        title=title,
        sections=sections,
        pictures=pictures,
        lists_tables=is_long,
        tables=TABLES,
        figures=FIGURES,
    )
    (folder / PAGE).write_text(page, encoding="utf-8", errors="replace")  # a model can write anything


def _ranking(result: Comparison) -> Section:
    section = Section("Ranking", tables={"ranking": result.table()})
    if result:
        section.figures["returns"] = "Each agent's return.", plots.plot_returns(result, title="", width=WIDTH)
    if len(result.ranked()) > 1:
        caption = "When the gaps to the leader open, with 95% bands."
        section.figures["shortfalls"] = caption, plots.plot_shortfalls(result, width=WIDTH)
    if len(result) > 1:
        ranks = {name: str(rank) for name, rank in analysis.ranks(result, bounds=False).items()}
        rows = [*tables.t_rows(result), tables.Row(["rank"], result, ranks)]
        notes = [tables.T_NOTE, tables.RANKS_NOTE]
        section.tables["t-statistics"] = tables.by_agent("Paired t-statistics", ["agent"], rows, notes)
    return section


def _decisions(result: Comparison) -> Section | None:
    text = "Each decision is set against the best one for what the agent had seen, so luck plays no part."
    return Section("Decisions", text, tables=found) if (found := decision_tables(result)) else None


def _through_time(result: Comparison) -> Section:
    last = result.problem.horizon - 1
    payoffs = tables.payoff_rows(result, sorted({min(period, last) for period in (0, 1, 4, 8, 16, 32, last)}))
    settling = "The period by which episodes reach their final choice"
    return Section(
        "Through time",
        "An agent can lose by paying too much to learn early, or by settling on a poor choice.",
        {"payoffs": ("Average reward by period.", plots.plot_payoffs(result, width=WIDTH))},
        {
            "payoffs": tables.by_agent("Average reward by period", ["period"], payoffs),
            "settling": tables.by_agent(
                settling, ["episodes"], tables.settling_rows(result), tables.settling_notes(result)
            ),
            "final-choices": tables.final_kits_table("Where episodes end", result),
        },
    )


def _by_hypothesis(result: Comparison) -> Section | None:
    if not isinstance(result.problem, ToolkitProblem) or len(result.hypothesis_names) == 1:
        return None
    if not result.hypothesis_names:
        why = f"there are {result.problem.n_hypotheses:,} hypotheses, and the limit is {MOST_GROUPS}"
        why = "the truth changes within an episode" if result.truth and result.truth.transition else why
        return Section("By hypothesis", f"These episodes cannot be grouped, as {why}.")
    found = {"by-hypothesis": hypothesis_tables.hypothesis_table(result, hypothesis_tables.MOST_ROWS)}
    if len(result.ranked()) > 1:
        found["differences"] = hypothesis_tables.differences_table(result)
    return Section("By hypothesis", tables=found | {"hit-rates": hypothesis_tables.hit_rates_table(result)})
