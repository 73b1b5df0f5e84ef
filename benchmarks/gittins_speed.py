"""Time Gittins indices on one core, after compilation. Exits with 1 if a target is missed.

    python benchmarks/gittins_speed.py

The targets are multiples of the speed of Edwards's R package `gittins` at tolerance 5e-5.
"""

import sys
import time
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from toolkit_agents.gittins import finite_index, index

MILLION = 10**6
rng = np.random.default_rng(0)
pulls, wins = np.tril_indices(100)
counts = rng.integers(2, 50, MILLION)
shares = rng.random(MILLION)

RIVALLED = {  # the job, that package's seconds, and the multiple to reach
    "One Bernoulli index, 0.99": (partial(index, "bernoulli", 1, 2, discount=0.99), 0.047, 100),
    "The 5,050-state Bernoulli triangle, 0.99": (
        partial(index, "bernoulli", wins + 1, pulls + 2, discount=0.99),
        185,
        500,
    ),
    "One normal index, 0.99": (partial(index, "normal", 0, 1, discount=0.99), 4.4, 300),
}
OTHERS = {
    **{
        f"One {process} index, {discount}": partial(index, process, 1, 2, discount=discount)
        for process in ("bernoulli", "normal", "exponential")
        for discount in (0.5, 0.999)
    },
    "One normal-target index, (−2, 1)": partial(index, "normal-target", -2, 1),
    "One exponential-target index, (0.5, 2)": partial(index, "exponential-target", 0.5, 2),
    "A million Bernoulli states, whole numbers, n < 50, 0.99": partial(
        index, "bernoulli", 1 + np.floor(shares * (counts - 1)), counts, discount=0.99
    ),
    "100,000 unrelated Bernoulli states, 0.9": partial(
        index, "bernoulli", (shares * counts)[:100_000], counts[:100_000], discount=0.9
    ),
    "A million normal states, any n < 50, 0.99": partial(index, "normal", 0, counts + shares, discount=0.99),
    "A million normal-target states, whole n < 50": partial(
        index, "normal-target", -3 * shares * counts, counts
    ),
    "A million beliefs about a tool of Model 2, 0.99": partial(
        finite_index,
        [1.1, 15.1],
        [[0.8, 0.2], [0.5, 0.5]],
        np.column_stack([shares, 1 - shares]),
        discount=0.99,
    ),
    "One belief over 4 close hypotheses and 4 values, 0.99": partial(
        finite_index, [0, 3, 6, 10], (np.eye(4) + 1) / 5, np.full(4, 0.25), discount=0.99
    ),
}


def seconds(job):
    """The median CPU time of as many runs as fit in a second, after one to warm up."""
    job()
    times = []
    while sum(times) < 1:
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return np.median(times)


def shown(duration):
    return f"{duration:.2g} s" if duration >= 1 else f"{float(f'{duration * 1000:.2g}'):g} ms"


def main():
    missed = False
    print("| Job | At 1e-5 | At 5e-5 | That package | Faster by | Target |\n|---|---|---|---|---|---|")
    for name, (job, rival, target) in RIVALLED.items():
        default, matched = seconds(job), seconds(partial(job, tolerance=5e-5))
        cells = name, shown(default), shown(matched), f"{rival} s", f"{rival / matched:.0f}x", f"{target}x"
        print("|", " | ".join(cells), "|")
        missed |= rival / matched < target
    print("\n| Job | At 1e-5 |\n|---|---|")
    for name, job in OTHERS.items():
        print(f"| {name} | {shown(seconds(job))} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
