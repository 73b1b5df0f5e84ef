"""Observations that carry their problem, as arrays."""

from typing import Any

import numpy as np
from gymnasium import spaces

from toolkit_gym import checks
from toolkit_gym.arrays import Ints
from toolkit_gym.errors import DoesNotFit
from toolkit_gym.problems.base import Problem
from toolkit_gym.problems.families.tables import Tables, widened
from toolkit_gym.problems.toolkit import toolkit_problem
from toolkit_gym.worlds.family import Family

KEYS = {"observation", "period", *Tables._fields}

Described = dict[str, np.ndarray]


def described(space: Any, problem: Problem, observations: np.ndarray, period: int) -> Described:
    """One observation or a batch, as `Toolkit-Family-v0` shows it with `describe=True`.

    It lets an agent that trained there play in `compare`. `space` is one environment's observation space.
    """
    table, batch = toolkit_problem(problem, "a description").table, np.atleast_2d(observations)
    if batch.shape[1:] != space["observation"].shape or not table.shows_values:
        raise DoesNotFit(f"{problem.name} does not show the values of {space['costs'].shape[0]} tools")
    if table.costs is None and "rewards" not in space.spaces:
        raise DoesNotFit(f"this description has only costs, which do not give the rewards of {problem.name}")
    one = with_tables(space, Tables.of([table]), np.array([period]), batch[:1])
    rows = {key: array.repeat(len(batch), axis=0) for key, array in one.items()} | {"observation": batch}
    return rows if np.ndim(observations) == 2 else {key: array[0] for key, array in rows.items()}


def space_of(family: Family) -> spaces.Dict:
    """It has the shapes of the family's sample."""
    shapes = {key: array.shape[1:] or (1,) for key, array in family.sample._asdict().items() if array.size}
    boxes = {key: _box(key, shape) for key, shape in (shapes | {"period": (1,)}).items()}
    return spaces.Dict({"observation": family.observation_space, **boxes})


def with_tables(space: Any, tables: Tables, periods: Ints, observations: np.ndarray) -> Described:
    arrays, found = tables._asdict() | {"period": periods}, {"observation": observations}
    for key in (key for key in arrays if key in space.spaces):
        rows, room = arrays[key].reshape(len(periods), *arrays[key].shape[1:] or (1,)), space[key].shape
        if any(need > length for need, length in zip(rows.shape[1:], room, strict=True)):
            raise DoesNotFit(
                f"this problem's {key} have shape {rows.shape[1:]}, and the size of a description allows "
                f"{room}; a sampler's first problem fixes that, and a list's largest"
            )
        found[key] = widened(rows.astype(np.float32), room)
    return found


def _box(key: str, shape: tuple[int, ...]) -> spaces.Box:
    low = -checks.LARGEST_NUMBER if key in ("states", "rewards") else 0
    high = 1 if key in ("probabilities", "prior", "discount") else checks.LARGEST_NUMBER
    return spaces.Box(low, high, shape, np.float32)
