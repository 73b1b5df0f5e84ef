"""toolkit-gym compare"""

import gc
import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Annotated

import typer

from toolkit_eval.cli import options

if TYPE_CHECKING:
    from toolkit_eval.results.comparison import Comparison


def command(
    problem: options.ProblemName = "2-2",
    agents: options.AgentSpecs = None,
    discount: options.Discount = None,
    horizon: options.Horizon = None,
    cost: options.Cost = None,
    truth: options.TruthText = None,
    episodes: options.Episodes = 10_000,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    concurrency: options.Concurrency = 1,
    by_hypothesis: Annotated[
        bool, typer.Option("--by-hypothesis", help="Add returns by hypothesis, and each agent's worst case.")
    ] = False,
    bellman: Annotated[
        bool, typer.Option("--bellman", help="Add a sharper estimate of each gap. Solves the problem once.")
    ] = False,
    plot: options.PlotFile = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Save every episode's result here, with an HTML report."),
    ] = None,
    tensorboard: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Log curves by period here, for TensorBoard.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Rank agents by discounted return on the same episodes."""
    from toolkit_eval.results import storage
    from toolkit_eval.running.harness import Run, complete_or_salvage
    from toolkit_eval.running.workers import executor_for
    from toolkit_gym import load_problem, store
    from toolkit_gym.worlds.making import world_of

    with redirect_stdout(sys.stderr):  # agents may print
        loaded = load_problem(problem, discount=discount, horizon=horizon, cost=cost)
        run = Run(
            loaded,
            agents,
            episodes=episodes,
            seed=seed,
            truth=truth,
            bellman=bellman,
            concurrency=concurrency,
            curves=out is not None,
        )
        if by_hypothesis and not world_of(loaded, run.truth).hypothesis_names:
            raise options.bad_input(
                "--by-hypothesis needs a truth that stays the same, among at most 256 hypotheses"
            )
        if out:
            store.check_folder(out, *storage.RESULT_FILES, storage.TRANSCRIPTS, *storage.REPORT_FILES)
        if tensorboard:
            store.check_folder(tensorboard)
        are_ours = all(agent.spec.built_in and not agent.waits for agent in run.agents.values())
        if workers is None and episodes <= 1000 and are_ours:
            workers = 1  # starting processes would take longer than the job
        gc.freeze()  # all of Numba is loaded by now, and no collection need look at it again
        with executor_for(options.worker_count(workers), run.rehearse if are_ours else None) as executor:
            if executor:  # the table needs it, and this process has only to wait
                Thread(target=import_module, args=["scipy.special"]).start()
            result = complete_or_salvage(run, executor, progress=True)
    _show(result, by_hypothesis, json)
    with redirect_stdout(sys.stderr):
        _write(result, plot, out, tensorboard)
    options.exit_if_any_failed(result.failures)


def _show(result: "Comparison", by_hypothesis: bool, json: bool) -> None:
    from toolkit_eval.reporting.hypothesis_tables import hypothesis_table

    if json:
        options.print_json(result.to_json(by_hypothesis))
        return
    print(result)
    if by_hypothesis and result:
        print(f"\n{hypothesis_table(result)}")


def _write(result: "Comparison", plot: Path | None, out: Path | None, tensorboard: Path | None) -> None:
    import toolkit_eval

    if not result:  # every agent failed; leave the folders free for the next try
        return
    if plot:
        options.save_figure(toolkit_eval.plots.plot_returns(result), plot)
    if tensorboard:
        print(f"The curves are in {toolkit_eval.log_curves(result, tensorboard)}")
    if out:  # last, as it alone would refuse the same command again
        from toolkit_eval.reporting.report import draft_report
        from toolkit_eval.results import storage
        from toolkit_gym import store

        with store.new_files(out, *storage.files_of(result), *storage.REPORT_FILES) as draft:
            storage.draft_result(result, draft)
            draft_report(result, draft)
        print(f"The report is {out / storage.PAGE}")
