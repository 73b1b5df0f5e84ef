"""Whether an agent is still the one that made some saved work."""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

import numpy as np

from toolkit_agents.loading.sources import OUR_PACKAGES, is_installed
from toolkit_agents.loading.specs import AgentSpec, spec_with
from toolkit_agents.loading.trained import TrainedRuns
from toolkit_agents.loading.user_code import UserClass
from toolkit_agents.registry import record_of
from toolkit_eval.documents import Document
from toolkit_eval.running.package_hash import package_digest

_watchers: list[set[str]] = []


class Identity(Document):
    """All that an agent's play depends on, as far as it can be hashed.

    Attributes:
        code: A hash of the user's files that are sent to workers, or of a folder of trained runs.
        files: A hash of each other file that was read while the agent was built, such as its weights.
    """

    agent: str
    code: str | None
    files: dict[str, str]
    package: str
    numpy: str  # its random streams may change between releases

    @classmethod
    def of(cls, spec: AgentSpec, opened: set[str]) -> "Identity":
        code = spec.maker.digest if isinstance(spec.maker, UserClass | TrainedRuns) else None
        files = {} if spec.built_in else {name: _hash(name) for name in _users_files(opened)}
        name = spec.name
        if spec.built_in and (record := record_of(name)) and record.patience:  # more must cost no episodes
            lasting = {key: value for key, value in spec.parameters.items() if key not in record.patience}
            name = spec_with(name.partition(":")[0], lasting)
        return cls(agent=name, code=code, files=files, package=package_digest(), numpy=np.__version__)

    def change_since(self, saved: "Identity") -> str | None:
        if (self.agent, self.code) != (saved.agent, saved.code):
            return "its code has changed"
        if (self.package, self.numpy) != (saved.package, saved.numpy):
            return "toolkit-gym or NumPy has changed"
        # A process that has built the agent before may not read its files again, so go by the saved list.
        changed = [name for name, old in saved.files.items() if (self.files.get(name) or _hash(name)) != old]
        return f"{changed[0]} has changed" if changed else None


@contextmanager
def watching_reads() -> Iterator[set[str]]:
    """Yields a set that gathers the paths which Python opens for reading."""
    _install_hook()
    _watchers.append(set())
    try:
        yield _watchers[-1]
    finally:
        _watchers.pop()


@cache
def _install_hook() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if _watchers and event == "open":
            path, _, flags = arguments
            if not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_RDWR):
                _watchers[-1].add(os.fsdecode(path))

    sys.addaudithook(hook)


def _users_files(opened: set[str]) -> list[str]:
    """Paths are kept relative where they can be, so that a project can be moved with its runs."""
    ours = [Path(sys.modules[name].__path__[0]).resolve() for name in OUR_PACKAGES]
    others = [*ours, Path("/proc"), Path("/sys"), Path("/etc")]
    here, names = Path.cwd().resolve(), set()
    for name in opened:
        with suppress(ValueError):
            name = source_from_cache(name) if name.endswith(".pyc") else name
        path = Path(name).resolve()
        is_cache = path.suffix in (".nbi", ".nbc")  # Numba's
        if path.is_file() and not (is_cache or is_installed(path) or any(map(path.is_relative_to, others))):
            linked = Path(name).absolute()  # `latest.npz` may come to point at other weights
            names.add((linked.relative_to(here) if linked.is_relative_to(here) else linked).as_posix())
    return sorted(names)


def _hash(name: str) -> str:
    if not Path(name).is_file():
        return "missing"
    with Path(name).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
