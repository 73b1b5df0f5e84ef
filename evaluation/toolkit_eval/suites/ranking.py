"""Which agents can be told apart, and which scores are too good to be true."""

import math
from collections.abc import Sequence

import numpy as np
import scipy

from toolkit_eval.suites.entry import Entry, training_stderr
from toolkit_eval.suites.suite import Suite
from toolkit_gym.arrays import Bools, Floats, Ints

LEVEL = 0.05  # the chance that a table of equal agents shows any difference
FALSE_FLAGS = 1e-4  # the chance that an entry which sits exactly on every bound is flagged
ROUNDING = 1e-9


def shared_ranks(means: Floats, batches: Floats, seeds: Sequence[Sequence[float]] = ()) -> Ints:
    """Ranks, such as 1, 2, 2, 4. Two agents that cannot be told apart always share one.

    So a new rank starts only where every agent above beats every agent below.

    Args:
        means: Shape (agents,), best first.
        batches: Shape (agents, batches), the agents' means on the same batches of episodes.
        seeds: Each agent's means by training seed, where it has several.
    """
    apart = told_apart(means, batches, seeds)
    starts = [place + 1 if apart[:place, place:].all() else 0 for place in range(len(means))]
    return np.maximum.accumulate(np.array(starts, np.int64))


def told_apart(means: Floats, batches: Floats, seeds: Sequence[Sequence[float]] = ()) -> Bools:
    """A paired t-test of each pair of agents, with Holm's correction for the number of pairs."""
    one, other = np.triu_indices(len(means), 1)
    apart = np.zeros((len(means), len(means)), bool)
    if len(one):
        count, seeds = batches.shape[1], seeds or [[]] * len(means)
        noise = (batches[one] - batches[other]).var(axis=1, ddof=1) / count + ROUNDING**2
        training = np.array([training_stderr(own) ** 2 for own in seeds])
        doubts = training**2 / [max(len(own) - 1, 1) for own in seeds]
        variances = noise + training[one] + training[other]
        freedom = variances**2 / (noise**2 / (count - 1) + doubts[one] + doubts[other])  # Welch's
        p_values = 2 * scipy.special.stdtr(freedom, -np.abs(means[one] - means[other]) / np.sqrt(variances))
        order = np.argsort(p_values)
        passed = np.logical_and.accumulate(p_values[order] <= LEVEL / np.arange(len(order), 0, -1))
        apart[one[order], other[order]] = passed
    return apart | apart.T


def above_bound(suite: Suite, entry: Entry) -> list[str]:
    """Where the entry's mean exceeds the bound by more than its noise explains."""
    if entry.given == "states":
        return []
    excess = {
        scenario.name: (scores.mean - scenario.bound, scores.evaluation_stderr)
        for scenario in suite.scenarios
        if (scores := entry.scenarios.get(scenario.name))
    }
    gains, stderrs = zip(*excess.values(), strict=True)
    excess["all scenarios together"] = math.fsum(gains), math.hypot(*stderrs)
    return [
        name
        for name, (gain, stderr) in excess.items()
        if scipy.special.stdtr(entry.episodes - 1, -gain / (stderr + ROUNDING)) < FALSE_FLAGS / len(excess)
    ]
