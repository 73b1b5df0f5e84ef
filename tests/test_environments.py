import copy
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from hypothesis import given
from hypothesis import strategies as st

from slow_toolkit import SlowProblem, random_problem
from toolkit_gym import JointProblem
from toolkit_gym.registration import PROBLEM_OF_ID

OWN_PARTITIONS = JointProblem(
    [[5, 10], [5, 1]], [[0.5, 0.5]], [1], cost=1, partition=lambda v, kit: kit and v[1]
)
TOOLKITS = [(env_id, {}) for env_id in PROBLEM_OF_ID if env_id.startswith("Toolkit")] + [
    ("Toolkit-v0", keywords)
    for keywords in (
        {"problem": "tools-32"},
        {"problem": OWN_PARTITIONS},
        {"problem": "1-3", "truth": "switching:12/34"},
    )
]
FULL = np.ones(4, np.int8)


def states_seen(seed, kits, **keywords):
    env = gym.make("Toolkit-Model2-v0", **keywords)
    env.reset(seed=seed)
    return np.array([env.step(kit)[0] for kit in kits])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("env_id", "keywords"), TOOLKITS)
def test_gymnasiums_checker_has_no_complaint(env_id, keywords):
    check_env(gym.make(env_id, **keywords).unwrapped)


@pytest.mark.parametrize(("env_id", "keywords"), TOOLKITS)
def test_sb3s_checker_has_no_complaint(env_id, keywords, recwarn):
    checker = pytest.importorskip("stable_baselines3.common.env_checker")
    recwarn.clear()
    checker.check_env(gym.make(env_id, **keywords), skip_render_check=False)
    assert not recwarn.list


@given(st.integers(0, 10**6), st.sampled_from(["joint", "independent", "factored"]))
def test_steps_follow_the_definitions(seed, form):
    problem = random_problem(seed, form)
    slow, rng = SlowProblem(problem), np.random.default_rng(seed)
    everything, env = gym.make("Toolkit-v0", problem=problem), gym.make("Toolkit-v0", problem=problem)
    everything.reset(seed=seed)
    assert not env.reset(seed=seed)[0].any()
    for period in range(1, 13):
        state = everything.step([1] * slow.tools)[0][slow.tools :].tolist()
        kit = rng.integers(2**slow.tools)
        observation, reward, terminated, truncated, info = env.step([kit >> i & 1 for i in range(slow.tools)])
        assert observation.tolist() == slow.observation(state, kit).tolist()
        assert observation in env.observation_space
        assert reward == pytest.approx(slow.reward(state, kit))
        assert (terminated, truncated, info) == (False, period == 12, {})


@pytest.mark.parametrize("form", ["joint", "independent", "factored"])
@pytest.mark.parametrize("seed", range(4))
def test_pairs_of_states_have_the_chances_that_the_prior_gives(form, seed):
    problem, count = random_problem(seed, form, most_tools=2), 20_000
    slow, envs = SlowProblem(problem), gym.make_vec("Toolkit-v0", count, problem=problem)
    envs.reset(seed=seed)
    first, second = (envs.step(np.ones((count, slow.tools)))[0][:, slow.tools :] for _ in range(2))
    for one in set(slow.states):
        for other in set(slow.states):
            both = np.multiply(slow.likelihoods(one, slow.kits[-1]), slow.likelihoods(other, slow.kits[-1]))
            chance, share = both @ slow.prior, ((first == one) & (second == other)).all(axis=1).mean()
            assert abs(share - chance) <= 4.5 * np.sqrt(abs(chance * (1 - chance)) / count) + 1e-12


def test_the_dynamics_of_version_0_never_change():
    for env_id, useful in {
        "Toolkit-Model1-v0": [4, 1, 8, 8, 8, 8, 8, 8, 2, 4, 8, 8, 8, 1, 4, 8],
        "Toolkit-Model2-v0": [2, 3, 6, 4, 3, 7, 0, 5, 1, 2, 1, 6, 5, 7, 4, 12],
    }.items():
        env = gym.make(env_id)
        env.reset(seed=0)
        assert [(env.step(FULL)[0][4:] > 9) @ [1, 2, 4, 8] for _ in useful] == useful


@pytest.mark.parametrize(
    "action",
    [
        [1, 0, 1, 0],
        (True, False, True, False),
        *(np.array([1, 0, 1, 0], t) for t in ("i1", "i8", "u1", "f2", "f4", "?")),
    ],
)
def test_every_spelling_of_an_action_means_the_same(action):
    assert states_seen(0, [action] * 2)[:, :4].tolist() == [[1, 0, 1, 0]] * 2
    envs = gym.make_vec("Toolkit-Model2-v0", 2)
    envs.reset(seed=0)
    assert envs.step([action, action])[0][:, :4].tolist() == [[1, 0, 1, 0]] * 2


@pytest.mark.parametrize(
    "action",
    [
        [0.5, 0, 0, 0],
        [2, 0, 0, 0],
        [-1, 0, 0, 0],
        [np.nan, 0, 0, 0],
        [1, 0, 0],
        5,
        "1010",
        None,
        {0, 1},
        ["1"] * 4,
        [1, [0], 0, 0],
        np.ones((1, 4), np.int8),
        np.ones((4, 1), np.int8),
        np.full(4, 2, np.int8),
        np.array([0x01010101], np.int32),
    ],
)
def test_malformed_actions_are_refused_and_cost_no_period(action):
    env, envs = gym.make("Toolkit-Model2-v0"), gym.make_vec("Toolkit-Model2-v0", 2)
    env.reset(seed=3), envs.reset(seed=3), env.step(FULL)
    with pytest.raises(ValueError, match="4 values, each 0 or 1"):
        env.step(action)
    with pytest.raises(ValueError, match="must be a"):
        envs.step([action, action])
    assert env.step(FULL)[0].tolist() == states_seen(3, [FULL] * 2)[1].tolist()


def test_steps_before_reset_or_after_the_end_are_refused():
    env = gym.make("Toolkit-Model1-v0", horizon=1)
    with pytest.raises(ResetNeeded, match="no episode has begun"):
        env.step(FULL)
    env.reset(), env.step(FULL)
    with pytest.raises(ResetNeeded, match="has ended"):
        env.step(FULL)
    with pytest.raises(ResetNeeded):
        gym.make_vec("Toolkit-Model1-v0", 1).step([FULL])


def test_an_agent_seeded_like_the_environment_learns_nothing():
    certain = JointProblem([[0], [1]], np.eye(2), [0.5, 0.5], cost=0)
    env, truths = gym.make("Toolkit-v0", problem=certain), []
    for seed in range(1000):
        env.reset(seed=seed)
        truths.append(env.step([1])[1])
    guesses = [np.random.default_rng(seed).choice(2, p=certain.prior) for seed in range(1000)]
    assert abs(np.corrcoef(truths, guesses)[0, 1]) < 4 / np.sqrt(1000)


def test_nearby_seeds_share_no_episodes():
    episodes = set()
    for seed in range(3):
        envs = gym.make_vec("Toolkit-Model2-v0", 50, horizon=30, autoreset_mode="SameStep")
        envs.reset(seed=seed)
        rewards = np.array([envs.step(np.ones((50, 4)))[0][:, 4:] for _ in range(60)])
        episodes |= {rewards[start : start + 29, env].tobytes() for env in range(50) for start in (0, 30)}
    assert len(episodes) == 300


def test_a_vector_of_one_plays_the_single_environments_episode():
    envs = gym.make_vec("Toolkit-Model2-v0", 1, horizon=600)
    envs.reset(seed=5)
    seen = [envs.step([FULL])[0][0].tolist() for _ in range(600)]
    assert seen == states_seen(5, [FULL] * 600, horizon=600).tolist()


def test_observations_are_fresh_arrays():
    env = gym.make("Toolkit-Model2-v0")
    env.reset(seed=0)[0][:] = 99
    env.step(FULL)[0][:] = 99
    assert env.reset(seed=0)[0].max() == 0
    assert env.step(FULL)[0].max() < 99


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("vector", [False, True])
def test_copies_go_on_from_the_middle_of_an_episode(clone, vector):
    env = gym.make_vec("Toolkit-Model2-v0", 3) if vector else gym.make("Toolkit-Model2-v0")
    action = np.ones(env.action_space.shape, np.int8)
    env.reset(seed=1), env.step(action)
    twin = clone(env)
    assert all(np.array_equal(env.step(action)[0], twin.step(action)[0]) for _ in range(20))


def run_vector(steps, **keywords):
    envs = gym.make_vec("Toolkit-Model2-v0", 2, **{"horizon": 2} | keywords)
    envs.reset(seed=0)
    return envs, [envs.step(np.ones((2, 4))) for _ in range(steps)]


def test_next_step_autoreset_spends_a_step():
    envs, steps = run_vector(5)
    assert envs.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    assert [step[3][0] for step in steps] == [False, True, False, False, True]
    assert not steps[2][0].any() and not steps[2][1].any()


def test_same_step_autoreset_plays_the_same_episodes_without_that_step():
    envs, steps = run_vector(4, autoreset_mode="SameStep")
    waiting = run_vector(5)[1]
    assert envs.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
    assert [step[1].tolist() for step in steps] == [waiting[i][1].tolist() for i in (0, 1, 3, 4)]
    assert np.stack(steps[1][4]["final_obs"]).tolist() == waiting[1][0].tolist()
    assert not steps[1][0].any()


def test_disabled_autoreset_waits_for_a_mask():
    envs, steps = run_vector(2, autoreset_mode=AutoresetMode.DISABLED)
    observations, _ = envs.reset(options={"reset_mask": np.array([True, False])})
    assert observations.tolist() == [[0] * 8, steps[1][0][1].tolist()]
    with pytest.raises(ResetNeeded, match="environment 1 has ended"):
        envs.step(np.ones((2, 4)))


def test_the_environment_owns_its_horizon():
    assert gym.spec("Toolkit-Model2-v0").max_episode_steps is None
    assert [step[3][0] for step in run_vector(3, horizon=9, max_episode_steps=3)[1]] == [False, False, True]


def test_spawned_workers_find_the_id():
    envs = gym.make_vec("toolkit_gym:Toolkit-Model1-v0", 1, "async", {"context": "spawn"})
    envs.reset(seed=0)
    assert envs.step([FULL])[0][0, :4].tolist() == [1] * 4
    envs.close()


def test_registering_is_light():
    code = "import sys, toolkit_gym; sys.exit(bool({'numba', 'scipy', 'pydantic'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_rendering_shows_only_what_was_seen():
    text, picture = (gym.make("Toolkit-Model1-v0", render_mode=mode) for mode in ("ansi", "rgb_array"))
    text.reset(seed=0), picture.reset(seed=0)
    blank = picture.render()
    value = text.step([0, 1, 0, 0])[0][5]
    picture.step([0, 1, 0, 0])
    assert text.render().splitlines()[1:] == ["[ ] 1", f"[x] 2: {value:g}", "[ ] 3", "[ ] 4"]
    changed = (picture.render() != blank).any(axis=(1, 2))
    assert changed[76:98].any() and not changed[44:70].any() and not changed[108:].any()
    envs = gym.make_vec("Toolkit-Model1-v0", 3, render_mode="rgb_array")
    envs.reset(seed=0)
    assert [frame.shape for frame in envs.render()] == [blank.shape] * 3
