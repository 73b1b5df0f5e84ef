"""The independent form: each tool has its own values and its own hypotheses about them."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from toolkit_gym import checks
from toolkit_gym.arrays import Floats, Ints, Observations
from toolkit_gym.compiling import njit, trailing_zeros
from toolkit_gym.errors import DoesNotFit, InputError
from toolkit_gym.frozen import Frozen, constant
from toolkit_gym.problems import joint, kit_search
from toolkit_gym.problems.base import Problem
from toolkit_gym.problems.toolkit import MOST_LISTED, RELATIVE_TIE_TOLERANCE, HorizonRule, ToolkitProblem

MOST_TOOLS = 32
MOST_PER_TOOL = 256  # values, and hypotheses
SMALL_TABLE = 1024  # up to this many kits × hypotheses, and kits × states, tables beat factors


class FoundKits(NamedTuple):
    kits: Ints
    ceilings: Floats  # no kit pays more
    leads: Floats  # of a search that ended by itself: no other kit comes closer
    work: float  # what the searches took, in units of about a nanosecond


class Tool(Frozen):
    """One tool of an independent problem.

    `probabilities` has one row for each hypothesis, with one probability for each of the `values`, and
    `prior` has one probability for each hypothesis.
    """

    def __init__(
        self,
        *,
        cost: float,
        values: ArrayLike,
        probabilities: Sequence[ArrayLike] | Floats,
        prior: ArrayLike,
        name: str | None = None,
        hypothesis_names: Sequence[str | None] | None = None,
    ) -> None:
        self.name = name
        tool = "a tool" if name is None else f"tool {name}"
        self.cost = float(checks.numbers(cost, f"the cost of {tool}", ()))
        self.values = checks.numbers(values, f"the values of {tool}", (None,))
        checks.distinct_as_float32(self.values, tool)
        self.prior = checks.distribution(prior, f"the prior of {tool}", checks.rows(probabilities, tool))
        if max(len(self.values), len(self.prior)) > MOST_PER_TOOL:
            raise InputError(f"{tool} can have at most {MOST_PER_TOOL} values and {MOST_PER_TOOL} hypotheses")
        self.hypothesis_names = checks.names(hypothesis_names, f"hypothesis names of {tool}", len(self.prior))
        rows = [
            checks.distribution(
                row, f"the probabilities of {tool} under hypothesis {label!r}", len(self.values)
            )
            for label, row in zip(self.hypothesis_names, probabilities, strict=True)
        ]
        self.probabilities = np.array(rows)

    def model(self) -> dict[str, Any]:
        arrays = {key: getattr(self, key).tolist() for key in ("values", "probabilities", "prior")}
        return {"cost": self.cost} | arrays

    def definition(self) -> dict[str, Any]:
        return self.model() | {"name": self.name, "hypothesis_names": list(self.hypothesis_names)}


class IndependentProblem(ToolkitProblem):
    """A toolkit problem with fully independent tools. A kit pays its best value less its tools' costs.

    Nothing but `table` grows with the number of kits, states or whole hypotheses. Where those are
    listed, the first tool varies slowest.
    """

    def __init__(
        self,
        tools: Sequence[Tool | Mapping[str, Any]],
        *,
        discount: float = 0.99,
        horizon: HorizonRule = None,
        name: str = "custom",
    ) -> None:
        super().__init__(name, discount, horizon)
        checks.whole_number(len(tools), "the number of tools", most=MOST_TOOLS)
        self.tools = tuple(tool if isinstance(tool, Tool) else Tool(**tool) for tool in tools)
        self.tool_names = checks.names([tool.name for tool in self.tools], "tool names", len(tools))
        self.costs = joint.tool_costs([tool.cost for tool in self.tools], len(tools))
        self.factor_priors = padded([tool.prior for tool in self.tools])
        self.factor_probabilities = padded([tool.probabilities for tool in self.tools])
        self._values = padded([tool.values for tool in self.tools])
        usual = [[tool.values[(tool.prior @ tool.probabilities).argmax()]] for tool in self.tools]
        self.state_swings = np.abs(self._values - usual)
        self.tie_tolerance = RELATIVE_TIE_TOLERANCE * float(np.abs(self._values).max())

        # A tool's cells are its distinct values, in increasing order; the last repeats as padding.
        distinct = [np.unique(tool.values) for tool in self.tools]
        width = max(map(len, distinct))
        self.cell_values = np.array([np.pad(row, (0, width - len(row)), "edge") for row in distinct])
        self.cell_probabilities = padded(  # (tools, hypotheses, cells)
            [
                t.probabilities @ (t.values[:, None] == row)
                for t, row in zip(self.tools, distinct, strict=True)
            ]
        )
        by_cell = np.array(self.cell_probabilities.transpose(0, 2, 1), order="C")
        self.factor_sizes = tuple(len(tool.prior) for tool in self.tools)
        self.factor_likelihoods = by_cell.reshape(-1, by_cell.shape[2])
        self._shown_values = self.cell_values.astype(np.float32)
        self._levels = np.unique(np.append(self.cell_values, 0.0))
        self._places = np.searchsorted(self._levels, self.cell_values)

    def definition(self) -> dict[str, Any]:
        return {"tools": [tool.definition() for tool in self.tools]} | self._settings()

    def _model(self) -> list[dict[str, Any]]:
        return [tool.model() for tool in self.tools]

    def replace(self, **changes: Any) -> Self:
        if "cost" in changes:
            costs = joint.tool_costs(changes.pop("cost"), self.n_tools)
            changes["tools"] = [t.definition() | {"cost": c} for t, c in zip(self.tools, costs, strict=True)]
        return super().replace(**changes)

    def settable(self) -> list[str]:
        return ["cost", *super().settable()]

    @constant
    def table(self) -> joint.JointProblem:
        if self.n_tools > joint.MOST_TOOLS:
            raise DoesNotFit(
                f"the problem is too large: a table holds {joint.MOST_TOOLS} tools, not {self.n_tools}"
            )
        cells = math.prod(len(set(tool.values)) + 1 for tool in self.tools)
        joint.check_table_size("cells × hypotheses", cells, self.n_hypotheses)
        joint.check_table_size("kits × states", self.full_kit + 1, self.n_states)
        joint.check_table_size("hypotheses × states", self.n_hypotheses, self.n_states)
        return joint.JointProblem(
            list(itertools.product(*(tool.values for tool in self.tools))),
            joint.product([tool.probabilities for tool in self.tools]),
            joint.product([tool.prior for tool in self.tools]),
            cost=self.costs,
            tool_names=self.tool_names,
            hypothesis_names=self.hypothesis_names,
            **self._settings(),
        )

    @constant
    def fast_form(self) -> ToolkitProblem:
        small = (self.full_kit + 1) * max(self.n_hypotheses, self.n_states) <= SMALL_TABLE
        return self.table if small else self

    @property
    def n_states(self) -> int:
        return math.prod(len(tool.values) for tool in self.tools)

    @constant
    def hypothesis_names(self) -> tuple[str, ...]:
        """The tools' hypothesis names joined by "+", or as in the paper the numbers of the good tools."""
        rows = self.all_hypotheses.tolist()
        if self.n_tools < 10 and all(tool.hypothesis_names == ("bad", "good") for tool in self.tools):
            return tuple("".join(str(i) for i, good in enumerate(row, 1) if good) or "0" for row in rows)
        return tuple(
            "+".join(t.hypothesis_names[h] for t, h in zip(self.tools, row, strict=True)) for row in rows
        )

    @property
    def observation_space(self) -> spaces.Box:
        return self._space_showing(self.cell_values.T)

    @property
    def belief_labels(self) -> dict[str, tuple[int, int]]:
        return {
            f"{self.tool_names[place]} {name}": (place, h)
            for place, tool in enumerate(self.tools)
            for h, name in enumerate(tool.hypothesis_names)
            if h or len(tool.prior) > 2  # of two hypotheses, one tells all
        }

    def hypothesis_named(self, name: str) -> list[int]:
        parts = name.split("+")
        # Few tools have names for whole hypotheses, which may be the paper's numbers or hold a +.
        listed = self.n_tools < 10 and self.n_hypotheses <= MOST_LISTED
        if listed and (name in self.hypothesis_names or len(parts) != self.n_tools):
            places = self.all_hypotheses[checks.place(name, self.hypothesis_names, "hypothesis")].tolist()
        elif len(parts) == self.n_tools:
            places = [
                checks.place(part, tool.hypothesis_names, f"hypothesis of tool {label}:")
                for part, tool, label in zip(parts, self.tools, self.tool_names, strict=True)
            ]
        else:
            raise InputError(
                f"name one hypothesis for each of the {self.n_tools} tools, joined by +, not {name!r}"
            )
        return places

    def chances_under(self, name: str) -> list[Floats]:
        return [
            tool.probabilities[h] for tool, h in zip(self.tools, self.hypothesis_named(name), strict=True)
        ]

    def tool_means(self, hypotheses: Ints) -> Floats:
        return (_select(hypotheses, self.cell_probabilities) * self.cell_values).sum(axis=2)

    def with_hypotheses(self, chances: list[list[Floats]], prior: Floats, names: Sequence[str]) -> Self:
        changes, rows = {"prior": prior, "hypothesis_names": names}, zip(*chances, strict=True)
        tools = [
            t.definition() | changes | {"probabilities": row} for t, row in zip(self.tools, rows, strict=True)
        ]
        return self.replace(tools=tools)

    def reveal(self, kits: Ints, states: Ints) -> tuple[Observations, Floats]:
        return _reveal(kits, states, self._values, self.costs)

    def chances(self, beliefs: Floats) -> Floats:
        """The chance of each of `cell_values` under each belief, of shape (episodes, tools, cells)."""
        return _mix(beliefs, self.cell_probabilities, np.full(len(beliefs), self.full_kit))

    def best_kits_given(self, chances: Floats, costs: Floats | None = None) -> Ints:
        """The best kit when the tools' values have these chances, and each episode has these costs."""
        return self.kits_and_leads(chances, costs)[0]

    def kits_and_leads(self, chances: Floats, costs: Floats | None = None) -> tuple[Ints, Floats]:
        """The same kits, and how much each is sure to lead every other by."""
        found = self.search_kits(
            chances, np.array([self.costs]) if costs is None else costs, kit_search.WORK_LIMIT
        )
        if found.kits[-1] < 0:
            raise InputError(
                f"the exact search for the best kit of {self.name} passed its limit of "
                f"{kit_search.WORK_LIMIT:,} kits; it is hardest with many cheap tools that are nearly alike"
            )
        return found.kits, found.leads

    def search_kits(self, chances: Floats, costs: Floats, limit: int) -> FoundKits:
        """As `best_kits_given`, but each search ends once it has extended `limit` kits."""
        *found, extended = kit_search.best_kits(
            chances, self._levels, self._places, costs, self.tie_tolerance, limit
        )
        return FoundKits._make([*found, extended * (150 + self.cell_values.size + len(self._levels) / 2)])

    @constant
    def steepest_change(self) -> float:
        """The most that one kit's lead over another changes as a belief moves by 1, in the L1 norm."""
        apart = np.minimum(np.ptp(self.cell_probabilities, axis=1).sum(axis=1) / 2, 1)  # total variation
        return max(float((apart * np.ptp(self.cell_values, axis=1)).max()) / 2, 1e-7)

    def best_kits(self, beliefs: Floats) -> Ints:
        return self.best_kits_given(self.chances(beliefs))

    def kit_values(self, beliefs: Floats, kits: Ints) -> Floats:
        chances = _mix(beliefs, self.cell_probabilities, kits)
        return kit_search.kit_values(chances, kits, self._levels, self._places, self.costs)

    def best_kits_under(self, hypotheses: Ints) -> Ints:
        return self.best_kits_given(_select(hypotheses, self.cell_probabilities))

    def kit_values_under(self, hypotheses: Ints, kits: Ints) -> Floats:
        chances = _select(hypotheses, self.cell_probabilities)
        return kit_search.kit_values(chances, kits, self._levels, self._places, self.costs)

    def _find_cells(self, observations: Observations) -> tuple[Ints, int]:
        return _find_cells(observations, self._shown_values)


def good_or_bad(
    cost: float, useful: float, useless: float, if_bad: float, if_good: float, p_good: float
) -> Tool:
    return Tool(
        cost=cost,
        values=[useful, useless],
        probabilities=[[chance, round(1 - chance, 12)] for chance in (if_bad, if_good)],
        prior=[round(1 - p_good, 12), p_good],
        hypothesis_names=["bad", "good"],
    )


def independent_problem(problem: Problem, who: str) -> IndependentProblem:
    if not isinstance(problem, IndependentProblem):
        raise DoesNotFit(f"{who} needs independent tools, which {problem.name} does not have")
    return problem


def padded(arrays: Sequence[np.ndarray]) -> Floats:
    """Arrays of unequal shapes, stacked with zeros after each."""
    stack = np.zeros((len(arrays), *np.max([array.shape for array in arrays], axis=0)))
    for slot, array in zip(stack, arrays, strict=True):
        slot[tuple(map(slice, array.shape))] = array
    return stack


@njit(cache=True)
def _reveal(kits: Ints, states: Ints, values: Floats, costs: Floats) -> tuple[Observations, Floats]:
    episodes, tools = states.shape
    observations, rewards = np.zeros((episodes, 2 * tools), np.float32), np.zeros(episodes)
    for episode in range(episodes):
        best, rent, left = -np.inf, 0.0, kits[episode]
        while left:
            tool, left = trailing_zeros(left), left & left - 1
            value = values[tool, states[episode, tool]]
            observations[episode, tool], observations[episode, tools + tool] = 1, value
            best, rent = max(best, value), rent + costs[tool]
            rewards[episode] = best - rent
    return observations, rewards


@njit(cache=True)
def _find_cells(observations: Observations, shown: Observations) -> tuple[Ints, int]:
    tools, width = shown.shape
    cells = np.full((len(observations), tools), -1, np.int64)
    for episode in range(len(observations)):
        left, row = np.int64(0), observations[episode]
        for tool in range(tools):
            left |= np.int64((row[tool] != 0) | (row[np.uint64(tools + tool)] != 0)) << tool
        while left:
            tool, left = trailing_zeros(left), left & left - 1
            rented, value = row[tool], row[tools + tool]
            cell = 0
            for lower in range(width - 1):
                cell += shown[tool, lower] < value
            if rented != 1 or shown[tool, cell] != value:
                return cells, episode
            cells[episode, tool] = tool * width + cell
    return cells, -1


@njit(cache=True)
def _mix(beliefs: Floats, probabilities: Floats, kits: Ints) -> Floats:
    """Only the chances of the tools in each kit are filled in."""
    tools, hypotheses, cells = probabilities.shape
    chances = np.empty((len(beliefs), tools, cells))
    for episode in range(len(beliefs)):
        left = kits[episode]
        while left:
            tool, left = np.uint64(trailing_zeros(left)), left & left - 1
            for cell in range(cells):
                chance = 0.0
                for h in range(hypotheses):
                    chance += beliefs[episode, tool, h] * probabilities[tool, h, cell]
                chances[episode, tool, cell] = chance
    return chances


@njit(cache=True)
def _select(hypotheses: Ints, probabilities: Floats) -> Floats:
    tools, _, cells = probabilities.shape
    chances = np.empty((len(hypotheses), tools, cells))
    for episode in range(len(hypotheses)):
        for cell in range(cells):
            for tool in range(tools):
                chances[episode, tool, cell] = probabilities[tool, np.uint64(hypotheses[episode, tool]), cell]
    return chances
