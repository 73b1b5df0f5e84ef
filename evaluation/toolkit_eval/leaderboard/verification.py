"""Checking an entry by working it out again. This is the one place where an entry's code is run."""

from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from toolkit_agents.loading.specs import refuse_a_stored_address
from toolkit_eval.leaderboard.recorded import recorded_result
from toolkit_eval.suites.contestant import Contestant
from toolkit_eval.suites.entry import Entry, Headline, Scores
from toolkit_eval.suites.result import SuiteResult
from toolkit_eval.suites.run import run_suite
from toolkit_eval.suites.suite import Suite

TOLERANCE = 1e-6  # machines differ in the last digits of a sum


def verify(
    entry: Entry, *, agent: str | None = None, workers: int | Executor = 1, progress: bool = True
) -> list[str]:
    """Work the entry out afresh, and list what differs. An empty list means that the entry holds.

    An entry that holds its actions is worked out from those. Any other runs whatever code it names.
    `agent` is a spec to run in either case, as when the file has moved.
    """
    suite, spec = entry.suite_as_run(), agent or entry.agent
    if suite.graded and not agent:
        return _faults(entry, _from_actions(entry, suite))
    if not agent:
        refuse_a_stored_address(spec)
    contestant = Contestant(spec, suite, [scenario.load() for scenario in suite.scenarios])
    with TemporaryDirectory(prefix="toolkit-gym-") as folder:
        result = run_suite(SuiteResult(suite), [contestant], Path(folder), workers, progress)
    if failure := result.failures.get(spec):
        return [f"the agent failed: {failure.message}"]
    found = result.entries[spec]
    return _faults(entry, _in_format_1(found, result) if entry.format == 1 else found)


def _from_actions(entry: Entry, suite: Suite) -> Entry:
    scenarios = {
        name: Scores.of(recorded_result(entry, name)[entry.name], scores.parameters, graded=True)
        for name, scores in entry.scenarios.items()
    }
    return entry.model_copy(update={"scenarios": scenarios, "headline": Headline.of(suite, scenarios)})


def _faults(entry: Entry, found: Entry) -> list[str]:
    faults = [
        f"{name}: {fault}"
        for name in found.scenarios | entry.scenarios
        if (fault := _difference(entry.scenarios.get(name), found.scenarios.get(name)))
    ]
    claimed, earned = (one.headline.model_dump() if one.headline else {} for one in (entry, found))
    if claimed.keys() != earned.keys() or any(abs(claimed[k] - earned[k]) > 100 * TOLERANCE for k in claimed):
        faults.append(
            f"the headline score is {earned.get('score')}, and the entry's is {claimed.get('score')}"
        )
    if (entry.given == "states") != (found.given == "states"):
        faults.append(f"the agent is given {found.given}, and the entry says {entry.given}")
    if entry.code != found.code:
        faults.append("the agent's code is not the code that made the entry")
    return faults


def _in_format_1(entry: Entry, result: SuiteResult) -> Entry:
    scenarios = {
        name: Scores.of(replace(result.scenarios[name][entry.agent], stakes=None), scores.parameters)
        for name, scores in entry.scenarios.items()
    }
    return entry.model_copy(update={"scenarios": scenarios, "headline": Headline.of(result.suite, scenarios)})


def _difference(claimed: Scores | None, found: Scores | None) -> str | None:
    if claimed is None or found is None:
        return "missing from the entry" if found else "the agent does not play it"
    for key, value in found.model_dump(exclude={"counts"}).items():
        said = getattr(claimed, key)
        exact = key in ("parameters", "actions") or np.shape(value) != np.shape(said)
        if not (value == said if exact else np.allclose(value, said, rtol=0, atol=TOLERANCE)):
            return (
                f"the {key} differ"
                if isinstance(value, list)
                else f"{key} is {value}, and the entry says {said}"
            )
    return None
