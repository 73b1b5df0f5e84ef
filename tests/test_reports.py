import csv
import json
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

from toolkit_eval import analysis, compare, load_result, log_curves, plots, replay, save_result, write_report
from toolkit_eval.tables import margin
from toolkit_gym import load_problem
from toolkit_gym.problems.joint import JointProblem

STORED = Path(__file__).parent / "data" / "format-1" / "result"
HOSTILE = ["<script>alert(1)</script>", r"\input{x} 50% & $\bad{$", "=HYPERLINK(1)", "_../../up"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.sources = set(), set(), []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for key, value in attributes if key == "src"]

    def handle_data(self, text):
        self.texts.add(text)


@pytest.fixture(scope="module")
def hostile():
    problem = load_problem(
        "1-3", discount=0.5, name=HOSTILE[1], tool_names=HOSTILE, hypothesis_names=[*HOSTILE, "a", "b"]
    )
    return compare(problem, dict.fromkeys(HOSTILE, "ts"), episodes=50)


@pytest.mark.parametrize(
    ("problem", "truth"),
    [("2-2", None), ("1-3", "switching:12/34"), ("tools-32", None), ("Bandit-NormalTarget-v0", None)],
)
def test_a_saved_result_loads_whole_and_makes_a_report(tmp_path, problem, truth):
    result = compare(load_problem(problem, horizon=10), ["am", "ts"], episodes=20, truth=truth)
    save_result(result, tmp_path)
    loaded = load_result(tmp_path)
    assert (loaded.to_json(), str(loaded), loaded.truth) == (result.to_json(), str(result), result.truth)
    for name, agent in result.items():
        assert loaded[name].columns.keys() == agent.columns.keys()
        assert all(np.array_equal(loaded[name].columns[key], values) for key, values in agent.columns.items())
    assert "Where episodes end" in Page(write_report(loaded, tmp_path)).texts
    assert plots.plot_replay(replay(loaded, "ts", 19)).axes
    with pytest.raises(ValueError, match="already holds"):
        save_result(result, tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "format 3"),
        ({"problem_definition": {"command": "x"}}, "cannot load"),
        ({"episodes": 4}, "does not hold"),
    ],
)
def test_a_result_that_is_not_ours_is_refused(tmp_path, change, message):
    summary = shutil.copytree(STORED, tmp_path / "copy") / "result.json"
    summary.write_text(json.dumps(json.loads(summary.read_text()) | change))
    with pytest.raises(ValueError, match=message):
        load_result(summary.parent)


def test_pickled_arrays_are_never_loaded(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "copy")
    np.savez(folder / "episodes.npz", **{"0.returns": np.array([{}], dtype=object)})
    with pytest.raises(ValueError, match="allow_pickle"):
        load_result(folder)


def test_names_stay_text_in_every_output(hostile, tmp_path):
    page = Page(write_report(hostile, tmp_path))
    assert "script" not in page.tags and set(HOSTILE) <= page.texts
    assert all(source.startswith("data:") for source in page.sources)
    for path in (tmp_path / "tables").glob("*.csv"):
        cells = [
            cell for row in csv.reader(path.read_text(encoding="utf-8-sig").splitlines()) for cell in row
        ]
        assert "'=HYPERLINK(1)" in cells or "episode" in path.name  # that has one agent, in its title
        assert not any(cell.startswith("=") for cell in cells)
    for path in (tmp_path / "tables").glob("*.tex"):
        text = path.read_text(encoding="utf-8")
        assert r"\textbackslash{}input\{x\} 50\% \& \$" in text and r"\input" not in text
    plots.plot_replay(replay(hostile, HOSTILE[1], 0)).savefig(tmp_path / "replay.svg")
    [shared] = plots.plot_payoffs(hostile).legends[0].get_texts()  # they play alike
    assert len(shared.get_text().splitlines()) == len(HOSTILE)


def test_curves_read_back_from_tensorboard(hostile, tmp_path):
    root = log_curves(hostile, tmp_path / "logs")
    assert log_curves(hostile, tmp_path / "logs") != root
    assert [path.name for path in tmp_path.iterdir()] == ["logs"] and len(list(root.iterdir())) == len(
        HOSTILE
    )
    events = EventAccumulator(str(next(root.iterdir()))).Reload().Tensors("by_period/return_so_far")
    assert [event.step for event in events] == list(range(10))
    assert make_ndarray(events[-1].tensor_proto) == pytest.approx(
        hostile[HOSTILE[0]].columns["expected"].mean()
    )


def test_an_agent_keeps_its_colour_in_any_company():
    few, many = plots.colours_for(["ts", "mine"]), plots.colours_for(["a", "am", "b", "ts", "c"])
    assert few["ts"] == many["ts"] and len(set(many.values())) == 5


def test_a_renamed_agent_keeps_its_settling_times_even_once_saved(tmp_path):
    problem = load_problem("2-3", discount=0.8)
    result = compare(problem, {"mine": "ts", "ts": "bucb:epsilon=0.3"}, episodes=50)
    save_result(result, tmp_path)
    expected = analysis.settling_times(compare(problem, ["ts"], episodes=50), "ts").tolist()
    for found in (result, load_result(tmp_path)):
        assert analysis.settling_times(found, "mine").tolist() == expected
        assert analysis.settling_times(found, "ts").tolist() == result["ts"].columns["settled"].tolist()


def test_a_report_ranks_agents_in_one_way(tmp_path):
    write_report(compare(load_problem("2-3", discount=0.8), ["ts", "ideal", "am"]), tmp_path)
    ranking, paired = (
        list(csv.reader((tmp_path / "tables" / name).read_text("utf-8-sig").splitlines()))
        for name in ("ranking.csv", "t-statistics.csv")
    )
    assert [row[:2] for row in ranking[1:3]] == [["1", "am"], ["2", "ts"]]
    assert (paired[0], paired[-1]) == (["agent", "ts", "ideal", "am"], ["rank", "2", "", "1"])


def test_a_target_process_has_no_hit_rate_and_no_word_of_kits(tmp_path):
    result = compare(load_problem("bandit-normal-target", horizon=50), ["random", "ts"], episodes=50)
    assert result.to_json()["agents"][0]["hit_rate"] is None
    assert not re.search(r"hit rate|\bkit", " ".join(Page(write_report(result, tmp_path)).texts))


def test_small_returns_keep_their_digits_and_a_margin_is_never_rounded_to_nothing():
    tiny = load_problem("1-3", discount=0.9)
    tiny = tiny.replace(states=tiny.states * 1e-5, cost=3e-5)
    mean, error = str(compare(tiny, ["am"], episodes=500)).splitlines()[4].split()[2:4]
    assert re.fullmatch(r"0\.00004\d{3}", mean) and 0 < float(error) < 1e-5
    assert [str(margin(width)) for width in (1e-9, 0, 0.0003)] == ["0.0001", "0.0000", "0.0003"]


def test_a_horizon_that_cuts_most_of_the_weight_is_pointed_out():
    assert "keeps 9.6% of the weight" in str(compare(load_problem("2-2", horizon=10), ["am"], episodes=2))
    assert "of the weight" not in str(compare("2-2", ["am"], episodes=2))


def test_a_subclass_of_a_problem_plays_on_workers_and_loads(tmp_path):
    class Weather(JointProblem):
        def __init__(self, cost):
            super().__init__([[9, 1], [1, 9]], [[0.8, 0.2], [0.2, 0.8]], [0.5, 0.5], cost=cost, horizon=3)

    result = compare(Weather(3), ["am"], episodes=9, truth="hypothesis:1", workers=2)
    save_result(result, tmp_path)
    assert load_result(tmp_path).to_json() == result.to_json() and not result.failures


def table_of(folder, stem):
    return list(csv.reader((folder / "tables" / f"{stem}.csv").read_text("utf-8-sig").splitlines()))


def test_shortfalls_are_paired_differences_of_returns_so_far():
    agents, problem = ["am", "ssb"], load_problem("2-3", discount=0.9, horizon=30)
    result = compare(problem, agents, episodes=400)
    periods, means, margins = analysis.shortfalls(result, "ssb")
    for place in (0, 6, -1):
        cut_short = compare(problem.replace(horizon=periods[place] + 1), agents, episodes=400)
        behind = cut_short["am"].columns["expected"] - cut_short["ssb"].columns["expected"]
        assert means[place] == pytest.approx(behind.mean(), abs=1e-6)
        assert margins[place] == pytest.approx(1.966 * behind.std(ddof=1) / 20, rel=0.02)
    for agent in result.values():
        del agent.columns["so_far"]
    assert analysis.shortfalls(result, "ssb")[1:] == (pytest.approx(means, abs=1e-6), None)


def test_long_lists_of_hypotheses_and_kits_end_in_one_row_for_the_rest(tmp_path):
    result = compare(load_problem("tools-8", horizon=12), ["am", "ts"], episodes=600)
    assert "named by its good tools" in write_report(result, tmp_path).read_text("utf-8")
    alone = [tool.probabilities[0] @ tool.values - tool.cost for tool in result.problem.tools]  # if bad
    *rows, _, _, _ = table_of(tmp_path, "by-hypothesis")[1:]
    assert len(rows) == 16 and rows[-1][0].endswith("others") and sum(int(row[2]) for row in rows) == 600
    assert rows[0][:2] == ["0", f"{{{np.argmax(alone) + 1}}}"] and float(rows[0][3]) == pytest.approx(
        result.by_hypothesis("am")["0"].mean
    )
    head, first, *_ = table_of(tmp_path, "differences")
    assert head == ["hypothesis", "ts", "± ts"] and float(first[1]) == pytest.approx(
        float(rows[0][4]) - float(rows[0][3])
    )
    kits = table_of(tmp_path, "final-choices")[1:]
    assert kits[-1][0].endswith("others") and sum(float(row[2]) for row in kits) == pytest.approx(1)


def test_a_report_says_why_it_has_no_split_and_has_no_empty_part(tmp_path):
    page = write_report(compare(load_problem("tools-16", horizon=3), ["am"], episodes=20), tmp_path)
    text = page.read_text("utf-8")
    assert "65,536 hypotheses" in text and "t-statistics" not in text
    links = re.findall(r'href="([^#"]+)"', text)
    assert {Path(link).suffix for link in links} == {".csv", ".tex", ".pdf", ".svg"}
    assert all((tmp_path / link).stat().st_size for link in links)
