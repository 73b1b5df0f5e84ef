"""A batch of small problems as arrays."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from toolkit_gym.arrays import Bools, Floats, Ints
from toolkit_gym.problems.independent import padded
from toolkit_gym.problems.joint import JointProblem


class Tables(NamedTuple):
    """Each array has a leading problem axis, and is padded with zeros."""

    states: Floats  # (states, tools)
    probabilities: Floats  # (hypotheses, states)
    prior: Floats  # (hypotheses,)
    costs: Floats  # (tools,)
    rewards: Floats  # (kits, states); or empty, and a kit pays its best value less its costs
    discount: Floats
    horizon: Ints

    @classmethod
    def of(cls, problems: Sequence[JointProblem]) -> Self:
        rows = [
            (
                p.states,
                p.probabilities,
                p.prior,
                np.zeros(p.n_tools) if p.costs is None else p.costs,
                p.rewards,
            )
            for p in problems
        ]
        states, probabilities, prior, costs, rewards = map(padded, zip(*rows, strict=True))
        discounts, horizons = (
            np.array([p.discount for p in problems]),
            np.array([p.horizon for p in problems]),
        )
        return cls(states, probabilities, prior, costs, rewards, discounts, horizons)

    def take(self, rows: Ints) -> "Tables":
        return Tables._make(array[rows] for array in self)

    def with_rows(self, which: Bools, new: "Tables") -> "Tables":
        """These tables, changed in place unless the new problems need more room."""
        arrays = []
        for old, fresh in zip(self, new, strict=True):
            shape = tuple(map(max, old.shape[1:], fresh.shape[1:]))
            arrays.append(array := widened(old, shape))
            array[which] = widened(fresh, shape)
        return Tables._make(arrays)


def widened(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """With each row padded to this shape."""
    if array.shape[1:] == shape:
        return array
    return np.pad(array, [(0, 0), *((0, to - now) for to, now in zip(shape, array.shape[1:], strict=True))])
