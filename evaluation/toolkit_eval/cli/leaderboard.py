"""toolkit-gym leaderboard"""

import sys
from contextlib import redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from toolkit_eval.cli import options
from toolkit_eval.cli.benchmark import Scheduler, chosen_workers

if TYPE_CHECKING:
    from toolkit_eval.leaderboard.board import Board

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Add, verify and rank entries.")

BoardFolder = Annotated[Path, typer.Option("--board", metavar="DIR", help="The board's folder.")]
SOURCE_HELP = "An entry's file, or a folder that benchmark wrote."


class Given(StrEnum):
    model = "model"
    observations = "observations"


@app.command()
def add(
    sources: Annotated[list[Path], typer.Argument(metavar="SOURCE...", help=SOURCE_HELP)],
    folder: BoardFolder = Path("leaderboard"),
    name: Annotated[str | None, typer.Option(help="What the board calls it. By default its spec.")] = None,
    given: Annotated[Given | None, typer.Option(help="Whether it uses the hypotheses or the prior.")] = None,
    training_steps: Annotated[
        int | None, typer.Option(min=0, max=10**18, help="The most periods it trained for one scenario.")
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace an entry of the same name.")] = False,
    json: options.Json = False,
) -> None:
    """Put entries on a board, beside the built-in agents. Runs no entry's code."""
    from toolkit_eval.leaderboard.board import Board, read_entries

    entries = [entry for source in sources for entry in read_entries(source)]
    entries = [entry.described(name, given and given.value, training_steps) for entry in entries]
    board = Board(folder)
    board.add(entries, replace=replace)
    _show(board, sorted({entry.suite for entry in entries}), json)


@app.command()
def build(folder: BoardFolder = Path("leaderboard"), json: options.Json = False) -> None:
    """Show a board, and write its Markdown and HTML pages. Runs no entry's code."""
    from toolkit_eval.leaderboard.board import Board

    board = Board(folder)
    board.build()
    _show(board, board.shown, json)


@app.command()
def verify(
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help=SOURCE_HELP)],
    agent: Annotated[
        str | None, typer.Option(metavar="SPEC", help="The spec to run, if the agent's file has moved.")
    ] = None,
    workers: options.Workers = None,
    scheduler: Scheduler = None,
    json: options.Json = False,
) -> None:
    """Check an entry. This RUNS THE CODE that it names, but for quick-v0, whose entries hold the actions."""
    from toolkit_eval.leaderboard import verification
    from toolkit_eval.leaderboard.board import read_entries

    entries, reports = read_entries(source), []
    if agent and len(entries) > 1:
        raise options.bad_input(f"--agent stands for one agent, but {source} has {len(entries)} entries")
    with redirect_stdout(sys.stderr), chosen_workers(workers, scheduler) as chosen:  # agents may print
        for entry in entries:
            print(f"Checking {agent or entry.agent!r}")
            reports.append((entry, verification.verify(entry, agent=agent, workers=chosen)))
    verified = not any(faults for _, faults in reports)
    if json:
        details = [{"name": e.name, "suite": e.suite, "differences": faults} for e, faults in reports]
        options.print_json({"verified": verified, "entries": details})
    else:
        for entry, faults in reports:
            verdict = "NOT verified" if faults else "verified"
            print(f"{entry.name!r} on {entry.suite}: {verdict}", *faults, sep="\n  ")
    if not verified:
        raise typer.Exit(1)


def _show(board: "Board", suites: list[str], json: bool) -> None:
    if json:
        options.print_json(board.to_json())
    else:
        print(f"{board.text(suites)}\n\nWrote {board.folder / 'leaderboard.html'} and leaderboard.md")
