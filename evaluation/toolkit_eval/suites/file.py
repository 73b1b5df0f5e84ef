"""A user's own suite: a TOML file of scenarios, whose anchors come from the solver."""

import json
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from toolkit_eval.documents import LARGEST_FILE
from toolkit_eval.suites import anchors
from toolkit_eval.suites.suite import SUITES, Scenario, Suite, check_names
from toolkit_gym import InputError, ToolkitProblem, load_problem
from toolkit_gym.problems.catalogue import catalogue_name
from toolkit_gym.problems.toolkit import toolkit_problem
from toolkit_gym.progress import progress_bar
from toolkit_gym.toml_files import read_toml
from toolkit_gym.worlds.making import world_of

MOST_SCENARIOS = 1000
SMALLEST_SPAN = 1e-6  # of the returns themselves
SCALE = "0 is the best fixed kit under the prior, and 100 is the upper end of the certified optimum"


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, str_strip_whitespace=True)

    name: str | int | None = None


class _Scenario(_Table):
    problem: str
    discount: float | None = None
    horizon: int | None = None
    cost: float | list[float] | None = None
    truth: str | None = None
    family: str | None = None

    def load(self, folder: Path) -> ToolkitProblem:
        is_path = not catalogue_name(self.problem) and (
            "." in self.problem or (folder / self.problem).is_file()
        )
        naming = folder / Path(self.problem.replace("\\", "/")).expanduser() if is_path else self.problem
        problem = load_problem(naming, discount=self.discount, horizon=self.horizon, cost=self.cost)
        world_of(toolkit := toolkit_problem(problem, "a suite"), self.truth)  # it checks the truth
        return toolkit

    def name_for(self, problem: ToolkitProblem) -> str:
        if self.name not in (None, ""):
            return str(self.name)
        settings = {" at ": self.discount, ", horizon ": self.horizon, ", ": self.truth}
        return problem.name + "".join(f"{words}{x}" for words, x in settings.items() if x is not None)

    def naming(self, problem: ToolkitProblem) -> str | dict[str, Any]:
        """What loads the problem again with no file."""
        is_named = catalogue_name(self.problem) and self.horizon is None and self.cost is None
        return self.problem if is_named else problem.definition()


class _File(_Table):
    format: Literal[1] = 1
    description: str = ""
    episodes: int = Field(2000, ge=2, le=2_000_000)
    seed: int = Field(0, ge=0, le=10**15)
    weights: Literal["spans", "equal"] = "spans"
    scenarios: list[_Scenario] = Field(min_length=1, max_length=MOST_SCENARIOS)


def read_suite(path: Path, solved: Sequence[Scenario] = (), progress: bool = True) -> Suite:
    """Scenarios that were `solved` before keep their anchors, so a run can go on under a later solver."""
    return read_toml(path, "suite", _File.model_fields, partial(_build, path, solved, progress))


def _build(path: Path, solved: Sequence[Scenario], progress: bool, data: dict[str, Any]) -> Suite:
    if "tools" in data:
        raise InputError("this is a problem; a suite lists problems under [[scenarios]]")
    file, problems = _File.model_validate(data), []
    if (name := str(file.name or path.stem)) in SUITES:
        raise InputError(f"{name} is a built-in suite; give yours another name")
    for number, listed in enumerate(file.scenarios, 1):
        try:
            problems.append(listed.load(path.parent))
        except InputError as error:
            raise InputError(f"scenario {number}: {error}") from None
    pairs = list(zip(file.scenarios, problems, strict=True))
    check_names([(listed.name_for(problem), listed.family) for listed, problem in pairs])
    if sum(len(json.dumps(listed.naming(problem))) for listed, problem in pairs) > LARGEST_FILE // 4:
        raise InputError(
            f"an entry holds its suite's problems, so they can be at most {LARGEST_FILE >> 22} MB in all"
        )
    known, scenarios = {(old.fingerprint, old.truth): old for old in solved}, []
    with progress_bar(len(pairs), progress, "solving", " problems") as advance:
        for listed, problem in pairs:
            scenarios.append(_pinned(listed, problem, known.get((problem.fingerprint, listed.truth))))
            advance(1)
    other_truths = "; with another truth, 100 is knowing it" * any(listed.truth for listed in file.scenarios)
    settings = file.model_dump(include={"description", "episodes", "seed", "weights"})
    return Suite(name=name, scale=f"{SCALE}{other_truths}.", scenarios=scenarios, **settings)


def _pinned(listed: _Scenario, problem: ToolkitProblem, old: Scenario | None) -> Scenario:
    if old:
        pins = old.model_dump(include={"zero", "hundred", "bound", "lower"})
    else:
        top = anchors.by_clairvoyance(problem, listed.truth) if listed.truth else anchors.by_optimum(problem)
        found = top | {"zero": anchors.fixed_kit_return(problem, listed.truth)}
        pins = {key: float(f"{value:.10g}") for key, value in found.items()}  # machines differ further on
    ties = 100 * problem.tie_tolerance * problem.period_weights.sum()
    if math.isclose(pins["hundred"], pins["zero"], rel_tol=SMALLEST_SPAN, abs_tol=ties):
        raise InputError(
            f"in {listed.name_for(problem)} a fixed kit is already optimal, so there is nothing to score"
        )
    return Scenario(
        name=listed.name_for(problem),
        problem=listed.naming(problem),
        discount=problem.discount,
        truth=listed.truth,
        family=listed.family,
        fingerprint=problem.fingerprint,
        **pins,
    )
