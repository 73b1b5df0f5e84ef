"""The paper's propositions and counterexamples, and its reproduction."""

import csv
import runpy
from pathlib import Path

import numpy as np
import pytest

from toolkit_agents.solver import solve
from toolkit_eval import analysis, compare, replay, reproduce
from toolkit_eval.paper.claims import _share
from toolkit_eval.paper.experiments import table_1_problem
from toolkit_gym import JointProblem, load_problem
from toolkit_gym.worlds.making import world_of

DoublingSchedule = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "doubling_schedule.py"))[
    "DoublingSchedule"
]
APPENDIX = JointProblem([[10, 12], [10, 1]], [[0.9, 0.1], [0.1, 0.9]], [0.5, 0.5], cost=7, horizon=300)


def regret_of_the_average(problem, agent, horizon):
    """How far the Cesàro average of the payoffs falls short of w*."""
    result = compare(load_problem(problem, horizon=horizon), {"agent": agent}, episodes=300)
    best = result.problem.table.expected_rewards.max(axis=1)[result["agent"].columns["hypotheses"]]
    return best.mean() - result["agent"].period_means.mean()


@pytest.mark.parametrize(
    ("problem", "agent"),
    [
        pytest.param(table_1_problem(), DoublingSchedule, id="1a"),
        pytest.param(table_1_problem(), "hs", id="2"),
        pytest.param(table_1_problem(), "ts", id="3"),
        pytest.param("2-3", "ts", id="3 on Model 2"),
        pytest.param("1-3", "bucb:epsilon=0.1", id="4a"),
        pytest.param("1-3", "bucbx:epsilon=0.1", id="4a for BUCBx"),
    ],
)
def test_propositions_average_payoffs_approach_the_clairvoyant(problem, agent):
    early, late = (regret_of_the_average(problem, agent, horizon) for horizon in (40, 4000))
    assert 0 <= late < min(early / 4, 0.05)


def test_myopia_does_not_approach_it():
    assert regret_of_the_average(table_1_problem(), "am", 4000) > 0.25


def test_proposition_1b_the_optimum_approaches_the_clairvoyant():
    shortfalls = []
    for discount in (0.5, 0.9, 0.995):
        problem = table_1_problem().replace(discount=discount)
        shortfalls.append(world_of(problem).clairvoyant.mean - solve(problem).lower)
    assert shortfalls == sorted(shortfalls, reverse=True) and shortfalls[-1] < 0.05


def test_proposition_1c_optimal_play_ends_in_myopia():
    problem = table_1_problem(0.5).replace(discount=0.9, horizon=200)
    result = compare(problem, ["optimal"], episodes=200)
    assert result["optimal"].columns["settled"].max() < 100
    for episode in range(10):
        played = replay(result, "optimal", episode)
        belief = np.array([history[100] for history in played.beliefs.values()])
        assert played.choices[100] == np.argmax(belief @ problem.expected_rewards)


def test_proposition_4b_bucb_errs_less_as_epsilon_falls():
    result = compare(APPENDIX, [f"bucb:epsilon={epsilon}" for epsilon in (0.3, 0.05, 0.0001)], episodes=2500)
    misses = [1 - agent.hit_rate for agent in result.values()]
    assert misses[0] > 0.03 > misses[1] > 0.001 > misses[2]


@pytest.mark.parametrize("epsilon", [0.4, 1e-9])
def test_bucbx_is_stuck_in_the_appendix(epsilon):
    result = compare(APPENDIX, {"x": f"bucbx:epsilon={epsilon}"}, episodes=100)
    assert analysis.final_kits(result, "x") == {"{1}": 1}
    assert analysis.hit_rates_by_hypothesis(result, "x") == {"1": 0, "2": 1}


@pytest.mark.parametrize(
    ("agent", "prior", "discount", "stuck"),
    [
        ("am", 0.9, 0.99, True),
        ("adp", 0.9, 0.99, False),
        ("adp", 0.99, 0.99, True),
        ("adp", 0.99, 0.99999, True),
    ],
)
def test_who_is_stuck_on_table_1(agent, prior, discount, stuck):
    problem = table_1_problem(prior).replace(discount=discount, horizon=50)
    result = compare(problem, [agent], episodes=50, truth="hypothesis:2")
    assert (analysis.final_kits(result, agent) == {"{1}": 1}) == stuck


def test_a_claim_can_disagree():
    assert _share("", "", (0.2, 0.2), 250, 0.25, 10_000).agrees
    assert not _share("", "", (0.2, 0.2), 250, 0.3, 10_000).agrees
    assert not _share("", "never", (0, 0), 10_000, 0.01, 10_000).agrees


def test_the_quick_reproduction(quick_reproduction):
    page, claims = quick_reproduction

    def table(stem):
        return list(csv.reader((page.parent / "tables" / f"{stem}.csv").read_text("utf-8-sig").splitlines()))

    assert {path.stem[6:8] for path in page.parent.glob("tables/table-*.tex")} == {
        f"{n:02}" for n in range(1, 18)
    }
    assert [[float(cell) for cell in row[1:]] for row in table("table-01")[1:]] == [
        [0, 4, 0.9, 3.5],
        [0, 4, 8.1, 7.5],
    ]
    assert ["'2-2", "{1,2,3}", "5.402925"] in [
        [row[0], *row[2:]] for row in table("table-09") if "am," in row[1]
    ]
    # A lead of 0.005 cannot be seen in 200 episodes, and docs/paper.md explains the others.
    # Three standard errors mean little for hs's 0.22%, which is less than one of those episodes.
    known = [
        "am beats adp",
        "1-2: hs ends",
        "two good tools: ssb ends",
        "adp has settled",
        "what {1,3}, {2,3} pay",
    ]
    missed = [claim.text for claim in claims if not claim.agrees]
    assert all(any(words in text for words in known) for text in missed)
    assert sum("am beats adp" in text for text in missed) == 3
    assert [claim.fitted for claim in claims if "am ends on the wrong kit" in claim.text] == [True]
    assert "://" not in page.read_text("utf-8")
    with pytest.raises(ValueError, match="already holds"):
        reproduce(page.parent, quick=True)
