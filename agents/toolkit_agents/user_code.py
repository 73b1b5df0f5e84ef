"""Agent classes in users' own files and modules."""

import hashlib
import importlib
import linecache
import os
import sys
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any

from toolkit_agents.agent import Agent, BatchAgent
from toolkit_gym import checks


@dataclass(frozen=True)
class FileClass:
    """A class in a file. It carries the file's text, so that every worker runs the same code."""

    path: str
    source: str
    class_name: str

    @classmethod
    def read(cls, path: Path, class_name: str) -> "FileClass":
        if not path.is_file():
            raise ValueError(f"there is no agent file at {path}")
        return cls(str(path.resolve()), decode_source(path.read_bytes()), class_name)

    def load(self) -> Any:
        name = "toolkit_agent_" + hashlib.sha256(f"{self.path}\n{self.source}".encode()).hexdigest()[:16]
        if name not in sys.modules:
            _allow_imports_from(str(Path(self.path).parent))
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = self.path
            linecache.cache[self.path] = (len(self.source), None, self.source.splitlines(True), self.path)
            try:
                exec(compile(self.source, self.path, "exec"), module.__dict__)
            except BaseException:
                del sys.modules[name]
                raise
        return _class_in(sys.modules[name], self.class_name, self.path)


@dataclass(frozen=True)
class ModuleClass:
    """A class in an importable module. As with `python -m`, the working folder is searched too."""

    module: str
    class_name: str
    folder: str

    @classmethod
    def named(cls, module: str, class_name: str) -> "ModuleClass":
        return cls(module, class_name, os.fspath(Path.cwd()))

    def load(self) -> Any:
        _allow_imports_from(self.folder)
        try:
            module = importlib.import_module(self.module)
        except ModuleNotFoundError as error:
            if not f"{self.module}.".startswith(f"{error.name}."):
                raise
            raise ValueError(f"there is no module {self.module!r} to take {self.class_name} from") from None
        return _class_in(module, self.class_name, self.module)


def _allow_imports_from(folder: str) -> None:
    if folder not in sys.path:
        sys.path.append(folder)


def _class_in(module: ModuleType, name: str, where: str) -> Any:
    if not callable(getattr(module, name, None)):
        agents = [
            key
            for key, value in vars(module).items()
            if isinstance(value, type)
            and issubclass(value, Agent | BatchAgent)
            and not value.__abstractmethods__
        ]
        raise checks.unknown(f"agent class in {where}:", name, agents)
    return getattr(module, name)
