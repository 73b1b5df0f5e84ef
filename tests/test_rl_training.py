"""`train`, from the first step to the exported policy."""

import json

import numpy as np
import pytest

pytest.importorskip("sb3_contrib")

import torch
from filelock import FileLock
from sb3_contrib import RecurrentPPO
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3 import DQN, PPO
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from typer.testing import CliRunner

from toolkit_agents.learned import Policy, PolicyAgent
from toolkit_agents.learned.shipped import BASELINES, shipped_policy
from toolkit_eval import compare
from toolkit_eval.cli import app
from toolkit_eval.training import train
from toolkit_eval.training.folder import RunFolder
from toolkit_eval.training.models import BatchedBootstrap, FusedLstmPolicy, build_model
from toolkit_eval.training.settings import VALIDATION_SEED, settings_for
from toolkit_gym import JointProblem, load_problem

torch.set_num_threads(1)

PROBLEM = load_problem("2-3", discount=0.9)
BRIEF = {"steps": 1024, "envs": 16, "evaluations": 4, "validation_episodes": 20, "progress": False}


def scalars(folder):
    events = EventAccumulator(str(folder / "tensorboard")).Reload()
    return {
        tag: {event.step: event.value for event in events.Scalars(tag)} for tag in events.Tags()["scalars"]
    }


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    ("algorithm", "kind", "problem", "changes"),
    [
        ("ppo", PPO, PROBLEM, {}),
        ("ppo", PPO, PROBLEM, {"observation": "counts", "layers": ()}),
        ("ppo", PPO, load_problem("tools-32", horizon=10), {}),
        ("dqn", DQN, PROBLEM, {}),
        ("recurrent-ppo", RecurrentPPO, PROBLEM, {"n_epochs": 1}),
        (
            "recurrent-ppo",
            RecurrentPPO,
            load_problem("tools-8", horizon=10),
            {"n_epochs": 1, "reward": "shaped"},
        ),
    ],
)
def test_a_run_exports_what_sb3_chooses_and_keeps_the_best(tmp_path, algorithm, kind, problem, changes):
    record = train(algorithm, problem, tmp_path, **BRIEF, **changes)
    assert record.finished and [evaluation.steps for evaluation in record.evaluations] == [
        256,
        512,
        768,
        1024,
    ]
    agents = {"arrays": tmp_path, "sb3": kind.load(tmp_path / "best_model.zip")}
    result = compare(problem, agents, episodes=20, seed=VALIDATION_SEED)
    assert result["arrays"].returns.tolist() == result["sb3"].returns.tolist()
    assert result["arrays"].mean == max(evaluation.mean for evaluation in record.evaluations)
    logged = scalars(tmp_path)
    assert logged["eval/discounted_return"] == pytest.approx({e.steps: e.mean for e in record.evaluations})
    assert "train/loss" in logged


@pytest.mark.parametrize("baseline", BASELINES)
def test_shipped_weights_choose_what_they_choose_inside_sb3(baseline):
    problem, (algorithm, observation) = load_problem("2-3", discount=0.96), BASELINES[baseline]
    model = build_model(problem, settings_for(algorithm, problem, {"observation": observation, "envs": 4}))
    arrays = {name: torch.tensor(array) for name, array in shipped_policy(baseline, problem).arrays.items()}
    if algorithm == "dqn":
        owner, layers = model.policy.q_net, list(model.policy.q_net.q_net)
    else:
        owner, layers = model.policy, [*model.policy.mlp_extractor.policy_net, model.policy.action_net]
    owner.features_extractor.load_state_dict({name: arrays[name] for name in ("centre", "scale")})
    for place, layer in enumerate(layer for layer in layers if isinstance(layer, torch.nn.Linear)):
        layer.load_state_dict({"weight": arrays[f"weights_{place}"].T, "bias": arrays[f"biases_{place}"]})
    if algorithm == "recurrent-ppo":
        weights, biases = arrays["lstm_weights"].T, arrays["lstm_biases"]
        lstm = {
            "weight_ih": weights[:, :8],
            "weight_hh": weights[:, 8:],
            "bias_ih": biases,
            "bias_hh": 0 * biases,
        }
        model.policy.lstm_actor.load_state_dict({f"{name}_l0": tensor for name, tensor in lstm.items()})
    result = compare(problem, {"arrays": baseline, "sb3": model}, episodes=200)
    # Rounding may tip a near tie, after which that episode goes its own way.
    assert np.mean(result["arrays"].returns == result["sb3"].returns) >= 0.99


def test_ppo_learns_to_explore_where_myopia_is_stuck(tmp_path):
    # One look at the risky tool settles the matter. It pays 10 with chance 0.3, and otherwise 0.
    problem = JointProblem([[5, 10], [5, 0]], [[0, 1], [1, 0]], [0.7, 0.3], cost=1, discount=0.8)
    train("ppo", problem, tmp_path, steps=16_384, envs=64, validation_episodes=200, progress=False)
    result = compare(problem, {"ppo": tmp_path, "am": "am"}, episodes=2000)
    weight = 1 - 0.8**problem.horizon
    best = 0.2 * (0.3 * 10 + 0.7 * 5 - 2) + (weight - 0.2) * (0.3 * 9 + 0.7 * 4)
    assert result["ppo"].mean == pytest.approx(best, abs=4 * result["ppo"].stderr + 1e-9)


@pytest.mark.parametrize("algorithm", ["ppo", "recurrent-ppo"])
def test_batched_bootstrapping_gives_sb3s_own_targets(algorithm):
    settings = settings_for(algorithm, PROBLEM, {"steps": 256, "envs": 16, "n_epochs": 1})
    ours, theirs = (build_model(PROBLEM, settings).learn(256, hook) for hook in (BatchedBootstrap(), None))
    assert theirs.rollout_buffer.episode_starts.sum() > 16
    assert ours.rollout_buffer.returns == pytest.approx(theirs.rollout_buffer.returns, abs=1e-5)


def test_the_fused_lstm_gives_sb3s_own_outputs():
    torch.manual_seed(0)
    starts = torch.tensor([1.0, 0, 0, 0, 0, 0, 1, 0, 0])
    arguments = torch.randn(9, 2), (torch.randn(1, 3, 4), torch.randn(1, 3, 4)), starts, torch.nn.LSTM(2, 4)
    ours, theirs = (
        kind._process_sequence(*arguments) for kind in (FusedLstmPolicy, RecurrentActorCriticPolicy)
    )
    torch.testing.assert_close(ours, theirs)


def test_a_seed_fixes_the_weights(tmp_path):
    for name, seed in {"a": 0, "b": 0, "c": 1}.items():
        train("ppo", PROBLEM, tmp_path / name, seed=seed, **BRIEF | {"steps": 256})
    a, b, c = (Policy.load(tmp_path / name).arrays["weights_0"].tolist() for name in "abc")
    assert a == b != c


@pytest.mark.parametrize(("algorithm", "kind"), [("ppo", PPO), ("dqn", DQN)])
def test_an_interrupted_run_goes_on_from_its_checkpoint(tmp_path, monkeypatch, algorithm, kind):
    save = RunFolder.save_progress

    def save_then_stop(folder, record):
        save(folder, record)
        if len(record.evaluations) == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(RunFolder, "save_progress", save_then_stop)
        train(algorithm, PROBLEM, tmp_path, **BRIEF)
    earlier, before = RunFolder(tmp_path).read_progress().evaluations, contents(tmp_path)
    halfway = kind.load(tmp_path / "checkpoint.zip")
    with pytest.raises(ValueError, match="holds a run with seed=0"):
        train(algorithm, PROBLEM, tmp_path, seed=1, **BRIEF)
    with pytest.raises(ValueError, match="holds a run on another problem"):
        train(algorithm, PROBLEM.replace(cost=2), tmp_path, **BRIEF)
    with FileLock(tmp_path / ".lock"), pytest.raises(ValueError, match="another toolkit-gym command"):
        train(algorithm, PROBLEM, tmp_path, **BRIEF)
    assert contents(tmp_path) == before

    record = train(algorithm, PROBLEM, tmp_path, **BRIEF)
    assert record.evaluations[:3] == earlier and [e.steps for e in record.evaluations[3:]] == [1024]
    assert list(scalars(tmp_path)["eval/discounted_return"]) == [256, 512, 768, 1024]
    kept = compare(PROBLEM, {"kept": tmp_path}, episodes=20, seed=VALIDATION_SEED)["kept"]
    assert kept.mean == record.best.mean
    last = kind.load(tmp_path / "checkpoint.zip")
    updates = [int(model.policy.optimizer.state_dict()["state"][0]["step"]) for model in (halfway, last)]
    assert updates[0] < updates[1] < 1.5 * updates[0]  # the optimizer went on, and did not start again


def test_a_finished_run_and_other_files_are_never_overwritten(tmp_path):
    train("ppo", PROBLEM, tmp_path / "run", **BRIEF)
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "settings.json").write_text('{"editor": "vi"}')
    before = contents(tmp_path)
    for folder, message in (("run", "finished run"), ("notes", "other files"), (".", "other files")):
        with pytest.raises(ValueError, match=message):
            train("ppo", PROBLEM, tmp_path / folder, **BRIEF)
    assert contents(tmp_path) == before


def test_the_command_writes_its_settings_and_logs_the_gap(tmp_path):
    arguments = "train ppo 2-3 --discount 0.9 --steps 256 --observation counts --set validation_episodes=20"
    done = CliRunner().invoke(
        app, [*arguments.split(), "--set", "layers=8", "--json", "--out", str(tmp_path)]
    )
    assert done.exit_code == 0, done.exception
    best, stored = json.loads(done.stdout)["best"], json.loads((tmp_path / "settings.json").read_text())
    wanted = {"observation": "counts", "reward": "raw", "layers": [8], "steps": 256, "gae_lambda": 0.5}
    assert stored["format"] == 1 and stored["settings"].items() >= wanted.items()
    assert best["mean"] + best["gap"] == pytest.approx(4.137, abs=0.005)  # the optimum
    assert scalars(tmp_path)["eval/gap_to_optimum"][best["steps"]] == pytest.approx(best["gap"])


def test_the_command_trains_on_a_problem_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my tool.toml").write_text(
        "discount = 0.5\n[[tools]]\ncost = 1\nvalues = [3]\nhypotheses = [{ prior = 1, probabilities = [1] }]"
    )
    done = CliRunner().invoke(app, ["train", "dqn", "my tool.toml", "--steps", "400", "--out", "dqn"])
    assert "toolkit-gym compare 'my tool.toml' --agent ./dqn" in done.stdout, done.exception
    agent = PolicyAgent(load_problem("my tool.toml"), Policy.load("dqn"))
    assert agent.act(np.zeros(2)).tolist() == [1]
