"""Finding the episodes of a batch that are in the same position, so that each is worked out once."""

import numpy as np

from toolkit_gym.arrays import Floats, Ints
from toolkit_gym.compiling import njit


def distinct(beliefs: Floats, kits: Ints, least: Floats) -> tuple[Floats, Ints, Ints]:
    """The distinct pairs of a belief and a kit, and each episode's place among them.

    Beliefs are first rounded to float32, and entries under `least` to 0. So nothing depends on the batch.
    """
    rounded = _rounded(beliefs.reshape(len(beliefs), -1), least.ravel())
    firsts, places = _first_rows(rounded.view(np.uint32), kits)
    return rounded[firsts].reshape(-1, *beliefs.shape[1:]).astype(float), kits[firsts], places


@njit(cache=True)
def _rounded(rows: Floats, least: Floats) -> np.ndarray:
    rounded = np.empty(rows.shape, np.float32)
    for row in range(len(rows)):
        for column in range(len(least)):
            rounded[row, column] = rows[row, column] * (rows[row, column] >= least[column])
    return rounded


@njit(cache=True)
def _first_rows(words: np.ndarray, kits: Ints) -> tuple[Ints, Ints]:
    """A hash table that keeps only the latest row in each slot, and so may list a row twice."""
    bits = int(np.log2(len(kits))) + 3
    slots, count = np.full(1 << bits, -1, np.int32), 0
    firsts, places = np.empty(len(kits), np.int64), np.empty(len(kits), np.int64)
    for row in range(len(kits)):
        key = np.uint64(kits[row])
        for column in range(words.shape[1]):
            key = (key + words[row, column]) * np.uint64(0x9E3779B97F4A7C15)
        slot = key >> np.uint64(64 - bits)
        is_same = slots[slot] >= 0 and kits[firsts[slots[slot]]] == kits[row]
        for column in range(words.shape[1] if is_same else 0):
            is_same &= words[firsts[slots[slot]], column] == words[row, column]
        if not is_same:
            slots[slot], firsts[count], count = count, row, count + 1
        places[row] = slots[slot]
    return firsts[:count], places
