"""Counter-based random draws.

An episode has one 64-bit key, and its n-th draw is the n-th output of SplitMix64 started at that key.
So the key fixes the whole episode, whatever the actions and whichever batch the episode is played in.
"""

import numpy as np

from toolkit_gym.arrays import Floats, Ints, Keys
from toolkit_gym.compiling import njit, trailing_zeros

CHANCE_BITS = 40  # with the slot, a draw must fit in 64 bits


def new_keys(rng: np.random.Generator, count: int) -> Keys:
    return rng.integers(0, 2**64, count, dtype=np.uint64)


def alias_tables(probabilities: Floats) -> Ints:
    """Walker's alias tables for distributions along the last axis, as `draw_states` needs them."""
    rows = np.array(probabilities.reshape(-1, probabilities.shape[-1]), order="C")
    build = _alias_tables.py_func if rows.size <= 512 else _alias_tables  # quicker than compiling it
    return build(rows).reshape(*probabilities.shape, 3)


@njit(cache=True)
def _alias_tables(rows: Floats) -> Ints:
    """Each slot holds an alias, its own outcome, and the chance of the latter out of 2^CHANCE_BITS."""
    count = rows.shape[1]
    tables = np.empty((len(rows), count, 3), np.int64)
    needy, spare = np.empty(count, np.int64), np.empty(count, np.int64)
    for row in range(len(rows)):
        needies = spares = 0
        for slot in range(count):
            rows[row, slot] *= count
            tables[row, slot, 0], tables[row, slot, 1], tables[row, slot, 2] = slot, slot, 0
            if rows[row, slot] < 1:
                needy[needies], needies = slot, needies + 1
            else:
                spare[spares], spares = slot, spares + 1
        while needies and spares:
            slot, donor = needy[needies - 1], spare[spares - 1]
            tables[row, slot, 0], tables[row, slot, 2] = donor, int(rows[row, slot] * 2.0**CHANCE_BITS)
            rows[row, donor] -= 1 - rows[row, slot]
            if rows[row, donor] < 1:
                needy[needies - 1], spares = donor, spares - 1
            else:
                needies -= 1
    return tables


@njit(cache=True)
def _bits(key: np.uint64, counter: int) -> np.uint64:
    z = key + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@njit(cache=True, inline="always")
def _pick(tables: Ints, factor: int, row: int, key: np.uint64, counter: int) -> int:
    """One draw from an alias table. Its bits give a slot, and a chance to compare with that slot's."""
    scaled = (_bits(key, counter) >> np.uint64(64 - CHANCE_BITS)) * np.uint64(tables.shape[2])
    slot, drawn = scaled >> np.uint64(CHANCE_BITS), np.int64(scaled) & ((1 << CHANCE_BITS) - 1)
    side = np.uint64(drawn < tables[np.uint64(factor), np.uint64(row), slot, 2])  # a branch would be slow
    return tables[np.uint64(factor), np.uint64(row), slot, side]


@njit(cache=True)
def next_keys(keys: Keys) -> Keys:
    """The key of the episode that follows each of these."""
    following = np.empty_like(keys)
    for episode in range(len(keys)):
        following[episode] = _bits(keys[episode], -2)
    return following


@njit(cache=True)
def uniforms(keys: Keys, counters: Ints) -> Floats:
    """Draw number counters[e] ≥ 0 of each episode e, in the open interval (0, 1)."""
    draws = np.empty(len(keys))
    for episode in range(len(keys)):
        draws[episode] = _uniform(keys[episode], counters[episode])
    return draws


@njit(cache=True)
def first_uniforms(keys: Keys, count: int) -> Floats:
    """The first `count` such draws of each key, of shape (count, keys)."""
    draws = np.empty((count, len(keys)))
    for counter in range(count):
        for place in range(len(keys)):
            draws[counter, place] = _uniform(keys[place], counter)
    return draws


@njit(cache=True)
def _uniform(key: np.uint64, counter: int) -> float:
    return (np.int64(_bits(key, counter) >> np.uint64(12)) + 0.5) * 2.0**-52


@njit(cache=True)
def draw_states(
    keys: Keys,
    periods: Ints,
    regimes: Ints,
    moves: Ints,
    emissions: Ints,
    together: bool,
    count: int,
    wanted: Ints,
) -> Ints:
    """Advance each episode's hidden Markov chains by `count` periods, and draw their states.

    `periods` (episodes,) and `regimes` (episodes, factors) are updated in place. moves[f, 0] is the
    alias table of factor f's first regime and moves[f, 1 + r], if there, that of the regime after r.
    Factors that move `together` share their draws. Returns states of shape (count, episodes, factors).
    Unless `wanted` is empty, only the factors whose bits it has are drawn, and the rest are left 0.
    """
    episodes, factors = regimes.shape
    switches = moves.shape[1] > 1
    states = np.zeros((count, episodes, factors), np.int64)
    starting = False
    for episode in range(episodes):
        starting |= periods[episode] == 0
    for step in range(count):
        for factor in range(factors):
            for episode in range(episodes if switches or (starting and step == 0) else 0):
                period = periods[episode] + step
                if period == 0 or switches:
                    counter = 2 * factors * period + (0 if together else factor)
                    row = 0 if period == 0 else 1 + regimes[episode, factor]
                    regimes[episode, factor] = _pick(moves, factor, row, keys[episode], counter)
            for episode in range(0 if len(wanted) else episodes):
                counter = 2 * factors * (periods[episode] + step) + factors + factor
                states[step, episode, factor] = _pick(
                    emissions, factor, regimes[episode, factor], keys[episode], counter
                )
        for episode in range(len(wanted)):
            left = wanted[episode]
            while left:
                factor, left = trailing_zeros(left), left & left - 1
                counter = 2 * factors * (periods[episode] + step) + factors + factor
                states[step, episode, factor] = _pick(
                    emissions, factor, regimes[episode, factor], keys[episode], counter
                )
    for episode in range(episodes):
        periods[episode] += count
    return states
