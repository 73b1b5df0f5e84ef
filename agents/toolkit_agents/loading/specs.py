"""The one way to name an agent."""

import ast
import copy
import inspect
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from toolkit_agents.agent import Agent, BatchAgent
from toolkit_agents.loading.functions import HINT, as_agent, first_parameter
from toolkit_agents.loading.trained import SB3_ADVICE, learned_maker
from toolkit_agents.loading.user_code import UserClass
from toolkit_agents.registry import BUILT_IN, record_of
from toolkit_gym import Problem, checks
from toolkit_gym.errors import BadSpec

FILE_SPEC = re.compile(r"(?P<path>.+?\.py)(:(?P<name>\w*)(:(?P<parameters>.*))?)?")
MODULE_SPEC = re.compile(r"(?P<module>[\w.]+):(?P<name>\w+)(:(?P<parameters>.*))?")


@dataclass(frozen=True)
class AgentSpec:
    """A recipe for fresh copies of one agent, which can be sent to other processes."""

    name: str
    maker: Callable[..., Any] | UserClass
    parameters: dict[str, Any] = field(default_factory=dict)
    built_in: bool = False

    @property
    def is_ours(self) -> bool:
        """Whether building the agent runs none of the user's code, so that what it refuses is bad input."""
        maker = self.maker.func if isinstance(self.maker, partial) else self.maker
        return not isinstance(maker, UserClass) and getattr(maker, "__module__", "").startswith(
            "toolkit_agents."
        )

    def load(self) -> Callable[..., Any]:
        """The class or function that makes the agent, once it is known to take these parameters."""
        maker = self.maker.load() if isinstance(self.maker, UserClass) else self.maker
        accepted = list(inspect.signature(maker).parameters.values())[1:]
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted):
            names = [parameter.name for parameter in accepted]
            for name in self.parameters.keys() - names:
                raise BadSpec(checks.unknown(f"parameter of {self.name}:", name, names))
        return as_agent(maker) if first_parameter(maker).startswith("obs") else maker

    def build(self, problem: Problem) -> Agent | BatchAgent:
        maker = self.load()
        may_be_policy = not self.is_ours and first_parameter(maker) != "problem"
        try:
            agent = maker(problem, **copy.deepcopy(self.parameters))
        except (TypeError, AttributeError, IndexError) as error:  # what a problem does to a policy
            if may_be_policy:
                raise BadSpec(
                    f"{self.name} was given the problem to build an agent, and raised {error!r}; {HINT}"
                ) from error
            raise
        if not isinstance(agent, Agent | BatchAgent):
            hint = f"; {HINT}" * may_be_policy
            raise BadSpec(f"{self.name} must be a subclass of toolkit_agents.Agent or BatchAgent{hint}")
        if not hasattr(agent, "problem"):  # its own __init__ need not call ours
            agent.problem = problem
        return agent

    def parameters_of(self, agent: Agent | BatchAgent) -> dict[str, Any]:
        """The parameters given; for a built-in agent, the defaults that it chose too."""
        names = list(inspect.signature(type(agent)).parameters)[1:] if self.built_in else []
        chosen = {name: getattr(agent, name) for name in names if hasattr(agent, name)}
        return self.parameters | chosen | (getattr(agent, "assumes", {}) if self.is_ours else {})


def make_agent(spec: Any, problem: Problem) -> Agent | BatchAgent:
    """Build an agent from a spec such as `am`, `adp:depth=2`, `mine.py:Mine:rate=0.1` or `pkg.mod:Mine`."""
    if not isinstance(problem, Problem):
        raise BadSpec(f"expected a Problem, such as load_problem('2-2'), not {problem!r}")
    return resolve(spec, problem).build(problem)


def resolve(spec: Any, problem: Problem) -> AgentSpec:
    """Understand a spec, an agent class, a policy, a function of the problem, or an agent to be copied."""
    if isinstance(spec, AgentSpec):
        return spec
    if learned := learned_maker(spec, problem):
        return AgentSpec(*learned)
    if isinstance(spec, str | os.PathLike):
        return _parse(os.fspath(spec), problem)
    if isinstance(spec, Agent | BatchAgent):
        if getattr(spec, "problem", problem).fingerprint != problem.fingerprint:
            raise BadSpec(f"this {type(spec).__name__} was built for {spec.problem!r}, not {problem!r}")
        return AgentSpec(type(spec).__name__, partial(_copy_of, spec))
    if isinstance(spec, partial):
        return AgentSpec(resolve(spec.func, problem).name, partial(spec.func, *spec.args), spec.keywords)
    if callable(spec):
        return AgentSpec(getattr(spec, "__name__", type(spec).__name__), spec)
    raise BadSpec(f"an agent must be a spec such as 'am', or a subclass of Agent, not {spec!r}")


def _parse(text: str, problem: Problem) -> AgentSpec:
    name, _, rest = text.partition(":")
    if name in BUILT_IN:
        return AgentSpec(text, BUILT_IN[name].maker(problem), parse_parameters(rest), built_in=True)
    if found := FILE_SPEC.fullmatch(text):
        if not found["name"]:
            raise BadSpec(f"name the class too, as in {found['path']}:MyAgent")
        in_file = UserClass.in_file(Path(found["path"]).expanduser(), found["name"])
        return AgentSpec(text, in_file, parse_parameters(found["parameters"]))
    if found := MODULE_SPEC.fullmatch(text):
        in_module = UserClass.in_module(found["module"], found["name"])
        return AgentSpec(text, in_module, parse_parameters(found["parameters"]))
    if text.lower().endswith(".zip"):
        raise BadSpec(SB3_ADVICE.format(text))
    raise checks.unknown(
        "agent", name, BUILT_IN, "FILE.py:Class, package.module:Class or a trained run's folder"
    )


def refuse_a_stored_address(spec: str) -> None:
    """For a spec that comes from a file, which must not choose where the user's key is sent."""
    if (record := record_of(spec)) and record.remote:
        name = spec.partition(":")[0]
        raise BadSpec(f"{name} would send your key to the address in this file, so name the agent yourself")


def parse_parameters(text: str | None) -> dict[str, Any]:
    parameters = {}
    for pair in re.split(r",(?=\s*\w+\s*=)", text) if text else []:
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not equals or not name.isidentifier() or name in parameters:
            raise BadSpec(f"parameters must be written name=value,name=value, each name once, not {text!r}")
        parameters[name] = parse_value(value)
    return parameters


def parse_value(text: str) -> Any:
    """A Python literal, or else the text itself."""
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        return text


def spec_with(spec: str, parameters: dict[str, Any]) -> str:
    """A spec's text, with more parameters."""
    pairs = (
        f"{name}={x!r}" if isinstance(x, str) and parse_value(x) != x else f"{name}={x}"
        for name, x in parameters.items()
    )
    return spec + ("," if re.search(r":\s*\w+\s*=", spec) else ":") + ",".join(pairs)


def _copy_of(agent: Agent | BatchAgent, problem: Problem) -> Agent | BatchAgent:
    # The copy gets this very problem, whose action space the harness has seeded.
    own = getattr(agent, "problem", problem)
    try:
        return copy.deepcopy(agent, {id(own): problem, id(own.action_space): problem.action_space})
    except TypeError as error:
        raise BadSpec(f"this {type(agent).__name__} cannot be copied ({error}); pass its class") from None
