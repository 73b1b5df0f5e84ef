"""The `gittins` command, its tables and plots, and the search for counterexamples to Berry's conjecture."""

import csv
import json
import runpy
from pathlib import Path

import pytest
from typer.testing import CliRunner

from toolkit_eval.cli import app
from toolkit_eval.gittins_plots import gittins_figure


def gittins(line):
    return CliRunner().invoke(app, ["gittins", *line.split()], catch_exceptions=False).stdout


def test_wins_and_losses_need_no_notation():
    assert "discount 0.95: total 3, n 5" in gittins("--wins 2 --losses 1")
    assert "index       0.702889" in gittins("--wins 0 --discount 0.9")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("normal-target --total -3 --n 1", 0.03698378),
        ("normal --draws -1,-3,2,-1,-1 --discount 0.7", -0.69476485),
        ("exponential --total 4 --n 5 --discount 1 --horizon 100", 2.1344997),
    ],
)
def test_json(line, expected):
    found = json.loads(gittins(f"{line} --json"))
    assert found["index"] == pytest.approx(expected, abs=1e-5)
    assert found["myopic"] + found["learning"] == pytest.approx(found["index"])
    assert 0 < found["error"] <= 1e-5


def test_a_table_leaves_out_impossible_states(tmp_path):
    line = "--total 1:19 --n 2:20 --discount 0.9"
    gittins(f"{line} --csv {tmp_path / 'table.csv'}")
    text = (tmp_path / "table.csv").read_text()
    assert text == gittins(f"{line} --csv -")
    table = {
        (float(row["total"]), float(row["n"])): float(row["index"])
        for row in csv.DictReader(text.splitlines())
    }
    assert len(table) == 190 == len(gittins(line).splitlines()) - 4
    assert [table[10, 20], table[19, 20]] == pytest.approx([0.5372564, 0.9604469], abs=1e-5)


def test_plots(tmp_path):
    learning, contours = gittins_figure("normal", [1, 10], discount=0.9).axes
    assert learning.lines[0].get_ydata() == pytest.approx([0.7465837, 0.1313174], abs=1e-5)
    curves = contours.collections[0]
    means = curves.get_paths()[list(curves.levels).index(0)].vertices[:, 1]
    assert [means.min(), means.max()] == pytest.approx([-0.7465837, -0.1313174], abs=1e-5)
    gittins(f"--discount 0.5 --n 1:5 --plot {tmp_path / 'plot.png'}")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--total 1 --discount 0.9", "in one way"),
        ("--wins 1 --total 1 --n 2", "in one way"),
        ("normal --wins 1", "for the bernoulli process"),
        ("--wins -1", "negative"),
        ("--wins two", "must be a number"),
        ("--wins 5:1", "must rise"),
        ("--wins 0:9999 --losses 0:9999", "at most 2,000,000"),
        ("--wins 1 --json --csv -", "share standard output"),
    ],
)
def test_bad_input(line, message):
    with pytest.raises(ValueError, match=message):
        gittins(line)


def test_an_error_is_one_line_and_a_failure(cli):
    done = cli("gittins", "bernoulli", "--total", 1, "--n", 2, "--discount", 1)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == "Error: bernoulli needs a discount below 1, or a horizon\n"


def test_berrys_conjecture_on_a_small_range(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["berry", "--most-n", "3", "--most-horizon", "2"])
    runpy.run_path(str(Path(__file__).parents[1] / "examples" / "berry_conjecture.py"), run_name="__main__")
    # Only (1, 2) against (1, 3) qualifies: 1/2 + 1/3 + 1/6 wins, against 1/3 + 1/2.
    assert capsys.readouterr().out.splitlines() == [
        "1 cases, 0 counterexamples",
        "Closest: (1, 2) leads (1, 3) by 0.167 wins over 2 periods",
    ]
