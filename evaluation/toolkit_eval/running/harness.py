"""`compare`: agents face the same hypotheses and states, and are ranked by discounted return."""

import itertools
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

import numpy as np

from toolkit_agents.loading.specs import AgentSpec, resolve
from toolkit_agents.recorded import Choices
from toolkit_agents.registry import default_agents
from toolkit_agents.rollout import Columns
from toolkit_agents.solver import known_bracket
from toolkit_eval.results.agent_result import AgentResult, Optimum
from toolkit_eval.results.comparison import Comparison
from toolkit_eval.results.failure import Failure
from toolkit_eval.running.blocks import Block, Outcome, ProbeMaker
from toolkit_eval.running.entrant import Entrant, Turn
from toolkit_eval.running.shared_state import SharedState
from toolkit_eval.running.workers import MOST_WORKERS, executor_for, run_at_once, run_blocks
from toolkit_gym import InputError, Problem, Truth, checks, load_problem
from toolkit_gym.errors import BadSpec
from toolkit_gym.progress import progress_bar
from toolkit_gym.worlds.making import world_of

MOST_EPISODES = 20_000_000
SEEDS = 2**64
MOST_KEPT = 500_000  # decisions of one agent, in a run that keeps them all
MOST_CURVES = 100_000  # episodes of a run that keeps what a report needs for error bands
INTERRUPTED = Failure("it was interrupted")
SHARED_COLUMNS = ("control", "weights", "hypotheses")  # the same for every agent

Agents = Sequence[Any] | Mapping[str, Any] | None


def compare(
    problem: Problem | str | os.PathLike[str] = "2-2",
    agents: Agents = None,
    *,
    episodes: int = 10_000,
    seed: int = 0,
    workers: int | Executor = 1,
    concurrency: int = 1,
    truth: Truth | str | None = None,
    bellman: bool = False,
    progress: bool = True,
) -> Comparison:
    """Run agents on the same episodes.

    Args:
        problem: A `Problem`, or anything that `load_problem` takes.
        agents: Specs, classes or agents, in a list or under names in a dictionary. By default, the
            built-in agents that suit the problem.
        workers: A number of processes, or an executor. Results are the same for any.
        concurrency: For a plain `Agent` that waits, how many episodes to play at once, on threads.
        truth: How states are really drawn; by default, from a hypothesis drawn from the prior.
        bellman: Whether to add each agent's Bellman-gap estimate. This solves the problem if need be.
        progress: Whether a long run shows a bar on standard error.

    An agent that raises is left out with a warning, and listed in the result's `failures`. So is one of
    yours that Ctrl-C stops, if others have finished.
    """
    run = Run(
        problem,
        agents,
        episodes=episodes,
        seed=seed,
        truth=truth,
        bellman=bellman,
        concurrency=concurrency,
        curves=True,
    )
    result = complete_or_salvage(run, workers, progress)
    for name, failure in result.failures.items():
        warnings.warn(
            f"{name} failed: {failure.message}\n{failure.details}".strip(), RuntimeWarning, stacklevel=2
        )
    return result


def complete_or_salvage(run: "Run", workers: int | Executor | None, progress: bool) -> Comparison:
    """Ctrl-C fails an agent that may have hung, if others have finished. Otherwise it is an ordinary one."""
    try:
        return complete([run], workers, progress)[0]
    except KeyboardInterrupt:
        unfinished = run.unfinished
        finished = run.agents.keys() - run.failures.keys() - set(unfinished)
        if not finished or all(run.agents[name].turn == Turn.BUILT_IN for name in unfinished):
            raise
        run.failures |= dict.fromkeys(unfinished, INTERRUPTED)
        return run.result()


def complete(runs: Sequence["Run"], workers: int | Executor | None, progress: bool) -> list[Comparison]:
    play_all(runs, workers, progress)
    return [run.result() for run in runs]


def play_all(runs: Sequence["Run"], workers: int | Executor | None, progress: bool) -> None:
    """Play what is left of several runs, through one set of workers."""
    owners: dict[int, Run] = {}

    def blocks(*turns: Turn) -> Iterator[Block]:
        for turn, run in itertools.product(turns, runs):
            for block in run.blocks(turn):
                owners[id(block)] = run
                yield block

    total = sum(block.count for run in runs for block in run.blocks())
    concurrency = max((run.concurrency for run in runs), default=1)
    watched = [(run, block, SharedState(block.agent.load())) for run in runs for block in run.first_singles()]
    with executor_for(workers) as executor, progress_bar(total, progress, "playing") as advance:
        for block, outcome in itertools.chain(
            run_blocks(blocks(Turn.BUILT_IN, Turn.USERS), executor),
            # A check for leaks needs the process to itself.
            run_blocks((block for block in blocks(Turn.SINGLY) if block.checked or concurrency == 1), None),
            run_at_once(blocks(Turn.SINGLY), concurrency),
        ):
            run = owners.pop(id(block))
            if run.keep and isinstance(outcome, Outcome):
                run.keep(block, outcome)
            run.add(block, outcome)
            advance(block.count)
    for run, block, before in watched:
        if block.agent.name not in run.failures and (leak := block.leak_since(before)):
            run.add(block, leak)


class Run:
    """One comparison in progress: it hands out blocks, and takes their outcomes in any order.

    Bad input is refused here, before any work starts. A `held_out` run, for tuning, plays episodes that
    no ordinary seed gives. In a `graded` one, each decision counts: users' agents play one episode at a
    time, and are checked for leaks only if the run is `checked`.

    Attributes:
        keep: Called with each block that is played, to save it.
        seconds: The CPU time of the blocks so far.
    """

    def __init__(
        self,
        problem: Problem | str | os.PathLike[str],
        agents: Agents,
        *,
        episodes: int,
        seed: int,
        truth: Truth | str | None = None,
        probes: Sequence[ProbeMaker] = (),
        held_out: bool = False,
        bellman: bool = False,
        concurrency: int = 1,
        graded: bool = False,
        checked: bool = True,
        curves: bool = False,
    ) -> None:
        self.episodes = checks.whole_number(episodes, "episodes", most=MOST_EPISODES)
        self.seed = checks.whole_number(seed, "seed", least=0, most=SEEDS - 1) + held_out * SEEDS
        self.concurrency = checks.whole_number(concurrency, "concurrency", most=MOST_WORKERS)
        self.problem = load_problem(problem)
        self.truth = Truth.parse(truth) if isinstance(truth, str) else truth
        self.failures: dict[str, Failure] = {}
        self.keep: Callable[[Block, Outcome], None] | None = None
        self.agents: dict[str, Entrant] = {}
        self.seconds, self._curves = 0.0, curves and self.episodes <= MOST_CURVES
        self._world, self._graded, self._checked = world_of(self.problem, self.truth), graded, checked
        self.samples = (False, True) if self._world.top_up else (False,)  # whether each is of top-ups
        self._shared: tuple[Columns, Columns] = {}, {}
        decisions = len(self.samples) * self.episodes * self.problem.horizon
        for spec in _named_specs(agents, self.problem):
            try:
                self.agents[spec.name] = Entrant(spec, self.problem, decisions, concurrency > 1, graded)
            except (Exception, SystemExit) as error:
                self.failures[spec.name] = failure_to_build(spec, error)
        self.probes, self._stakes = (*probes, *[Choices] * (decisions <= MOST_KEPT)), self._world.stakes
        if bellman or graded:
            from toolkit_eval.running.bellman import gap_meter, prepare  # it loads the solver

            self._stakes = self._stakes._replace(graded=prepare(self._world))
            self.probes += (gap_meter,)

    def blocks(self, turn: Turn | None = None) -> Iterator[Block]:
        """Those that are still to be played; with a turn, by the agents whose turn that is."""
        for name, entrant in self.agents.items():
            for top_up in self.samples if turn in (None, entrant.turn) else ():
                for start, count, singly in entrant.pieces_left(top_up, self.episodes):
                    if name not in self.failures:
                        yield self.block(name, top_up, start, count, singly)

    def block(self, name: str, top_up: bool, start: int, count: int, singly: bool) -> Block:
        is_checked = self.agents[name].is_users and (not singly or (self._checked and not (start or top_up)))
        what = self.problem, self.truth, self.agents[name].spec, self.seed
        return Block(
            *what, start, count, self.probes, top_up, self.episodes * is_checked, singly, self._curves
        )

    def first_singles(self) -> list[Block]:
        """The first block of each agent that plays singly and is checked for leaks."""
        firsts = (self.block(name, False, 0, 1, True) for name, agent in self.agents.items() if agent.singly)
        return [block for block in firsts if block.checked]

    def rehearse(self) -> None:
        """Have each agent decide once, to load or compile its kernels. It starts where play ends."""
        blank = np.zeros((2, *self.problem.observation_space.shape), np.float32)
        for entrant in reversed([entrant for entrant in self.agents.values() if not entrant.sees_states]):
            with suppress(Exception):  # play will tell of any fault
                (agent := entrant.spec.build(self.problem)).reset(np.random.default_rng(0))
                agent.update(agent.act(blank), cast(Any, np.zeros(2)), blank)

    @property
    def unfinished(self) -> list[str]:
        return list(dict.fromkeys(block.agent.name for block in self.blocks()))

    def add(self, block: Block, outcome: Outcome | Failure) -> None:
        if isinstance(outcome, Failure):
            self.failures.setdefault(block.agent.name, outcome)
            return
        entrant, self.seconds = self.agents[block.agent.name], self.seconds + outcome.seconds
        for key, values in outcome.columns.items():
            columns = (self._shared if key in SHARED_COLUMNS else entrant.columns)[block.top_up]
            if key not in columns:
                columns[key] = np.zeros((self.episodes, *values.shape[1:]), values.dtype)
            elif values.itemsize > columns[key].itemsize:  # a longer text
                columns[key] = columns[key].astype(values.dtype)
            columns[key][block.start : block.start + block.count] = values
        if self._graded or entrant.waits:  # its chance lies out of our sight
            entrant.columns[block.top_up]["certain"][block.start : block.start + block.count] = False
        entrant.played(block, outcome.period_totals)

    def result(self) -> Comparison:
        results = [
            AgentResult(
                name=name,
                parameters=entrant.parameters,
                sees_states=entrant.sees_states,
                columns=entrant.columns[0] | self._shared[0],
                # Summing in a fixed order keeps even the last digit independent of the workers.
                period_means=np.sum([totals for _, totals in sorted(entrant.period_totals.items())], axis=0)
                / sum(sample["weights"].sum() for sample in self._shared if sample),
                top_ups=entrant.columns[1] | self._shared[1],
                stakes=self._stakes,
                built_in=entrant.built_in,
            )
            for name, entrant in self.agents.items()
            if name not in self.failures
        ]
        bracket = known_bracket(self.problem) if self._world.follows_prior else None
        return Comparison(
            problem=self.problem,
            truth=self.truth,
            episodes=self.episodes,
            seed=self.seed,
            agents={result.name: result for result in results},
            failures=self.failures,
            hypothesis_names=self._world.hypothesis_names,
            clairvoyant=self._world.clairvoyant,
            optimum=Optimum(bracket.lower, bracket.upper) if bracket else None,
            specs={name: entrant.spec for name, entrant in self.agents.items()},
        )


def failure_to_build(spec: AgentSpec, error: BaseException) -> Failure:
    """A fault in a user's code fails that agent alone. A mistake in naming an agent is the caller's error."""
    if spec.is_ours or isinstance(error, BadSpec):
        raise error
    return Failure.of(error)


def _named_specs(agents: Agents, problem: Problem) -> list[AgentSpec]:
    if isinstance(agents, Mapping):
        specs = [replace(resolve(agent, problem), name=str(name)) for name, agent in agents.items()]
    else:
        listed = default_agents(problem) if agents is None else agents
        specs = [
            resolve(agent, problem) for agent in (listed if isinstance(listed, list | tuple) else [listed])
        ]
    if not specs:
        raise InputError("expected at least one agent")
    checks.names([spec.name for spec in specs], "agents' names", len(specs))
    return specs
