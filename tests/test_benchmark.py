"""Suites, their scores, and what a benchmark's folder keeps."""

import errno
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st

from toolkit_agents import make_agent, solver
from toolkit_eval import benchmark, compare, read_entries
from toolkit_eval.documents import file_name_for
from toolkit_eval.results.statistics import estimate
from toolkit_eval.running.blocks import Block
from toolkit_eval.suites.entry import Headline, Scores
from toolkit_eval.suites.suite import SUITES, load_suite
from toolkit_gym import load_problem
from toolkit_gym.worlds.base import Estimate

PAPER = load_suite("paper-v0")
SHORT = [scenario for scenario in PAPER.scenarios if scenario.discount == 0.9]
SMALL = PAPER.model_copy(update={"scenarios": SHORT[1:3], "episodes": 150})

AGENTS = """
import os
from pathlib import Path

import numpy as np
from toolkit_agents import Agent, BatchAgent
from settings import CHANCE

class Mine(Agent):
    def __init__(self, problem):
        self.chance = CHANCE + float(os.environ.get("NUDGE", 0))
        if problem.name == "2-2":
            self.chance += np.load(Path(__file__).with_name("weights.npy"))

    def act(self, observation):
        return [1, 1, 0, int(self.rng.random() < self.chance)]

class Fixed(BatchAgent):
    def act(self, observations):
        return self.problem.actions_of(np.full(len(observations), self.problem.prior_kit))

class Picky(Fixed):
    given, training_steps = "model-free", 1e6

    def __init__(self, problem):
        if problem.name != "2-2":
            raise NotImplementedError("only 2-2")

class Vague(Fixed):
    given = "next to nothing"

class Broken(Agent):
    def act(self, observation):
        return 1 / 0
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("mine.py").write_text(AGENTS)
    Path("settings.py").write_text("CHANCE = 0.25")
    np.save("weights.npy", 0.0)


@pytest.fixture
def played(monkeypatch):
    """The blocks that are played from now on."""
    blocks, run = [], Block.run
    monkeypatch.setattr(Block, "run", lambda block: blocks.append(block) or run(block))
    return blocks


def run(agents=("mine.py:Mine",), out="run", **settings):
    return benchmark(SMALL, agents, out=out, progress=False, **settings)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", SUITES)
def test_a_fixed_kit_scores_zero(name):
    result = benchmark(name, ["mine.py:Fixed"], out="run", episodes=400, progress=False)
    entry = result.entries["mine.py:Fixed"]
    assert abs(entry.headline.score) < 4 * entry.headline.stderr
    for scenario in result.suite.scenarios:
        scores = entry.scenarios[scenario.name]
        assert scores.mean == pytest.approx(scenario.zero, abs=4 * scores.stderr + 1e-9)
        assert scenario.zero < scenario.hundred <= scenario.bound


def test_anchors_of_the_paper_suite():
    assert len({(scenario.problem, scenario.discount) for scenario in PAPER.scenarios}) == 12
    for scenario in PAPER.scenarios:
        bracket = solver.known_bracket(scenario.load())  # which may tighten after the suite is pinned
        assert bracket.lower <= scenario.hundred == pytest.approx(bracket.upper, rel=1e-3)
    # In 1-2 all four tools are best: the useful one pays 15.15 or so, less 8 in costs.
    chances = np.array([0.59, 0.55, 0.47, 0.39]) * 0.3 + 0.1
    assert PAPER.scenarios[0].zero == pytest.approx((chances @ [15.1, 15.2, 15.3, 15] - 8) * (1 - 0.9**65))


def test_the_headline_is_summed_gains_over_summed_spans():
    anchors = [{"zero": 1.0, "hundred": 2.0}, {"zero": 4.0, "hundred": 7.0}]
    scenarios = [scenario.model_copy(update=pins) for scenario, pins in zip(SHORT, anchors, strict=False)]
    suite = PAPER.model_copy(update={"scenarios": scenarios})
    returns = {scenarios[0].name: Estimate(2.0, 0.03), scenarios[1].name: Estimate(5.0, 0.04)}
    assert suite.score(returns) == pytest.approx((50, 1.25))
    assert suite.score({scenarios[0].name: Estimate(2.0)}) is None


def scores_of(mean, stderr):
    return Scores.model_construct(mean=mean, stderr=stderr, seeds=[])


def test_intervals_cover_the_true_score():
    """A random kit's expected reward is a plain average over the problem's tables."""
    runs, episodes = 600, 50
    suite = PAPER.model_copy(update={"scenarios": SHORT, "episodes": episodes})
    result = benchmark(suite, ["random"], out="run", episodes=runs * episodes, progress=False)
    gain = 0
    for scenario in SHORT:
        table = scenario.load().table
        gain += (table.rewards @ (table.prior @ table.probabilities)).mean() * (1 - 0.9**65) - scenario.zero
    truth = 100 * gain / sum(scenario.hundred - scenario.zero for scenario in SHORT)
    parts = {name: found["random"].scores.reshape(runs, -1) for name, found in result.scenarios.items()}
    headlines = [
        Headline.of(suite, {n: scores_of(*estimate(p[i])) for n, p in parts.items()}) for i in range(runs)
    ]
    coverage = np.mean([headline.low <= truth <= headline.high for headline in headlines])
    assert coverage == pytest.approx(0.95, abs=3 * (0.95 * 0.05 / runs) ** 0.5)


def test_a_changed_problem_is_refused():
    with pytest.raises(ValueError, match="no longer the one"):
        SHORT[0].model_copy(update={"problem": "1-3"}).load()


def test_each_scenario_is_what_compare_gives():
    agents = ["ts", "mine.py:Mine"]
    scenarios = run(agents).to_json()["scenarios"]
    assert len({scenario["seed"] for scenario in scenarios}) == 2
    for scenario in scenarios:
        problem = load_problem(scenario["problem"], discount=0.9)
        alone = compare(problem, agents, episodes=150, seed=scenario["seed"]).to_json()
        assert scenario == {"scenario": scenario["scenario"]} | alone


def test_only_missing_damaged_and_foreign_pieces_are_played_again(played):
    first = run(["ts"], episodes=5001).to_json()
    run(["ts"], out="other", episodes=5001, seed=5)
    pieces = sorted(Path("run").rglob("*.npz"))
    pieces[0].unlink()
    pieces[1].write_bytes(pieces[1].read_bytes()[:500])
    pieces[2].write_bytes(b"")
    flipped = bytearray(pieces[3].read_bytes())
    flipped[2000] ^= 1
    pieces[3].write_bytes(flipped)
    pieces[4].write_bytes(Path("other", *pieces[4].parts[1:]).read_bytes())
    played.clear()
    assert run(["ts"], episodes=5001).to_json() == first
    assert len(pieces) > len(played) == 5


def test_a_full_disk_loses_nothing(monkeypatch, played):
    real_open, saved = Path.open, []

    def open_until_full(path, mode="r", *arguments, **keywords):
        file = real_open(path, mode, *arguments, **keywords)
        if mode == "wb" and ".npz" in path.name:
            saved.append(path)
            if len(saved) == 4:
                with file:
                    file.write(b"PK")
                raise OSError(errno.ENOSPC, "No space left on device")
        return file

    monkeypatch.setattr(Path, "open", open_until_full)
    with pytest.raises(OSError, match=r"cannot write run.*No space left"):
        run()
    assert not list(Path("run").rglob(".draft-*"))
    played.clear()
    resumed = run().to_json()
    assert len(played) == 2  # the piece that was lost, and one to check that the agent is the same
    assert resumed == run(out="fresh").to_json()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda _: Path("mine.py").write_text(AGENTS.replace("1, 1, 0", "1, 0, 1")), "its code"),
        (lambda _: Path("settings.py").write_text("CHANCE = 0.75"), "its code"),
        (lambda _: np.save("weights.npy", 0.5), "weights.npy"),
        (lambda monkeypatch: monkeypatch.setenv("NUDGE", "0.5"), "does not repeat"),
    ],
)
def test_a_changed_agent_starts_afresh_and_older_results_stay(change, reason, monkeypatch, capsys):
    old, kept = run(), contents("run")
    change(monkeypatch)
    new = run()
    assert reason in capsys.readouterr().err
    assert new.entries == run(out="fresh").entries != old.entries
    assert kept.items() <= contents("run").items()
    assert read_entries("run") == list(new.entries.values())


def test_another_release_starts_afresh(monkeypatch, played):
    run(["am"])
    monkeypatch.setattr("toolkit_eval.suites.identity.package_digest", lambda: "another")
    run(["am"])
    assert len(played) == 4


def test_a_project_can_be_moved_with_its_run(tmp_path, monkeypatch, played):
    run()
    monkeypatch.chdir(tmp_path.rename(tmp_path.with_name(f"{tmp_path.name}-moved")))
    played.clear()
    run()
    assert len(played) == 1


@pytest.mark.parametrize("settings", [{"episodes": 100}, {"seed": 1}])
def test_other_settings_are_refused(settings):
    run(["am"])
    kept = contents("run")
    with pytest.raises(ValueError, match="other settings"):
        run(["am"], **settings)
    assert contents("run") == kept


def test_folders_that_are_not_free_are_refused():
    Path("theirs").mkdir()
    Path("theirs/benchmark.json").write_text('{"mine": 1}')
    Path("busy").mkdir()
    with FileLock("busy/.lock"):
        for out, message in [("theirs", "not a valid"), ("mine.py", "is a file"), ("busy", "is writing")]:
            with pytest.raises(ValueError, match=message):
                run(["am"], out=out)
    assert json.loads(Path("theirs/benchmark.json").read_text()) == {"mine": 1}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"suite": "paper"}, "unknown suite"),
        ({"agents": ["amm"]}, "unknown agent"),
        ({"agents": ["am", "am"]}, "must differ"),
        ({"agents": ["adp:deep=2"]}, "unknown parameter"),
        ({"agents": ["mine.py:Mien"]}, "unknown agent class"),
        ({"agents": ["mine.py:Vague"]}, "must set given to"),
        ({"agents": [object]}, "give specs"),
        ({"episodes": 1}, "episodes must be"),
        ({"episodes": 10**9}, "episodes must be"),
        ({"seed": -1}, "seed must be"),
        ({"workers": 0}, "workers must be"),
    ],
)
def test_bad_input_leaves_no_folder(settings, message):
    with pytest.raises(ValueError, match=message):
        benchmark(**{"suite": SMALL, "agents": ["am"], "out": "run"} | settings)
    assert not Path("run").exists()


def test_a_failing_agent_stops_early_and_the_others_finish(played):
    result = run(["mine.py:Broken", "am"])
    assert "1 / 0" in result.failures["mine.py:Broken"].details
    assert [entry.name for entry in read_entries("run")] == list(result.entries) == ["am"]
    assert len(played) == 3


def test_an_entry_says_what_the_agent_covers_and_was_given():
    result = run(["mine.py:Picky", "mine.py:Fixed", "ssb:warmup=3", "ideal"])
    picky, fixed, ssb, ideal = result.entries.values()
    assert (list(picky.scenarios), picky.headline, picky.training_steps) == (["2-2 at 0.9"], None, 10**6)
    assert [e.given for e in (picky, fixed, ssb, ideal)] == [
        "observations",
        "model",
        "observations",
        "states",
    ]
    assert ssb.scenarios["2-2 at 0.9"].parameters == {"warmup": 3}
    assert "1 of 2" in repr(result)


@given(st.lists(st.text(min_size=1), min_size=2, max_size=2, unique=True))
def test_file_names_are_safe_and_distinct(names):
    names = {*names, names[0].upper(), "con", "../am", "x" * 500}
    files = {file_name_for(name) for name in names}
    assert len(files) == len(names)
    assert all(
        set(file) <= set("abcdefghijklmnopqrstuvwxyz0123456789-_") and len(file) < 70 for file in files
    )
    assert "con" not in files


def test_two_agents_each_get_their_own_modules():
    for folder, kit in [("one", 1), ("two", 2)]:
        Path(folder, "parts").mkdir(parents=True)
        Path(folder, "parts/__init__.py").write_text("from .kit import KIT")
        Path(folder, "parts/kit.py").write_text(f"KIT = [{kit % 2}, {kit // 2}, 0, 0]")
        Path(folder, "random.py").write_text("raise RuntimeError('not the standard one')")
        Path(folder, "player.py").write_text(
            "import random\nfrom toolkit_agents import Agent\nclass Player(Agent):\n"
            "    def act(self, observation):\n        from parts import KIT\n        return KIT"
        )
    result = compare(
        load_problem("2-2", horizon=2), ["one/player.py:Player", "two/player.py:Player"], episodes=2
    )
    assert [agent.columns["last_choices"][0] for agent in result.values()] == [1, 2]


def test_a_module_that_the_user_imported_is_left_alone(monkeypatch):
    Path("imported.py").write_text(
        "from toolkit_agents import AdaptiveMyopia\nclass Mine(AdaptiveMyopia): ..."
    )
    monkeypatch.syspath_prepend(Path.cwd())
    import imported

    problem = load_problem("2-2")
    assert isinstance(make_agent("imported:Mine", problem), imported.Mine)
    Path("imported.py").write_text(Path("imported.py").read_text().replace("...", "edited = True"))
    assert make_agent("imported.py:Mine", problem).edited
    assert sys.modules.pop("imported") is imported
