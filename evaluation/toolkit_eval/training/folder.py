"""A run's folder: what it holds, and when training may write to it."""

import json
import zipfile
from contextlib import AbstractContextManager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from toolkit_agents.learned.policy import POLICY_FILE
from toolkit_eval.training.settings import Settings, Subject
from toolkit_gym import InputError, store

PACKAGES = ("toolkit-gym", "stable-baselines3", "sb3-contrib", "torch", "numpy")


class Evaluation(BaseModel, frozen=True):
    """The return, or a family's score, on validation after some steps. `gap` is to the optimum, if known."""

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
        self.lessons = path / "lessons"  # the generalist's, until it is finished
        self.checkpoint, self.tensorboard = path / "checkpoint.zip", path / "tensorboard"

    def claimed(self, problem: Subject, settings: Settings) -> AbstractContextManager[None]:
        """Hold the folder for a new run, or for an unfinished one with the same settings."""
        wanted = {"fingerprint": problem.fingerprint} | settings.model_dump(mode="json")
        versions = {package: version(package) for package in PACKAGES}
        record = {"format": 1, "settings": wanted, "versions": versions, "problem": problem.definition()}
        return store.resumable(
            self.settings, json.dumps(record, indent=2), partial(self._objection, wanted), "*"
        )

    def read_progress(self) -> Progress:
        try:
            return Progress.model_validate_json(
                self.progress.read_bytes() if self.progress.exists() else "{}"
            )
        except ValidationError:
            raise InputError(f"{self.progress} is damaged, or from a later release") from None

    def save_progress(self, progress: Progress) -> None:
        store.write(self.progress, progress.model_dump_json(indent=2))

    def checkpoint_steps(self) -> int:
        """Read as plain JSON, since SB3's own `load` would unpickle."""
        try:
            with zipfile.ZipFile(self.checkpoint) as archive:
                return int(json.loads(archive.read("data"))["num_timesteps"])
        except (zipfile.BadZipFile, KeyError, ValueError):
            raise InputError(f"{self.checkpoint} is damaged; remove it to train again from step 0") from None

    def _objection(self, wanted: dict[str, Any]) -> str | None:
        try:
            stored = dict(json.loads(self.settings.read_bytes())["settings"])
        except (ValueError, KeyError, TypeError):
            return "other files"
        if self.read_progress().finished:
            return "a finished run"
        for name, value in wanted.items():
            if stored.get(name) != value:
                return "a run " + (
                    "on another problem" if name == "fingerprint" else f"with {name}={stored.get(name)}"
                )
        return None
