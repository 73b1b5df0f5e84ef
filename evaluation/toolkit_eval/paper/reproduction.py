"""`reproduce`: the whole paper as one report."""

import os
import re
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from toolkit_eval import plots
from toolkit_eval.paper import tables
from toolkit_eval.paper.claims import Claim, check_claims, claims_table
from toolkit_eval.paper.experiments import QUICK, Experiments, Sizes, run_experiments
from toolkit_eval.reporting.analysis_tables import means_table
from toolkit_eval.reporting.report import WIDTH, Section, draft_page
from toolkit_eval.results.comparison import Comparison
from toolkit_eval.results.storage import PAGE, REPORT_FILES
from toolkit_gym import store


class Reproduction(NamedTuple):
    page: Path
    claims: list[Claim]


def reproduce(
    folder: str | os.PathLike[str],
    *,
    quick: bool = False,
    extended: bool = False,
    seed: int = 0,
    workers: int | Executor = 1,
    progress: bool = True,
) -> Reproduction:
    """Remake Tables 1 to 17, and write `report.html` with its tables and figures as files.

    `quick` uses far fewer episodes than the paper. `extended` adds ADP2, and solves each scenario so
    that the `optimal` agent plays too.
    """
    store.check_folder(Path(folder), *REPORT_FILES)
    sizes = QUICK if quick else Sizes()
    experiments = run_experiments(sizes, extended, seed, workers, progress)
    claims = check_claims(experiments, seed)
    introduction = Section(
        "Do we agree with the paper?",
        'This remakes "Choosing a good toolkit: Bayes-rule based heuristics", by Francetich and Kreps, '
        f"with {sizes.main:,} episodes a scenario and seed {seed}. Problem X-Y is Model X at cost Y a tool. "
        "A hypothesis is named by its good tools, so 0 has none. "
        "Our copy of the paper has only the captions of Tables 2 to 17, so the check is against the figures "
        "in its prose. Model 1's prior is fitted to some of those, and Model 2's probabilities are derived "
        "from others.",
        tables={"claims": claims_table(claims)},
    )
    sections = [introduction, *_sections(experiments, seed)]
    with store.new_files(Path(folder), *REPORT_FILES) as draft:
        draft_page("Choosing a good toolkit, reproduced", sections, draft)
    return Reproduction(Path(folder, PAGE), claims)


def _sections(experiments: Experiments, seed: int) -> list[Section]:
    def numbered(*numbers: int) -> dict[str, tables.Table]:
        return {f"table-{number:02}": getattr(tables, f"table_{number}")(experiments) for number in numbers}

    everyone = {
        key: replace(result, agents=result.agents | experiments.added[key].agents)
        for key, result in experiments.main.items()
    }
    colours = plots.colours_for(name for result in everyone.values() for name in result)

    def figures(
        stem: str, plot: Callable[..., Figure], results: Mapping[str, Comparison], caption: str
    ) -> dict[str, Any]:
        return {
            f"{stem}-{re.sub('[^a-z0-9.]+', '-', title)}": (caption, plot(result, colours, title, WIDTH))
            for title, result in results.items()
        }

    panels = {f"{name}, discount {discount}": result for (name, discount), result in everyone.items()}
    patient = {f"{name}, discount 0.99": result for name, result in tables.patient(experiments).items()}
    misspecified = {f"1-3, {label}": result for label, result in experiments.misspecified.items()}
    added = {tables.scenario(key): result for key, result in experiments.added.items()}
    return [
        Section(
            "Against the optimum",
            "The paper called the optimum out of reach. Here it measures the paper's agents, and ours.",
            figures("returns", plots.plot_returns, panels, "Returns."),
            {
                "gaps": tables.gaps(everyone),
                "added": means_table("Returns of the added agents", tables.SCENARIO, added),
            },
        ),
        Section("The problems", tables={"table-01": tables.table_1(), **tables.tables_2_and_3()}),
        Section("Overall performance", tables=numbered(4, 5, 6, 7) | {"table-08": tables.table_8(seed)}),
        Section(
            "Through time",
            figures=figures(
                "shortfalls", plots.plot_shortfalls, patient, "Gaps to the leader, with 95% bands."
            ),
            tables={"table-09": tables.table_9()} | numbered(10, 11, 12, 13, 14, 15),
        ),
        Section(
            "Robustness",
            figures=figures("returns", plots.plot_returns, misspecified, "No hypothesis is true."),
            tables=numbered(16, 17)
            | {
                "worst-cases": tables.worst_cases(experiments),
                "misspecified": tables.misspecified(experiments),
            },
        ),
    ]
