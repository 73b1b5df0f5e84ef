"""The five sampling processes of Gittins and Wang behind one function."""

import math

import numpy as np
from numpy.typing import ArrayLike

from .record import ROUNDING, TOLERANCE, Floats, Index, ToleranceError, certified, check_tolerance

PROCESSES = ("bernoulli", "normal", "exponential", "normal-target", "exponential-target")
MAX_TARGET_N = 1e9  # beyond it one draw moves the state by less than floating point resolves


def index(
    process: str,
    total: ArrayLike,
    n: ArrayLike,
    *,
    discount: float | None = None,
    horizon: int | None = None,
    tolerance: float = TOLERANCE,
    variance: ArrayLike | None = None,
    target: ArrayLike | None = None,
) -> Index:
    """The Gittins index of the state (total, n): a sum of draws and their number, the prior's included.

    Reward processes need a discount, a horizon or both; with a horizon T the result is ν^T. Target
    processes are undiscounted. `variance` (default 1) is that of a normal draw, and `target` is the level
    to reach (default 0 for normal draws, 1 for exponential ones). Arrays broadcast. The error is absolute,
    and `ToleranceError` is raised when it cannot be brought within the tolerance.
    """
    discount, periods = _timing(process, discount, horizon)
    check_tolerance(tolerance)
    shape, (total, n, variance, target) = _state(process, total, n, variance, target)
    myopic = _myopic(process, total, n, variance, target)
    if not np.isfinite(myopic).all():
        raise ValueError("the state's mean is too large for floating point")
    rounding = 1e-15 * np.abs(myopic)
    finest = 10 * rounding.max(initial=0) if process in ("normal", "exponential") else 10 * ROUNDING
    if tolerance < finest:
        raise ToleranceError(f"cannot reach tolerance {tolerance:g}: floating point stops at {finest:.1g}")
    if discount == 0 or periods == 1 or not n.size:
        learning, error = np.zeros((2, n.size))
    else:
        goal = tolerance - rounding.max()
        learning, error = _learning(process, total, n, variance, target, discount, periods, goal)
    return certified(
        myopic.reshape(shape), learning.reshape(shape), (error + rounding).reshape(shape), tolerance
    )


def _timing(process: str, discount: float | None, horizon: int | None) -> tuple[float, float]:
    if process not in PROCESSES:
        raise ValueError(f"unknown process {process!r}; choose from {', '.join(PROCESSES)}")
    if horizon is not None and not (horizon >= 1 and horizon % 1 == 0):
        raise ValueError(f"horizon must be a whole number of at least 1, not {horizon}")
    if discount is not None and not 0 <= discount <= 1:
        raise ValueError(f"discount must be between 0 and 1, not {discount}")
    if process.endswith("target"):
        if discount not in (None, 1):
            raise ValueError(f"{process} is undiscounted: leave the discount out")
    elif horizon is None and discount in (None, 1):
        raise ValueError(f"{process} needs a discount below 1, or a horizon")
    return 1.0 if discount is None else float(discount), math.inf if horizon is None else float(horizon)


def _state(
    process: str, total: ArrayLike, n: ArrayLike, variance: ArrayLike | None, target: ArrayLike | None
) -> tuple[tuple[int, ...], Floats]:
    """The arguments' common shape, and the four of them, checked, as the rows of one array."""
    if variance is not None and not process.startswith("normal"):
        raise ValueError(f"variance applies only to the normal processes, not to {process}")
    if target is not None and not process.endswith("target"):
        raise ValueError(f"target applies only to the target processes, not to {process}")
    exponential = process.startswith("exponential")
    given = total, n, 1 if variance is None else variance, int(exponential) if target is None else target
    stacked = np.array(np.broadcast_arrays(*given), float)
    total, n, variance, target = state = stacked.reshape(4, -1)
    rules = {"finite numbers": np.isfinite(state).all(0), "n > 0": n > 0, "variance > 0": variance > 0}
    if process == "bernoulli":
        rules["0 < total < n (w wins and l losses on a uniform prior are total = w + 1, n = w + l + 2)"] = (
            total > 0
        ) & (total < n)
    if exponential:
        rules |= {"total > 0": total > 0, "target > 0": target > 0}
    if process == "exponential":
        rules["n > 1, or its mean is infinite"] = n > 1
    if process.endswith("target"):
        rules[f"n <= {MAX_TARGET_N:g}"] = n <= MAX_TARGET_N
    for rule, holds in rules.items():
        if not holds.all():
            bad = holds.argmin()
            names = zip(("total", "n", "variance", "target"), state[:, bad], strict=True)
            shown = ", ".join(
                f"{name} = {value:g}" for name, value in names if name in ("total", "n") or name in rule
            )
            raise ValueError(f"{process} needs {rule}; got {shown}")
    return stacked.shape[1:], state


def _myopic(process: str, total: Floats, n: Floats, variance: Floats, target: Floats) -> Floats:
    if process == "normal-target":
        from scipy.special import ndtr

        return ndtr((total / n - target) / np.sqrt(variance * (1 + 1 / n)))
    with np.errstate(over="ignore"):
        if process == "exponential-target":
            return np.exp(-n * np.logaddexp(0, np.log(target) - np.log(total)))
        return total / (n - 1 if process == "exponential" else n)


def _learning(
    process: str,
    total: Floats,
    n: Floats,
    variance: Floats,
    level: Floats,
    discount: float,
    horizon: float,
    goal: float,
) -> tuple[Floats, Floats]:
    from . import bernoulli, exponential, invariant, normal, quadrature

    if process == "bernoulli":
        return bernoulli.learning(total, n, discount, horizon, goal)
    if process.endswith("target"):
        from . import target

        code = quadrature.NORMAL_TARGET if process == "normal-target" else quadrature.EXPONENTIAL_TARGET
        return target.learning(
            code, target.position(code, total, n, np.sqrt(variance), level), n, horizon, goal
        )
    module, scale = (normal, np.sqrt(variance)) if process == "normal" else (exponential, total / (n - 1))
    learning, error = invariant.unit_learning(module, n, discount, horizon, goal / scale.max())
    return scale * learning, scale * error
