"""The built-in agents. Each has one record here, with all that the rest of the code needs to know of it."""

import pkgutil
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from toolkit_agents.heuristics import adp
from toolkit_agents.learned.shipped import shipped_policy
from toolkit_gym import JointProblem, Problem, ToolkitProblem

EPSILONS = (0.001, 0.003, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4)
WARMUPS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 48, 64, 96, 128)


class Tunable(NamedTuple):
    parameter: str
    grid: Callable[[Problem], Sequence[float]]


class BuiltIn(NamedTuple):
    """An agent's record.

    Attributes:
        place: Its class within `toolkit_agents`, which is imported only when asked for.
        about: What the board says that it is.
        by_default: Whether it joins the default table for a toolkit problem.
        colour: In every figure.
        for_bandits: Its class for the classical bandits, whose default table it then joins.
        explores: Whether it never stops exploring, so that its last kit is not one that it has settled on.
        arguments: For the class, before the problem.
        remote: Whether it stands for a user's own model, at an address that its parameters give.
        patience: The parameters that cannot change how it plays.
    """

    place: str
    about: str
    by_default: Callable[[ToolkitProblem], bool] = lambda problem: False
    colour: str | None = None
    for_bandits: str | None = None
    explores: bool = False
    tunable: Tunable | None = None
    arguments: tuple[Any, ...] = ()
    remote: bool = False
    patience: tuple[str, ...] = ()

    def maker(self, problem: Problem) -> Callable[..., Any]:
        place = self.place if isinstance(problem, ToolkitProblem) else self.for_bandits or self.place
        return partial(pkgutil.resolve_name(f"toolkit_agents.{place}"), *self.arguments)


def _always(problem: ToolkitProblem) -> bool:
    return True


def _small(problem: ToolkitProblem) -> bool:
    return isinstance(problem.fast_form, JointProblem)


def _plannable(problem: ToolkitProblem) -> bool:
    return _small(problem) and adp.work_per_decision(problem.table, 1) <= 1e6


def _has_ppo(problem: ToolkitProblem) -> bool:
    return shipped_policy("ppo", problem) is not None


_EPSILON = Tunable("epsilon", lambda problem: EPSILONS)
_WARMUP = Tunable("warmup", lambda problem: [n for n in WARMUPS if n <= max(12, problem.horizon // 16)])
_SPREAD = Tunable("spread", lambda problem: (0.01, 0.03, 0.1, 0.3, 1))
_MEMORY = Tunable("memory", lambda problem: (8, 16, 32, 64, 128, 256, 1024))
_SCALE = Tunable("scale", lambda problem: (0, 0.03, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1))
_BANDIT, _SHIPPED = "indices.bandits:Bandit", "learned.shipped:shipped_agent"
_GENERALIST = "learned.shipped:shipped_generalist"

BUILT_IN = {
    "gittins": BuiltIn(
        "indices.single_tool:SingleToolGittins",
        "The single tool with the highest Gittins index",
        for_bandits=f"{_BANDIT}Gittins",
    ),
    "am": BuiltIn(
        "heuristics.myopia:AdaptiveMyopia",
        "Adaptive myopia: the kit with the highest expected reward",
        _always,
        "#0072b2",
        f"{_BANDIT}Myopia",
    ),
    "hs": BuiltIn(
        "heuristics.harmonic:HarmonicSampling",
        "Harmonic sampling: as am, but ever more rarely it rents everything",
        _always,
        "#56b4e9",
        explores=True,
    ),
    "ts": BuiltIn(
        "heuristics.thompson:ThompsonSampling",
        "Thompson sampling",
        _always,
        "#009e73",
        f"{_BANDIT}Thompson",
        True,
    ),
    "bucb": BuiltIn(
        "heuristics.ucb:BayesianUCB",
        "The best kit of the most promising plausible hypothesis",
        _small,
        "#e69f00",
        tunable=_EPSILON,
    ),
    "bucbx": BuiltIn(
        "heuristics.ucb:BayesianUCBx",
        "Of the plausible hypotheses' best kits, the best on average",
        _small,
        "#8c564b",
        tunable=_EPSILON,
    ),
    "adp": BuiltIn(
        "heuristics.adp:ApproximateDP",
        "Approximate dynamic programming, one period ahead",
        _plannable,
        "#d55e00",
    ),
    "ssb": BuiltIn(
        "heuristics.set_based:SimpleSetBased",
        "Everything for a while, then the kit with the best average",
        _small,
        "#cc79a7",
        tunable=_WARMUP,
    ),
    "ideal": BuiltIn(
        "heuristics.myopia:Ideal", "As am, but shown every past state whole", _always, "#7f7f7f"
    ),
    "index": BuiltIn(
        "indices.myopia:IndexMyopia",
        "As am, with tools made cheaper by what they could teach",
        lambda problem: not _small(problem),
        "#9a9a00",
    ),
    "ids": BuiltIn("baselines.ids:InformationDirected", "Information-directed sampling", explores=True),
    "cts": BuiltIn("baselines.cts:CombinatorialThompson", "Combinatorial Thompson sampling", tunable=_SPREAD),
    "dts": BuiltIn("baselines.cts:DiscountedThompson", "As cts, but it forgets", tunable=_MEMORY),
    "sdcb": BuiltIn(
        "baselines.sdcb:DominantConfidenceBound", "Stochastically dominant confidence bounds", tunable=_SCALE
    ),
    "optimal": BuiltIn("solver.optimal:Optimal", "The solver's policy for each problem", colour="#000000"),
    "random": BuiltIn(
        "heuristics.uniform:RandomAgent", "Any kit", for_bandits="heuristics.uniform:RandomAgent"
    ),
    "llm": BuiltIn(
        "language:LanguageModel", "A language model", remote=True, patience=("timeout", "retries", "budget")
    ),
    "ppo": BuiltIn(
        _SHIPPED, "PPO on the posterior, trained for each problem", _has_ppo, "#6a3d9a", arguments=("ppo",)
    ),
    "ppo-counts": BuiltIn(
        _SHIPPED, "PPO on counts and means, trained for each problem", arguments=("ppo-counts",)
    ),
    "dqn": BuiltIn(_SHIPPED, "DQN on the posterior, trained for each problem", arguments=("dqn",)),
    "recurrent-ppo": BuiltIn(
        _SHIPPED, "PPO with an LSTM, trained for each problem", arguments=("recurrent-ppo",)
    ),
    "generalist": BuiltIn(
        _GENERALIST,
        "One network for all problems, taught by Q-values on generated ones",
        arguments=("generalist",),
    ),
    "recurrent-generalist": BuiltIn(
        _GENERALIST, "PPO with an LSTM, trained on generated problems", arguments=("recurrent-generalist",)
    ),
}
PAPER_AGENTS = ("am", "hs", "ts", "bucb", "bucbx", "adp", "ssb", "ideal")


def record_of(spec: str | None) -> BuiltIn | None:
    """That of the built-in agent which a spec names."""
    return BUILT_IN.get((spec or "").partition(":")[0])


def name_of_class(kind: type) -> str | None:
    """The short name of the built-in agent that is of exactly this class."""
    place = f"{kind.__module__.removeprefix('toolkit_agents.')}:{kind.__name__}"
    return next((name for name, record in BUILT_IN.items() if record.place == place), None)


def default_agents(problem: Problem) -> list[str]:
    """The agents that run on this problem in seconds."""
    if isinstance(problem, ToolkitProblem):
        return [name for name, record in BUILT_IN.items() if record.by_default(problem)]
    return [name for name, record in BUILT_IN.items() if record.for_bandits]
