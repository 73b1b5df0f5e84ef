"""A benchmark's folder. Nothing in it is ever replaced: a changed agent gets the next number.

benchmark.json                       the suite, episodes and seed
scores/AGENT/1/identity.json         the code that made this attempt
scores/AGENT/1/pieces/3-2500.npz     scenario 3, from episode 2,500; further training seeds count on
scores/AGENT/1/pieces/3-17-one.npz   its episode 17, if that was played singly
scores/AGENT/1/transcripts.jsonl     of a language model, once it is finished
scores/AGENT/1/entry.json            once it is finished
"""

import io
import re
import zipfile
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from toolkit_eval.documents import Document, file_name_for
from toolkit_eval.results.storage import TRANSCRIPTS
from toolkit_eval.running.blocks import Block, Leaked, Outcome
from toolkit_eval.suites.entry import Entry
from toolkit_eval.suites.identity import Identity
from toolkit_eval.suites.suite import Scenario, Suite
from toolkit_gym import store

PIECE = re.compile(r"\d+-(?P<start>\d+)(?P<top_up>-top-up)?(?P<one>-one)?\.npz")


class Benchmark(Document):
    suite: str
    suite_fingerprint: str
    episodes: int
    seed: int
    own_suite: Suite | None = None


class Verdict(Document):
    message: str


def opened(folder: Path, suite: Suite, own_suite: Suite | None) -> AbstractContextManager[None]:
    """Take the folder for a run of this suite, unless it holds a run of another."""
    settings = suite.model_dump(include={"episodes", "seed"})
    wanted = Benchmark(suite=suite.name, suite_fingerprint=suite.fingerprint, own_suite=own_suite, **settings)
    path = folder / "benchmark.json"

    def objection() -> str | None:
        if (held := Benchmark.read(path)).suite_fingerprint == suite.fingerprint:
            return None
        if (held.suite, held.episodes, held.seed) == (suite.name, suite.episodes, suite.seed):
            return f"a run of {held.suite} with other scenarios"
        return f"a run with other settings ({held.suite}, {held.episodes:,} episodes, seed {held.seed})"

    return store.resumable(path, wanted.text(), objection, "scores")


def solved_scenarios(folder: Path) -> list[Scenario]:
    """Those of the user's own suite that the folder holds a run of, if it does."""
    held = Benchmark.read(path).own_suite if (path := folder / "benchmark.json").is_file() else None
    return held.scenarios if held else []


class Attempt:
    """The saved work of one version of one agent."""

    def __init__(self, folder: Path, suite: Suite) -> None:
        self.folder, self.identity = folder, Identity.read(folder / "identity.json")
        self._stamp = store.digest([suite.fingerprint, self.identity.model_dump()])

    @classmethod
    def latest(cls, run: Path, suite: Suite, agent: str) -> "Attempt | None":
        folder = _latest(run / "scores" / file_name_for(agent))
        return cls(folder, suite) if folder else None

    @classmethod
    def new(cls, run: Path, suite: Suite, identity: Identity) -> "Attempt":
        agent = run / "scores" / file_name_for(identity.agent)
        last = _latest(agent)
        folder = agent / str(int(last.name) + 1 if last else 1)
        identity.write(folder / "identity.json")
        return cls(folder, suite)

    def save(self, scenario: int, block: Block, outcome: Outcome) -> None:
        arrays: dict[str, Any] = {"stamp": self._stamp_of(scenario, block), "totals": outcome.period_totals}
        arrays |= outcome.columns | {"seconds": outcome.seconds}
        # No need to wait for the disk: after a power cut, a torn piece fails its checksum.
        with store.replacing(self._path(scenario, block), sync=False) as file:
            np.savez(file, **arrays)

    def saved(self, scenario: int, block: Block) -> Outcome | None:
        """None if the piece is missing, damaged or from another run."""
        try:
            with np.load(io.BytesIO(self._path(scenario, block).read_bytes())) as piece:
                if piece.zip.testzip() is not None:
                    return None
                columns = dict(piece)
            stamp, totals = columns.pop("stamp"), columns.pop("totals")
        except (FileNotFoundError, EOFError, ValueError, KeyError, RuntimeError, zipfile.BadZipFile):
            return None
        seconds = float(columns.pop("seconds", 0))
        return Outcome(columns, totals, seconds) if stamp == self._stamp_of(scenario, block) else None

    def pieces(self, scenario: int) -> list[tuple[bool, int, bool]]:
        """For each that was saved: whether it is a top-up, its start, and whether it was played singly."""
        names = (PIECE.fullmatch(path.name) for path in self.folder.glob(f"pieces/{scenario}-*.npz"))
        return sorted((bool(name["top_up"]), int(name["start"]), bool(name["one"])) for name in names if name)

    def spoil(self, leak: Leaked) -> None:
        """The saved episodes alone would not show the leak again."""
        Verdict(message=leak.message).write(self.folder / "leak.json")

    @property
    def leak(self) -> Leaked | None:
        return Leaked(Verdict.read(path).message) if (path := self.folder / "leak.json").exists() else None

    def finish(self, entry: Entry, transcripts: str) -> None:
        if not (self.folder / "entry.json").exists():
            if transcripts:
                store.write(self.folder / TRANSCRIPTS, transcripts)
            entry.write(self.folder / "entry.json")

    def _path(self, scenario: int, block: Block) -> Path:
        name = f"{scenario}-{block.start}{'-top-up' * block.top_up}{'-one' * block.singly}.npz"
        return self.folder / "pieces" / name

    def _stamp_of(self, scenario: int, block: Block) -> str:
        return f"{self._stamp} {scenario} {block.start} {block.count}"


def finished_entries(run: Path) -> tuple[list[Entry], list[str]]:
    """The entries of each agent's latest attempt, and the agents whose latest attempt is unfinished."""
    attempts = [last for agent in sorted(run.glob("scores/*")) if (last := _latest(agent))]
    done = [attempt for attempt in attempts if (attempt / "entry.json").exists()]
    unfinished = [
        Identity.read(attempt / "identity.json").agent for attempt in attempts if attempt not in done
    ]
    return [Entry.read(attempt / "entry.json") for attempt in done], unfinished


def _latest(agent: Path) -> Path | None:
    attempts = [path.parent for path in agent.glob("*/identity.json") if path.parent.name.isdecimal()]
    return max(attempts, key=lambda attempt: int(attempt.name), default=None)
