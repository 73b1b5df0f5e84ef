"""The classical bandits and their agents, and the index policy on toolkit problems."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy import stats
from scipy.special import expit, logit

from toolkit_agents import Agent, make_agent
from toolkit_agents.gittins import index, lookup, solve_two_armed
from toolkit_agents.solver import solve
from toolkit_eval import compare
from toolkit_gym import BanditProblem, IndependentProblem, Tool, load_problem
from toolkit_gym.randomness import new_keys
from toolkit_gym.worlds.making import world_of

IDS = [
    f"Bandit-{name}-v0"
    for name in ("Bernoulli", "Normal", "Exponential", "NormalTarget", "ExponentialTarget")
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("env_id", IDS)
def test_the_gymnasium_contract(env_id):
    env = gym.make(env_id)
    check_env(env.unwrapped, skip_render_check=True)
    assert (env.action_space, env.observation_space.shape) == (gym.spaces.Discrete(5), (10,))
    assert env.unwrapped.problem.horizon == (1000 if "Target" in env_id else 135)
    assert not env.reset(seed=1)[0].any()
    clones = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    observation, reward, *_ = env.step(3)
    assert observation[:5].tolist() == [0, 0, 0, 1, 0]
    assert reward == pytest.approx(-1 if "Target" in env_id else observation[8])
    assert all(np.array_equal(clone.step(3)[0], observation) for clone in clones)


@pytest.mark.parametrize("env_id", IDS)
def test_one_episode_is_a_row_of_a_batch_whatever_the_other_actions(env_id):
    world, rng = world_of(load_problem(env_id)), np.random.default_rng(0)
    keys = new_keys(rng, 3)
    batch, episode = world.simulation(keys), world.episode(int(keys[1]))
    for period in range(150):
        choices = rng.integers(5, size=3)
        observations, rewards = batch.step(choices)
        observation, reward, _ = episode.step(int(choices[1]) if period % 2 else 0)
        if period % 2:
            assert (observation.tolist(), reward) == (observations[1].tolist(), rewards[1])


@pytest.mark.parametrize(
    ("env_id", "keywords", "predictive"),
    [
        (IDS[1], {"total": 6, "n": 2, "variance": 4}, stats.norm(3, np.sqrt(6))),
        (IDS[2], {}, stats.lomax(4, scale=3)),
        (IDS[3], {}, stats.norm(-2, np.sqrt(2))),
        (IDS[4], {}, stats.lomax(2, scale=0.5)),
    ],
)
def test_first_draws_follow_the_predictive_distribution(env_id, keywords, predictive):
    envs = gym.make_vec(env_id, num_envs=20_000, **keywords)
    envs.reset(seed=0)
    observations, _, terminated, *_ = envs.step(np.full(20_000, 2))
    assert stats.kstest(observations[:, 7], predictive.cdf).pvalue > 0.001
    target = envs.problem.target
    assert np.array_equal(terminated, observations[:, 7] >= (np.inf if target is None else target))


@pytest.mark.parametrize(("total", "n"), [(1, 2), (0.5, 3)])
def test_bernoulli_wins_are_beta_binomial(total, n):
    envs = gym.make_vec(IDS[0], num_envs=20_000, total=total, n=n)
    envs.reset(seed=0)
    wins = sum(envs.step(np.ones(20_000, int))[1] for _ in range(6))
    expected = 20_000 * stats.betabinom(6, total, n - total).pmf(range(7))
    assert stats.chisquare(np.bincount(wins.astype(int)), expected).pvalue > 0.001


def test_a_new_episode_has_new_arms():
    envs = gym.make_vec(IDS[1], num_envs=2000, horizon=1, n=0.01, autoreset_mode="SameStep")
    envs.reset(seed=0)
    first, second = (envs.step(np.zeros(2000, int))[1] for _ in range(2))
    assert abs(np.corrcoef(first, second)[0, 1]) < 4 / np.sqrt(2000)


@pytest.mark.parametrize("action", [-1, 5, 0.5, np.nan, "1", None, [1, 2], True])
def test_bad_actions(action):
    env = gym.make(IDS[0])
    env.reset()
    with pytest.raises(ValueError, match="arm"):
        env.step(action)


@pytest.mark.parametrize(
    ("env_id", "keywords", "message"),
    [
        (IDS[0], {"total": 2}, "total < n"),
        (IDS[0], {"discount": 1}, "needs a horizon"),
        (IDS[0], {"variance": 2}, "has no variance"),
        (IDS[1], {"n": [1, 2]}, "a list of 5"),
        (IDS[1], {"arms": 10**9}, "arms must be"),
        (IDS[2], {"n": 1}, "mean is infinite"),
        (IDS[3], {"discount": 0.9}, "undiscounted"),
        (IDS[4], {"target": 0}, "target > 0"),
    ],
)
def test_bad_settings(env_id, keywords, message):
    with pytest.raises(ValueError, match=message):
        load_problem(env_id, **keywords)


@pytest.mark.parametrize(
    ("process", "keywords", "best_mean"),
    [
        ("bernoulli", {}, 5 / 6),
        ("bernoulli", {"arms": 2, "total": [1, 2], "n": [2, 3]}, 3 / 4),  # its distribution function is x³
        ("normal", {"arms": 2, "n": [1, 0.5]}, np.sqrt(3 / 2 / np.pi)),
        ("exponential", {"arms": 1}, 1),
    ],
)
def test_the_clairvoyant_return_by_hand(process, keywords, best_mean):
    problem = BanditProblem(process, discount=1, horizon=10, **keywords)
    assert world_of(problem).clairvoyant.mean == pytest.approx(10 * best_mean, rel=1e-7)


@pytest.mark.parametrize("env_id", IDS)
def test_gittins_is_best_and_scores_are_unbiased(env_id):
    problem = load_problem(env_id, horizon=300 if "Target" in env_id else None)
    result = compare(problem, ["gittins", "am", "ts"], episodes=5000)
    for other in ("am", "ts"):
        lead = result.difference("gittins", other)
        assert lead.mean > (-2 if "Target" in env_id and other == "am" else 3) * lead.stderr
    for agent in result.values():
        noise = agent.returns - agent.scores
        assert abs(noise.mean()) < 4 * stats.sem(noise)
        assert agent.stderr < agent.raw_stderr


def test_cut_off_episodes_are_counted_and_shown():
    result = compare(load_problem(IDS[4], horizon=2), ["random"], episodes=20_000)
    agent, hit = result["random"], 1 / 9
    assert agent.mean == pytest.approx(hit - 2, abs=4 * agent.stderr)
    # A second draw comes from the same arm one time in five, and two hits from one arm have chance 1/25.
    missed = 0.8 * (1 - hit) ** 2 + 0.2 * (1 - 2 * hit + 1 / 25)
    assert agent.cut_off == pytest.approx(20_000 * missed, abs=4 * np.sqrt(20_000 * missed * (1 - missed)))
    assert (agent.returns[agent.columns["cut_off"]] == -2).all()
    assert result.to_json()["agents"][0]["cut_off"] == agent.cut_off
    assert f"{agent.cut_off:,}" in str(result)


@pytest.mark.parametrize(
    ("process", "keywords"),
    [
        ("bernoulli", {"total": [1, 2, 0.5], "n": [2, 4, 1.5], "discount": 0.9}),
        ("normal", {"variance": 9, "n": [1, 2, 1], "discount": 0.9}),
        ("exponential", {"discount": 0.9}),
        ("normal-target", {"variance": 4, "target": 1.5}),
        ("exponential-target", {"target": 1.5}),
    ],
)
@pytest.mark.parametrize(("spec", "field"), [("gittins", "index"), ("am", "myopic")])
def test_agents_follow_the_library_in_a_plain_loop(process, keywords, spec, field):
    problem = BanditProblem(process, arms=3, **keywords)
    env, agent = gym.make("Toolkit-v0", problem=problem), make_agent(spec, problem)
    settings = {key: getattr(problem, key) for key in ("discount", "variance", "target")}
    observation, totals, n = env.reset(seed=5)[0], problem.total.copy(), problem.n.copy()
    for _ in range(12):
        action = agent.act(observation)
        values = getattr(index(process, totals, n, **settings, tolerance=1e-4), field)
        assert values[action] >= values.max() - 3e-4
        observation, reward, terminated, *_ = env.step(action)
        if terminated:
            break
        agent.update(action, reward, observation)
        totals, n = totals + observation[3:], n + observation[:3]


def test_interpolated_tables_are_close_to_the_library():
    pulls = np.array([0, 3, 20, 141, 400, 680])
    totals = 1 + np.floor(pulls * np.array([0, 0.4, 0.9, 0.5, 0.1, 0.8]))
    exact = index("bernoulli", totals, 2 + pulls, discount=0.97).index
    assert lookup.table_for("bernoulli", 1, 2, None, 0.97, 700)(totals, pulls) == pytest.approx(
        exact, abs=1e-4
    )
    exact = index("normal-target", -np.linspace(3, 1, 6) * (1 + pulls), 1 + pulls)
    found = expit(lookup.table_for("normal-target", -2, 1, 1, 1, 700)(logit(exact.myopic), pulls))
    assert found == pytest.approx(exact.index, rel=0.01)


def test_without_discounting_gittins_is_close_to_the_exact_optimum():
    agent = compare(BanditProblem("bernoulli", arms=2, discount=1, horizon=30), ["gittins"])["gittins"]
    assert agent.mean == pytest.approx(solve_two_armed((1, 2), (1, 2), 30).first, abs=0.03 + 4 * agent.stderr)


def test_a_plain_agent_runs_and_toolkit_agents_are_refused():
    class First(Agent):
        def act(self, observation):
            return 0

    agent = compare(IDS[0], [First], episodes=300)["First"]
    assert agent.mean == pytest.approx(0.5 * (1 - 0.95**135), abs=4 * agent.stderr)
    with pytest.raises(ValueError, match="toolkit problem"):
        compare(IDS[0], ["bucb"])
    with pytest.raises(ValueError, match="needs independent tools"):
        compare("1-2", ["gittins"])


def test_the_index_policy_is_optimal_when_only_single_tools_are_affordable():
    def tool(cost, prior):  # a second tool costs 100 more than it can bring
        return Tool(cost=100 + cost, values=[100, 110], probabilities=[[0.9, 0.1], [0.3, 0.7]], prior=prior)

    problem = IndependentProblem(
        [tool(3.5, [0.7, 0.3]), tool(2.5, [0.8, 0.2]), tool(4, [0.4, 0.6])], discount=0.9
    )
    result, bracket = compare(problem, ["gittins", "am"], episodes=20_000), solve(problem, progress=False)
    agent, tail = result["gittins"], 10 * problem.discount**problem.horizon
    assert bracket.lower - tail - 4 * agent.stderr <= agent.mean <= bracket.upper + 4 * agent.stderr
    assert result["am"].mean < bracket.lower - tail - 4 * result["am"].stderr
    assert set(agent.columns["last_choices"]) == {0, 1, 2, 4}
