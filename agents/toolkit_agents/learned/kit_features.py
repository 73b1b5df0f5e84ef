"""What the generalist sees of each kit. Nothing here depends on a problem's scale or its tools' order.

At a belief, the myopic kit has the expected regret e, and the later periods have the weight L. A rival is a
kit that is best under some hypothesis. It splits the hypotheses in two: under some it gains on the myopic
kit, by a in expectation, and under the others it loses, by b. A kit is worth trying as far as what it shows
tells those two groups apart, which their Bhattacharyya affinity β measures.
"""

import math
from typing import NamedTuple

import numpy as np

from toolkit_gym import JointProblem
from toolkit_gym.arrays import Bools, Floats, Ints
from toolkit_gym.compiling import njit

LOOKS = (2, 6, 18)  # the numbers of rentals whose worth is a feature
FEATURES = 17 + len(LOOKS)


class KitFeatures(NamedTuple):
    features: np.ndarray  # (beliefs, kits, FEATURES), float32
    candidates: Bools  # (beliefs, kits): those that lose less now than knowing the truth would gain later
    myopic: Ints


def work_per_decision(table: JointProblem) -> int:
    return len(np.unique(table.hypothesis_kits)) * table.factor_likelihoods.size


def kit_features(table: JointProblem, beliefs: Floats, period: int) -> KitFeatures:
    """`beliefs` has shape (episodes, hypotheses). Kits that are no candidates have zeros."""
    weights, left = table.period_weights, max(table.horizon - 1 - period, 0)
    later = float(weights[1 : left + 1].sum() / weights[0])
    myopic, rivals = table.best_kits(beliefs[:, None]), np.unique(table.hypothesis_kits)
    features, candidates = _features(
        beliefs,
        myopic,
        rivals,
        later,
        table.tie_tolerance,
        np.array(table.expected_rewards.T, order="C"),
        table.factor_likelihoods,
        table.cell_starts,
    )
    features[..., :3] = np.log([1 + later, 1 + left, 1.01 - table.discount]) / 3
    return KitFeatures(features, candidates, myopic)


@njit(cache=True, error_model="numpy")
def _features(
    beliefs: Floats,
    myopic: Ints,
    rivals: Ints,
    later: float,
    ties: float,
    rewards: Floats,
    likelihoods: Floats,
    starts: Ints,
) -> tuple[np.ndarray, Bools]:
    kits, hypotheses = rewards.shape
    features = np.zeros((len(beliefs), kits, FEATURES), np.float32)
    candidates = np.zeros((len(beliefs), kits), np.bool_)
    gains, losses = np.empty((len(rivals), hypotheses)), np.empty((len(rivals), hypotheses))
    scratch = np.empty(len(likelihoods) + len(LOOKS))
    for row, belief in enumerate(beliefs):
        kept = rewards[myopic[row]]
        for place, rival in enumerate(rivals):
            for h in range(hypotheses):
                lead = belief[h] * (rewards[rival, h] - kept[h]) * (abs(rewards[rival, h] - kept[h]) > ties)
                gains[place, h], losses[place, h] = max(lead, 0), max(-lead, 0)
        regret = 0.0
        for h in range(hypotheses):
            regret += gains[:, h].max()
        for kit in range(kits):
            loss = _dot(belief, kept) - _dot(belief, rewards[kit])
            candidates[row, kit] = kit == myopic[row] or (max(loss, 0) < later * regret and regret > 1e-200)
        for kit in range(kits if candidates[row].sum() > 1 else 0):
            if candidates[row, kit]:
                out, cells = features[row, kit], likelihoods[starts[kit] : starts[kit + 1]]
                loss = _dot(belief, kept) - _dot(belief, rewards[kit])
                out[3], out[4], out[5] = (
                    kit == myopic[row],
                    _log(loss / regret),
                    _log(loss / (later * regret)),
                )
                place = _what_it_teaches(cells, gains, losses, regret, scratch, out[10:])
                if place >= 0:
                    _what_it_pays(belief, kept - rewards[kit], gains[place], losses[place], regret, out[6:9])
                    out[9] = kit == rivals[place]
    return features, candidates


@njit(cache=True, error_model="numpy", fastmath={"reassoc"}, _nrt=False)
def _what_it_teaches(
    cells: Floats, gains: Floats, losses: Floats, regret: float, scratch: Floats, out: np.ndarray
) -> int:
    """Fills in ten features. Returns the rival that the kit says most about, or -1 if there is none."""
    leads, worths = scratch[: len(cells)], scratch[len(cells) : len(cells) + len(LOOKS)]
    leads[:] = worths[:] = 0.0
    best, most, told, at_stake = -1, -1.0, 0.0, 0.0
    for rival in range(len(gains)):
        a, b = gains[rival].sum(), losses[rival].sum()
        if a <= 1e-9 * regret or b <= 0:
            continue
        affinity = skew = separation = 0.0
        for cell in range(len(cells)):
            gain, loss = _dot(gains[rival], cells[cell]), _dot(losses[rival], cells[cell])
            leads[cell], p, q = max(leads[cell], gain - loss), gain / a, loss / b
            if p + q > 0:
                affinity += math.sqrt(p * q)
                separation += (p - q) ** 2 / (p + q)
                skew += (p - q) ** 3 / (p + q) ** 2
        affinity = min(affinity, 1.0)
        for place, looks in enumerate(LOOKS):
            worths[place] = max(worths[place], _risk(a, b, 1.0) - _risk(a, b, affinity**looks))
        told, at_stake = told + a * (1 - affinity), at_stake + a
        promise = a * math.sqrt(a / b) * (1 + 1e-6 - affinity)
        if promise > most * (1 + 1e-6):
            best, most = rival, promise
            out[0], out[1], out[2] = _log(a / regret), _log(b / a), _log(1 - affinity)
            out[3], out[4] = skew / (separation + 1e-6), min(b / a, 4) - 1
    out[5], out[6] = _log(leads.sum() / regret), _log(told / at_stake) if at_stake else 0
    for place in range(len(LOOKS)):
        out[7 + place] = _log(worths[place] / regret)
    return best


@njit(cache=True, error_model="numpy", _nrt=False)
def _what_it_pays(
    belief: Floats, shortfalls: Floats, gains: Floats, losses: Floats, regret: float, out: np.ndarray
) -> None:
    """What the kit loses where the rival gains and where it loses, and the chance that the rival gains."""
    where_gains = where_loses = chance = 0.0
    for h in range(len(belief)):
        where_gains += (gains[h] > 0) * belief[h] * shortfalls[h]
        where_loses += (losses[h] > 0) * belief[h] * shortfalls[h]
        chance += (gains[h] > 0) * belief[h]
    out[0], out[1], out[2] = math.asinh(where_gains / regret), _log(where_loses / regret), chance


@njit(cache=True, inline="always")
def _risk(a: float, b: float, affinity: float) -> float:
    """Roughly what is still lost by choosing between two kits: a smooth least of a and √(ab) β."""
    bound = math.sqrt(b / a) * affinity
    return a * bound / math.sqrt(1 + bound * bound)


@njit(cache=True, inline="always")
def _log(ratio: float) -> float:
    return math.log(min(max(ratio, 0.0), 1e4) + 1e-3) / 3


@njit(cache=True, fastmath={"reassoc"}, _nrt=False)
def _dot(one: Floats, other: Floats) -> float:
    total = 0.0
    for place in range(len(one)):
        total += one[place] * other[place]
    return total
