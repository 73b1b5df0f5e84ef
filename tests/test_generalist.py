"""The generalist, and training on a family."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slow_solver import optimum
from slow_toolkit import random_problem
from toolkit_agents import Posterior, make_agent
from toolkit_agents.learned import Policy
from toolkit_agents.learned.kit_features import kit_features
from toolkit_agents.solver import q_values
from toolkit_eval import compare
from toolkit_gym import DoesNotFit, IndependentProblem, InputError, JointProblem, Tool, load_problem
from toolkit_gym.problems.families import generation

BRIEF = {"validation_episodes": 200, "progress": False}


@pytest.fixture
def train():
    pytest.importorskip("sb3_contrib")
    return pytest.importorskip("toolkit_eval.training").train


def score(problem, agent, episodes=2000):
    """From 0 to 1, by Bellman gaps."""
    result = compare(problem := load_problem(problem), [agent], episodes=episodes, bellman=True)
    zero = problem.prior_kit_reward * problem.period_weights.sum()
    return (result[agent].bellman.mean - zero) / (result.optimum.upper - zero)


@pytest.mark.parametrize("problem", ["chorus-2000", "deadline-2000", "quick-gauge"])
def test_it_is_near_the_optimum_of_problems_it_never_met(problem):
    assert score(problem, "generalist") > 0.9


def test_the_baselines_play_without_torch():
    play = "toolkit_eval.compare('toll-0', ['generalist', 'recurrent-generalist'], episodes=2)"
    script = f"import sys, toolkit_eval; sys.modules['torch'] = None; assert len({play}) == 2"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_they_say_what_they_are_given_and_what_they_cannot_play():
    assert [
        make_agent(name, load_problem("2-2")).given for name in ("generalist", "recurrent-generalist")
    ] == ["model", "observations"]
    with pytest.raises(DoesNotFit, match="too large"):
        make_agent("generalist", load_problem("tools-16"))
    with pytest.raises(DoesNotFit, match="values of 4 tools"):
        make_agent("recurrent-generalist", load_problem("quick-gauge"))


def test_features_do_not_depend_on_the_scale_or_the_order_of_tools():
    table, order = load_problem("needle-2000"), [2, 0, 3, 1]
    other = table.replace(states=1000 * table.states[:, order], cost=1000 * table.costs[order])
    kits = [sum((kit >> place & 1) << tool for place, tool in enumerate(order)) for kit in range(16)]
    beliefs = np.random.default_rng(0).dirichlet(np.ones(3), 50)
    assert kit_features(other, beliefs, 3).features == pytest.approx(
        kit_features(table, beliefs, 3).features[:, kits], abs=1e-4
    )


@given(st.integers(0, 10**6), st.sampled_from(["joint", "independent"]))
def test_the_optimal_kit_is_always_a_candidate(seed, form):
    problem = load_problem(random_problem(seed, form), horizon=3)
    features, candidates, _ = kit_features(problem.table, np.array([problem.table.prior]), 0)
    assert np.isfinite(features).all()
    assert q_values(problem, Posterior(problem), 0)[candidates[0]].max() == pytest.approx(optimum(problem))


def test_with_nothing_to_learn_it_is_myopic():
    problem = JointProblem([[3, 0], [1, 9]], [[0.5, 0.5]], [1], cost=[1, 5], horizon=5)
    result = compare(problem, ["generalist", "am"], episodes=10)
    assert np.array_equal(result["generalist"].returns, result["am"].returns)


@pytest.mark.parametrize("timing", [{"discount": 0}, {"horizon": 1}])
def test_with_no_future_it_is_myopic_even_among_tied_kits(timing):
    coin = Tool(cost=3, values=[10, 0], probabilities=[[0.2, 0.8], [0.6, 0.4]], prior=[0.5, 0.5])
    problem = IndependentProblem([coin] * 4, **timing)
    assert make_agent("generalist", problem).act(np.zeros(8)).tolist() == [1, 0, 0, 0]


def test_a_short_course_teaches_it_and_touches_no_held_out_problem(train, tmp_path, monkeypatch):
    numbers, designs = [], generation._designs
    monkeypatch.setattr(generation, "_designs", lambda *which: numbers.extend(which[1]) or designs(*which))
    record = train("generalist", "chorus", tmp_path / "run", steps=30_000, epochs=6, evaluations=2, **BRIEF)
    assert record.finished and len(numbers) > 20 and min(numbers) >= 1000
    assert score("chorus-2000", str(tmp_path / "run")) > 0.8 and not (tmp_path / "run" / "lessons").exists()


def test_a_stopped_course_keeps_its_lessons(train, tmp_path, monkeypatch):
    from toolkit_eval.training import teaching

    def course(folder):
        train(
            "generalist", ["quick-gauge", "quick-wildcats"], tmp_path / folder, steps=2000, epochs=1, **BRIEF
        )
        return Policy.load(tmp_path / folder).digest

    whole = course("whole")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(teaching, "fit", lambda *_: 1 / 0)
        course("stopped")
    monkeypatch.delattr(teaching, "lessons_from")
    assert course("stopped") == whole


@pytest.mark.parametrize("algorithm", ["ppo", "recurrent-ppo", "dqn"])
def test_a_run_on_a_family_plays_any_problem_with_as_many_tools(train, algorithm, tmp_path):
    record = train(algorithm, ["toll", "hurry"], tmp_path, steps=640, envs=8, **BRIEF)
    agent = make_agent(str(tmp_path), load_problem("2-3"))
    assert record.finished and agent.given == "observations" and "toll,hurry" in agent.given_note
    assert not compare("2-3", [str(tmp_path)], episodes=2).failures


def test_shaped_rewards_are_the_regret_under_the_truth():
    from toolkit_eval.training.environment import WeightedRewards
    from toolkit_gym import FamilyVectorEnv

    envs = WeightedRewards(FamilyVectorEnv(20, show_truth=True), shaped=True)
    means = envs.reset(seed=0)[1]["means"]
    paid = [envs.step(np.tile([1, 0, 1, 0], (20, 1)))[1] for _ in range(2)]
    for row, table in enumerate(problem.table for problem in envs.unwrapped.problems):
        tool_means = table.probabilities @ table.states
        rewards = table.expected_rewards[np.abs(tool_means - means[row]).sum(axis=1).argmin()]
        unit = (tool_means - table.costs).max() * table.period_weights.mean()
        assert [x[row] for x in paid] == pytest.approx(
            (rewards[5] - rewards.max()) * table.period_weights[:2] / unit
        )


@pytest.mark.parametrize(
    ("algorithm", "problem", "changes", "cause"),
    [
        ("generalist", "2-2", {}, "trains on a family"),
        ("ppo", "all", {"observation": "belief"}, "only generalist"),
        ("ppo", "toll,nedle", {}, "'needle'"),
    ],
)
def test_bad_settings_leave_no_folder(train, algorithm, problem, changes, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        train(algorithm, problem, tmp_path / "run", **changes)
    assert not (tmp_path / "run").exists()


def test_the_example(train, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["", "1"])
    runpy.run_path(str(Path(__file__).parents[1] / "examples" / "train_on_a_family.py"))
    scores = [int(line.split()[-1]) for line in capsys.readouterr().out.splitlines()[1:]]
    assert len(scores) == 4 and min(scores) > 85
