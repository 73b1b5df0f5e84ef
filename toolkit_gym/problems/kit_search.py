"""The expected best value of a kit of independent tools, and the exact search for the best kit.

All the tools' values lie on one increasing list of levels. Let G be the distribution function of the
best value in a kit, and call its integral from the lowest level up to level l the kit's *room* at l. A
tool added to the kit raises the expected best value by its *gain*: the expected room at its value.

The search is branch and bound. If R is the room at the highest value on offer, then adding the set S
gains at most R (1 − Π_S (1 − gain / R)), by Chebyshev's sum inequality, as all distribution functions
rise together. Allowing a fraction of one tool makes the best S of that bound a greedy choice.
"""

import math
from typing import NamedTuple

import numpy as np

from toolkit_gym.arrays import Floats, Ints
from toolkit_gym.compiling import njit, trailing_zeros

WORK_LIMIT = 200_000  # kits that one search may extend


inlined = njit(cache=True, inline="always")


class _Stack(NamedTuple):
    """The search's state. At each depth: a kit, and the tools still worth adding, best bargain first."""

    kits: Ints
    worth: Floats
    room: Floats  # (depths, levels)
    reach: Floats  # the room at the highest value on offer
    counts: Ints  # of offers
    tried: Ints
    offered: Ints  # (depths, offers): tools
    offers: Floats  # (depths, offers, 3): the share of the reach that each keeps, its threshold and its cost
    useful: Ints  # these two hold one depth's offers before they are ranked
    found: Floats  # (3, offers): gains, shares kept and thresholds


def kit_values(chances: Floats, kits: Ints, levels: Floats, places: Ints, costs: Floats) -> Floats:
    """Each kit's expected reward. Tool i is worth levels[places[i, v]] with chance chances[e, i, v]."""
    values, room = np.zeros(len(kits)), np.empty((len(costs) + 1, len(levels)))
    room[0] = levels - levels[0]
    _value_kits(chances, kits, levels[0], places, costs, room, values)
    return values


@njit(cache=True)
def best_kits(
    chances: Floats, levels: Floats, places: Ints, prices: Floats, tolerance: float, limit: int
) -> tuple[Ints, Floats, Floats, int]:
    """For each episode the best kit found, the most that any kit pays and its lead; and the kits extended.

    The lead is the least by which anything that the search set aside fell short.

    `prices` holds the tools' costs: one row for each episode, or one for all. A search ends once it has
    extended `limit` kits. If that is `WORK_LIMIT`, the rest are not made, and the last kit is -1.
    """
    episodes, tools, _ = chances.shape
    depths = tools + 1
    stack = _Stack(
        kits=np.zeros(depths, np.int64),
        worth=np.full(depths, levels[0]),
        room=np.empty((depths, len(levels))),
        reach=np.empty(depths),
        counts=np.empty(depths, np.int64),
        tried=np.empty(depths, np.int64),
        offered=np.empty((depths, tools), np.int64),
        offers=np.empty((depths, tools, 3)),
        useful=np.empty(tools, np.int64),
        found=np.empty((3, tools)),
    )
    for level in range(len(levels)):
        stack.room[0, level] = levels[level] - levels[0]
    chosen, ceilings, leads, total_work = (
        np.full(episodes, -1, np.int64),
        np.zeros(episodes),
        np.zeros(episodes),
        0,
    )
    for episode in range(episodes):
        costs = prices[min(episode, len(prices) - 1)]
        kit, ceiling, lead, work = _search(stack, chances[episode], places, costs, tolerance, limit)
        if work > WORK_LIMIT:
            break
        chosen[episode], ceilings[episode], leads[episode], total_work = kit, ceiling, lead, total_work + work
    return chosen, ceilings, leads, total_work


@njit(
    cache=True, error_model="numpy", _nrt=False
)  # counting references to the arrays would be most of the time
def _search(
    stack: _Stack, chances: Floats, places: Ints, costs: Floats, tolerance: float, limit: int
) -> tuple[int, float, float, int]:
    kits, worth, room, reach, counts, tried, offered, offers, useful, found = stack
    best, best_kit, ceiling, depth, work = 0.0, 0, 0.0, 0, 0
    second = -math.inf  # the most that any other kit pays, of those whose tools are all useful
    waste = math.inf  # the least that a useless tool loses
    while depth >= 0 and work <= WORK_LIMIT:
        work, count, top = work + 1, 0, 0
        for offer in range(tried[depth - 1], counts[depth - 1]) if depth else range(len(costs)):
            tool = np.uint64(offered[depth - 1, offer] if depth else offer)
            gain = _gain(room[depth], chances[tool], places[tool])
            useful[np.uint64(count)], found[0, np.uint64(count)] = tool, gain
            is_useful = gain > costs[tool] + tolerance
            count, waste = count + is_useful, min(waste, math.inf if is_useful else costs[tool] - gain)
        for offer in range(count):
            tool = np.uint64(useful[offer])
            value, kit = worth[depth] + found[0, offer] - costs[tool], kits[depth] | 1 << useful[offer]
            top, second = max(top, places[tool, -1]), max(second, min(best, value))
            if value > best + tolerance or (value >= best - tolerance and kit < best_kit):
                best, best_kit = max(best, value), kit
        reach[depth], counts[depth], tried[depth] = room[depth, top], count, 0
        _rank_offers(offers[depth], offered[depth], useful[:count], found, costs, reach[depth])

        if work == limit < WORK_LIMIT:
            for above in range(depth + 1):
                untried = _bound(offers[above], tried[above], counts[above], reach[above], 1.0)
                ceiling = max(ceiling, worth[above] + untried)
            break

        while depth >= 0:
            offer, count, needed = tried[depth], counts[depth], best - 2 * tolerance - worth[depth]
            most = _bound(offers[depth], offer, count, reach[depth], 1.0) if offer < count - 1 else -math.inf
            if most < needed:
                second, depth = max(second, worth[depth] + most), depth - 1
                continue
            tried[depth] += 1
            added, keeps = offered[depth, offer], offers[depth, offer, 0]
            most = _bound(offers[depth], offer + 1, count, reach[depth], keeps) - costs[added]
            # Any kit with this tool but not its earlier twin was matched by one with the twin.
            if most < needed or (offer and _twins(chances, places, costs, added, offered[depth, offer - 1])):
                second = max(second, worth[depth] + most)
                continue
            worth[depth + 1] = worth[depth] + _gain(room[depth], chances[added], places[added]) - costs[added]
            kits[depth + 1] = kits[depth] | 1 << added
            _add_tool(room[depth], chances[added], places[added], room[depth + 1])
            depth += 1
            break
    return best_kit, max(ceiling, best), max(min(best - second, waste) - 4 * tolerance, 0.0), work


@njit(cache=True, _nrt=False)
def _value_kits(
    chances: Floats, kits: Ints, lowest: float, places: Ints, costs: Floats, room: Floats, values: Floats
) -> None:
    for episode in range(len(kits)):
        depth, value, left = 0, lowest, kits[episode]
        while left:
            tool, left = trailing_zeros(left), left & left - 1
            value += _gain(room[depth], chances[episode, tool], places[tool]) - costs[tool]
            values[episode] = value
            if left:
                _add_tool(room[depth], chances[episode, tool], places[tool], room[depth + 1])
                depth += 1


@inlined
def _gain(room: Floats, chances: Floats, places: Ints) -> float:
    gain = 0.0
    for value in range(len(places)):
        gain += chances[value] * room[np.uint64(places[value])]
    return gain


@inlined
def _add_tool(room: Floats, chances: Floats, places: Ints, following: Floats) -> None:
    """Fill in the room of the larger kit. Between two of the tool's values, it scales G by a constant."""
    start, below, offset = 0, 0.0, 0.0
    for value in range(len(places) + 1):
        end = places[value] if value < len(places) else len(room)
        for level in range(np.uint64(start), np.uint64(end)):
            following[level] = offset + below * room[level]
        if value < len(places):
            below += chances[value]
            offset -= chances[value] * room[end]
        start = end


@inlined
def _rank_offers(
    offers: Floats, offered: Ints, useful: Ints, found: Floats, costs: Floats, reach: float
) -> None:
    """A tool's threshold is its price for each factor of e that it takes off the reach. Lowest first."""
    gains, keeps, thresholds = found[0], found[1], found[2]
    for offer in range(len(useful)):
        keeps[offer] = max(1 - gains[offer] / reach, 1e-14)
        thresholds[offer] = costs[np.uint64(useful[offer])] / (
            reach * -math.log(min(keeps[offer], 1 - 1e-16))
        )
    for offer in range(len(useful)):
        slot, own = np.uint64(0), thresholds[offer]
        for other in range(len(useful)):  # counting has no branch to mispredict, as sorting would
            slot += np.uint64((thresholds[other] < own) | (thresholds[other] == own) & (other < offer))
        offered[slot] = useful[offer]
        offers[slot, 0], offers[slot, 1], offers[slot, 2] = keeps[offer], own, costs[np.uint64(useful[offer])]


@inlined
def _bound(offers: Floats, start: int, end: int, reach: float, left: float) -> float:
    """The most that the offers from `start` on can add, when a share `left` of `reach` is untaken."""
    spent = 0.0
    for offer in range(np.uint64(start), np.uint64(end)):
        keeps, threshold, cost = offers[offer, 0], offers[offer, 1], offers[offer, 2]
        if left <= threshold:
            break
        if left * keeps < threshold:
            spent += reach * threshold * math.log(left / threshold)
            left = threshold
            break
        spent += cost
        left *= keeps
    return reach * (1 - left) - spent


@inlined
def _twins(chances: Floats, places: Ints, costs: Floats, one: int, other: int) -> bool:
    if costs[one] != costs[other]:
        return False
    for value in range(places.shape[1]):
        if places[one, value] != places[other, value] or chances[one, value] != chances[other, value]:
            return False
    return True
