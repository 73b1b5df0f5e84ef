"""A trained run's folder, or an SB3 model, where an agent is expected."""

import copy
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from toolkit_agents.learned.generalist import agent_of
from toolkit_agents.learned.policy import POLICY_FILE, Policy
from toolkit_agents.learned.sb3_agent import SB3Agent
from toolkit_agents.registry import BUILT_IN
from toolkit_gym import InputError, Problem

SB3_ADVICE = (
    "{0} looks like an SB3 model, which is never opened here, as loading one runs code. For a run of "
    "`train`, name its folder. Or save `def model(problem): return SB3Agent(problem, PPO.load({0!r}))` "
    "in mine.py, with SB3Agent from toolkit_agents.learned, and name mine.py:model"
)


def learned_maker(spec: Any, problem: Problem) -> tuple[str, Callable[..., Any]] | None:
    """A name, and a maker that carries the weights so that workers need no shared disk; or None."""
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
            return os.fspath(spec), partial(agent_of, Policy.load(path))
    # Whoever holds a model has imported SB3, which takes seconds.
    elif (sb3 := sys.modules.get("stable_baselines3.common.base_class")) and isinstance(
        spec, sb3.BaseAlgorithm
    ):
        return type(spec).__name__, partial(_share, SB3Agent(problem, spec))
    return None


def _is_run(path: Path) -> bool:
    # Unlike Path's, this test does not raise on text that cannot be a path, as a spec may be.
    return any(os.path.isfile(path / name) for name in (POLICY_FILE, "settings.json"))  # noqa: PTH113


def _share(agent: SB3Agent, problem: Problem) -> SB3Agent:
    return copy.copy(agent)
