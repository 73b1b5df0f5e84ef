"""Our returns against those of a separate implementation: 12 scenarios and 8 agents."""

import csv
import itertools
import math
from pathlib import Path

import pytest

from toolkit_eval import compare
from toolkit_gym import load_problem

with (Path(__file__).parent / "data" / "independent_returns.csv").open() as file:
    ROWS = list(csv.DictReader(file))


def z_scores(row, share_of_episodes):
    """How many combined standard errors apart the means are, and the hit rates."""
    theirs = int(row["episodes"])
    ours = int(theirs * share_of_episodes)
    problem = load_problem(row["problem"], discount=float(row["discount"]))
    [agent] = compare(problem, [row["agent"]], episodes=ours, progress=False).values()
    mean = (agent.mean - float(row["mean"])) / math.hypot(agent.stderr, float(row["stderr"]))
    rate = (float(row["hit_rate"]) * theirs + agent.hit_rate * ours) / (theirs + ours)
    beyond_rounding = max(abs(agent.hit_rate - float(row["hit_rate"])) - 0.0005, 0)
    return mean, beyond_rounding and beyond_rounding / math.sqrt(rate * (1 - rate) * (1 / ours + 1 / theirs))


@pytest.mark.parametrize("row", ROWS, ids=lambda row: "-".join(itertools.islice(row.values(), 3)))
def test_means_and_hit_rates_agree(row):
    assert max(map(abs, z_scores(row, 1 / 12))) < 4
