"""A user's own suite, from its TOML file to its board."""

import json
import shutil
from pathlib import Path

import pytest

from slow_solver import optimum
from toolkit_eval import Board, benchmark, data_frame, read_entries, verify
from toolkit_eval.plots import plot_profiles
from toolkit_eval.suites import anchors
from toolkit_gym import InputError, load_problem

SUITE = """
episodes = 200
description = "<script>alert(1)</script> [a link](http://example.com)"

[[scenarios]]
problem = "problems/gauge.toml"
horizon = 5

[[scenarios]]
problem = "hurry-1000"
discount = 0.9
family = "bets"

[[scenarios]]
name = "wrong prior"
problem = "quick-needle"
truth = "hypothesis:3"
"""
GAUGE = """
discount = 0.9
states = [[60, 2], [60, 1], [0, 2], [0, 1]]
tools = [{cost = 17}, {cost = 2}]
hypotheses = [
  {prior = 0.6, probabilities = [0.01, 0.09, 0.09, 0.81]},
  {prior = 0.4, probabilities = [0.45, 0.05, 0.45, 0.05]},
]
"""


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lab/problems").mkdir(parents=True)
    Path("lab/problems/gauge.toml").write_text(GAUGE)
    Path("lab/mine.toml").write_text(SUITE)


def run(agents=("am", "optimal"), out="run", **settings):
    return benchmark("lab/mine.toml", agents, out=out, progress=False, **settings)


def test_anchors_are_the_best_fixed_kit_and_the_optimum():
    result = run()
    gauge, _, needle = result.suite.scenarios
    assert [s.name for s in result.suite.scenarios] == [
        "gauge, horizon 5",
        "hurry-1000 at 0.9",
        "wrong prior",
    ]
    assert gauge.zero == 0 and gauge.hundred == pytest.approx(
        optimum(load_problem("lab/problems/gauge.toml", horizon=5)), rel=1e-3
    )
    # Tool 1 is kept, but only tool 3 is good: 20 × 0.1 − 7 a period, against 20 × 0.8 − 7.
    assert (needle.zero, needle.hundred) == pytest.approx((7 * -5, 7 * 9))
    scores = result.entries["optimal"].scenarios[gauge.name]
    assert abs(scores.mean - gauge.hundred) < 4 * scores.stderr
    assert "bets" in str(result) and len(plot_profiles(result.entries.values()).axes[0].patches) == 3


def test_a_run_goes_on_with_its_anchors_and_refuses_other_scenarios(monkeypatch):
    first = run(["am"])
    monkeypatch.setattr(anchors, "by_optimum", lambda problem: {"hundred": 99, "bound": 99})
    assert run().entries["am"] == first.entries["am"]
    Path("lab/problems/gauge.toml").write_text(GAUGE.replace("17", "16"))
    with pytest.raises(InputError, match="other scenarios"):
        run()


def test_it_has_a_board_of_its_own_and_needs_its_files_no_more(cli):
    done = cli("benchmark", "lab/mine.toml", "-a", "am", "-a", "ts", "--out", "run", "--workers", 1, "--json")
    scores = {score["name"]: score["score"] for score in json.loads(done.stdout)["scores"]}
    shutil.rmtree("lab")
    Board("board").add(entries := read_entries("run"))
    ranking = Board("board").to_json()["suites"]
    assert list(ranking) == ["mine"] and {row["name"]: row["score"] for row in ranking["mine"]} == scores
    assert verify(entries[0]) == [] and set(data_frame(entries).problem) == {
        "gauge",
        "hurry-1000",
        "quick-needle",
    }
    assert not any("<script>alert" in page.read_text() for page in Path("board").glob("leaderboard.*"))
    assert "](http" not in Path("board/leaderboard.md").read_text().split("## mine")[1]


def test_a_board_refuses_trials_and_another_suite_of_the_same_name():
    Board("board").add(run(["am"]).entries.values())
    with pytest.raises(InputError, match="is a trial"):
        Board("board").add(run(["ts"], out="trial", seed=9).entries.values())
    Path("lab/mine.toml").write_text(SUITE.replace("horizon = 5", "horizon = 4"))
    with pytest.raises(InputError, match="another mine"):
        Board("board").add(run(["ts"], out="other").entries.values())
    assert [entry.name for entry in Board("board").entries("mine")] == ["am"]


def test_a_suites_name_cannot_lead_out_of_the_board():
    Path("lab/mine.toml").write_text(f'name = "../../up"{SUITE}')
    Board("boards/one").add(run(["am"]).entries.values())
    assert [path.name for path in Path("boards").iterdir()] == ["one"] and Board("boards/one").entries(
        "../../up"
    )


def test_equal_weights_average_the_scenarios_scores():
    Path("lab/mine.toml").write_text(f'weights = "equal"{SUITE}')
    entry = run(["ts"]).entries["ts"]
    assert entry.headline.score == pytest.approx(data_frame([entry]).score.mean())


def test_a_file_from_windows_is_the_same_suite():
    clean = run(["am"]).suite
    Path("lab/mine.toml").write_text(
        SUITE.replace('"problems/gauge.toml"', r"'problems\gauge.toml'"), "utf-8-sig", newline="\r\n"
    )
    assert run(["am"], out="again").suite == clean


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("problems/", "", r"scenario 1: there is no problem file at lab.gauge\.toml"),
        ("horizon = 5", "horizon = 1", "a fixed kit is already optimal"),
        ("horizon = 5", "episodes = 5", "episodes: must come above"),
        ("discount", "discont", "scenarios 2, discont: unknown key"),
        ("hurry-1000", "bandit-normal", "scenario 2: a suite needs a toolkit problem"),
        ("hypothesis:3", "hypothesis:9", "scenario 3: unknown hypothesis"),
        ("wrong prior", "hurry-1000 at 0.9", "names must differ"),
        ("bets", "wrong prior", "names must differ"),
        ("episodes = 200", 'name = "paper-v0"', "built-in suite"),
        (SUITE, GAUGE, "this is a problem"),
        (SUITE, "", "scenarios: missing"),
    ],
)
def test_a_bad_file_names_the_cause(old, new, cause):
    Path("lab/mine.toml").write_text(SUITE.replace(old, new))
    with pytest.raises(InputError, match=cause):
        run()
    assert not Path("run").exists()
