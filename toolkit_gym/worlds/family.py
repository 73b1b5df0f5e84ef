"""A family of problems, from which each episode draws its own."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from toolkit_gym import checks, store
from toolkit_gym.arrays import Ints, Keys
from toolkit_gym.errors import InputError
from toolkit_gym.problems import kits
from toolkit_gym.problems.catalogue import Naming, load_problem
from toolkit_gym.problems.families import generation
from toolkit_gym.problems.families.recipes import FAMILIES
from toolkit_gym.problems.families.tables import Tables
from toolkit_gym.problems.toolkit import ToolkitProblem, toolkit_problem
from toolkit_gym.randomness import first_uniforms, new_keys
from toolkit_gym.worlds.dealt import FAMILY, NUMBER, FamilyEpisode, FamilyEpisodes

Sampler = Callable[[np.random.Generator], Naming]
FamilyNaming = Naming | Sequence[Naming] | Sampler

SPLITS = {"train": (generation.HELD_OUT, generation.NUMBERS), "test": (0, generation.HELD_OUT)}


class Family(ABC):
    """Problems with the same number of tools, and so with the same spaces.

    Attributes:
        sample: Tables of some of its problems, which give the shapes of a description.
    """

    name: str
    sample: Tables
    shows_values = True

    @abstractmethod
    def deal(self, keys: Keys) -> tuple[np.ndarray, Tables]:
        """For each key, a label that `problem` takes, and that problem's tables."""

    def problem(self, label: Any) -> ToolkitProblem:
        return label

    @property
    def fingerprint(self) -> str:
        return store.digest([self.name, *(array.tolist() for array in self.sample)])

    @property
    def horizon(self) -> int:
        """The longest in `sample`."""
        return int(self.sample.horizon.max())

    def definition(self) -> dict[str, Any]:
        return {"family": self.name}

    def draw(self, rng: np.random.Generator, count: int) -> list[ToolkitProblem]:
        return list(map(self.problem, self.deal(new_keys(rng, count))[0]))

    @property
    def n_tools(self) -> int:
        return self.sample.costs.shape[1]

    def new_action_space(self) -> spaces.MultiBinary:
        return spaces.MultiBinary(self.n_tools)

    @property
    def observation_space(self) -> spaces.Box:
        return open_space(self.n_tools)

    def choice_of(self, action: Any) -> int:
        return kits.kit_of_mask(action, self.n_tools)

    def choices_of(self, actions: Any, episodes: int) -> Ints:
        return kits.kits_of_masks(actions, episodes, self.n_tools)

    def simulation(self, keys: Keys) -> FamilyEpisodes:
        return FamilyEpisodes(self, keys)

    def episode(self, key: int) -> FamilyEpisode:
        return FamilyEpisode(self.simulation(np.array([key], np.uint64)))


def open_space(tools: int) -> spaces.Box:
    """A mask and the values of this many tools, with bounds that hold for any problem."""
    low, high = np.repeat([[0, -checks.LARGEST_NUMBER], [1, checks.LARGEST_NUMBER]], tools, axis=1)
    return spaces.Box(low.astype(np.float32), high.astype(np.float32))


class Generated(Family):
    def __init__(self, names: Sequence[str], split: str) -> None:
        self.names, self._numbers = tuple(names), SPLITS[split]
        self.name = "all" if self.names == FAMILIES else ",".join(names)
        self._places = np.array([FAMILIES.index(name) for name in names])
        self.sample = generation.generated_tables(self._places[:1], np.array(self._numbers[:1]))

    def deal(self, keys: Keys) -> tuple[Ints, Tables]:
        draws, (first, end) = first_uniforms(keys, NUMBER + 1), self._numbers
        families = self._places[(draws[FAMILY] * len(self._places)).astype(np.int64)]
        numbers = first + (draws[NUMBER] * (end - first)).astype(np.int64)
        return families * generation.NUMBERS + numbers, generation.generated_tables(families, numbers)

    def problem(self, label: int) -> ToolkitProblem:
        family, number = divmod(int(label), generation.NUMBERS)
        return generation.generated(FAMILIES[family], number)


class Listed(Family):
    def __init__(self, problems: Sequence[Naming]) -> None:
        self._problems, self.sample = _loaded(problems)
        self.name = f"a list of {len(problems)} problems"

    def deal(self, keys: Keys) -> tuple[np.ndarray, Tables]:
        rows = (first_uniforms(keys, 1)[0] * len(self._problems)).astype(np.int64)
        return self._problems[rows], self.sample.take(rows)


class Sampled(Family):
    def __init__(self, sampler: Sampler) -> None:
        self._sampler, self.name = sampler, getattr(sampler, "__name__", "a sampler")
        _, self.sample = _loaded([sampler(np.random.default_rng(0))])

    def deal(self, keys: Keys) -> tuple[np.ndarray, Tables]:
        return _loaded([self._sampler(np.random.default_rng(key)) for key in keys.tolist()], self.n_tools)


def family_names(family: Any) -> tuple[str, ...]:
    """The built-in families that "all", "needle,toll" or a list stands for; none if it is something else."""
    names = [name.strip() for name in family.split(",")] if isinstance(family, str) else family
    if not isinstance(names, list | tuple):
        return ()
    if not any(isinstance(name, str) and name in ("all", *FAMILIES) for name in names):
        return ()
    for name in names:
        if name not in ("all", *FAMILIES):
            raise checks.unknown("family", name, FAMILIES)
    return tuple(name for name in FAMILIES if name in names or "all" in names)


def load_family(family: FamilyNaming | Family = "all", split: str = "train") -> Family:
    checks.place(split, list(SPLITS), "split")
    if names := family_names(family):
        return Generated(names, split)
    if split != "train":
        raise InputError("only the built-in families have a test split; pass your own held-out problems")
    if isinstance(family, Family):
        return family
    if callable(family):
        return Sampled(family)
    if isinstance(family, str) and family.isalpha():
        raise checks.unknown("family", family, FAMILIES, "a list of problems or a function of an rng")
    return Listed(family if isinstance(family, list | tuple) else [family])  # type: ignore[list-item]


def _loaded(namings: Sequence[Naming], tools: int | None = None) -> tuple[np.ndarray, Tables]:
    problems = [toolkit_problem(load_problem(naming), "a family") for naming in namings]
    if not problems:
        raise InputError("a family needs at least one problem")
    for problem in problems:
        if problem.n_tools != (tools := tools or problem.n_tools):
            raise InputError(
                f"a family's problems must have the same number of tools, but {problem.name} "
                f"has {problem.n_tools} and the first has {tools}"
            )
        if not problem.shows_values:
            raise InputError(
                f"a family's problems must show their tools' values, and {problem.name} does not"
            )
    return np.fromiter(problems, object), Tables.of([problem.table for problem in problems])
