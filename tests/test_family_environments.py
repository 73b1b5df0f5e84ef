"""Toolkit-Family-v0."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from slow_toolkit import SlowProblem
from toolkit_agents import Posterior, make_agent
from toolkit_agents.learned import BeliefObservations, HistoryObservations, VectorHistoryObservations
from toolkit_gym import FAMILIES, DoesNotFit, InputError, JointProblem, described, load_problem

ID = "Toolkit-Family-v0"
SHORT = [load_problem("1-2", horizon=3), load_problem("2-3", horizon=5)]


def sampler(rng):
    """Its problems differ in size."""
    states = rng.permutation(40)[: 4 * rng.integers(2, 6)].reshape(-1, 4) - 10
    return JointProblem(
        states, rng.dirichlet(np.ones(len(states)), 2), [0.3, 0.7], cost=1, horizon=len(states)
    )


def number_of(problem):
    return int(problem.name.split("-")[1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "keywords", [{}, {"describe": True, "show_truth": True}, {"family": SHORT}, {"family": sampler}]
)
def test_gymnasiums_checker_has_no_complaint(keywords):
    check_env(gym.make(ID, **keywords).unwrapped)


def test_training_never_draws_a_held_out_problem():
    for split, is_held_out in ("train", False), ("test", True):
        envs = gym.make_vec(ID, 100, split=split)
        envs.reset(seed=0)
        problems = envs.unwrapped.problems
        assert {number_of(problem) < 1000 for problem in problems} == {is_held_out}
        assert {problem.name.split("-")[0] for problem in problems} == set(FAMILIES)


def test_the_spaces_are_the_same_whatever_the_problems():
    spaces = [gym.make(ID, family=family).observation_space for family in ("toll", "all", SHORT, sampler)]
    assert all(space == spaces[0] for space in spaces)


@pytest.mark.parametrize("family", ["all", SHORT, sampler])
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_each_step_is_one_that_the_current_problem_can_give(family, mode):
    envs, rng = gym.make_vec(ID, 6, family=family, autoreset_mode=mode), np.random.default_rng(0)
    envs.reset(seed=1)
    periods, waiting, ends = np.zeros(6, int), np.zeros(6, bool), 0
    for _ in range(45):
        problems, kits = envs.unwrapped.problems, rng.integers(16, size=6)
        observations, rewards, _, truncated, info = envs.step(problems[0].actions_of(kits))
        periods = np.where(waiting, 0, periods + 1)
        for row in np.flatnonzero(~waiting):
            slow, seen = (
                SlowProblem(problems[row]),
                info["final_obs"][row] if "final_obs" in info and truncated[row] else observations[row],
            )
            state = next(
                state for state in slow.states if np.array_equal(slow.observation(state, kits[row]), seen)
            )
            assert rewards[row] == pytest.approx(slow.reward(state, kits[row]))
            assert truncated[row] == (periods[row] == problems[row].horizon)
        ends += truncated.sum()
        waiting, periods = (truncated, periods) if mode == "NextStep" else (waiting, periods * ~truncated)
    assert ends >= 6


def test_hypotheses_and_states_have_the_problems_chances():
    problem, count = load_problem("chorus-1234"), 20_000
    envs, posterior = gym.make_vec(ID, count, family=[problem], show_truth=True), Posterior(problem)
    means = envs.reset(seed=2)[1]["means"]
    is_good = np.isclose(means, problem.probabilities[1] @ problem.states).all(axis=1)
    assert abs(is_good.mean() - problem.prior[1]) < 4 * 0.5 / count**0.5
    for _ in range(3):
        posterior.update(seen := envs.step(np.ones((count, 4)))[0])
    shares = (seen[is_good, None, 4:] == problem.states.astype(np.float32)).all(axis=2).mean(axis=0)
    assert np.abs(shares - problem.probabilities[1]).max() < 4 * 0.5 / is_good.sum() ** 0.5
    assert abs(posterior.probabilities[:, 1].mean() - problem.prior[1]) < 4 * 0.5 / count**0.5


def test_a_seed_gives_the_single_and_the_vector_form_one_episode():
    envs, env = gym.make_vec(ID, 3, describe=True), gym.make(ID, describe=True)
    envs.reset(seed=[7, 8, 9])
    env.reset(seed=8)
    assert env.unwrapped.problem is envs.unwrapped.problems[1]
    for _ in range(40):
        (one, reward, *_), (many, rewards, *_) = env.step([1, 1, 0, 1]), envs.step([[1, 1, 0, 1]] * 3)
        assert reward == rewards[1] and all(np.array_equal(one[key], many[key][1]) for key in one)
    assert many in envs.observation_space


@pytest.mark.parametrize("seed", range(4))
def test_a_description_is_the_whole_problem(seed):
    env = gym.make(ID, describe=True)
    told, problem = env.reset(seed=seed)[0], env.unwrapped.problem
    possible = told["prior"] > 0
    rebuilt = JointProblem(
        told["states"], told["probabilities"][possible], told["prior"][possible], cost=told["costs"]
    )
    assert rebuilt.prior @ rebuilt.expected_rewards == pytest.approx(
        problem.table.prior @ problem.table.expected_rewards, abs=1e-3
    )
    assert [told[key].item() for key in ("discount", "horizon", "period")] == pytest.approx(
        [problem.discount, 40, 0]
    )


@pytest.mark.parametrize("family", ["needle", "classic", SHORT])
def test_an_agent_can_have_the_same_description_outside_the_environment(family):
    env = gym.make(ID, family=family, describe=True)
    env.reset(seed=0)
    told, *_ = env.step([1, 0, 1, 1])
    again = described(env.observation_space, env.unwrapped.problem, told["observation"], 1)
    assert again.keys() == told.keys() and all(again[key] == pytest.approx(told[key]) for key in told)
    with pytest.raises(DoesNotFit, match="4 tools"):
        described(env.observation_space, load_problem("quick-gauge"), np.zeros(4), 0)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_sb3_trains_on_descriptions_and_its_model_is_scored(mode):
    sb3 = pytest.importorskip("stable_baselines3")
    from toolkit_agents.learned import SB3VecEnv

    envs = SB3VecEnv(gym.make_vec(ID, 4, family=SHORT, describe=True, autoreset_mode=mode))
    model = sb3.PPO("MultiInputPolicy", envs, n_steps=16, n_epochs=1, seed=0).learn(64)
    env, agent = gym.make(ID, family=SHORT, describe=True), make_agent(model, SHORT[1])
    told = next(told for seed in range(20) if (told := env.reset(seed=seed)[0])["horizon"] == 5)
    for _ in range(5):
        action = agent.act(told["observation"])
        assert np.array_equal(action, model.predict(told, deterministic=True)[0])
        told, reward, *_ = env.step(action)
        agent.update(action, reward, told["observation"])
    assert agent.given == "model"


def test_a_final_observation_describes_the_problem_that_ended():
    envs = gym.make_vec(ID, 2, describe=True, autoreset_mode="SameStep", max_episode_steps=1)
    first = envs.reset(seed=0)[0]
    following, *_, info = envs.step(np.ones((2, 4)))
    final = info["final_obs"][1]
    assert (
        np.array_equal(final["costs"], first["costs"][1])
        and final["period"] == 1
        and final["observation"].any()
    )
    assert not np.array_equal(following["costs"], first["costs"]) and not following["period"].any()


def test_history_recovers_the_costs_from_the_rewards():
    env = HistoryObservations(gym.make(ID, family="classic"))
    env.reset(seed=0)
    for kit in [1, 0, 0, 0], [1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 1, 0], [0, 0, 0, 1]:
        features, reward, *_ = env.step(kit)
    rented, counts, _, _, _, _, costs, _ = features[:-2].reshape(8, 4)
    assert rented.tolist() == [0, 0, 0, 1] and np.expm1(counts) == pytest.approx([2, 1, 2, 1])
    assert np.sinh(costs) == pytest.approx(env.unwrapped.problem.costs, rel=0.1)
    assert features[-2:] == pytest.approx([np.arcsinh(reward), np.log(6)])


@pytest.mark.parametrize("kind", ["vector_entry_point", "sync"])
def test_history_starts_afresh_with_each_problem(kind):
    envs = VectorHistoryObservations(gym.make_vec(ID, 2, kind, family=SHORT[:1]))
    envs.reset(seed=0)
    assert [envs.step(np.ones((2, 4)))[0].any() for _ in range(5)] == [True, True, True, False, True]


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"family": "nedle"}, "did you mean 'needle'"),
        ({"family": ["needle", "2-2"]}, "unknown family '2-2'"),
        ({"family": []}, "at least one"),
        ({"family": ["2-2", "quick-gauge"]}, "same number of tools"),
        ({"family": ["tools-32"]}, "too large"),
        ({"family": "bandit-normal"}, "needs a toolkit problem"),
        ({"family": SHORT, "split": "test"}, "only the built-in families"),
        ({"split": "validation"}, "unknown split"),
    ],
)
def test_bad_keywords_name_the_cause(keywords, cause):
    with pytest.raises(InputError, match=cause):
        gym.make(ID, **keywords)


def test_what_cannot_have_one_shape_is_refused():
    with pytest.raises(InputError, match="belief's shape"):
        BeliefObservations(gym.make(ID))
    with pytest.raises(InputError, match="size of a description"):
        gym.make_vec(ID, 50, family=sampler, describe=True).reset(seed=0)
