"""The named problems, and the one way to name a problem."""

import itertools
import os
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from toolkit_gym import checks
from toolkit_gym.errors import InputError
from toolkit_gym.problems import quick
from toolkit_gym.problems.bandit import BanditProblem
from toolkit_gym.problems.base import Problem
from toolkit_gym.problems.families import generation
from toolkit_gym.problems.independent import IndependentProblem, good_or_bad
from toolkit_gym.problems.joint import JointProblem
from toolkit_gym.problems.processes import PROCESSES
from toolkit_gym.registration import PROBLEM_OF_ID

PAPER_PROBLEMS = ("1-2", "1-3", "2-2", "2-3")
PAPER_DISCOUNTS = (0.9, 0.96, 0.99)

# The only classes that data can name, each under a key that only its definition has.
FORMS: dict[str, Any] = {"states": JointProblem, "tools": IndependentProblem, "process": BanditProblem}

Naming = str | os.PathLike[str] | Mapping[str, Any] | Problem

USEFUL = (15.1, 15.2, 15.3, 15.0)
USELESS = (1.1, 1.2, 1.3, 1.0)


def model_1(name: str, cost: float) -> JointProblem:
    """Exactly one tool is useful each period. Two tools are likelier than the others, but which?"""
    pairs = list(itertools.combinations(range(4), 2))
    return JointProblem(
        states=[
            [USEFUL[tool] if tool == useful else USELESS[tool] for tool in range(4)] for useful in range(4)
        ],
        probabilities=[[0.4 if tool in pair else 0.1 for tool in range(4)] for pair in pairs],
        prior=[0.24, 0.20, 0.15, 0.17, 0.14, 0.10],
        hypothesis_names=[f"{one + 1}{other + 1}" for one, other in pairs],
        cost=cost,
        horizon="paper",
        name=name,
    )


def model_2(name: str, cost: float, p_good: tuple[float, ...] = (0.5,) * 4) -> IndependentProblem:
    """Each tool is good or bad, independently, and a good one is useful more often."""
    if_bad, if_good = (0.200, 0.205, 0.210, 0.215), (0.500, 0.495, 0.490, 0.485)
    tools = [good_or_bad(cost, *row) for row in zip(USEFUL, USELESS, if_bad, if_good, p_good, strict=True)]
    return IndependentProblem(tools, horizon="paper", name=name)


def many_tools(name: str, count: int) -> IndependentProblem:
    """Unequal tools that are mostly bad, so that finding the good ones pays. A smaller set is a prefix."""

    def spread(tool: int, stride: int, low: float, high: float) -> float:
        # Each stride deals the 37 steps from low to high to the tools in another order.
        return round(low + (high - low) * ((tool + 1) * stride % 37) / 36, 3)

    tools = [
        good_or_bad(
            cost=spread(tool, 14, 1.6, 2.4),
            useful=spread(tool, 23, 14, 20) if tool % 2 else spread(tool, 8, 14, 20),
            useless=spread(tool, 10, 0, 1),
            if_bad=spread(tool, 17, 0.04, 0.10),
            if_good=spread(tool, 26, 0.45, 0.70),
            p_good=spread(tool, 21, 0.10, 0.30),
        )
        for tool in range(count)
    ]
    return IndependentProblem(tools, discount=0.96, name=name)


# Each entry builds its problem from its name.
NAMED_PROBLEMS: dict[str, Callable[[str], Problem]] = {
    "1-2": partial(model_1, cost=2),
    "1-3": partial(model_1, cost=3),
    "2-2": partial(model_2, cost=2),
    "2-3": partial(model_2, cost=3),
    "2prime-3": partial(model_2, cost=3, p_good=(0.8, 0.8, 0.1, 0.1)),
    "tools-8": partial(many_tools, count=8),
    "tools-16": partial(many_tools, count=16),
    "tools-32": partial(many_tools, count=32),
    "quick-tools": quick.tools,
    "quick-wildcats": quick.wildcats,
    "quick-needle": quick.needle,
    "quick-gauge": quick.gauge,
    **{
        f"bandit-{process}": lambda name: BanditProblem(name.removeprefix("bandit-")) for process in PROCESSES
    },
}


def load_problem(
    problem: Naming = "2-2",
    *,
    discount: float | None = None,
    horizon: int | None = None,
    **settings: Any,
) -> Problem:
    """A problem by its name, its environment id, the path of its TOML file or its `definition()`.

    A family's name and a number, as in "needle-17", is a generated problem.
    Keywords that are not None change the problem, such as `cost=3` for every tool.
    """
    found = problem if isinstance(problem, Problem) else _find(problem)
    given = {"discount": discount, "horizon": horizon} | settings
    changes = {keyword: value for keyword, value in given.items() if value is not None}
    if not changes:
        return found
    changed = found.replace(**changes)
    if "cost" in changes and "name" not in changes and changed.model_fingerprint != found.model_fingerprint:
        # "2-2" at cost 3 is "2-3", and at any other cost it must not pass for the paper's problem.
        same = [
            name for name in PAPER_PROBLEMS if _named(name).model_fingerprint == changed.model_fingerprint
        ]
        return changed.replace(name=same[0] if same else f"{found.name} with cost {changes['cost']}")
    return changed


def catalogue_name(problem: Naming) -> str | None:
    """The named or generated problem that a name or an environment id stands for."""
    if not isinstance(problem, str):
        return None
    name = problem.removeprefix("toolkit_gym:").replace("2'-", "2prime-")
    name = PROBLEM_OF_ID.get(name, name)
    return name if name in NAMED_PROBLEMS or generation.NAME.fullmatch(name) else None


def _find(problem: Naming) -> Problem:
    if name := catalogue_name(problem):
        found = generation.NAME.fullmatch(name)
        return generation.generated(found[1], int(found[2])) if found else _named(name)
    if isinstance(problem, Mapping):
        return _defined_by(problem)
    if isinstance(problem, str | os.PathLike) and (
        Path(problem).suffix == ".toml" or Path(problem).is_file()
    ):
        from toolkit_gym.problems.file import read_problem  # pydantic is slow to import

        return read_problem(Path(problem))
    if problem in generation.FAMILIES:
        raise InputError(f"{problem} is a family; name one of its problems, such as {problem}-17")
    others = "a generated one such as needle-17, an environment id or the path of a .toml file"
    raise checks.unknown("problem", problem, NAMED_PROBLEMS, others)


def _defined_by(definition: Mapping[str, Any]) -> Problem:
    for key in FORMS.keys() & definition.keys():
        try:
            return FORMS[key](**definition)
        except TypeError as error:
            raise InputError(f"not a problem's definition: {error}") from None
    raise InputError(f"a problem's definition must have one of the keys {', '.join(FORMS)}")


@cache
def _named(name: str) -> Problem:
    return NAMED_PROBLEMS[name](name)
