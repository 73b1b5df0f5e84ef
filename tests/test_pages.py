"""The pages, in a real browser."""

import re
import shutil

import pytest

from toolkit_agents.solver import known_bracket
from toolkit_eval import Board, compare, write_report
from toolkit_gym import load_problem

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = '</script><img src=x onerror="document.title=1">'


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    board = Board(tmp_path_factory.mktemp("board"))
    am = next(entry for entry in board.entries("paper-v0") if entry.name == "am")
    board.add([am.described(MARKUP).model_copy(update={"given_note": f'">{MARKUP}'})])
    return board


@pytest.fixture(scope="module")
def tab():
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        yield browser.new_page()
        browser.close()


@pytest.fixture
def page(tab, board):
    tab.set_viewport_size({"width": 1280, "height": 800})
    tab.goto((board.folder / "leaderboard.html").as_uri() + "?suite=paper-v0")
    return tab


def column(page, title):
    place = (table := page.locator("table:visible").first).locator("th").all_text_contents().index(title)
    return table.locator(f"tr:visible > td:nth-child({place + 1})").all_text_contents()


def click(page, title):
    page.get_by_role("button", name=re.compile(f"^{title}")).click()


def test_it_opens_on_the_ranking_and_names_stay_text(page, board):
    assert column(page, "agent") == [row["name"] for row in board.to_json()["suites"]["paper-v0"]]
    assert MARKUP in column(page, "agent")
    assert (page.locator("img").count(), page.title()) == (0, "toolkit-gym leaderboard")


def test_sorting(page):
    ranked = column(page, "agent")
    for descending in (True, False):
        click(page, "score")
        cells = column(page, "score")
        scores = [float(cell) for cell in cells if cell]
        assert scores == sorted(scores, reverse=descending)
        assert all(cells[: len(scores)])  # blanks go last
    click(page, "agent")
    names = [name for name in column(page, "agent") if name.isalpha()]
    assert names == sorted(names)
    click(page, "rank")
    assert column(page, "agent") == ranked


def test_filtering(page, board):
    page.select_option("#scenario", "2-3 at 0.96")
    page.select_option("#given", "observations")
    expected = {
        entry.name: f"{entry.scenarios['2-3 at 0.96'].mean:.4f}"
        for entry in board.entries("paper-v0")
        if entry.given == "observations"
    }
    assert {"ssb", "random"} <= expected.keys()
    assert dict(zip(column(page, "agent"), column(page, "mean"), strict=True)) == expected
    page.select_option("#suite", "scale-v0")
    assert page.locator("#scenario option").all_text_contents()[1:] == ["tools-8", "tools-16", "tools-32"]
    assert column(page, "agent") == ["cts", "dts", "sdcb", "random"]


def test_the_band_of_the_optimum_is_drawn_where_it_is_said_to_be(page, board):
    page.select_option("#suite", "scale-v0")
    section, suite = page.locator("section:visible"), board.suites["scale-v0"]
    lower = (
        sum(known_bracket(scenario.load()).lower - scenario.zero for scenario in suite.scenarios) / suite.span
    )
    track, band = (section.locator(part).first.bounding_box() for part in (".track", ".track b"))
    assert (band["x"] - track["x"]) / track["width"] == pytest.approx(lower, abs=0.005)
    assert f"The optimum scores between {int(1000 * lower) / 10} and" in section.inner_text()


def test_it_opens_on_a_suite_with_room_and_explains_itself(page, board):
    page.goto((board.folder / "leaderboard.html").as_uri() + "?suite=nonsense&sort=nonsense&order=descending")
    assert column(page, "agent") == [row["name"] for row in board.to_json()["suites"]["unseen-v0"]]
    assert "needle" in page.locator(".profiles:visible").inner_text() and column(page, "CPU s")
    words = {row["unranked"] or row["given"] for rows in board.to_json()["suites"].values() for row in rows}
    assert {"bound", "unranked", "over 100", *words, *column(page, "agent")} <= {
        *page.locator("dt").all_text_contents()
    }
    for target in page.locator("a").evaluate_all("links => links.map(link => link.getAttribute('href'))"):
        assert page.locator(target).count() if target.startswith("#") else (board.folder / target).exists()


def test_a_view_survives_a_reload_a_link_and_back(page):
    def view():
        return page.locator("section:visible").inner_text(), [
            page.input_value(f"#{x}") for x in ("suite", "scenario", "given")
        ]

    views = [view()]
    for menu, value in ("suite", "unseen-v0"), ("scenario", "toll"), ("given", "observations"), ("", "agent"):
        page.select_option(f"#{menu}", value) if menu else click(page, value)
        views.append(view())
    assert len(set(map(str, views))) == 5 and "ranks are still those among all" in views[-1][0]
    page.reload()
    assert view() == views[-1]
    address = page.url
    for earlier in reversed(views[:-1]):
        page.go_back()
        assert view() == earlier
    page.goto(address)
    page.get_by_role("link", name="How to enter").click()
    assert view() == views[-1]


@pytest.fixture(scope="module")
def pages(board, quick_reproduction, tmp_path_factory):
    result = compare(load_problem("2-3", horizon=4), episodes=30)
    report = write_report(result, tmp_path_factory.mktemp("report"))
    return {"board": board.folder / "leaderboard.html", "report": report, "paper": quick_reproduction.page}


BRIGHTNESS = (
    "(e, part) => getComputedStyle(e)[part].match(/\\d+/g).slice(0, 3).reduce((a, b) => a + +b, 0) / 765"
)
LABELS_AFTER_SCROLLING = """boxes => boxes.map(box => {
  box.scrollLeft = box.scrollWidth;
  const labels = box.querySelector("tbody tr").querySelectorAll(".label");
  const edges = [...labels].map(cell => cell.getBoundingClientRect());
  const {left, width} = box.getBoundingClientRect();
  const lineUp = edges.every((edge, i) => Math.abs(edge.left - (i ? edges[i - 1].right : left)) < 1);
  return lineUp && edges.at(-1).right < left + 0.7 * width;
})"""


@pytest.mark.parametrize("name", ["board", "report", "paper"])
@pytest.mark.parametrize(
    ("width", "scheme"), [(390, "light"), (390, "dark"), (1280, "light"), (1280, "dark")]
)
def test_a_page_is_readable_at_any_width_in_either_scheme(tab, pages, name, width, scheme):
    tab.set_viewport_size({"width": width, "height": 800})
    tab.emulate_media(color_scheme=scheme)
    tab.goto(pages[name].as_uri())
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    for element in tab.locator("body"), tab.locator("td.label:visible").first:
        ground, ink = (element.evaluate(BRIGHTNESS, part) for part in ("backgroundColor", "color"))
        assert (ground < 0.2, ink > 0.8) == (scheme == "dark",) * 2 and abs(ground - ink) > 0.7
    if width == 390:
        assert all(tab.locator(".scroll:visible").evaluate_all(LABELS_AFTER_SCROLLING))
    figures = tab.locator("img").evaluate_all(
        "all => all.map(e => [e.width / e.naturalWidth, getComputedStyle(e).filter])"
    )
    assert bool(figures) == (name != "board")
    for scale, tint in figures:  # their type is 10 points, of 4/3 pixels each
        assert scale * 10 * 4 / 3 > 12 and ("invert" in tint) == (scheme == "dark")


def test_the_papers_report_opens_with_a_list_of_its_tables(tab, pages):
    tab.goto(pages["paper"].as_uri())
    link = tab.get_by_role("link", name="Table 11.")
    assert link.bounding_box()["y"] < 800
    link.click()
    assert abs(tab.locator("#table-11").bounding_box()["y"]) < 5
