"""The exponential reward index for a run of n, from one backward pass with no grid.

With the retirement rate at 1, a draw adds Exp(1) / n to log(total), and the arm is retired below a
boundary that rises with n. Between consecutive boundaries (a panel) the value of the option to retire
is analytic, and taking an expectation means solving a linear differential equation. So each panel
holds a Taylor series, which is exact to rounding.
"""

import math

import numpy as np
from numba import njit

from .record import ROUNDING, Floats, weight_of

LEAST_N = 1
MAX_DEPTH = 400_000
TERMS, FIRST_TERMS = 20, 40  # panels are wide for n < 8


def cut_error(n: Floats | float, depth: int, discount: float) -> Floats:
    """At most what is lost, per discounted period left, by learning nothing after `depth` draws."""
    return discount**depth / 2 / np.sqrt(n + depth - 2)


def unit_learning(
    first: float, count: int, depth: int, discount: float, horizon: float, goal: float
) -> tuple[Floats, Floats]:
    """The learning component over the myopic value at n = first, first + 1, ..., and its numerical error."""
    weight = weight_of(horizon - depth, discount)
    negligible = goal / 1000 / weight_of(horizon, discount)
    learning = np.expm1(-_boundaries(first, count - 1 + depth, discount, weight, negligible)[:count])
    return learning, goal / 1000 + ROUNDING * (1 + learning)


@njit(cache=True, error_model="numpy", fastmath={"contract"})
def _boundaries(first: float, last: int, discount: float, weight: float, negligible: float) -> Floats:
    """log of the myopic value at which the index is 1, for each of the first `last` draws."""
    boundary = np.zeros(last + 1)
    room = min(last, 1 << 16)  # panels are reused in a ring
    series, widths = np.zeros((room, FIRST_TERMS)), np.empty(room)
    inverse = 1 / np.arange(1, FIRST_TERMS + 1)
    top = last - 1
    for t in range(last - 1, -1, -1):
        n = first + t
        terms = TERMS if n >= 8 else FIRST_TERMS
        option = 0.0  # its expectation at the current panel's upper edge
        for panel in range(top, t, -1):
            slot = panel % room
            term, option, decay = option, 0.0, n * widths[slot]
            for k in range(terms):
                factor, old = decay * inverse[k], series[slot, k]
                series[slot, k] = discount * term
                option += term
                term = factor * old - factor * term
            if panel == top and option < negligible:
                top -= 1
        edge = boundary[t + 1] + math.log1p(1 / (n - 1))
        future = discount * (option + weight * math.expm1(edge))
        width = _width(n, edge, future)
        boundary[t], widths[t % room] = edge - width, width
        gain, loss = future, discount * weight * math.exp(edge)
        series[t % room, 0] = discount * option
        for k in range(1, FIRST_TERMS):
            gain, loss = -gain * n * width * inverse[k - 1], -loss * width * inverse[k - 1]
            series[t % room, k] = gain - loss if k < terms else 0.0
        weight = 1 + discount * weight
    return boundary


@njit(cache=True, error_model="numpy")
def _width(n: float, edge: float, future: float) -> float:
    """How far below the next boundary one more draw stops paying. Newton's method, on a convex function."""
    width = 0.0
    for _ in range(200):
        later = future * math.exp(-n * width)
        step = (math.expm1(edge - width) + later) / (math.exp(edge - width) + n * later)
        width += step
        if step < 1e-9 * width:
            break
    return width
