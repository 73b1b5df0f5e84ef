"""Every simulation in the paper, and those that we add."""

from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

from toolkit_agents.learned.shipped import BASELINES, shipped_policy
from toolkit_agents.registry import PAPER_AGENTS
from toolkit_eval import tuning
from toolkit_eval.results.comparison import Comparison
from toolkit_eval.running.harness import Run, complete
from toolkit_gym import IndependentProblem, JointProblem, load_problem
from toolkit_gym.problems.catalogue import PAPER_DISCOUNTS, PAPER_PROBLEMS
from toolkit_gym.problems.toolkit import toolkit_problem

SCENARIOS = [(name, discount) for name in PAPER_PROBLEMS for discount in PAPER_DISCOUNTS]

# Section 7's truths for Problem 1-3. The first is mended: as printed, it sums to 0.95.
MISSPECIFIED = {
    "outside the hypotheses": "distribution:0.8,0.15,0.025,0.025",
    "alternating": "alternating:0.8,0,0.2,0/0,0.8,0,0.2",
    "switching": "switching:12/34:stay=0.99",
}

# Runs behind the prose's figures: problem, discount, truth and agents. BUCB's ε is stated; the warm-ups are
# not, and are fitted.
CLAIM_RUNS = {
    "123": ("2-3", 0.99, "hypothesis:123", ["am", "bucb:epsilon=0.05", "bucbx", "ts"]),
    "3": ("2-3", 0.99, "hypothesis:3", ["bucb:epsilon=0.05", "ts"]),
    "0": ("2-3", 0.99, "hypothesis:0", ["ssb:warmup=6"]),
    "34": ("2prime-3", 0.9, "hypothesis:34", ["ssb:warmup=2", "ideal"]),
    "prior": ("2-2", 0.99, None, ["ssb:warmup=4"]),
}


@dataclass(frozen=True)
class Sizes:
    """Episodes in each kind of simulation. The defaults are the paper's."""

    main: int = 10_000
    tuning: int = tuning.EPISODES
    fixed_hypothesis: int = 250
    robustness: int = 1000


QUICK = Sizes(main=200, tuning=20, fixed_hypothesis=20, robustness=100)


@dataclass(frozen=True)
class Experiments:
    main: dict[tuple[str, float], Comparison]  # the paper's eight agents in each scenario
    added: dict[tuple[str, float], Comparison]  # ours, on the same episodes
    tuning: dict[tuple[str, float], Comparison]
    fixed: dict[tuple[str, str], Comparison]  # by problem and hypothesis, at discount 0.99
    wrong_prior: dict[tuple[float, str], Comparison]  # Problem 2prime-3, by discount and truth
    misspecified: dict[str, Comparison]
    claims: dict[str, Comparison]


def paper_table(name: str, discount: float = 0.99) -> JointProblem:
    return toolkit_problem(load_problem(name, discount=discount), "the paper").table


def table_1_problem(prior: float = 0.9) -> JointProblem:
    """The safe tool teaches nothing about the risky one. That one rarely pays, with chance `prior`."""
    return JointProblem(
        [[5, 10], [5, 1]], [[0.1, 0.9], [0.9, 0.1]], [prior, 1 - prior], cost=1, name="table-1"
    )


def run_experiments(
    sizes: Sizes, extended: bool, seed: int, workers: int | Executor, progress: bool
) -> Experiments:
    def run(
        name: str, discount: float, episodes: int, truth: str | None = None, agents: Any = PAPER_AGENTS
    ) -> Run:
        problem, curves = load_problem(name, discount=discount), discount == 0.99 and truth is None
        return Run(problem, agents, episodes=episodes, seed=seed, truth=truth, curves=curves)

    groups: dict[str, dict[Any, Run]] = {
        "main": {scenario: run(*scenario, sizes.main) for scenario in SCENARIOS},
        "added": {
            scenario: run(*scenario, sizes.main, agents=_added(*scenario, extended)) for scenario in SCENARIOS
        },
        "tuning": {
            (name, discount): tuning.tuning_run(
                load_problem(name, discount=discount), list(tuning.TUNABLE), sizes.tuning, 0
            )
            for name, discount in SCENARIOS
        },
        "fixed": {
            (name, hypothesis): run(name, 0.99, sizes.fixed_hypothesis, f"hypothesis:{hypothesis}")
            for name in PAPER_PROBLEMS
            for hypothesis in paper_table(name).hypothesis_names
        },
        "wrong_prior": {
            (discount, label): run("2prime-3", discount, sizes.robustness, truth)
            for discount in (0.99, 0.9)
            for label, truth in (("the prior", None), ("hypothesis 34", "hypothesis:34"))
        },
        "misspecified": {
            label: run("1-3", 0.99, sizes.robustness, truth) for label, truth in MISSPECIFIED.items()
        },
        "claims": {
            label: run(name, discount, sizes.main, truth, agents)
            for label, (name, discount, truth, agents) in CLAIM_RUNS.items()
        },
    }
    results = complete([run for group in groups.values() for run in group.values()], workers, progress)
    for result in results:
        result.raise_failures()
    in_order = iter(results)
    return Experiments(**{field: {key: next(in_order) for key in group} for field, group in groups.items()})


def _added(name: str, discount: float, extended: bool) -> list[str]:
    problem = load_problem(name, discount=discount)
    agents = [baseline for baseline in BASELINES if shipped_policy(baseline, problem)]
    agents += ["index"] * isinstance(problem, IndependentProblem)
    return agents + ["adp:depth=2", "optimal"] * extended
