"""An environment's keywords and its spec, as other libraries expect them."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from enum import Enum
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from toolkit_gym import checks
from toolkit_gym.errors import InputError, UnexpectedKeyword
from toolkit_gym.problems.base import LONGEST_HORIZON, Problem
from toolkit_gym.problems.catalogue import FORMS, Naming, catalogue_name, load_problem
from toolkit_gym.problems.independent import Tool
from toolkit_gym.worlds.base import World
from toolkit_gym.worlds.family import Family, Sampled
from toolkit_gym.worlds.making import world_of
from toolkit_gym.worlds.truth import Truth

TruthNaming = Truth | str | Mapping[str, Any] | None


class Specified:
    """What the single and vector environments share: a world, and a spec that tells the truth of it.

    Gymnasium sets the spec from the keywords as they were given. Here they become plain JSON data, which
    needs no file to be made again, and `max_episode_steps` becomes the length of an episode.
    """

    problem: Problem
    _stage: Problem | Family  # gives the spaces, and reads the actions
    _world: World | Family
    _limit: int
    _spec: EnvSpec | None = None

    def _specify(self, problem: Naming, truth: TruthNaming, settings: dict[str, Any]) -> None:
        self._unchanged = found = load_problem(problem)
        for keyword in settings.keys() - {*found.settable()}:
            # TorchRL passes keywords of its own, and takes them back only on Python's words for this.
            unknown = checks.unknown(f"setting of {found.name}:", keyword, found.settable())
            raise UnexpectedKeyword(f"got an unexpected keyword argument {keyword!r}: {unknown}")
        self.problem = self._stage = load_problem(found, **settings)
        self._world = world_of(self.problem, _truth_of(truth) if isinstance(truth, Mapping) else truth)
        self._limit = self.problem.horizon

    def _specify_family(self, family: Family) -> None:
        self._stage = self._world = family
        self._limit = LONGEST_HORIZON if isinstance(family, Sampled) else family.horizon

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec is None:
            self._spec = None
            return
        keywords = dict(spec.kwargs)
        if "problem" in keywords and catalogue_name(keywords["problem"]) is None:
            keywords["problem"] = self._unchanged
        self._spec = _BoundedSpec(**_fields_of(spec) | {"kwargs": _plain(keywords)})
        self._spec.longest = self._spec.max_episode_steps = self._limit


class _BoundedSpec(EnvSpec):
    """A `TimeLimit` writes its own limit here, but it cannot make an episode outlast the horizon."""

    longest: int | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "max_episode_steps" and value and self.longest:
            value = min(value, self.longest)
        super().__setattr__(name, value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EnvSpec) and _fields_of(self) == _fields_of(other)


def _fields_of(spec: EnvSpec) -> dict[str, Any]:
    return {field.name: getattr(spec, field.name) for field in fields(spec) if field.init}


def _truth_of(definition: Mapping[str, Any]) -> Truth:
    try:
        return Truth(**definition)
    except TypeError as error:
        raise InputError(f"not the fields of a Truth: {error}") from None


def _plain(value: Any) -> Any:
    """What holds code, such as a function or a user's subclass of a problem, is left as it is."""
    if type(value) in (*FORMS.values(), Tool):
        return value.definition()
    match value:
        case Truth():
            return _plain(asdict(value))
        case Mapping():
            return {key: _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case np.ndarray() | np.generic():
            return value.tolist()
        case Enum():
            return value.value
    return value
