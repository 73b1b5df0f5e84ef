"""`benchmark`: agents on a suite, saved piece by piece, so that the same call goes on after any stop."""

import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path

import numpy as np

from toolkit_agents.registry import default_agents
from toolkit_eval.results.failure import Failure
from toolkit_eval.running.blocks import Block, Leaked, Outcome
from toolkit_eval.running.harness import Run, play_all
from toolkit_eval.running.workers import executor_for, run_blocks
from toolkit_eval.suites.contestant import Contestant
from toolkit_eval.suites.file import read_suite
from toolkit_eval.suites.folder import Attempt, opened, solved_scenarios
from toolkit_eval.suites.result import SuiteResult
from toolkit_eval.suites.suite import SUITES, Suite, load_suite
from toolkit_gym import InputError, Problem, checks, store


def benchmark(
    suite: str | os.PathLike[str] | Suite,
    agents: Sequence[str] | None = None,
    *,
    out: str | os.PathLike[str],
    episodes: int | None = None,
    seed: int | None = None,
    workers: int | Executor = 1,
    concurrency: int = 1,
    progress: bool = True,
) -> SuiteResult:
    """Score agents on a suite.

    Args:
        suite: A name, such as `paper-v0`, or the path of your own suite's TOML file.
        agents: Specs, as text. By default, the built-in agents that suit every scenario.
        out: The folder for the pieces and the entries. Work that is already there is not done again.
        episodes: With `seed`, makes the run a trial, which cannot be entered on a board.
        workers: A number of processes, or an executor. Results are the same for any.
        concurrency: For a plain `Agent` that waits, how many episodes to play at once, on threads.

    An agent that raises is listed in the result's `failures`, and the others go on.
    """
    store.check_folder(folder := Path(out).expanduser())
    if isinstance(suite, Suite) or suite in SUITES or not (Path(suite).suffix or Path(suite).is_file()):
        pinned = load_suite(suite if isinstance(suite, Suite) else str(suite))
    else:
        pinned = read_suite(Path(suite).expanduser(), solved_scenarios(folder), progress)
    suite = pinned.changed(episodes, seed)
    problems = [scenario.load() for scenario in suite.scenarios]
    contestants = [Contestant(name, suite, problems, concurrency) for name in _names(agents, problems)]
    for contestant in contestants:
        contestant.check_claims()
    own_suite = None if pinned.name in SUITES else pinned
    return run_suite(SuiteResult(suite, own_suite, suite != pinned), contestants, folder, workers, progress)


def run_suite(
    result: SuiteResult, contestants: list[Contestant], folder: Path, workers: int | Executor, progress: bool
) -> SuiteResult:
    """Fills in an empty result."""
    with executor_for(workers) as executor, opened(folder, result.suite, result.own_suite):
        attempts = {c: _take_up(c, folder, executor) for c in contestants if not c.failures}
        # Scenario by scenario, since a worker keeps the tables of only its last few problems.
        slots = [(slot % len(result.suite.scenarios), run) for c in attempts for slot, run in c.runs.items()]
        runs = [run for _, run in sorted(slots, key=lambda pair: pair[0])]
        try:
            play_all(runs, executor, progress)
        finally:  # an agent that hangs must not keep the others from their entries
            for contestant in contestants:
                if isinstance(leak := contestant.failures.get(contestant.name), Leaked):
                    attempts[contestant].spoil(leak)
                if not any(run.unfinished for run in contestant.runs.values()) and (
                    entry := result.add(contestant)
                ):
                    attempts[contestant].finish(entry, result.transcripts(contestant.name))
    return result


def _names(agents: Sequence[str] | None, problems: list[Problem]) -> Sequence[str]:
    if agents is None:
        first, *others = map(default_agents, problems)
        return [name for name in first if all(name in suited for suited in others)]
    listed = agents if isinstance(agents, list | tuple) else [agents]
    if not listed or not all(isinstance(agent, str | os.PathLike) for agent in listed):
        raise InputError("an entry must say how to build its agent, so give specs such as 'mine.py:Mine'")
    return checks.names(listed, "agents' names", len(listed))


def _take_up(contestant: Contestant, folder: Path, executor: Executor | None) -> Attempt:
    """Go on with the agent's latest attempt if it is still the same agent, or else start another."""
    if refusals := contestant.refusals:
        print(f"{contestant.name} sits out {len(refusals)} of the scenarios. {refusals[0]}", file=sys.stderr)
    attempt = Attempt.latest(folder, contestant.suite, contestant.identity.agent)
    if attempt and (
        change := contestant.identity.change_since(attempt.identity)
        or _change_in_play(contestant, attempt, executor)
    ):
        print(f"{contestant.name} starts afresh, as {change}. {attempt.folder} is kept.", file=sys.stderr)
        attempt = None
    attempt = attempt or Attempt.new(folder, contestant.suite, contestant.identity)
    if leak := attempt.leak:
        contestant.failures[contestant.name] = leak
    for place, run in contestant.runs.items():
        run.keep = partial(attempt.save, place)
        for block, outcome in _saved_pieces(attempt, place, run):
            run.add(block, outcome)
    return attempt


def _saved_pieces(attempt: Attempt, place: int, run: Run) -> Iterator[tuple[Block, Outcome]]:
    """Whichever way they were played, as a run may go on with another concurrency."""
    for name, entrant in run.agents.items():
        for top_up, start, singly in attempt.pieces(place):
            count = 1 if singly else min(entrant.block_size, run.episodes - start)
            if outcome := attempt.saved(place, block := run.block(name, top_up, start, count, singly)):
                yield block, outcome


def _change_in_play(contestant: Contestant, attempt: Attempt, executor: Executor | None) -> str | None:
    """Hashes miss a library or an environment variable, so a user's agent plays one piece again.

    One that plays singly does not: its decisions are dear, and it need not repeat itself.
    """
    for place, run in contestant.runs.items():
        for block, saved in _saved_pieces(attempt, place, run):
            if block.agent.built_in or block.singly or run.agents[block.agent.name].singly:
                return None
            [(_, again)] = run_blocks([block], executor)
            if isinstance(again, Failure):
                run.add(block, again)
                return None
            same = all(
                np.array_equal(values, again.columns.get(key, ())) for key, values in saved.columns.items()
            )
            return None if same else "it does not repeat its saved episodes"
    return None
