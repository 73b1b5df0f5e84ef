"""The `toolkit-gym` command. A subcommand imports its heavy parts when run."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from toolkit_eval.cli import (
    benchmark,
    compare,
    describe,
    gittins,
    grade,
    leaderboard,
    reproduce,
    saved,
    solve,
    train,
    tune,
)

app = typer.Typer(
    add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)
app.command("compare")(compare.command)
app.command("describe")(describe.command)
app.command("replay")(saved.replay_command)
app.command("table")(saved.table_command)
app.command("grade")(grade.command)
app.command("tune")(tune.command)
app.command("reproduce")(reproduce.command)
app.command("solve")(solve.command)
app.command("gittins")(gittins.command)
app.command("train")(train.command)
app.command("benchmark")(benchmark.command)
app.add_typer(leaderboard.app, name="leaderboard")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("toolkit-gym"))
        raise typer.Exit


@app.callback()
def _toolkit_gym(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Score agents on the toolkit problem, against a certified optimum."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not lose the table.
        sys.stdout.reconfigure(errors="replace")
    atexit.register(gc.freeze)  # a last collection would take a tenth of a second
    try:
        app(prog_name="toolkit-gym")
    except (ValueError, OSError) as error:
        from toolkit_gym.errors import InputError

        if not isinstance(error, InputError | OSError):
            raise  # a bug, whose traceback is wanted
        sys.exit(f"Error: {error}")
