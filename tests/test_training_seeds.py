"""One entry from several trained runs, and from several training seeds."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from toolkit_agents.learned import Policy
from toolkit_agents.learned.shipped import shipped_policy
from toolkit_eval import Board, benchmark, compare, read_entries, verify
from toolkit_eval.suites.entry import Headline, Scores
from toolkit_eval.suites.ranking import told_apart
from toolkit_eval.suites.suite import load_suite
from toolkit_gym import InputError

PAPER = load_suite("paper-v0")
SUITE = PAPER.part([s for s in PAPER.scenarios if s.discount == 0.9][:3]).model_copy(
    update={"name": "three", "episodes": 100}
)
SEEDED = """
from toolkit_agents import BatchAgent

class Seeded(BatchAgent):
    def __init__(self, problem, training_seed):
        self.kit = [1, 1, training_seed > 0, training_seed > 1]

    def act(self, observations):
        return [self.kit] * len(observations)
"""


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_run(folder, scenario, seed):
    """The shipped policy, which other seeds spoil."""
    policy = shipped_policy("ppo", scenario.load())
    biases = policy.arrays["biases_2"] + 3 * seed * np.random.default_rng(seed).normal(size=16).astype(
        np.float32
    )
    replace(policy, about=policy.about._replace(seed=seed), arrays=policy.arrays | {"biases_2": biases}).save(
        Path(folder, "policy.npz")
    )


def entry_of(agent, out="scores"):
    return benchmark(SUITE, [agent], out=out, progress=False).entries[agent]


def test_each_scenario_is_played_by_its_own_run():
    for place, scenario in enumerate(SUITE.scenarios[:2]):
        save_run(f"runs/{place}", scenario, 0)
    assert len(entry_of("runs").scenarios) == 2
    save_run("runs/2", SUITE.scenarios[2], 0)
    assert entry_of("runs").has_play_of(entry_of("ppo")) and read_entries("scores")[1].headline


def test_a_folder_of_seeds_is_one_entry():
    for seed in range(3):
        for place, scenario in enumerate(SUITE.scenarios):
            save_run(f"runs/seed-{seed}/{place}", scenario, seed)
    entry, singles = entry_of("runs"), [entry_of(f"runs:training_seed={seed}").headline for seed in range(3)]
    scores = [single.score for single in singles]
    assert entry.training_seeds == 3 and entry.headline.score == pytest.approx(np.mean(scores))
    training, evaluation = np.std(scores, ddof=1) / 3**0.5, np.mean([single.stderr for single in singles])
    assert (
        entry.headline.stderr == pytest.approx(np.hypot(training, evaluation), rel=0.01)
        and training > evaluation
    )
    assert entry.headline.high - entry.headline.score == pytest.approx(
        np.hypot(4.303 * training, 1.984 * evaluation), rel=0.01
    )
    Board("board").add([entry])
    assert verify(entry) == [] and "training seeds" in str(Board("board"))
    with pytest.raises(InputError, match="runs:training_seed=0"):
        compare(SUITE.scenarios[0].load(), ["runs"])


@pytest.mark.parametrize(
    ("runs", "cause"), [([(0, 0), (0, 1), (1, 0)], "no run with seed 1"), ([(0, 0), (0, 0)], "both fit")]
)
def test_runs_that_do_not_line_up_are_refused(runs, cause):
    for number, (place, seed) in enumerate(runs):
        save_run(f"runs/{number}", SUITE.scenarios[place], seed)
    with pytest.raises(InputError, match=cause):
        entry_of("runs")


def test_a_folder_holds_only_finished_runs_of_one_agent():
    for seed in range(2):
        save_run(f"runs/{seed}", SUITE.scenarios[0], seed)
    Path("runs/1/progress.json").write_text('{"finished": false}')
    with pytest.raises(InputError, match="has not finished"):
        entry_of("runs")
    Path("runs/1/progress.json").unlink()
    other = Policy.load("runs/1")
    replace(other, about=other.about._replace(steps=5)).save("runs/1/policy.npz")
    with pytest.raises(InputError, match="differ in more than their seeds"):
        entry_of("runs")


def test_any_agent_can_have_training_seeds():
    Path("mine.py").write_text(SEEDED)
    entry, last = entry_of("mine.py:Seeded:training_seed=[0,1,2]"), entry_of("mine.py:Seeded:training_seed=2")
    assert all(scores.seeds[2] == last.scenarios[name].mean for name, scores in entry.scenarios.items())
    with pytest.raises(InputError, match="one training_seed"):
        benchmark("quick-v0", ["mine.py:Seeded:training_seed=[0,1]"], out="quick")


@pytest.mark.parametrize(("training", "evaluation"), [(1, 0.1), (0.1, 1), (1, 1)])
def test_the_interval_covers_both_kinds_of_noise(training, evaluation):
    rng, covered, trials = np.random.default_rng(0), 0, 400
    for _ in range(trials):
        skills, returns = rng.normal(0, training, 3), {}  # a seed's skill is the same in every scenario
        for scenario in SUITE.scenarios:
            means = scenario.zero + skills + rng.normal(0, evaluation)
            each = [
                Scores(
                    parameters={},
                    mean=x,
                    stderr=evaluation,
                    raw_mean=x,
                    raw_stderr=1,
                    hit_rate=0,
                    batches=[x, x],
                )
                for x in means.tolist()
            ]
            returns[scenario.name] = Scores.over_seeds(each, {})
        found = Headline.of(SUITE, returns)
        covered += found.low < 0 < found.high
    assert covered / trials > 0.95 - 3 * (0.05 * 0.95 / trials) ** 0.5


def test_a_lucky_training_seed_wins_no_rank():
    batches = np.random.default_rng(0).normal([[2], [0]], 0.1, (2, 50))
    assert told_apart(batches.mean(axis=1), batches).any()
    assert not told_apart(batches.mean(axis=1), batches, [[-1, 1, 6], []]).any()
