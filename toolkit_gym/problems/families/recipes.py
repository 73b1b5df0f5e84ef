"""The families. A generated problem never changes, so neither does any line of a recipe.

Each has four tools, and each tool shows a high value or a low one. `draw(low, high)` gives one uniform
number for each of a batch of problems. Only +, −, × and / are used, which every machine rounds alike.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

HORIZON = 40

Draw = Callable[[float, float], Any]


class Coin(NamedTuple):
    """A tool.

    Attributes:
        chances: Of the high value, under each of the recipe's hypotheses; or, if it has none, if the tool
            is bad and if it is good. One chance holds under all.
        p_good: The prior, where a tool has its own.
        is_key, is_locked: Whenever an odd number of keys are low, a locked tool shows its other value.
    """

    high: Any
    low: Any
    cost: Any
    chances: Sequence[Any]
    p_good: Any = 0.0
    is_key: Any = False
    is_locked: bool = False


class Recipe(NamedTuple):
    tools: list[Coin]
    discount: Any
    prior: Sequence[Any] = ()  # of all hypotheses but the first. With none, the tools are independent


def _venture(draw: Draw, if_good: Any, break_even: Any) -> Coin:
    """A dear tool, which pays its way if the chance that it is good is over `break_even`."""
    if_bad, gain = if_good * draw(0.1, 0.3), draw(8, 12)
    prize = gain / ((1 - break_even) * (if_good - if_bad))
    return Coin(prize, 0, prize * if_good - gain, [if_bad, if_good])


def _hint(draw: Draw, cost: Any, chances: Sequence[Any], **roles: Any) -> Coin:
    """A tool that pays next to nothing."""
    return Coin(draw(0.05, 0.15), 0, cost, chances, **roles)


def _steady(draw: Draw) -> Coin:
    """A known tool that earns a little."""
    pay = draw(2, 4)
    return Coin(pay + 0.5, pay - 0.5, pay - draw(0.1, 0.5), [0.5])


def informant(draw: Draw) -> Recipe:
    """A cheap tool hints at whether a dear one is good, so weakly that one hint seldom changes a kit."""
    p_good, right = draw(0.25, 0.4), draw(0.68, 0.76)
    venture = _venture(draw, draw(0.06, 0.12), draw(0.62, 0.75))
    hint, noise = _hint(draw, draw(0.2, 0.4), [1 - right, right]), _hint(draw, draw(0.2, 0.4), [0.5])
    return Recipe([venture, hint, noise, _steady(draw)], draw(0.94, 0.99), [p_good])


def needle(draw: Draw) -> Recipe:
    """At most one of two dear tools is good. One hint is about either, and another about the first."""
    venture, right = _venture(draw, draw(0.1, 0.2), draw(0.55, 0.7)), draw(0.7, 0.8)
    bad, good = venture.chances
    tools = [
        venture._replace(chances=[bad, good, bad]),
        venture._replace(chances=[bad, bad, good]),
        _hint(draw, draw(0.2, 0.5), [1 - right, right, right]),
        _hint(draw, draw(0.2, 0.5), [1 - right, right, 1 - right]),
    ]
    return Recipe(tools, draw(0.94, 0.99), [draw(0.18, 0.3), draw(0.18, 0.3)])


def chorus(draw: Draw) -> Recipe:
    """Two or three informants say nothing unless they are rented together."""
    p_good, right = draw(0.2, 0.35), draw(0.72, 0.82)
    tools = [
        _venture(draw, draw(0.08, 0.16), draw(0.62, 0.75)),
        _hint(draw, draw(0.2, 0.35), [1 - right, right], is_locked=True),
        _hint(draw, draw(0.2, 0.35), [0.5], is_key=True),
        _hint(draw, draw(0.2, 0.35), [0.5], is_key=draw(0, 1) < 0.5),
    ]
    return Recipe(tools, draw(0.94, 0.99), [p_good])


def toll(draw: Draw) -> Recipe:
    """An expert knows nearly all, and is often not worth its fee, since trying the venture teaches too."""
    p_good, right = draw(0.3, 0.45), draw(0.93, 0.99)
    venture = _venture(draw, draw(0.5, 0.8), p_good + draw(0.03, 0.12))
    expert, gossip = _hint(draw, draw(1, 12), [1 - right, right]), _hint(draw, draw(0.5, 2), [0.45, 0.55])
    return Recipe([venture, expert, gossip, _steady(draw)], draw(0.83, 0.93), [p_good])


def _bet(draw: Draw, if_good: Any, p_good: Any, break_even: Any) -> Coin:
    """A tool that never pays if it is bad."""
    gain = draw(8, 12)
    cost = gain * break_even / (1 - break_even)
    return Coin((gain + cost) / if_good, 0, cost, [0, if_good], p_good)


def longshot(draw: Draw) -> Recipe:
    """Three poor bets that take several rentals to judge. Only some are worth judging."""
    break_evens = draw(0.26, 0.3), draw(0.3, 0.6), draw(0.5, 0.75)
    bets = [_bet(draw, draw(0.25, 0.45), draw(0.18, 0.25), break_even) for break_even in break_evens]
    return Recipe([*bets, _steady(draw)], draw(0.94, 0.97))


def hurry(draw: Draw) -> Recipe:
    """Only the first few periods count, so there is time to try one or two bets, and not all three."""
    break_evens = draw(0.36, 0.4), draw(0.4, 0.55), draw(0.5, 0.7)
    bets = [_bet(draw, draw(0.75, 0.95), draw(0.28, 0.35), break_even) for break_even in break_evens]
    return Recipe([*bets, _steady(draw)], draw(0.72, 0.84))


def deadline(draw: Draw) -> Recipe:
    """Every period counts almost alike, and there is no time left to profit from judging the slow bets."""
    quick = _bet(draw, draw(0.4, 0.6), draw(0.2, 0.3), draw(0.31, 0.4))
    slow = [_bet(draw, draw(0.08, 0.18), draw(0.18, 0.3), draw(0.5, 0.65)) for _ in range(2)]
    return Recipe([quick, *slow, _steady(draw)], draw(0.995, 0.999))


def classic(draw: Draw) -> Recipe:
    """Tools like the paper's, each good or bad, of which the best kit may hold several."""
    tools = []
    for _ in range(3):
        chances = [draw(0.05, 0.12), draw(0.5, 0.65)]
        tools.append(Coin(draw(14, 17), draw(0.5, 1.5), draw(2.4, 3.4), chances, p_good=draw(0.2, 0.45)))
    return Recipe([*tools, _steady(draw)], draw(0.9, 0.98))


RECIPES = {
    recipe.__name__: recipe
    for recipe in (informant, needle, chorus, toll, longshot, hurry, deadline, classic)
}
FAMILIES = tuple(RECIPES)
