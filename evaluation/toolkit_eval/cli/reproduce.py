"""toolkit-gym reproduce"""

from pathlib import Path
from typing import Annotated

import typer

from toolkit_eval.cli import options


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for report.html and its tables.")],
    quick: Annotated[bool, typer.Option("--quick", help="Use far fewer episodes than the paper.")] = False,
    extended: Annotated[
        bool,
        typer.Option("--extended", help="Add ADP2, and solve each scenario so that `optimal` plays too."),
    ] = False,
    seed: options.Seed = 0,
    workers: options.Workers = None,
) -> None:
    """Remake Tables 1 to 17 of Francetich and Kreps as one HTML report."""
    from toolkit_eval.paper.claims import claims_table
    from toolkit_eval.paper.reproduction import reproduce

    page, claims = reproduce(
        out, quick=quick, extended=extended, seed=seed, workers=options.worker_count(workers)
    )
    print(f"{claims_table(claims)}\n\nThe report is {page}")
