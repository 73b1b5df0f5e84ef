"""Saving a comparison and loading it again: JSON and plain arrays, so that loading never runs code."""

import json
import os
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from toolkit_agents.registry import BUILT_IN
from toolkit_eval.results.agent_result import AgentResult, Optimum
from toolkit_eval.results.comparison import Comparison
from toolkit_eval.results.failure import Failure
from toolkit_gym import InputError, Truth, store
from toolkit_gym.problems.catalogue import FORMS
from toolkit_gym.worlds.base import Estimate, Stakes

FORMAT = 2  # format 1 has no top-ups, stakes or names of built-in agents
TOP_UP = "top-up "
RESULT_FILES = SUMMARY, ARRAYS = "result.json", "episodes.npz"
TRANSCRIPTS = "transcripts.jsonl"
REPORT_FILES = PAGE, TABLES, FIGURES = "report.html", "tables", "report-figures"


def save_result(result: Comparison, folder: str | os.PathLike[str]) -> None:
    """Write `result.json` and `episodes.npz`. An earlier result is never overwritten."""
    with store.new_files(Path(folder), *files_of(result)) as draft:
        draft_result(result, draft)


def files_of(result: Comparison) -> tuple[str, ...]:
    return *RESULT_FILES, *[TRANSCRIPTS] * any("transcript" in agent.columns for agent in result.values())


def transcript_lines(agent: AgentResult, /, **about: str) -> str:
    """JSON Lines, with one episode a line."""
    lines = (
        {"format": 1, **about, "episode": episode, "transcript": transcript}
        for episode, transcript in enumerate(agent.transcripts())
    )
    return "".join(json.dumps(line) + "\n" for line in lines)


def draft_result(result: Comparison, folder: Path) -> None:
    arrays: dict[str, Any] = {
        f"{place}.{key}": values
        for place, agent in enumerate(result.values())
        for key, values in (
            *agent.columns.items(),
            *((TOP_UP + key, values) for key, values in agent.top_ups.items()),
            ("period_means", agent.period_means),
        )
    }
    summary = result.to_json() | {
        "format": FORMAT,
        "stakes": next((agent.stakes._asdict() for agent in result.values() if agent.stakes), None),
        "built_in": {name: agent.built_in for name, agent in result.items()},
        "problem_definition": result.problem.definition(),
        "truth_definition": result.truth and asdict(result.truth),
        "hypothesis_names": result.hypothesis_names,
    }
    if TRANSCRIPTS in files_of(result):
        lines = "".join(transcript_lines(agent, agent=name) for name, agent in result.items())
        (folder / TRANSCRIPTS).write_text(lines, encoding="utf-8")
    np.savez(folder / ARRAYS, **arrays)
    (folder / SUMMARY).write_text(json.dumps(summary, indent=1), encoding="utf-8")


def load_result(folder: str | os.PathLike[str]) -> Comparison:
    """A result that `save_result` or `compare --out` wrote, with every episode."""
    folder = Path(folder)
    if not (folder / SUMMARY).is_file():
        raise InputError(f"{folder} holds no saved result: {SUMMARY} is not there")
    try:
        summary = json.loads((folder / SUMMARY).read_text(encoding="utf-8-sig"))
        if summary["format"] == 1:
            summary |= {
                "stakes": None,
                "built_in": {
                    name: name for name in BUILT_IN if "process" not in summary["problem_definition"]
                },
            }
        elif summary["format"] != FORMAT:
            raise InputError(f"it has format {summary['format']!r}, and this version reads up to {FORMAT}")
        with np.load(folder / ARRAYS, allow_pickle=False) as arrays:
            return _comparison(summary, arrays)
    except (KeyError, TypeError, ValueError, EOFError, zipfile.BadZipFile) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise InputError(f"cannot load the result in {folder}: {cause}") from None


def _comparison(summary: dict[str, Any], arrays: Any) -> Comparison:
    agents = {}
    for place, entry in enumerate(summary["agents"]):
        columns = {key.partition(".")[2]: arrays[key] for key in arrays if key.startswith(f"{place}.")}
        means = columns.pop("period_means")
        if any(len(values) != summary["episodes"] for values in columns.values()):
            raise InputError(f"{ARRAYS} does not hold the episodes that {SUMMARY} describes")
        top_ups = {key.removeprefix(TOP_UP): columns.pop(key) for key in list(columns) if TOP_UP in key}
        name, stakes = entry["name"], summary["stakes"] and Stakes(**summary["stakes"])
        agents[name] = AgentResult(
            name,
            entry["parameters"],
            entry["sees_states"],
            columns,
            means,
            top_ups,
            stakes,
            summary["built_in"].get(name),
        )
    form = FORMS[next((key for key in FORMS if key in summary["problem_definition"]), "the problem's form")]
    return Comparison(
        problem=form(**summary["problem_definition"]),
        truth=summary["truth_definition"] and Truth(**summary["truth_definition"]),
        episodes=summary["episodes"],
        seed=summary["seed"],
        agents=agents,
        failures={entry["name"]: Failure(entry["error"]) for entry in summary["failures"]},
        hypothesis_names=tuple(summary["hypothesis_names"]),
        clairvoyant=summary["clairvoyant"] and Estimate(**summary["clairvoyant"]),
        optimum=summary["optimum"] and Optimum(**summary["optimum"]),
    )
