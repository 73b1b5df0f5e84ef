"""The shipped baselines, policy files and training's settings. None of this needs torch."""

import json
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from toolkit_agents import make_agent
from toolkit_agents.learned import Policy, PolicyAgent
from toolkit_agents.learned.policy import About
from toolkit_agents.learned.shipped import BASELINES, GENERALISTS, WEIGHTS, shipped_policy
from toolkit_agents.registry import default_agents
from toolkit_eval import compare
from toolkit_eval.training import train
from toolkit_gym import load_problem

# Upper bounds on the optimum, and SSB's returns at 0.96, from independent implementations.
OPTIMA = {
    "1-2": (7.570, 7.849, 8.140),
    "1-3": (4.788, 5.470, 6.043),
    "2-2": (6.083, 6.311, 6.613),
    "2-3": (4.137, 4.434, 4.821),
}
SSB = {"1-2": 7.6184, "1-3": 4.9897, "2-2": 5.7890, "2-3": 3.6151}
PROBLEM = load_problem("2-3", discount=0.96)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """A folder named `ppo` in the working directory, with a policy for PROBLEM."""
    monkeypatch.chdir(tmp_path)
    Path("ppo").mkdir()
    shipped_policy("dqn", PROBLEM).save("ppo/policy.npz")
    return Path("ppo")


@pytest.mark.parametrize("name", OPTIMA)
@pytest.mark.parametrize(("place", "discount"), list(enumerate([0.9, 0.96, 0.99])))
def test_ppo_is_within_half_a_percent_of_the_optimum(name, place, discount):
    result = compare(load_problem(name, discount=discount), ["ppo"], episodes=round(120_000 * (1 - discount)))
    optimum, margin = OPTIMA[name][place], 3 * result["ppo"].stderr
    assert 0.995 * optimum - margin < result["ppo"].mean < optimum + margin


@pytest.mark.parametrize("name", SSB)
def test_ppo_on_counts_beats_ssb_and_the_others_play_sensibly(name):
    result = compare(load_problem(name, discount=0.96), ["ppo-counts", "dqn", "recurrent-ppo"], episodes=1000)
    assert result["ppo-counts"].mean - 3 * result["ppo-counts"].stderr > SSB[name]
    assert result["dqn"].mean > 0.98 * OPTIMA[name][1] - 3 * result["dqn"].stderr
    assert result["recurrent-ppo"].mean > 0.9 * OPTIMA[name][1]


def test_each_file_holds_what_its_name_says():
    files = list(WEIGHTS.glob("*_*.npz"))
    assert len(files) == 12 + 3 * 4
    for file in files:
        baseline, name, discount = file.stem.split("_")
        about = Policy.load(file).about
        assert (about.algorithm, about.observation, about.seed) == (*BASELINES[baseline], 0)
        assert about.fits(load_problem(name, discount=float(discount)))
    for baseline, algorithm in GENERALISTS.items():
        about = Policy.load(WEIGHTS / f"{baseline}.npz").about
        assert (about.algorithm, about.problem, about.seed) == (algorithm, "all", 0)


def test_each_baseline_says_what_it_was_given():
    agents = {name: make_agent(name, PROBLEM) for name in BASELINES}
    assert {name: agent.given_note for name, agent in agents.items()} == {
        "ppo": "the posterior; trained on a reward shaped by the posterior",
        "dqn": "the posterior; trained on a reward shaped by the posterior",
        "ppo-counts": "running counts and means; trained on raw rewards",
        "recurrent-ppo": "raw observations; trained on raw rewards",
    }
    assert all(agent.training_steps >= 1_000_000 for agent in agents.values())


def test_weights_are_matched_by_hash_and_discount():
    assert "ppo" in default_agents(PROBLEM.replace(name="mine", horizon=10))
    for other in (PROBLEM.replace(discount=0.95), PROBLEM.replace(cost=2.5)):
        assert "ppo" not in default_agents(other)
        with pytest.raises(ValueError, match="toolkit-gym train ppo PROBLEM --discount"):
            compare(other, ["ppo"])


def test_without_torch_baselines_play_and_train_says_what_to_install(tmp_path):
    script = """
import sys
sys.modules.update(dict.fromkeys(["torch", "stable_baselines3", "sb3_contrib"]))
from toolkit_eval import compare
from toolkit_eval.cli import main
from toolkit_gym import load_problem
print(list(compare(load_problem("2-3", discount=0.96), ["ppo", "recurrent-ppo"], episodes=10)))
sys.argv[1:] = ["train", "ppo", "2-3", "--out", "run"]
main()
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.strip() == "['ppo', 'recurrent-ppo']"
    assert done.returncode == 1 and "pip install 'toolkit-gym[rl]'" in done.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("name", BASELINES)
def test_a_plain_loop_plays_as_a_batch_does_and_reset_forgets(name):
    single = make_agent(name, PROBLEM)
    envs = gym.make_vec("Toolkit-v0", num_envs=500, problem=PROBLEM)
    for seed in (0, 1):
        seen, _ = envs.reset(seed=seed)
        single.reset()
        batch = make_agent(name, PROBLEM)
        for _ in range(60):
            actions, action = batch.act(seen), single.act(seen[-1])
            assert action.tolist() == actions[-1].tolist()
            seen, rewards, *_ = envs.step(actions)
            batch.update(actions, rewards, seen)
            single.update(action, rewards[-1], seen[-1])


def test_a_policy_chooses_as_worked_out_by_hand():
    about = About("ppo", "raw", "raw", "tools", "2-3", PROBLEM.model_fingerprint, 0.96, 0, 1)
    arrays = {
        "centre": [1, 0],
        "scale": [2, 1],
        "weights_0": [[1, -1], [0, 0]],
        "biases_0": [0, 0],
        "weights_1": [[1, 0, 1], [0, 1, 1]],
        "biases_1": [0, 0, -1.5],
    }
    policy = Policy(about, {name: np.array(array, np.float32) for name, array in arrays.items()})
    # The hidden layer is (1, 0), (0, 2) and (0, 0).
    assert policy.kits(policy.standardize(np.array([[3, 9], [-3, 9], [1, 9]]))).tolist() == [0b001, 0b110, 0]


def test_a_folder_is_an_agent_unless_its_name_is_ambiguous(run):
    result = compare(PROBLEM, ["./ppo", run, run / "policy.npz", "dqn"], episodes=50)
    assert len(result) == 4 and len({agent.mean for agent in result.values()}) == 1
    with pytest.raises(ValueError, match=r"write \./ppo for the folder"):
        make_agent("ppo", PROBLEM)


@pytest.mark.parametrize("other", [load_problem("2-2", discount=0.96), load_problem("2-3")])
def test_a_folder_is_refused_on_another_problem(run, other):
    with pytest.raises(ValueError, match=r"trained on 2-3 at discount 0\.96, and does not fit"):
        compare(other, ["./ppo"])


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_a_bad_policy_file_is_refused_and_never_unpickled(run):
    file = run / "policy.npz"
    whole, policy = file.read_bytes(), Policy.load(run)
    for damaged in (b"", b"text", whole[:1000]):
        file.write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged"):
            Policy.load(run)
    np.savez(file, about=np.array([Trap()]))
    with pytest.raises(ValueError, match="damaged"):
        Policy.load(run)
    assert not Path("unpickled").exists()
    np.savez(file, about=json.dumps({"format": 2}))
    with pytest.raises(ValueError, match="later release"):
        Policy.load(run)
    policy.save(file)
    assert isinstance(make_agent(run, PROBLEM), PolicyAgent)


@pytest.mark.parametrize(
    ("algorithm", "problem", "changes", "message"),
    [
        ("sac", "2-2", {}, "unknown algorithm 'sac'"),
        ("ppo", "2-2", {"stepz": 5}, "did you mean 'steps'"),
        ("dqn", "2-2", {"gae_lambda": 0.5}, "unknown setting of dqn"),
        ("ppo", "2-2", {"steps": 0}, "steps: .* greater than 0"),
        ("ppo", "2-2", {"seed": -1}, "seed: "),
        ("ppo", "2-2", {"learning_rate": float("nan")}, "learning_rate: "),
        ("ppo", "2-2", {"observation": "pixels"}, "'belief', 'counts', 'history' or 'raw'"),
        ("ppo", "2-2", {"envs": 65_536, "n_steps": 4096}, "envs × n_steps"),
        ("dqn", "tools-32", {}, "at most 10 tools"),
        ("ppo", "Bandit-Normal-v0", {}, "needs a toolkit problem"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(tmp_path, algorithm, problem, changes, message):
    with pytest.raises(ValueError, match=message):
        train(algorithm, problem, tmp_path / "run", **changes)
    assert not (tmp_path / "run").exists()
