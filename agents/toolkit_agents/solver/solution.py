"""Solving a problem, and keeping what was found."""

import json
import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Real
from typing import NamedTuple

from toolkit_agents.solver.array_cache import cache_arrays, cached_arrays
from toolkit_agents.solver.bracket import (
    Bracket,
    cache_bracket,
    cached_bracket,
    shipped_bracket,
    shipped_power,
)
from toolkit_agents.solver.budget import Budget
from toolkit_agents.solver.factoring import factored
from toolkit_agents.solver.findings import Findings
from toolkit_agents.solver.grids.model import Model
from toolkit_agents.solver.grids.values import Values
from toolkit_agents.solver.search import MANY_TOOLS_LIMIT, search
from toolkit_gym import InputError, Problem, ToolkitProblem, load_problem
from toolkit_gym.problems.toolkit import toolkit_problem
from toolkit_gym.threads import one_thread

TOLERANCE = 1e-3
REPORT_EVERY = 2.0  # seconds


class Solution(NamedTuple):
    """What the default settings give. It depends on the problem alone, so it can stand behind an agent."""

    bracket: Bracket
    policy_lower: float  # the best policy earns at least this
    power: float | None  # of that policy, if it is the tilted index and not the grid's
    values: Values | None


_latest: dict[str, Solution] = {}  # the last one used in this process, by fingerprint


def solve(
    problem: Problem | str,
    *,
    tolerance: float = TOLERANCE,
    time_limit: float | None = None,
    fresh: bool = False,
    progress: bool = True,
) -> Bracket:
    """Bracket the best return that any agent can expect when the truth is drawn from the prior.

    Args:
        problem: A `Problem`, or anything that `load_problem` takes.
        tolerance: Stop once the bracket's `width` is at most this.
        time_limit: Seconds to work for. By default a fixed amount of work is done, about a minute's worth,
            and the result does not depend on the machine's speed or load.
        fresh: Whether to forget what the cache holds, and solve again.
        progress: Whether a long run reports on standard error.

    If the limit is reached, or on Ctrl-C, the best bracket so far is returned. It is wider, and as valid.
    """
    toolkit = toolkit_problem(load_problem(problem), "the solver")
    _check_positive(tolerance, "tolerance")
    if time_limit is not None:
        _check_positive(time_limit, "the time limit")
    default = tolerance == TOLERANCE and time_limit is None
    known = None if fresh else cached_bracket(toolkit)
    if fresh:
        _latest.clear()
    shipped = None if fresh else shipped_solution(toolkit)
    if shipped:
        known = shipped.bracket.meet(known or shipped.bracket)
    if known and (known.width <= tolerance or (default and (shipped or _load(toolkit)))):
        return known
    found = Findings(factored(toolkit), tolerance, time_limit)
    with _stopped_by_ctrl_c(found.budget):
        _run(toolkit, found, progress, keep=default)
    bracket = found.bracket.meet(known or found.bracket)  # a short run never spoils a long one's ends
    cache_bracket(toolkit, bracket)
    return bracket


def shipped_solution(problem: ToolkitProblem) -> Solution | None:
    """Those of many tools ship whole, and took far more than the default work."""
    bracket, power = shipped_bracket(problem.fingerprint), shipped_power(problem.fingerprint)
    if not (bracket and power):
        return None
    return Solution(bracket._replace(limit=MANY_TOOLS_LIMIT), bracket.lower, power, None)


def default_solution(problem: ToolkitProblem) -> Solution:
    """The cached solution; if there is none, the problem is solved now."""
    solution = (
        _latest.get(problem.fingerprint)
        or _load(problem)
        or _run(problem, Findings(factored(problem), TOLERANCE, None), progress=True, keep=True)
    )
    known = cached_bracket(problem)
    if (best := (known or solution.bracket).meet(solution.bracket)) != known:
        cache_bracket(problem, best)
    _latest.clear()
    _latest[problem.fingerprint] = solution
    return solution


def _check_positive(value: object, what: str) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{what} must be a positive number, not {value!r}")


def _run(problem: ToolkitProblem, found: Findings, progress: bool, keep: bool) -> Solution:
    found.report = _reporter(found, progress)
    with one_thread():
        search(found)
    power = getattr(found.policy, "power", None)
    lower = found.policy_lower if power else found.values_lower
    solution = Solution(found.bracket, lower, power, found.values)
    if keep and not found.budget.stopped:
        _save(problem, solution)
    return solution


@contextmanager
def _stopped_by_ctrl_c(budget: Budget) -> Iterator[None]:
    """The first Ctrl-C ends the budget, which keeps the work in hand. A second one is an ordinary one."""
    previous = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(previous):
        yield
        return

    def stop(*_: object) -> None:
        budget.stopped = True
        signal.signal(signal.SIGINT, previous)

    signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def _reporter(found: Findings, shown: bool) -> Callable[[str], None]:
    start = last = time.monotonic()

    def report(activity: str) -> None:
        nonlocal last
        if shown and time.monotonic() - last >= REPORT_EVERY:
            last, (lower, upper, *_) = time.monotonic(), found.bracket
            lower, upper = math.floor(lower * 1e4) / 1e4, math.ceil(upper * 1e4) / 1e4
            print(
                f"{last - start:4.0f} s  optimum from {lower:.4f} to {upper:.4f}; {activity}", file=sys.stderr
            )

    return report


def _save(problem: ToolkitProblem, solution: Solution) -> None:
    grid = solution.values.arrays() if solution.values else {}
    cache_arrays(problem, ".npz", grid | {"summary": json.dumps(solution[:3])})


def _load(problem: ToolkitProblem) -> Solution | None:
    if (arrays := cached_arrays(problem, ".npz")) is None:
        return None
    bracket, policy_lower, power = json.loads(arrays["summary"].item())
    values = Values.from_arrays(Model(factored(problem)), arrays) if "keys" in arrays else None
    return Solution(Bracket(*bracket), policy_lower, power, values)
