"""Generated problems, and the suite of those that are held out."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slow_solver import holds, optimum
from slow_toolkit import SlowProblem
from toolkit_agents import Posterior
from toolkit_agents.registry import PAPER_AGENTS
from toolkit_agents.solver import solve
from toolkit_agents.solver.grading.oracle import rough_oracle
from toolkit_eval import Board, data_frame, score_matrices
from toolkit_eval.suites.breakdowns import profiles
from toolkit_eval.suites.suite import load_suite
from toolkit_gym import FAMILIES, InputError, load_problem
from toolkit_gym.problems.families.generation import generated_tables

UNSEEN = load_suite("unseen-v0")
NUMBERS = st.integers(1000, 2**32 - 1)


def training_problems(family, count):
    return [load_problem(f"{family}-{number}") for number in range(1000, 1000 + count)]


def test_generated_problems_never_change():
    assert load_problem("needle-4294967295").fingerprint == "87d16a1427856319c0a9fb8b657127f2"
    assert load_problem("deadline-4294967295").fingerprint == "547b57c0510f0e328514084d0a275c6d"
    assert [scenario.load().name for scenario in UNSEEN.scenarios] == [
        f"{f}-{n}" for f in FAMILIES for n in range(12)
    ]


@given(st.lists(st.tuples(st.integers(0, len(FAMILIES) - 1), NUMBERS), min_size=1, max_size=6))
def test_a_batch_of_tables_holds_the_problems_that_load_one_by_one(picks):
    tables = generated_tables(*np.transpose(picks).copy())
    for row, (family, number) in enumerate(picks):
        problem = load_problem(f"{FAMILIES[family]}-{number}")
        slow, possible = SlowProblem(problem), tables.prior[row] > 0
        assert np.array_equal(tables.states[row], slow.states) and np.array_equal(
            tables.costs[row], slow.costs
        )
        assert (tables.discount[row], tables.horizon[row]) == (problem.discount, problem.horizon)
        ours = np.column_stack([tables.probabilities[row], tables.prior[row]])[possible]
        assert ours == pytest.approx(np.column_stack([slow.chances, slow.prior]), abs=1e-11)


@pytest.mark.parametrize("family", FAMILIES)
def test_no_fixed_rule_fits_and_learning_pays(family):
    problems = training_problems(family, 30)
    assert {int(np.argmin(problem.costs)) for problem in problems} == {0, 1, 2, 3}
    assert len({problem.discount for problem in problems}) > 3
    for problem in problems[:6]:
        best = rough_oracle(problem, "the test").optimum
        assert best - problem.prior_kit_reward * problem.period_weights.sum() > 0.1 * best


@given(NUMBERS)
def test_a_chorus_says_nothing_unless_it_is_whole(number):
    problem = load_problem(f"chorus-{number}")
    venture = 1 << int(np.argmax(problem.costs))
    telling = [
        kit
        for kit in range(16)
        if not kit & venture and np.ptp(problem.likelihoods(kit), axis=1).max() > 1e-9
    ]
    assert telling[0].bit_count() >= 2 and all(kit & telling[0] == telling[0] for kit in telling)


def test_one_hint_of_a_weak_informant_seldom_changes_a_kit():
    def can_change(problem):
        slow, hints = SlowProblem(problem), 15 - (1 << int(np.argmax(problem.costs)))
        return any(
            slow.myopic(slow.posterior(slow.prior, s, hints)) != problem.prior_kit for s in slow.states
        )

    assert sum(map(can_change, training_problems("informant", 30))) <= 6


def test_an_expert_is_worth_its_toll_only_sometimes():
    def pays_the_toll(problem):
        first = rough_oracle(problem, "the test").q_values(0, Posterior(problem).beliefs).argmax()
        expert = np.ptp([problem.likelihoods(1 << tool)[0] for tool in range(4)], axis=1).argmax()
        return first >> expert & 1

    assert 3 <= sum(map(pays_the_toll, training_problems("toll", 30))) <= 27


@pytest.mark.parametrize("family", ["chorus", "hurry"])
def test_brackets_hold_the_exhaustive_optimum(family):
    problem = load_problem(f"{family}-1000", horizon=4)
    assert holds(solve(problem), optimum(problem))


@pytest.mark.parametrize(
    ("name", "cause"), [("needle", "is a family"), ("needle-4294967296", "from 0 to"), ("nedle-1", "unknown")]
)
def test_a_bad_name_is_explained(name, cause):
    with pytest.raises(InputError, match=cause):
        load_problem(name)


def test_the_suites_brackets_are_tight():
    assert max((s.bound - s.optimum[0]) / (s.hundred - s.zero) for s in UNSEEN.scenarios) < 0.01


def test_every_problem_counts_alike_and_every_heuristic_fails_somewhere(tmp_path):
    entries = Board(tmp_path).entries("unseen-v0")
    scores, frame, found = (
        {e.name: e.headline and e.headline.score for e in entries},
        data_frame(entries),
        profiles(UNSEEN, entries),
    )
    by_family = frame.groupby(["name", "family"]).score.mean()
    for agent, family in itertools.product(["ids", "generalist"], FAMILIES):
        assert found[agent][family].score == pytest.approx(by_family[agent, family])
    assert scores["ids"] == pytest.approx(by_family["ids"].mean())
    assert scores["ids"] == pytest.approx(100 * score_matrices(entries, pooled=True)["ids"].mean(), abs=0.01)
    assert (
        max(scores[agent] for agent in PAPER_AGENTS if agent != "ideal")
        < 70
        < scores["ids"]
        < 85
        < scores["generalist"]
    )
    for agent in found.keys() - {"optimal", "generalist", "ideal"}:
        assert by_family[agent].min() < 60
    assert all(entry.cpu_seconds > 0 for entry in entries)
