"""A trained run's folder, a folder of those, or an SB3 model, where an agent is expected."""

import copy
import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from toolkit_agents.agent import BatchAgent
from toolkit_agents.learned.generalist import agent_of
from toolkit_agents.learned.policy import POLICY_FILE, Policy
from toolkit_agents.learned.sb3_agent import SB3Agent
from toolkit_agents.registry import BUILT_IN
from toolkit_gym import DoesNotFit, InputError, Problem, checks, store

SEED = "training_seed"  # the parameter for which a benchmark takes a list

SB3_ADVICE = (
    "{0} looks like an SB3 model, which is never opened here, as loading one runs code. For a run of "
    "`train`, name its folder. Or save `def model(problem): return SB3Agent(problem, PPO.load({0!r}))` "
    "in mine.py, with SB3Agent from toolkit_agents.learned, and name mine.py:model"
)


def learned_maker(spec: Any, problem: Problem) -> tuple[str, Callable[..., Any], dict[str, Any]] | None:
    """A name, a maker that carries the weights so that workers need no shared disk, and its parameters."""
    if isinstance(spec, str) and spec in BUILT_IN:
        if _is_run(Path(spec)):
            raise InputError(
                f"{spec} is both a built-in agent and a trained run's folder here; "
                f"write ./{spec} for the folder, or rename it to use the built-in agent"
            )
    elif isinstance(spec, str | os.PathLike):
        path = Path(os.path.expanduser(spec))  # noqa: PTH111
        # A spec can end as a file's name does, as in mine.py:Mine:weights=mine.npz.
        is_file = "=" not in str(path) or os.path.isfile(path)  # noqa: PTH113
        if (path.suffix == ".npz" and is_file) or _is_run(path):
            if _is_unfinished(path):
                print(f"{spec} has not finished its training, so this is its best so far", file=sys.stderr)
            return os.fspath(spec), partial(agent_of, Policy.load(path)), {}
        folder, _, seed = str(path).partition(f":{SEED}=")
        if runs := _runs_in(Path(folder)):
            together = TrainedRuns(folder, runs)
            return os.fspath(spec), together, together.parameters(seed)
    # Whoever holds a model has imported SB3, which takes seconds.
    elif (sb3 := sys.modules.get("stable_baselines3.common.base_class")) and isinstance(
        spec, sb3.BaseAlgorithm
    ):
        return type(spec).__name__, partial(_share, SB3Agent(problem, spec)), {}
    return None


class TrainedRuns:
    """Several runs as one agent. Each problem is played by the run that fits it, of one training seed."""

    def __init__(self, folder: str, runs: list[Path]) -> None:
        self._folder, self._policies = folder, {str(run): Policy.load(run) for run in runs}
        for run in filter(_is_unfinished, runs):
            raise InputError(f"{run} has not finished its training; finish it, or move it out of {folder}")
        firsts: dict[tuple[str, float], str] = {}
        for name, about in ((name, policy.about) for name, policy in self._policies.items()):
            first = firsts.setdefault((about.model_fingerprint, about.discount), name)
            if about._replace(seed=0) != self._policies[first].about._replace(seed=0):
                raise InputError(
                    f"{first} and {name} differ in more than their seeds, so they are not one agent"
                )
        self._has_repeats = len(firsts) < len(self._policies)  # some problem has several runs
        self.digest = store.digest(sorted(policy.digest for policy in self._policies.values()))

    def parameters(self, asked: str) -> dict[str, Any]:
        """The seed that was asked for; or else all of them, unless each problem has only one run."""
        every = sorted({policy.about.seed for policy in self._policies.values()})
        if asked:
            return {
                SEED: every[checks.place(asked, list(map(str, every)), f"training seed of {self._folder}:")]
            }
        return {SEED: every} if len(every) > 1 and self._has_repeats else {}

    def __call__(self, problem: Problem, training_seed: int | list[int] | None = None) -> BatchAgent:
        if isinstance(training_seed, list):
            raise InputError(
                f"{self._folder} holds {len(training_seed)} training seeds; score them together with "
                f"benchmark, or choose one, as in {self._folder}:{SEED}={training_seed[0]}"
            )
        fitting = {run: policy for run, policy in self._policies.items() if policy.about.fits(problem)}
        chosen = [run for run, policy in fitting.items() if training_seed in (None, policy.about.seed)]
        scenario = f"{problem.name} at discount {problem.discount}"
        if not fitting:
            raise DoesNotFit(f"no run in {self._folder} was trained for {scenario}")
        if not chosen:
            raise InputError(
                f"{self._folder} has no run with seed {training_seed} for {scenario}; train it too"
            )
        if len(chosen) > 1:
            raise InputError(
                f"{chosen[0]} and {chosen[1]} both fit {scenario}; keep one of them in this folder"
            )
        return agent_of(fitting[chosen[0]], problem)


def _runs_in(folder: Path) -> list[Path]:
    """One or two levels down. A run that has no policy yet is listed too, so that it is not passed over."""
    below = [*folder.glob("[!.]*"), *folder.glob("[!.]*/[!.]*")] if os.path.isdir(folder) else []  # noqa: PTH112
    return sorted(path for path in below if _is_run(path))


def _is_unfinished(run: Path) -> bool:
    with suppress(OSError, ValueError, TypeError, KeyError):  # a policy can be played without its record
        return json.loads((run / "progress.json").read_bytes())["finished"] is False
    return False


def _is_run(path: Path) -> bool:
    # Unlike Path's, this test does not raise on text that cannot be a path, as a spec may be.
    return any(os.path.isfile(path / name) for name in (POLICY_FILE, "settings.json"))  # noqa: PTH113


def _share(agent: SB3Agent, problem: Problem) -> SB3Agent:
    return copy.copy(agent)
