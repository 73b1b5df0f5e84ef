"""`collect`: an agent's histories on many problems, with every decision labelled by the optimum."""

import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from toolkit_agents import Posterior
from toolkit_agents.rollout import Columns, Probe
from toolkit_agents.solver.grading.oracle import Oracle, gradable, oracle_of, rough_oracle
from toolkit_eval.results.failure import Failure
from toolkit_eval.running.blocks import Block, Outcome, episode_keys
from toolkit_eval.running.harness import SEEDS, Run, play_all
from toolkit_gym import InputError, Problem, ToolkitProblem, checks, load_problem, store
from toolkit_gym.arrays import Floats, Ints, Observations
from toolkit_gym.problems.catalogue import Naming
from toolkit_gym.problems.kits import first_best
from toolkit_gym.worlds.toolkit import toolkit_world

MOST_BYTES = 8 << 30


def collect(
    problems: Naming | Iterable[Naming],
    agent: Any,
    *,
    episodes: int = 100,
    seed: int = 0,
    rough: bool = False,
    workers: int | Executor = 1,
    concurrency: int = 1,
    progress: bool = True,
) -> dict[str, np.ndarray]:
    """Play an agent on each problem, and label what it met. A problem is solved when it is first used.

    Args:
        problems: Anything that `load_problem` takes, or a list of those with equally many tools.
        agent: One agent, as `compare` takes it.
        episodes: For each problem.
        rough: Whether to label from a coarse grid, which takes a twentieth of a second and not seconds.
        workers: A number of processes, or an executor, to solve and to play. Results are the same for any.

    Returns arrays with one row for each episode, problem by problem. Periods past a horizon hold zeros.

        actions, observations, rewards: By period. An observation is what that period's action showed.
        q_values: By period and kit, before that period's action. Kit k has tool i as bit i.
        optimal_kits: By period, the kit with the highest Q-value.
        best_kits: The kit that is best under the episode's true hypothesis.
        problems, names, lengths, discounts: The problem's place in the list, and its own three.
    """
    listed = [problems] if isinstance(problems, str | os.PathLike | Mapping | Problem) else problems
    loaded = [gradable(load_problem(problem), "collect") for problem in listed]
    episodes, seed = (
        checks.whole_number(episodes, "episodes"),
        checks.whole_number(seed, "seed", 0, SEEDS - 1),
    )
    data, runs, failures = _empty(loaded, episodes), [], dict[str, Failure]()
    labels = partial(_Labels, rough_oracle if checks.flag(rough, "rough") else oracle_of)
    listings = Counter[str]()
    for place, problem in enumerate(loaded):
        # Problems share no draws, even across calls. One that is listed again gets new episodes.
        own_seed = int(store.digest([seed, problem.fingerprint, listings[problem.fingerprint]]), 16) % SEEDS
        listings[problem.fingerprint] += 1
        run = Run(
            problem, [agent], episodes=episodes, seed=own_seed, probes=[labels], concurrency=concurrency
        )
        run.samples, run.keep = (
            (False,),
            partial(_keep, data, place * episodes),
        )  # top-ups would bias the data
        failures |= run.failures
        run.failures = failures  # all stop when one fails
        runs.append(run)
    play_all(runs, workers, progress)
    for name, failure in failures.items():
        raise InputError(f"{name} failed: {failure.message}\n{failure.details}".strip())
    return data


def _empty(problems: list[ToolkitProblem], episodes: int) -> dict[str, np.ndarray]:
    if not problems:
        raise InputError("expected at least one problem")
    first = problems[0]
    for other in problems:
        if (other.n_tools, other.observation_width) != (first.n_tools, first.observation_width):
            raise InputError(
                f"{first.name} and {other.name} differ in their spaces' sizes; collect them apart"
            )
    steps = len(problems) * episodes, max(problem.horizon for problem in problems)
    layout: dict[str, tuple[tuple[int, ...], Any]] = {
        "observations": ((*steps, first.observation_width), np.float32),
        "actions": ((*steps, first.n_tools), np.int8),
        "rewards": (steps, np.float64),
        "q_values": ((*steps, first.full_kit + 1), np.float64),
        "optimal_kits": (steps, np.int64),
        "best_kits": (steps[:1], np.int64),
    }
    if (
        size := sum(math.prod(shape) * np.dtype(kind).itemsize for shape, kind in layout.values())
    ) > MOST_BYTES:
        raise InputError(
            f"these data would take {size >> 30:,} GB, over {MOST_BYTES >> 30}; collect them in parts"
        )
    rows = [(place, p.name, p.horizon, p.discount) for place, p in enumerate(problems)]
    about = zip(("problems", "names", "lengths", "discounts"), zip(*rows, strict=True), strict=True)
    return {key: np.zeros(*form) for key, form in layout.items()} | {
        key: np.repeat(column, episodes) for key, column in about
    }


def _keep(data: dict[str, np.ndarray], first_row: int, block: Block, outcome: Outcome) -> None:
    rows = slice(first_row + block.start, first_row + block.start + block.count)
    for key in _Labels.KEYS:
        data[key][rows, : block.problem.horizon] = outcome.columns.pop(key)
    world = toolkit_world(block.problem, None)
    truths = next(world.path(episode_keys(block.seed, block.start, block.count)))
    data["best_kits"][rows] = world.model.best_kits_under(truths)


class _Labels(Probe):
    KEYS = "observations", "actions", "rewards", "q_values", "optimal_kits"

    def __init__(self, solve: Callable[[Problem, str], Oracle], problem: Problem, episodes: int) -> None:
        self._oracle = solve(problem, "collect")
        self._posterior, self._periods = (
            Posterior(self._oracle.problem, episodes),
            list[tuple[np.ndarray, ...]](),
        )

    def record(self, period: int, kits: Ints, observations: Observations, rewards: Floats) -> None:
        problem, values = self._oracle.problem, self._oracle.q_values(period, self._posterior.beliefs)
        ties = problem.tie_tolerance * float(problem.period_weights.sum())
        optimal = first_best(np.array(values.T, order="C"), np.arange(values.shape[1]), ties)
        self._periods.append((observations.copy(), problem.actions_of(kits), rewards.copy(), values, optimal))
        self._posterior.update(observations)

    def columns(self) -> Columns:
        return dict(
            zip(self.KEYS, (np.stack(x, axis=1) for x in zip(*self._periods, strict=True)), strict=True)
        )
