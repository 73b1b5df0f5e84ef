"""Agent classes in users' own files and modules. Each carries its code, so every worker runs the same."""

import importlib
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from toolkit_agents.agent import Agent, BatchAgent
from toolkit_agents.sources import (
    IMPORTING,
    Snapshot,
    Source,
    digest_of,
    imports_of,
    is_installed,
    is_snapshot,
)
from toolkit_gym import checks


@dataclass(frozen=True)
class FileClass:
    """A class in a file, with the modules beside it that the file imports."""

    path: str
    class_name: str
    snapshot: Snapshot
    modules: tuple[str, ...]  # the names it may be imported under, the best first

    @classmethod
    def read(cls, path: Path, class_name: str) -> "FileClass":
        if not path.is_file():
            raise ValueError(f"there is no agent file at {path}")
        path = path.resolve()
        text = path.read_bytes()
        private = Source("toolkit_agent_" + digest_of([(str(path), text)]), path.name, text)
        sources = (*Snapshot.take(path.parent, [path.stem, *imports_of(private)]).sources, private)
        names = tuple(source.module for source in sources if source.path == path.name)
        return cls(str(path), class_name, Snapshot(str(path.parent), sources), names)

    @property
    def digest(self) -> str:
        return self.snapshot.digest

    def load(self) -> Any:
        with IMPORTING:
            self.snapshot.activate()
            # Numba's cache records the module's name, so use the usual one unless the user has imported it.
            name = next(n for n in self.modules if n not in sys.modules or is_snapshot(sys.modules[n]))
            return _class_in(self.snapshot.run(name), self.class_name, self.path)


@dataclass(frozen=True)
class ModuleClass:
    """A class in an importable module. As with `python -m`, the working folder is searched too.

    A package in site-packages is not carried along: workers must have it installed.
    """

    module: str
    class_name: str
    snapshot: Snapshot
    digest: str

    @classmethod
    def named(cls, module: str, class_name: str) -> "ModuleClass":
        folder = _folder_holding(module)
        if not is_installed(folder):
            snapshot = Snapshot.take(folder, [module])
            return cls(module, class_name, snapshot, snapshot.digest)
        top = module.partition(".")[0]
        files = [*(folder / top).rglob("*.py"), *folder.glob(f"{top}.py")]
        digest = digest_of((file.relative_to(folder).as_posix(), file.read_bytes()) for file in files)
        return cls(module, class_name, Snapshot(str(Path.cwd()), ()), digest)

    def load(self) -> Any:
        with IMPORTING:
            self.snapshot.activate()
            try:
                module = importlib.import_module(self.module)
            except ModuleNotFoundError as error:
                if not f"{self.module}.".startswith(f"{error.name}."):
                    raise
                raise ValueError(
                    f"there is no module {self.module!r} to take {self.class_name} from"
                ) from None
        return _class_in(module, self.class_name, self.module)


def _folder_holding(module: str) -> Path:
    """The folder that the module's top-level package is imported from."""
    here, stem, top = Path.cwd().resolve(), module.replace(".", "/"), module.partition(".")[0]
    if not top or (here / f"{stem}.py").is_file() or (here / stem / "__init__.py").is_file():
        return here
    spec = sys.modules[top].__spec__ if top in sys.modules else find_spec(top)
    places = list(spec.submodule_search_locations or [str(spec.origin)] * spec.has_location) if spec else []
    return Path(places[0]).resolve().parent if places else here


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
