"""The board as Markdown and as one static HTML page. Whatever an entry says, it stays text."""

import re
from collections.abc import Sequence

from toolkit_agents.registry import record_of
from toolkit_eval.reporting.html import render
from toolkit_eval.suites.breakdowns import breakdown, family_table
from toolkit_eval.suites.entry import Entry
from toolkit_eval.suites.suite import SUITES, Suite
from toolkit_eval.suites.views import headline_view, part_views
from toolkit_eval.tables import Cell, Table

MARK = "<!-- Written by `toolkit-gym leaderboard build`. Edits are lost. -->"
TASK = (
    "Each period an agent rents a set of tools, sees only what those tools reveal, and is paid by the best "
    "of them, less their rent. It does not know which tools are good, so it must weigh learning against "
    "earning. A score of 0 is that of the best fixed kit, and each suite says what scores 100."
)
LEGEND = {
    "model": "The agent uses the problem's hypotheses or prior.",
    "observations": "It uses neither, only what its kits reveal and pay.",
    "states": "It is shown every past state whole, so it does not compete.",
    "bound": "The standing of such an agent where the prior is right. It can score over 100.",
    "unranked": "Its standing where the prior is wrong, so that it bounds nothing.",
    "partial": "The agent covers only some scenarios, so it is ranked only in those.",
    "flagged": "It scores above what any agent can expect.",
    "over 100": "For an agent that competes, this is luck, and lies within its ±.",
    "under 0": "The agent earns less than one that never learns. There is no floor.",
}
ENTERING = (
    "toolkit-gym benchmark {} --agent mine.py:Mine --out runs/mine\ntoolkit-gym leaderboard add runs/mine"
)

Contents = Sequence[tuple[Suite, list[Entry]]]


def markdown(contents: Contents) -> str:
    parts = [
        MARK,
        "# Leaderboard",
        TASK,
        "[The HTML page](leaderboard.html) also ranks each scenario. To enter:",
    ]
    parts += [f"```sh\n{_entering(contents)}\n```"]
    for suite, entries in contents:
        parts += [f"## {_escaped(suite.name)}", _escaped(suite.description)]
        parts += [_markdown_table(headline_view(suite, entries).table())]
        parts += [_markdown_table(breakdown(suite, entries))]
    for title, meanings in ("The agents", _agents(contents)), ("Words", LEGEND):
        parts += [
            f"## {title}",
            "\n".join(f"- {_escaped(word)}: {_escaped(x)}" for word, x in meanings.items()),
        ]
    return "\n\n".join(parts) + "\n"


def _entering(contents: Contents) -> str:
    return ENTERING.format(name if (name := contents[0][0].name) in SUITES else "SUITE.toml")


def _agents(contents: Contents) -> dict[str, str]:
    """What each name stands for."""
    about = {}
    for entry in sorted(
        (entry for _, entries in contents for entry in entries), key=lambda entry: entry.name
    ):
        record, note = record_of(entry.agent), f", given {entry.given_note}" * bool(entry.given_note)
        about[entry.name] = f"{record.about}." if record else f"Entered as {entry.agent}{note}."
    return about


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
    views = [
        (view, view.table(), family_table(suite, entries) if suite.families and not view.part else None)
        for suite, entries in contents
        for view in (headline_view(suite, entries), *part_views(suite, entries))
    ]
    words = {
        "mark": MARK,
        "task": TASK,
        "legend": LEGEND,
        "agents": _agents(contents),
        "entering": _entering(contents),
    }
    return render("leaderboard.html", title="toolkit-gym leaderboard", views=views, **words)
