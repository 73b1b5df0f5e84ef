"""Exhaustive dynamic programming over every history, on the plain definitions in slow_toolkit."""

import numpy as np

from slow_toolkit import SlowProblem


def slow_tables(problem):
    """For each kit, its expected reward under each hypothesis and the likelihoods of its cells."""
    slow = SlowProblem(problem)
    shown = [{tuple(v[i] for i in slow.members(kit)): v for v in slow.states} for kit in slow.kits]
    cells = [[slow.likelihoods(state, kit) for state in shown[kit].values()] for kit in slow.kits]
    return slow.prior, np.transpose(slow.w), cells


def exhaustive(prior, rewards, cells, discount, horizon, policy=None):
    """The optimum, or the return of `policy`, which maps a belief to a kit."""

    known = {}

    def value(belief, periods):
        key = periods, tuple(float(f"{chance:.10g}") for chance in belief)
        if periods and key not in known:
            kits = range(len(rewards)) if policy is None else [policy(belief)]
            known[key] = max(worth(belief, kit, periods) for kit in kits)
        return known.get(key, 0.0)

    def worth(belief, kit, periods):
        total = (1 - discount) * (belief @ rewards[kit])
        for joint in belief * cells[kit]:
            if (chance := joint.sum()) > 0:
                total += discount * chance * value(joint / chance, periods - 1)
        return total

    return value(np.array(list(prior)), horizon)


def optimum(problem):
    return exhaustive(*slow_tables(problem), problem.discount, problem.horizon)


def myopic_return(problem):
    return exhaustive(*slow_tables(problem), problem.discount, problem.horizon, SlowProblem(problem).myopic)
