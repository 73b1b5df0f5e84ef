"""The arguments, options and output that several commands share."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from toolkit_eval.results.failure import Failure


def bad_input(message: str) -> Exception:
    from toolkit_gym.errors import InputError  # importing that package at the top would slow --help

    return InputError(message)


def picture_path(path: Path | None) -> Path | None:
    """Checked before the work starts, so that none is lost."""
    if path is not None:
        if path.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg", ".jpeg"):
            raise bad_input(f"a plot's name must end in .png, .svg, .pdf or .jpg, not {path.name!r}")
        from toolkit_gym import store

        store.check_file(path)
    return path


def save_figure(figure: Any, path: Path) -> None:
    from toolkit_eval.plots import saved
    from toolkit_gym import store

    store.write(path, saved(figure, path.suffix[1:].lower()))


ProblemName = Annotated[
    str,
    typer.Argument(
        metavar="PROBLEM",
        help="A name such as 1-2, 2-3, tools-8 or quick-gauge, an environment's id, or a .toml file.",
    ),
]
Discount = Annotated[
    float | None, typer.Option(help="In [0, 1]; 1 needs a horizon. By default the problem's own.")
]
Horizon = Annotated[int | None, typer.Option(help="The number of periods. By default the problem's own.")]
Cost = Annotated[float | None, typer.Option(help="One cost for every tool, in place of the problem's own.")]
AgentSpecs = Annotated[
    list[str] | None,
    typer.Option(
        "--agent",
        "-a",
        metavar="SPEC",
        help="A built-in name such as am or adp:depth=2, FILE.py:Class[:name=value,...], module:Class, "
        "or a trained run's folder. Repeat it for more agents.",
    ),
]
Episodes = Annotated[int, typer.Option(help="How many episodes each agent plays.")]
Seed = Annotated[int, typer.Option(help="Fixes every hypothesis, state and random choice.")]
Workers = Annotated[
    int | None, typer.Option(help="Processes; by default one a core, up to 16. Results are the same.")
]
Concurrency = Annotated[
    int, typer.Option(help="For an agent that waits, as on a server: how many episodes it plays at once.")
]
TruthText = Annotated[
    str | None,
    typer.Option(
        "--truth",
        help="How states are really drawn: hypothesis:34, prior:P,P,..., distribution:P,P,..., "
        "alternating:A/B or switching:A/B:stay=0.99.",
    ),
]
PlotFile = Annotated[
    Path | None,
    typer.Option(
        "--plot", metavar="FILE", callback=picture_path, help="Draw it to a .png, .svg or .pdf file."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def worker_count(workers: int | None) -> int:
    from loky import cpu_count

    return min(cpu_count(), 16) if workers is None else workers


def exit_if_any_failed(failures: "Mapping[str, Failure]") -> None:
    for name, failure in failures.items():
        print(f"Error: {name} failed\n{failure.details}{failure.message}", file=sys.stderr)
    if failures:
        raise typer.Exit(1)


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2, allow_nan=False))
