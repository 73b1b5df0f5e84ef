"""`train`: from a problem to a folder that `compare` takes as an agent."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from toolkit_eval.training.folder import Progress, RunFolder
from toolkit_eval.training.settings import GeneralistSettings, settings_for
from toolkit_eval.training.validation import subject_of
from toolkit_gym import InputError, Problem
from toolkit_gym.problems.toolkit import toolkit_problem
from toolkit_gym.worlds.family import Family, FamilyNaming


def train(
    algorithm: str,
    problem: FamilyNaming,
    out: str | os.PathLike[str],
    *,
    progress: bool = True,
    **changes: Any,
) -> Progress:
    """Train "ppo", "dqn", "recurrent-ppo" or "generalist" on one core, keeping what validates best.

    Args:
        problem: A toolkit problem, or anything that `load_problem` takes. Or a family: "all", a name, a
            list of names or of problems, or a function of an rng.
        out: A new or empty folder. One that holds an unfinished run with the same settings is resumed.
        progress: Whether a long run shows a bar on standard error.
        changes: Settings in place of the defaults, such as `steps`, `seed` and `observation`; see `Settings`.
    """
    return train_with(algorithm, subject_of(problem), Path(out), changes, progress)


def train_with(
    algorithm: str, problem: Problem | Family, out: Path, changes: dict[str, Any], progress: bool
) -> Progress:
    loaded = problem if isinstance(problem, Family) else toolkit_problem(problem, "train")
    if algorithm == "generalist" and not isinstance(loaded, Family):
        raise InputError("generalist trains on a family, such as all or needle,toll, and not on one problem")
    settings = settings_for(algorithm, loaded, changes)
    if not all(map(find_spec, ["stable_baselines3", "sb3_contrib"])):
        raise InputError("training needs the rl extra; install it with: pip install 'toolkit-gym[rl]'")
    folder = RunFolder(out.expanduser())
    with folder.claimed(loaded, settings):
        from toolkit_eval.training import learning, teaching  # torch is slow to import

        record = folder.read_progress()
        if isinstance(settings, GeneralistSettings) and isinstance(loaded, Family):
            teaching.teach(loaded, settings, folder, record, progress)
        else:
            learning.learn(loaded, settings, folder, record, progress)
    return record
