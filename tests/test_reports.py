import csv
import json
import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

from toolkit_eval import compare, load_result, log_curves, plots, replay, save_result, write_report
from toolkit_gym import load_problem

STORED = Path(__file__).parent / "data" / "result-format-1"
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


def test_a_result_stored_in_format_1_still_opens():
    result, summary = load_result(STORED), json.loads((STORED / "result.json").read_text())
    assert result.problem.fingerprint == summary["fingerprint"]
    assert [agent.mean for agent in result.values()] == pytest.approx([a["mean"] for a in summary["agents"]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format 2"),
        ({"problem_form": "system"}, "unknown"),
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
        assert "'=HYPERLINK(1)" in cells and not any(cell.startswith("=") for cell in cells)
    for path in (tmp_path / "tables").glob("*.tex"):
        text = path.read_text(encoding="utf-8")
        assert r"\textbackslash{}input\{x\} 50\% \& \$" in text and r"\input" not in text
    plots.plot_replay(replay(hostile, HOSTILE[1], 0)).savefig(tmp_path / "replay.svg")
    assert len(plots.plot_payoffs(hostile).legends[0].get_texts()) == len(HOSTILE)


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
