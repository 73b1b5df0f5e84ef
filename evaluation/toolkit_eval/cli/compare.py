"""toolkit-gym compare"""

import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from toolkit_eval.cli import options


def command(
    problem: options.ProblemName = "2-2",
    agents: options.AgentSpecs = None,
    discount: options.Discount = None,
    horizon: options.Horizon = None,
    cost: options.Cost = None,
    truth: options.TruthText = None,
    episodes: options.Episodes = 10_000,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    by_hypothesis: Annotated[
        bool, typer.Option("--by-hypothesis", help="Add returns by hypothesis, and each agent's worst case.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Rank agents by discounted return on the same episodes."""
    from toolkit_eval.harness import Run, complete
    from toolkit_eval.standings import hypothesis_table
    from toolkit_gym import load_problem

    with redirect_stdout(sys.stderr):  # agents may print
        loaded = load_problem(problem, discount=discount, horizon=horizon, cost=cost)
        run = Run(loaded, agents, episodes=episodes, seed=seed, truth=truth)
        [result] = complete([run], options.worker_count(workers), progress=True)
    if json:
        options.print_json(result.to_json())
    else:
        print(result)
        if by_hypothesis:
            print(f"\n{hypothesis_table(result)}")
    for name, failure in result.failures.items():
        print(f"Error: {name} failed\n{failure.details}{failure.message}", file=sys.stderr)
    if result.failures:
        raise typer.Exit(1)
