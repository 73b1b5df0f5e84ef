"""The board as Markdown and as one static HTML page. Whatever an entry says, it stays text."""

import re
from collections.abc import Sequence
from importlib.resources import files

from toolkit_eval.suites.entry import Entry
from toolkit_eval.suites.suite import Suite
from toolkit_eval.suites.views import View, breakdown, headline_view, part_views
from toolkit_eval.tables import Cell, Number, Table

MARK = "<!-- Written by `toolkit-gym leaderboard build`. Edits are lost. -->"
LEGEND = {
    "model": "uses the problem's hypotheses or prior",
    "observations": "uses neither, only what its kits reveal",
    "states": "is shown every past state whole, so it does not compete",
    "partial": "covers only some scenarios, so it is ranked only in those",
    "flagged": "scores above what any agent can expect",
}

Contents = Sequence[tuple[Suite, list[Entry]]]


def markdown(contents: Contents) -> str:
    parts = [MARK, "# Leaderboard", "[The HTML page](leaderboard.html) also ranks each scenario."]
    parts.append("\n".join(f"- `{word}`: the agent {meaning}." for word, meaning in LEGEND.items()))
    for suite, entries in contents:
        parts += [f"## {_escaped(suite.name)}", _escaped(suite.description)]
        parts += [_markdown_table(headline_view(suite, entries).table())]
        parts += [_markdown_table(breakdown(suite, entries))]
    return "\n\n".join(parts) + "\n"


def _markdown_table(table: Table) -> str:
    rule = ["--:" if right else "---" for right in table.numeric]
    header, *rows = ([_escaped(cell) for cell in row] for row in (table.columns, *table.rows))
    lines = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
    return "\n\n".join([_escaped(table.title), lines, *map(_escaped, table.notes)])


def _escaped(cell: Cell) -> str:
    """Punctuation that could start markup, a link or a mention becomes a character reference."""
    line = "".join(character if character.isprintable() else " " for character in str(cell))
    return re.sub(r"[\\`*_~\[\]<>|&!$#@]|:(?=//|\w+:)|(?<=www)\.", lambda found: f"&#{ord(found[0])};", line)


def html(contents: Contents) -> str:
    from jinja2 import Environment, StrictUndefined

    views: list[View] = []
    for suite, entries in contents:
        views += [headline_view(suite, entries), *part_views(suite, entries)]
    source = files(__package__).joinpath("page.html.jinja").read_text(encoding="utf-8")
    templates = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return templates.from_string(source).render(
        mark=MARK, legend=LEGEND, suites=[suite for suite, _ in contents], views=views, number_of=_number_of
    )


def _number_of(cell: Cell) -> float | None:
    return round(cell.value, 7) if isinstance(cell, Number) else cell if isinstance(cell, int) else None
