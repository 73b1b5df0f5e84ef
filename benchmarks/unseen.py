"""The figures of docs/unseen.md: python benchmarks/unseen.py [PART ...]

The parts are spans, left-out, environment, labelling and suite. left-out trains the generalist eight times,
for about ten minutes in all. Run the last three on a quiet machine.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np

from toolkit_agents.registry import PAPER_AGENTS
from toolkit_agents.solver import solve
from toolkit_agents.solver.grading import oracle
from toolkit_eval import benchmark, collect
from toolkit_eval.suites.anchors import fixed_kit_return
from toolkit_eval.suites.entry import Headline
from toolkit_eval.suites.suite import load_suite
from toolkit_eval.tables import Number, Table
from toolkit_gym import FAMILIES, load_problem
from toolkit_gym.worlds.making import world_of

UNSEEN = load_suite("unseen-v0")
LEFT_OUT_STEPS = 600_000


def spans():
    """From the best fixed kit to the optimum, on 100 training problems of each family."""
    rows = []
    for family in FAMILIES:
        shares = []
        for problem in (load_problem(f"{family}-{number}") for number in range(5000, 5100)):
            zero, lower = (
                fixed_kit_return(problem, None),
                solve(problem, tolerance=0.01, progress=False).lower,
            )
            shares.append(
                [(lower - zero) / lower, (lower - zero) / (world_of(problem).clairvoyant.mean - zero)]
            )
        rows.append([family, *(Number(x, ".0%") for x in (*np.min(shares, 0), *np.median(shares, 0)))])
    heads = [
        "least, of the optimum",
        "of the truth's worth",
        "median, of the optimum",
        "of the truth's worth",
    ]
    print(Table("Spans", ["family", *heads], rows))
    widths = [(s.bound - s.optimum[0]) / (s.hundred - s.zero) for s in UNSEEN.scenarios]
    print(
        f"Brackets of unseen-v0, over their spans: median {np.median(widths):.3%}, widest {max(widths):.3%}"
    )


def left_out():
    from toolkit_eval.training import train

    rows = []
    for family, part in UNSEEN.families.items():
        with tempfile.TemporaryDirectory() as folder:
            run, others = str(Path(folder, "run")), [other for other in FAMILIES if other != family]
            record = train("generalist", others, run, steps=LEFT_OUT_STEPS, progress=False)
            entry = benchmark(UNSEEN, [run], out=Path(folder, "scores"), progress=False).entries[run]
        found = Headline.of(part, entry.scenarios)
        figures = found.score, found.high - found.score, entry.headline.score, record.cpu_seconds
        rows.append([family, *(Number(figure, ".1f") for figure in figures)])
    print(
        Table("The generalist without one family", ["left out", "score there", "±", "overall", "CPU s"], rows)
    )


def steps_a_second(env_id, **keywords):
    env = gym.make_vec(env_id, 1024, **keywords)
    env.reset(seed=0)
    actions, best = [env.action_space.sample() for _ in range(41)], 0
    for _ in range(12):
        start = time.process_time()
        for action in actions * 10:
            env.step(action)
        best = max(best, 1024 * 410 / (time.process_time() - start))
    return best


def environment():
    cartpole, rows = steps_a_second("CartPole-v1"), []
    for keywords in {}, {"family": "needle"}, {"family": ["1-2", "2-3"]}, {"describe": True}:
        rate = steps_a_second("Toolkit-Family-v0", **keywords)
        rows.append([str(keywords), Number(rate / 1e6, ".1f"), Number(rate / cartpole, ".2f")])
    print(Table("Toolkit-Family-v0 at 1,024 copies", ["keywords", "M steps a second", "over CartPole"], rows))


def labelling():
    problems, rows = [f"{family}-{number}" for family in FAMILIES for number in (6000, 6001)], []

    def run(episodes, **keywords):
        start, data = (
            time.process_time(),
            collect(problems, "ts", episodes=episodes, progress=False, **keywords),
        )
        return Number(data["lengths"].sum() / (time.process_time() - start), ",.0f"), data

    run(1, rough=True)  # loads the kernels
    with tempfile.TemporaryDirectory() as os.environ["TOOLKIT_GYM_CACHE"]:
        solving = f"Solving takes {40 / run(1)[0].value:.1f} CPU s a problem."
        for episodes in 10, 100, 1000, 10_000:
            oracle._oracles.clear()
            (from_disk, _), (in_memory, fine), (rough, coarse) = (
                run(episodes),
                run(episodes),
                run(episodes, rough=True),
            )
            rows.append([episodes, in_memory, from_disk, rough])
    taken = np.take_along_axis(fine["q_values"], coarse["optimal_kits"][..., None], 2)[..., 0]
    share = np.isclose(taken, fine["q_values"].max(2)).mean()
    agreeing = f"The rough optimal kit is optimal in {share:.1%} of steps."
    heads = ["episodes each", "solved, in memory", "solved, on disk", "rough, solving included"]
    print(
        Table("collect: steps a CPU second, on two problems of each family", heads, rows, [solving, agreeing])
    )


def suite():
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        entries = benchmark(UNSEEN, list(PAPER_AGENTS), out=folder, workers=2, progress=False).entries
        widest = max(entry.headline.high - entry.headline.score for entry in entries.values())
        print(f"unseen-v0, the paper's eight: {time.perf_counter() - start:.0f} s, at most ± {widest:.2f}")


if __name__ == "__main__":
    jobs = {
        "spans": spans,
        "left-out": left_out,
        "environment": environment,
        "labelling": labelling,
        "suite": suite,
    }
    for name in sys.argv[1:] or jobs:
        jobs[name]()
