"""Counter-based random draws.

An episode has one 64-bit key, and its n-th draw is the n-th output of SplitMix64 started at that key.
So the key fixes the whole episode, whatever the actions and whichever batch the episode is played in.
"""

import numpy as np
from numba import njit

from toolkit_gym.arrays import Floats, Ints, Keys


def new_keys(rng: np.random.Generator, count: int) -> Keys:
    return rng.integers(0, 2**64, count, dtype=np.uint64)


def thresholds(probabilities: Floats) -> Floats:
    """Cumulative probabilities along the last axis, padded to a power of two, as `_pick` needs them."""
    count = probabilities.shape[-1]
    padded = np.full((*probabilities.shape[:-1], 1 << (count - 1).bit_length()), np.inf)
    # Rounding must not leave room for an outcome of probability 0 after the last possible one.
    later = np.cumsum(probabilities[..., :0:-1], axis=-1)[..., ::-1]
    padded[..., : count - 1] = np.where(later > 0, np.cumsum(probabilities[..., :-1], axis=-1), np.inf)
    return padded


@njit(cache=True)
def _bits(key: np.uint64, counter: int) -> np.uint64:
    z = key + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@njit(cache=True)
def _uniform(key: np.uint64, counter: int) -> float:
    return (float(np.int64(_bits(key, counter) >> np.uint64(12))) + 0.5) * 2.0**-52


@njit(cache=True, inline="always")
def _pick(table: Floats, factor: int, row: int, uniform: float) -> int:
    """Bisect table[factor, row] with no branch that the processor could mispredict."""
    outcome, stride = 0, table.shape[2] >> 1
    while stride:
        outcome += stride * (table[factor, np.uint64(row), np.uint64(outcome + stride - 1)] <= uniform)
        stride >>= 1
    return outcome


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
def draw_states(
    keys: Keys, periods: Ints, regimes: Ints, moves: Floats, emissions: Floats, together: bool, count: int
) -> Ints:
    """Advance each episode's hidden Markov chains by `count` periods, and draw their states.

    `periods` (episodes,) and `regimes` (episodes, factors) are updated in place. moves[f, 0] holds the
    thresholds of factor f's first regime and moves[f, 1 + r], if there, those of the regime after r.
    Factors that move `together` share their draws. Returns states of shape (count, episodes, factors).
    """
    episodes, factors = regimes.shape
    switches = moves.shape[1] > 1
    states = np.empty((count, episodes, factors), np.int64)
    for step in range(count):
        for factor in range(factors):
            for episode in range(episodes):
                period = periods[episode] + step
                counter = 2 * factors * period
                if period == 0 or switches:
                    uniform = _uniform(keys[episode], counter + (0 if together else factor))
                    row = 0 if period == 0 else 1 + regimes[episode, factor]
                    regimes[episode, factor] = _pick(moves, factor, row, uniform)
                uniform = _uniform(keys[episode], counter + factors + factor)
                states[step, episode, factor] = _pick(emissions, factor, regimes[episode, factor], uniform)
    for episode in range(episodes):
        periods[episode] += count
    return states
