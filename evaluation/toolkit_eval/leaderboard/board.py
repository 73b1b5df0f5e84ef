"""A board: the built-in agents' entries and a folder of one's own. Nothing here runs an entry's code."""

import math
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from toolkit_eval.documents import FORMAT, file_name_for
from toolkit_eval.leaderboard import pages
from toolkit_eval.leaderboard.verification import verify
from toolkit_eval.suites.entry import Entry, Headline
from toolkit_eval.suites.folder import finished_entries
from toolkit_eval.suites.ranking import above_bound
from toolkit_eval.suites.suite import SUITES, Suite, load_suite
from toolkit_eval.suites.views import headline_view
from toolkit_gym import InputError, checks, store

SHIPPED = Path(__file__).with_name("entries")
PAGES = {"leaderboard.md": pages.markdown, "leaderboard.html": pages.html}


class Board:
    """The entries in `folder`, and those of the built-in agents. Printing it shows the rankings.

    A folder whose entries are all of users' own suites shows only those suites.
    """

    def __init__(self, folder: str | os.PathLike[str] = "leaderboard") -> None:
        self.folder = Path(folder).expanduser()
        self._load()

    def _load(self) -> None:
        self.suites = {name: load_suite(name) for name in SUITES}
        self._entries: dict[tuple[str, str], tuple[Entry, Path]] = {}
        entered = set()
        for path in [
            *sorted(SHIPPED.rglob("*.json")),
            *sorted((self.folder / "entries").rglob("[!.]*.json")),
        ]:
            entry = Entry.read(path)
            try:
                self._check(entry)
            except InputError as error:
                raise InputError(f"{path}: {error}") from None
            entered |= set() if path.is_relative_to(SHIPPED) else {entry.suite}
            held, place = self._entries.setdefault((entry.suite, entry.name), (entry, path))
            if held.has_play_of(entry):
                continue
            if entry.format >= held.format or not place.is_relative_to(SHIPPED):
                raise InputError(f"{path} and {place} give different scores to {entry.name}")
            # The user's entry had the name first.
            self._entries[entry.suite, entry.name], held = (
                (entry, path),
                held.described(f"{held.name} (built in)"),
            )
            self._entries[entry.suite, held.name] = held, place
        own = sorted(entered.difference(SUITES))
        self.shown = own if entered and len(own) == len(entered) else [*own, *SUITES]

    def _check(self, entry: Entry) -> None:
        if entry.suite not in self.suites and not entry.own_suite:
            raise checks.unknown("suite", entry.suite, self.suites)
        suite = self.suites.get(entry.suite) or self.suites.setdefault(entry.suite, entry.pinned_suite)
        if entry.own_suite and entry.own_suite.fingerprint != suite.fingerprint:
            raise InputError(f"{entry.name} ran another {suite.name} than this board's; choose another board")
        if (entry.episodes, entry.seed) != (suite.episodes, suite.seed):
            raise InputError(
                f"{entry.name} is a trial ({entry.episodes:,} episodes, seed {entry.seed}) and cannot be "
                f"ranked; run {suite.name} without --episodes and --seed"
            )
        entry.suite_as_run(suite)
        if not above_bound(suite, entry) and not _adds_up(suite, entry):
            raise InputError(f"the scores of {entry.name} do not add up: its entry has been edited")

    def entries(self, suite: str) -> list[Entry]:
        if suite not in self.suites:
            raise checks.unknown("suite", suite, self.suites)
        return [entry for entry, _ in self._entries.values() if entry.suite == suite]

    def add(self, entries: Iterable[Entry], *, replace: bool = False) -> None:
        """Store all the entries and build the pages, or refuse and store none."""
        entries = list(entries)
        for entry in entries:
            self._check(entry)
            if self.suites[entry.suite].graded and (faults := verify(entry)):  # this runs no code
                raise InputError(f"the actions of {entry.name} do not give its scores: {faults[0]}")
        if entries:
            checks.names([f"{entry.name} on {entry.suite}" for entry in entries], "entries", len(entries))
        with store.locked(self.folder, patience=30):
            self._load()
            self._check_pages_are_ours()
            for entry in entries:  # another command may have added another suite of the same name
                self._check(entry)
            for path, entry in [(self._place_for(entry, replace), entry) for entry in entries]:
                if path:
                    entry.write(path)
            self._load()
            for name, write in PAGES.items():
                store.write(self.folder / name, write(self._contents()))

    def build(self) -> None:
        """Write leaderboard.md and leaderboard.html."""
        self.add([])

    def _place_for(self, entry: Entry, replace: bool) -> Path | None:
        """None if the board has it already."""
        if (entry.suite, entry.name) not in self._entries:
            path = self.folder / "entries" / file_name_for(entry.suite) / f"{file_name_for(entry.name)}.json"
            if path.exists():
                raise InputError(f"{path} holds another entry; rename that file")
            return path
        held, path = self._entries[entry.suite, entry.name]
        if path.is_relative_to(SHIPPED):
            if held.has_play_of(entry):
                return None
            raise InputError(f"a built-in entry is called {entry.name}; give this one a --name")
        if held != entry and not replace:
            raise InputError(
                f"{entry.name} is already on {entry.suite}; give it another --name, or --replace it"
            )
        return path

    def _check_pages_are_ours(self) -> None:
        for path in (self.folder / name for name in PAGES):
            if path.exists() and pages.MARK.encode() not in path.read_bytes():
                raise InputError(f"{path} was not written by toolkit-gym; move it, or choose another board")

    def _contents(self) -> list[tuple[Suite, list[Entry]]]:
        return [(self.suites[name], self.entries(name)) for name in self.shown]

    def text(self, suites: Iterable[str] = ()) -> str:
        return "\n\n".join(
            headline_view(self.suites[name], self.entries(name)).table().text()
            for name in suites or self.shown
        )

    def __repr__(self) -> str:
        return self.text()

    def to_json(self) -> dict[str, Any]:
        rankings = {
            suite.name: [row.to_json() for row in headline_view(suite, entries).rows]
            for suite, entries in self._contents()
        }
        return {"format": FORMAT, "suites": rankings}


def read_entries(path: str | os.PathLike[str]) -> list[Entry]:
    """The entry in a file, or the latest entry of each agent in a benchmark's folder."""
    source = Path(path).expanduser()
    if source.is_file():
        return [Entry.read(source)]
    if not (source / "benchmark.json").is_file():
        raise InputError(f"{source} is neither an entry nor a folder that `toolkit-gym benchmark` wrote")
    entries, unfinished = finished_entries(source)
    if entries and unfinished:
        print(f"Left out, as unfinished: {', '.join(unfinished)}", file=sys.stderr)
    if not entries:
        raise InputError(f"no agent has finished in {source}; run the same benchmark command again")
    return entries


def _adds_up(suite: Suite, entry: Entry) -> bool:
    """Catches a slip. Only `verify` can catch a forgery."""
    claimed = [(scores.mean, float(np.mean(scores.batches))) for scores in entry.scenarios.values()]
    claimed += [(s.mean, float(np.mean(s.seeds))) for s in entry.scenarios.values() if s.seeds]
    if (headline := Headline.of(suite, entry.scenarios)) and entry.headline:
        claimed.append((entry.headline.score, headline.score))
    return all(math.isclose(one, other, abs_tol=1e-6) for one, other in claimed)
