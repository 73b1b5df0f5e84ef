"""toolkit-gym benchmark"""

import sys
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from toolkit_eval.cli import options

Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="A Dask scheduler to send the work to, such as tcp://127.0.0.1:8786."
    ),
]


def command(
    suite: Annotated[
        str,
        typer.Argument(
            metavar="SUITE",
            help="unseen-v0, quick-v0, scale-v1, robust-v0, paper-v0, scale-v0, or a .toml file.",
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where work is saved. The same command goes on from there.")
    ],
    agents: options.AgentSpecs = None,
    episodes: Annotated[int | None, typer.Option(help="For a quick trial, which cannot be entered.")] = None,
    seed: Annotated[int | None, typer.Option(help="For a trial on fresh episodes.")] = None,
    workers: options.Workers = None,
    concurrency: options.Concurrency = 1,
    scheduler: Scheduler = None,
    plot: options.PlotFile = None,
    json: options.Json = False,
) -> None:
    """Score agents on a fixed suite, and write their entries."""
    from toolkit_eval.suites.run import benchmark

    try:
        with redirect_stdout(sys.stderr), chosen_workers(workers, scheduler) as chosen:  # agents may print
            result = benchmark(
                suite, agents, out=out, episodes=episodes, seed=seed, workers=chosen, concurrency=concurrency
            )
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        raise typer.Exit(130) from None
    if plot and result.entries:
        from toolkit_eval.plots import plot_profiles

        options.save_figure(plot_profiles(result.entries.values()), plot)
    if json:
        options.print_json(result.to_json())
    elif result.entries:
        print(result)
        if not result.is_trial:
            print(f"\nTo see where it stands: toolkit-gym leaderboard add {out}")
    options.exit_if_any_failed(result.failures)


def chosen_workers(workers: int | None, scheduler: str | None) -> AbstractContextManager[int | Executor]:
    from toolkit_eval.running.workers import dask_executor

    if scheduler is None:
        return nullcontext(options.worker_count(workers))
    if workers is not None:
        raise options.bad_input("give --workers or --scheduler, not both")
    return dask_executor(scheduler)
