"""The examples, and the Python blocks of the README and the docs."""

import re
import runpy
from pathlib import Path

import pytest

from toolkit_eval import compare
from toolkit_eval.suites.file import read_suite
from toolkit_gym import load_problem

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def output_of(name, capsys):
    runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
    return capsys.readouterr().out


def test_the_gymnasium_loop(capsys):
    output = output_of("gymnasium_loop.py", capsys)
    assert "period 116 of 116" in output and 0 < float(output.split()[-1]) < 10


def test_your_own_agent():
    spec = f"{ROOT / 'examples' / 'my_agent.py'}:BestTwo"
    result = compare(load_problem("2-2", discount=0.9), [spec, "random"], episodes=200)
    lead, stderr = result.difference(spec, "random")
    assert lead > 4 * stderr


def test_only_adp_rents_the_informative_tool(capsys):
    output = output_of("informative_tool.py", capsys)
    renters = {line.split()[0]: "gauge" in line for line in output.splitlines() if " rents " in line}
    assert renters == {"adp": True, "am": False, "ts": False, "bucb": False}


def test_the_doubling_schedule(capsys):
    assert re.search(r"\d  DoublingSchedule +5\.\d", output_of("doubling_schedule.py", capsys))


def test_the_reference_is_current():
    pytest.importorskip("sb3_contrib")
    script = runpy.run_path(str(ROOT / "scripts" / "remake_reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["reference"](), (
        "run scripts/remake_reference.py"
    )


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_code_runs_and_its_links_lead_somewhere(page, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", text):
        path = page.parent / (target or page.name)
        assert path.exists(), target
        assert not anchor or anchor in anchors_of(path), f"{target}#{anchor}"
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for language, block in re.findall(r"```(python|toml)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(compile(block, page.name, "exec"), namespace)
        elif name := re.match(r"# (\S+\.toml)", block):
            Path(name[1]).write_text(block, encoding="utf-8")
            (read_suite if "[[scenarios]]" in block else load_problem)(Path(name[1]))
