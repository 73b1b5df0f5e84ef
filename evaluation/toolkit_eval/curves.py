"""A comparison's curves by period, for TensorBoard."""

import itertools
import os
import re
from pathlib import Path

import numpy as np
from tensorboard.summary import Writer

from toolkit_eval.results import Comparison

MOST_POINTS = 1000  # TensorBoard keeps no more of a curve


def log_curves(result: Comparison, folder: str | os.PathLike[str]) -> Path:
    """Log each agent as a run in a new subfolder of `folder`, which is returned."""
    problem = result.problem
    root = _new_folder(Path(folder), f"compare-{problem.name}-{problem.discount}")
    periods = np.unique(np.linspace(0, problem.horizon - 1, MOST_POINTS).astype(int))
    for name, agent in result.items():
        writer = Writer(str(_new_folder(root, name)))
        so_far = np.cumsum(agent.period_means * problem.period_weights)
        for period in periods.tolist():
            writer.add_scalar("by_period/reward", agent.period_means[period], period)
            writer.add_scalar("by_period/return_so_far", so_far[period], period)
        writer.close()
    return root


def _new_folder(parent: Path, name: str) -> Path:
    safe = re.sub(r"[^\w.=,-]+", "_", name).strip(".")[-100:] or "_"
    options = (parent / (safe if count == 1 else f"{safe}-{count}") for count in itertools.count(1))
    folder = next(option for option in options if not option.exists())
    folder.mkdir(parents=True)
    return folder
