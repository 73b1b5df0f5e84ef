"""Tables as CSV and LaTeX. Every one that is exported is compiled, in an article with no packages."""

import csv
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from toolkit_eval import Board, compare, save_result, summary_table, write_report
from toolkit_eval.suites.breakdowns import score_table
from toolkit_eval.tables import Interval, Number, Table
from toolkit_gym import load_problem

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
LETTERS = [*map(chr, range(32, 127)), *"WWWMMmmw      é≤δ×–…ß語🙂\u0301\n"]
AWKWARD = [r"\input{x} 50% & $_^~#{", "[1]*", "Zoë's 語 ≤ δ", "runs/" + "W" * 150]


def faults_in(files, folder):
    """What stops pdflatex or runs off the page, when all the files are in one document."""
    inputs = "".join(rf"\typeout{{FILE {path.name}}}\input{{{path.as_posix()}}}" + "\n" for path in files)
    (folder / "all.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{inputs}\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "all.tex"]
    log = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace").stdout
    assert "Output written" in log
    return [
        (part.split()[0], fault)
        for part in log.split("FILE ")[1:]
        for fault in re.findall(r"^(?:!|Overfull|.*Float too large).*", part, re.MULTILINE)
    ]


@needs_latex
def test_the_check_sees_what_fails_and_what_overflows(tmp_path):
    for name, text in {"wide": r"\mbox{" + "wide " * 30 + "}\\par", "symbol": "≤"}.items():
        (tmp_path / f"{name}.tex").write_text(text, encoding="utf-8")
    assert [name for name, _ in faults_in([tmp_path / "wide.tex", tmp_path / "symbol.tex"], tmp_path)] == [
        "wide.tex",
        "symbol.tex",
    ]


@needs_latex
@pytest.mark.filterwarnings("ignore:Glyph")
def test_the_tables_of_reports_and_suites_fit_an_article(tmp_path):
    results = [
        compare(load_problem("2-3", discount=0.9, horizon=4), episodes=30, bellman=True),
        compare(load_problem("tools-32", horizon=3), ["ts", "random"], episodes=30),
        compare(
            load_problem("1-3", horizon=3, name=AWKWARD[0], tool_names=AWKWARD),
            dict.fromkeys(AWKWARD, "ts"),
            episodes=9,
        ),
    ]
    for place, result in enumerate(results):
        write_report(result, tmp_path / str(place))
    summary_table(results).save(tmp_path / "summary.tex")
    for suite in "unseen-v0", "paper-v0":
        score_table(Board(tmp_path).entries(suite)).save(tmp_path / f"{suite}.tex")
    assert len(files := sorted(tmp_path.rglob("*.tex"))) > 25 and faults_in(files, tmp_path) == []


@needs_latex
def test_the_papers_tables_fit_an_article_and_are_numbered_once(quick_reproduction, tmp_path):
    files = sorted(quick_reproduction.page.parent.rglob("*.tex"))
    assert len(files) > 20 and faults_in(files, tmp_path) == []
    assert not any(r"\caption{Table" in path.read_text("utf-8") for path in files)


@needs_latex
def test_any_table_fits_an_article(tmp_path):
    rng = np.random.default_rng(0)

    def words(most):
        return "".join(rng.choice(LETTERS, rng.integers(most + 1)))

    for number in range(25):
        lengths, count = rng.choice([0, 5, 20, 90], rng.integers(1, 14)), rng.choice([0, 3, 70])
        rows = [[words(n) if n else Number(rng.normal() * 1e4) for n in lengths] for _ in range(count)]
        Table(words(150), [words(30) for _ in lengths], rows, [words(300)]).save(tmp_path / f"t{number}.tex")
    assert faults_in(sorted(tmp_path.glob("t*.tex")), tmp_path) == []


def test_a_split_table_loses_no_number_and_repeats_its_labels():
    rows = [[f"row{row}", *(Number(1000 * row + column + 0.5) for column in range(20))] for row in range(90)]
    text = Table("Large", ["", *"abcdefghijklmnopqrst"], rows).latex()
    assert sorted(re.findall(r"\d+\.500", text)) == sorted(str(cell) for row in rows for cell in row[1:])
    assert all(line.startswith("row") for line in text.splitlines() if ".500" in line)
    assert text.count(r"\caption") == 1 < text.count(r"\begin{table}")


def test_a_spreadsheet_takes_no_name_for_a_date():
    names = ["2-3", "1/2/3", "12:30", "2prime-3", "123"]
    table = Table("", ["problem", "mean"], [[name, Interval(Number(-1.5), Number(0.25))] for name in names])
    head, *rows = csv.reader(table.csv().splitlines())
    assert [row[0] for row in rows] == ["'2-3", "'1/2/3", "'12:30", "2prime-3", "123"]
    assert (head, rows[0][1:]) == (["problem", "mean", "± mean"], ["-1.5", "0.25"])


def test_one_table_across_several_problems(cli, tmp_path):
    settings = [("1-3", 0.5, ["am"]), ("2-3", 0.5, ["ts", "am"]), ("2-3", 0.6, ["am"])]
    results = [compare(load_problem(name, discount=d), agents, episodes=50) for name, d, agents in settings]
    for place, result in enumerate(results):
        save_result(result, tmp_path / str(place))
    assert cli("table", 0, 1, 2, "--out", "all.csv").returncode == 0
    head, am, ts, *_ = csv.reader(Path(tmp_path, "all.csv").read_text("utf-8-sig").splitlines())
    assert head[1::2] == ["1-3, discount 0.5", "2-3, discount 0.5", "2-3, discount 0.6"] and ts[1] == ""
    assert [float(cell) for cell in am[1::2]] == pytest.approx([result["am"].mean for result in results])
    assert float(am[2]) == pytest.approx(results[0]["am"].interval[1] - results[0]["am"].mean)
