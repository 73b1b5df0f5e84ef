"""From a family and a number to a problem: follow the recipe, then scale, round and shuffle its tools."""

import re
import zlib
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from toolkit_gym import checks
from toolkit_gym.arrays import Floats, Ints
from toolkit_gym.compiling import njit
from toolkit_gym.problems.families.recipes import FAMILIES, HORIZON, RECIPES, Recipe
from toolkit_gym.problems.families.tables import Tables
from toolkit_gym.problems.independent import IndependentProblem, Tool, good_or_bad
from toolkit_gym.problems.joint import JointProblem
from toolkit_gym.problems.toolkit import ToolkitProblem
from toolkit_gym.randomness import first_uniforms

HELD_OUT = 1000  # numbers under this are for testing
NUMBERS = 1 << 32
NAME = re.compile(rf"({'|'.join(FAMILIES)})-([0-9]{{1,20}})")

TOOLS, STATES, HYPOTHESES = 4, 16, 8
DRAWS = 30  # for a problem: one for each tool's place, one for the scale, and the rest for the recipe
HIGH, LOW, COST, P_GOOD, IS_KEY, IS_LOCKED, CHANCES = range(7)  # a tool's numbers; there are three chances
ODD_BITS = 0x6996  # bit n of this is set if n has an odd number of ones

_STREAMS = np.array([zlib.crc32(family.encode()) * NUMBERS for family in FAMILIES], np.uint64)


class Designs(NamedTuple):
    """Recipes as arrays, with the problems along the last axis."""

    tools: Floats  # (tools, numbers), before the shuffle
    prior: Floats  # (2,), as in a recipe; 0 where there is no such hypothesis
    discount: Floats
    lots: Floats  # (tools,): the tools take their places in the order of these


def generated_tables(families: Ints, numbers: Ints) -> Tables:
    """`families` holds places in FAMILIES."""
    order = np.argsort(families, kind="stable")
    designs, discounts = _designs(families[order], numbers[order]), np.empty(len(order))
    discounts[order], horizons = designs.discount, np.full(len(order), HORIZON)
    states, probabilities, prior, costs = _tabulate(designs.tools, designs.prior, designs.lots, order)
    return Tables(states, probabilities, prior, costs, np.empty((len(order), 0, 0)), discounts, horizons)


@lru_cache(maxsize=256)
def generated(family: str, number: int) -> ToolkitProblem:
    checks.whole_number(number, "a generated problem's number", least=0, most=NUMBERS - 1)
    which, name = (np.array([FAMILIES.index(family)]), np.array([number])), f"{family}-{number}"
    tools, prior, discount, lots = (array[..., 0] for array in _designs(*which))
    if not prior.any():
        shuffled = [_tool(*row) for row in tools[np.argsort(lots)].tolist()]
        return IndependentProblem(shuffled, discount=float(discount), horizon=HORIZON, name=name)
    states, probabilities, prior, costs = (array[0] for array in generated_tables(*which)[:4])
    rows = probabilities[prior > 0].round(12)
    return JointProblem(
        states,
        rows,
        prior[prior > 0].round(12),
        cost=costs,
        discount=float(discount),
        horizon=HORIZON,
        name=name,
    )


def _tool(high: float, low: float, cost: float, p_good: float, *rest: float) -> Tool:
    _, _, if_bad, if_good, _ = rest
    if p_good:
        return good_or_bad(cost, high, low, if_bad, if_good, p_good)
    return Tool(cost=cost, values=[high, low], probabilities=[[if_bad, round(1 - if_bad, 12)]], prior=[1])


def _designs(families: Ints, numbers: Ints) -> Designs:
    """The problems must come in order of family."""
    count = len(numbers)
    uniforms = first_uniforms(_STREAMS[families] + numbers.astype(np.uint64), DRAWS)
    tools, prior, discount = np.zeros((TOOLS, CHANCES + 3, count)), np.zeros((2, count)), np.empty(count)
    ends = np.searchsorted(families, np.arange(len(FAMILIES) + 1)).tolist()
    for family, some in zip(FAMILIES, map(slice, ends, ends[1:]), strict=False):
        if some.start < some.stop:
            recipe = _follow(family, uniforms[TOOLS + 1 :, some])
            for slot, coin in zip(tools[..., some], recipe.tools, strict=True):
                slot[HIGH], slot[LOW], slot[COST], chances, slot[P_GOOD], slot[IS_KEY], slot[IS_LOCKED] = coin
                for place, chance in enumerate(chances):
                    slot[CHANCES + place :] = chance  # the last holds under all later hypotheses
            for slot, chance in zip(prior[:, some], recipe.prior, strict=False):
                slot[:] = chance
            discount[some] = recipe.discount
    tools[:, : COST + 1] *= np.square(0.5 + 1.5 * uniforms[TOOLS])
    return Designs(_rounded(tools), _rounded(prior), _rounded(discount), uniforms[:TOOLS])


def _follow(family: str, uniforms: Floats) -> Recipe:
    # One problem's draws are plain numbers, which round as arrays do and are quicker.
    left = iter(uniforms[:, 0].tolist() if uniforms.shape[1] == 1 else uniforms)
    return RECIPES[family](lambda low, high: low + (high - low) * next(left))


def _rounded(numbers: Floats) -> Floats:
    """To three places, in place."""
    numbers *= 1000
    return np.divide(np.rint(numbers, out=numbers), 1000, out=numbers)


@njit(cache=True)
def _tabulate(
    tools: Floats, priors: Floats, lots: Floats, rows: Ints
) -> tuple[Floats, Floats, Floats, Floats]:
    """States are listed with the first tool varying slowest, and high before low."""
    count = len(rows)
    states, costs = np.empty((count, STATES, TOOLS)), np.empty((count, TOOLS))
    probabilities, prior = np.zeros((count, HYPOTHESES, STATES)), np.zeros((count, HYPOTHESES))
    shuffled, chances = np.empty((TOOLS, CHANCES + 3)), np.empty((HYPOTHESES, TOOLS))
    for problem, row in enumerate(rows):
        for tool in range(TOOLS):
            place = 0
            for other in range(TOOLS):
                place += lots[other, problem] < lots[tool, problem]
            for number in range(CHANCES + 3):
                shuffled[place, number] = tools[tool, number, problem]
        for tool in range(TOOLS):
            costs[row, tool] = shuffled[tool, COST]
            for state in range(STATES):
                states[row, state, tool] = shuffled[tool, LOW if state & _bit(tool) else HIGH]
        for h in range(_list_hypotheses(shuffled, priors[:, problem], prior[row], chances)):
            _multiply_out(shuffled, chances[h], probabilities[row, h])
    return states, probabilities, prior, costs


@njit(cache=True, inline="always")
def _bit(tool: int) -> int:
    """That of a state's number which is set if the tool is low."""
    return 1 << TOOLS - 1 - tool


@njit(cache=True, _nrt=False)
def _list_hypotheses(tools: Floats, given: Floats, prior: Floats, chances: Floats) -> int:
    """Fill in each one's prior and its tools' chances of being high. Returns how many there are."""
    if given[0] > 0:
        prior[0], prior[1], prior[2] = 1 - given[0] - given[1], given[0], given[1]
        for h in range(3):
            for tool in range(TOOLS):
                chances[h, tool] = tools[tool, CHANCES + h]
        return 3 if given[1] > 0 else 2
    for h in range(HYPOTHESES):  # its bits say which of the three unknown tools are good
        prior[h], bit = 1, HYPOTHESES >> 1
        for tool in range(TOOLS):
            p_good, is_good = tools[tool, P_GOOD], int(h & bit > 0)
            chances[h, tool] = tools[tool, CHANCES + is_good]
            if p_good > 0:
                prior[h] *= p_good if is_good else 1 - p_good
                bit >>= 1
    return HYPOTHESES


@njit(cache=True, _nrt=False)
def _multiply_out(tools: Floats, chances: Floats, probabilities: Floats) -> None:
    probabilities[0], keys, locked = 1, 0, 0
    for tool in range(TOOLS):
        keys, locked = (
            keys | _bit(tool) * int(tools[tool, IS_KEY]),
            locked | _bit(tool) * int(tools[tool, IS_LOCKED]),
        )
        for state in range((1 << tool) - 1, -1, -1):
            probabilities[2 * state + 1] = probabilities[state] * (1 - chances[tool])
            probabilities[2 * state] = probabilities[state] * chances[tool]
    for state in range(STATES if locked else 0):
        if ODD_BITS >> (state & keys) & 1 and state & locked:
            other = state ^ locked
            probabilities[state], probabilities[other] = probabilities[other], probabilities[state]
