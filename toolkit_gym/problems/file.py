"""Problem files: TOML, in the joint or the independent form. Reading one never runs code."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from toolkit_gym.errors import InputError
from toolkit_gym.problems.independent import IndependentProblem, Tool
from toolkit_gym.problems.joint import JointProblem
from toolkit_gym.problems.toolkit import ToolkitProblem
from toolkit_gym.toml_files import read_toml

Name = Annotated[str | int | None, Field(default=None)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    name: Name

    def name_or(self, default: object) -> str:
        return str(default if self.name in (None, "") else self.name)


class _Hypothesis(_Table):
    prior: float
    probabilities: list[float]


class _JointTool(_Table):
    cost: float


class _IndependentTool(_JointTool):
    values: list[float]
    hypotheses: list[_Hypothesis] = Field(min_length=1)


class _File(_Table):
    format: Literal[1] = 1
    discount: float = 0.99
    horizon: int | None = None

    def settings(self, path: Path) -> dict[str, Any]:
        return {"name": self.name_or(path.stem), "discount": self.discount, "horizon": self.horizon}


class _JointFile(_File):
    states: list[list[float]]
    tools: list[_JointTool] = Field(min_length=1)
    hypotheses: list[_Hypothesis] = Field(min_length=1)

    def build(self, path: Path) -> ToolkitProblem:
        for number, state in enumerate(self.states, 1):
            if len(state) != len(self.tools):
                raise InputError(
                    f"state {number} has {len(state)} values, but there are {len(self.tools)} tools"
                )
        return JointProblem(
            self.states,
            cost=[tool.cost for tool in self.tools],
            tool_names=[None if tool.name is None else str(tool.name) for tool in self.tools],
            **_beliefs(self.hypotheses),
            **self.settings(path),
        )


class _IndependentFile(_File):
    tools: list[_IndependentTool] = Field(min_length=1)

    def build(self, path: Path) -> ToolkitProblem:
        tools = [
            Tool(name=tool.name_or(number), cost=tool.cost, values=tool.values, **_beliefs(tool.hypotheses))
            for number, tool in enumerate(self.tools, 1)
        ]
        return IndependentProblem(tools, **self.settings(path))


def read_problem(path: Path) -> ToolkitProblem:
    def build(data: dict[str, Any]) -> ToolkitProblem:
        form = _JointFile if "states" in data or "hypotheses" in data else _IndependentFile
        return form.model_validate(data).build(path)

    return read_toml(path, "problem", {"states", *_File.model_fields}, build)


def _beliefs(hypotheses: list[_Hypothesis]) -> dict[str, Any]:
    return {
        "prior": [hypothesis.prior for hypothesis in hypotheses],
        "probabilities": [hypothesis.probabilities for hypothesis in hypotheses],
        "hypothesis_names": [hypothesis.name for hypothesis in hypotheses],
    }
