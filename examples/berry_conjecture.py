"""Search for a counterexample to Berry's conjecture (Gittins and Wang, section 4).

Two Bernoulli arms are played for a fixed number of periods, undiscounted. The conjecture: if one arm has
been seen less (a smaller n) and its mean is no lower, then it is optimal to pull that arm.

    python examples/berry_conjecture.py --most-n 12 --most-horizon 20 --parts 1
"""

import argparse

import numpy as np

from toolkit_agents.gittins import solve_two_armed

ROUNDING = 1e-11


def pairs(most_n, parts):
    """Every (total, n) of the better-known arm and of the other, in steps of 1 / parts, that qualifies."""
    states = [(total, n) for n in range(2, most_n * parts + 1) for total in range(1, n)]
    qualifying = [(*known, *new) for known in states for new in states if qualifies(*known, *new)]
    return np.array(qualifying).T / parts


def qualifies(total, n, new_total, new_n):
    return new_n < n and total * new_n <= new_total * n


def main():
    parser = argparse.ArgumentParser(description="Search for a counterexample to Berry's conjecture.")
    parser.add_argument("--most-n", type=int, default=12, help="the largest n of an arm")
    parser.add_argument("--most-horizon", type=int, default=20, help="the longest horizon")
    parser.add_argument("--parts", type=int, default=1, help="total and n go in steps of 1 / PARTS")
    arguments = parser.parse_args()
    if (
        arguments.parts < 1
        or arguments.most_n * arguments.parts < 3
        or not 2 <= arguments.most_horizon <= 300
    ):
        parser.error("needs PARTS >= 1, MOST_N * PARTS >= 3 and a horizon from 2 to 300")

    total, n, new_total, new_n = states = pairs(arguments.most_n, arguments.parts)
    horizons = range(2, arguments.most_horizon + 1)  # with one period the means decide
    solved = [solve_two_armed((total, n), (new_total, new_n), horizon) for horizon in horizons]
    margins = np.array([wins.second - wins.first for wins in solved])

    def describe(row, column):
        known, new = ("({:g}, {:g})".format(*state) for state in states[:, column].reshape(2, 2))
        return f"{new} leads {known} by {margins[row, column]:.3g} wins over {horizons[row]} periods"

    counterexamples = np.argwhere(margins < -ROUNDING)
    print(f"{margins.size:,} cases, {len(counterexamples)} counterexamples")
    for case in counterexamples[:20]:
        print("Counterexample:", describe(*case))
    print("Closest:", describe(*np.unravel_index(margins.argmin(), margins.shape)))


if __name__ == "__main__":
    main()
