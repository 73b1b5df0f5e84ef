"""toolkit-gym replay, and toolkit-gym table: the commands that read saved results."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from toolkit_eval.cli import options

if TYPE_CHECKING:
    from toolkit_eval.results.comparison import Comparison


def replay_command(
    folder: Annotated[
        Path,
        typer.Argument(metavar="DIR", help="A folder that compare --out wrote, or benchmark on quick-v0."),
    ],
    agent: Annotated[
        str | None,
        typer.Option("--agent", "-a", metavar="SPEC", help="Which agent. Only a large run needs its code."),
    ] = None,
    episode: Annotated[
        int | None, typer.Option(help="Its number, from 0. By default, the agent's worst.")
    ] = None,
    scenario: Annotated[str | None, typer.Option(help="For a benchmark's folder or an entry.")] = None,
    plot: options.PlotFile = None,
) -> None:
    """Show one episode of a saved comparison: kits, observations, gaps and beliefs."""
    from toolkit_eval.replays import replay, worst_episode
    from toolkit_eval.results.storage import load_result

    is_benchmark = scenario or folder.is_file() or (folder / "benchmark.json").exists()
    result = _from_entry(folder, agent, scenario) if is_benchmark else load_result(folder)
    name = _chosen(agent, result, folder)
    if agent is None and "choices" not in result[name].columns:
        raise options.bad_input(f"this replay runs the agent's code, so name it: --agent {name}")
    played = replay(result, name, worst_episode(result, name) if episode is None else episode)
    print(played)
    if plot:
        from toolkit_eval.plots import plot_replay

        options.save_figure(plot_replay(played), plot)


def _from_entry(source: Path, agent: str | None, scenario: str | None) -> "Comparison":
    from toolkit_eval.leaderboard.board import read_entries
    from toolkit_eval.leaderboard.recorded import recorded_result

    entries = {entry.name: entry for entry in read_entries(source)}
    entry = entries[_chosen(agent, entries, source)]
    if scenario not in entry.scenarios:
        raise options.bad_input(f"give --scenario one of {', '.join(entry.scenarios)}")
    return recorded_result(entry, scenario)


def _chosen(agent: str | None, names: Collection[str], source: Path) -> str:
    from toolkit_gym import checks

    if agent is None and len(names) > 1:
        raise options.bad_input(f"give --agent one of {', '.join(names)}")
    if agent is not None and agent not in list(names):
        raise checks.unknown(f"agent in {source}:", agent, names)
    return agent or next(iter(names))


def table_command(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="DIR...", help="Folders that compare --out wrote, or that benchmark did."),
    ],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write it to a .tex or .csv file.")] = None,
) -> None:
    """Make one table across several problems."""
    from toolkit_eval import load_result, read_entries, summary_table
    from toolkit_eval.results.storage import SUMMARY
    from toolkit_eval.suites.breakdowns import score_table

    if out and out.suffix.lower() not in (".tex", ".csv"):
        raise options.bad_input(f"a table's name must end in .tex or .csv, not {out.name!r}")
    if any((source / SUMMARY).exists() for source in sources):
        table = summary_table(map(load_result, sources))
    else:
        table = score_table([entry for source in sources for entry in read_entries(source)])
    if out:
        table.save(out)
    print(table)
