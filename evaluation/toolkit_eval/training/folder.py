"""A run's folder: what it holds, and when training may write to it."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from toolkit_agents.learned.policy import POLICY_FILE
from toolkit_eval.files import LOCK, claim_folder, draft_of, locked, replacing
from toolkit_eval.training.settings import Settings
from toolkit_gym.problem import Problem

PACKAGES = ("toolkit-gym", "stable-baselines3", "sb3-contrib", "torch", "numpy")


class Evaluation(BaseModel, frozen=True):
    """The discounted return on validation episodes after some steps. `gap` is to the optimum, if known."""

    steps: int
    mean: float
    stderr: float
    gap: float | None


class Progress(BaseModel):
    """A run's evaluations so far, and the CPU time it has taken."""

    format: Literal[1] = 1
    finished: bool = False
    cpu_seconds: float = 0
    evaluations: list[Evaluation] = []

    @property
    def best(self) -> Evaluation:
        """The evaluation of the policy that the run keeps."""
        return max(self.evaluations, key=lambda evaluation: evaluation.mean)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.settings, self.progress = path / "settings.json", path / "progress.json"
        self.policy, self.best_model = path / POLICY_FILE, path / "best_model.zip"
        self.checkpoint, self.tensorboard = path / "checkpoint.zip", path / "tensorboard"

    @contextmanager
    def claimed(self, problem: Problem, settings: Settings) -> Iterator[Progress]:
        """Hold the folder for a new run, or for an unfinished one with the same settings."""
        claim_folder(self.path)
        own = {self.path / LOCK, draft_of(self.settings)}  # all that a run stopped at its very start leaves
        if not self.settings.exists() and set(self.path.iterdir()) - own:
            raise ValueError(f"{self.path} holds other files; choose a new folder")
        wanted = {"fingerprint": problem.fingerprint} | settings.model_dump(mode="json")
        self._check_can_go_on(wanted)  # refuse before adding a lock to someone else's folder
        with locked(self.path):
            self._check_can_go_on(wanted)
            if not self.settings.exists():
                self._write_settings(problem, wanted)
            yield self.read_progress()

    def read_progress(self) -> Progress:
        try:
            return Progress.model_validate_json(
                self.progress.read_bytes() if self.progress.exists() else "{}"
            )
        except ValidationError:
            raise ValueError(f"{self.progress} is damaged, or from a later release") from None

    def save_progress(self, progress: Progress) -> None:
        with replacing(self.progress) as draft:
            draft.write_text(progress.model_dump_json(indent=2))

    def checkpoint_steps(self) -> int:
        """Read as plain JSON, since SB3's own `load` would unpickle."""
        try:
            with zipfile.ZipFile(self.checkpoint) as archive:
                return int(json.loads(archive.read("data"))["num_timesteps"])
        except (zipfile.BadZipFile, KeyError, ValueError):
            raise ValueError(f"{self.checkpoint} is damaged; remove it to train again from step 0") from None

    def _check_can_go_on(self, wanted: dict[str, Any]) -> None:
        if not self.settings.exists():
            return
        try:
            stored = dict(json.loads(self.settings.read_bytes())["settings"])
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"{self.path} holds other files; choose a new folder") from None
        if self.read_progress().finished:
            raise ValueError(f"{self.path} holds a finished run; choose a new folder")
        for name, value in wanted.items():
            if stored.get(name) != value:
                other = "on another problem" if name == "fingerprint" else f"with {name}={stored.get(name)}"
                raise ValueError(f"{self.path} holds a run {other}; choose a new folder")

    def _write_settings(self, problem: Problem, wanted: dict[str, Any]) -> None:
        record = {
            "format": 1,
            "settings": wanted,
            "versions": {package: version(package) for package in PACKAGES},
            "problem": problem.definition(),
        }
        with replacing(self.settings) as draft:
            draft.write_text(json.dumps(record, indent=2))
