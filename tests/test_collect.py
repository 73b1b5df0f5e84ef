"""Labelled histories."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from slow_solver import exhaustive, slow_tables
from slow_toolkit import SlowProblem, random_problem
from toolkit_agents import Agent, Posterior
from toolkit_agents.solver import q_values
from toolkit_eval import collect, compare, grade
from toolkit_gym import InputError, JointProblem, load_problem

TOLL, HURRY = load_problem("toll-1000", horizon=3), load_problem("hurry-1000", horizon=4)


def test_each_label_is_the_exhaustive_optimum_from_there():
    data = collect([TOLL, HURRY], "random", episodes=2)
    assert data["problems"].tolist() == [0, 0, 1, 1] and data["lengths"].tolist() == [3, 3, 4, 4]
    assert data["names"][2] == "hurry-1000" and not data["q_values"][:2, 3].any()
    for row, problem in (1, TOLL), (2, HURRY):
        slow, (belief, *tables) = SlowProblem(problem), slow_tables(problem)
        for period in range(problem.horizon):
            values, kit = data["q_values"][row, period], problem.choice_of(data["actions"][row, period])
            best = exhaustive(belief, *tables, problem.discount, problem.horizon - period)
            assert values[data["optimal_kits"][row, period]] == pytest.approx(best) == values.max()
            seen = data["observations"][row, period]
            state = next(state for state in slow.states if np.array_equal(slow.observation(state, kit), seen))
            assert data["rewards"][row, period] == pytest.approx(slow.reward(state, kit))
            belief = slow.posterior(belief, state, kit)


@pytest.mark.parametrize("form", ["joint", "independent"])
def test_the_data_agree_with_grade_and_q_values(form):
    problem = load_problem(random_problem(3, form), horizon=4)
    data = collect(problem, "ts", episodes=50, seed=5)
    kits = data["actions"] @ (1 << np.arange(problem.n_tools))
    gaps = data["q_values"].max(axis=2) - np.take_along_axis(data["q_values"], kits[..., None], 2)[..., 0]
    assert gaps == pytest.approx(grade(problem, data["actions"], data["observations"]).gaps, abs=1e-7)
    assert data["q_values"][:, 2] == pytest.approx(
        q_values(problem, Posterior.after(problem, data["observations"][:, :2]), 2)
    )


def test_the_best_kit_is_the_truths_and_rare_truths_stay_rare():
    problem = JointProblem([[1, 0], [0, 900]], np.eye(2), [0.99, 0.01], cost=0.5, horizon=2)
    assert compare(problem, ["am"], episodes=10)["am"].top_ups
    data = collect(problem, lambda observation: [1, 1], episodes=3000)
    assert np.array_equal(data["best_kits"], 1 + (data["observations"][:, 0, 3] == 900))
    assert abs((data["best_kits"] == 2).mean() - 0.01) < 4 * (0.01 / 3000) ** 0.5


def test_workers_change_nothing_and_problems_share_no_episodes():
    one, two = (collect([TOLL, TOLL], "ts", episodes=2600, workers=workers) for workers in (1, 2))
    assert all(np.array_equal(one[key], two[key]) for key in one)
    assert not np.array_equal(*np.split(one["rewards"], 2))
    apart = [collect(problem, "random", episodes=9)["actions"][:, :3] for problem in (TOLL, HURRY)]
    assert not np.array_equal(*apart)
    assert np.array_equal(collect([TOLL, HURRY], "random", episodes=9)["actions"][9:, :3], apart[1])


def test_rough_labels_are_close():
    fine, rough = (
        collect("chorus-1000", "ids", episodes=20, rough=rough)["q_values"] for rough in (False, True)
    )
    assert 0 < np.abs(fine - rough).mean() < 0.01 * fine[0, 0].max()


def test_an_agent_that_fails_gives_no_data():
    class Fails(Agent):
        def act(self, observation):
            return [1, 0, 0, 1 // (self.problem.horizon == 3)]

    with pytest.raises(InputError, match="Fails failed: ZeroDivisionError"):
        collect([TOLL, HURRY], Fails, episodes=2)


@pytest.mark.parametrize(
    ("problems", "episodes", "cause"),
    [
        ([], 1, "at least one"),
        (["2-2", "quick-gauge"], 1, "collect them apart"),
        ("tools-32", 1, "too large"),
        ("2-2", 10**6, "in parts"),
    ],
)
def test_bad_input_is_refused_before_any_work(problems, episodes, cause):
    with pytest.raises(InputError, match=cause):
        collect(problems, "ts", episodes=episodes)


@pytest.mark.filterwarnings("ignore:.*is set to None")
def test_the_minari_example(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    data = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "collect_for_minari.py"))["data"]
    dataset = minari.load_dataset("toolkit/ts-v0")
    episode = dataset[17]
    assert dataset.total_steps == data["lengths"].sum() and episode.truncations[-1]
    assert np.array_equal(episode.observations[1:], data["observations"][17])
    assert np.array_equal(episode.infos["q_values"][:-1], data["q_values"][17])
    assert dataset.recover_environment().observation_space == dataset.observation_space
