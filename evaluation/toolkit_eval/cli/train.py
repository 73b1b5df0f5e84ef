"""toolkit-gym train"""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from toolkit_eval.cli import options


def command(
    algorithm: Annotated[
        str, typer.Argument(metavar="ALGORITHM", help="ppo, dqn, recurrent-ppo or generalist.")
    ],
    problem: Annotated[
        str,
        typer.Argument(
            metavar="PROBLEM", help="A problem, as for compare; or families: all, or needle,toll."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or an unfinished run to resume.")],
    discount: options.Discount = None,
    horizon: options.Horizon = None,
    cost: options.Cost = None,
    observation: Annotated[
        str | None,
        typer.Option(help="belief, counts, history or raw. The default suits the algorithm and the problem."),
    ] = None,
    reward: Annotated[
        str | None, typer.Option(help="shaped or raw. By default shaped only if the observation is belief.")
    ] = None,
    steps: Annotated[int | None, typer.Option(help="Periods to train for. By default a few million.")] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes the run. By default 0.")] = None,
    more: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Any other setting, such as learning_rate=0.001."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Train an agent on one problem, or on a family."""
    from toolkit_agents.loading.specs import parse_parameters
    from toolkit_eval.training.run import train_with
    from toolkit_eval.training.validation import subject_of
    from toolkit_gym import Problem, load_problem

    changed = {"--discount": discount, "--horizon": horizon, "--cost": cost}
    same = [str(word) for pair in changed.items() if pair[1] is not None for word in pair]
    if isinstance(loaded := subject_of(problem), Problem):
        loaded = load_problem(loaded, discount=discount, horizon=horizon, cost=cost)
    elif same:
        raise options.bad_input(f"a family's problems have their own settings; leave out {same[0]}")
    named = {"observation": observation, "reward": reward, "steps": steps, "seed": seed}
    changes = parse_parameters(",".join(more or [])) | {k: v for k, v in named.items() if v is not None}
    try:
        record = train_with(algorithm, loaded, out, changes, progress=True)
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from the last checkpoint.", file=sys.stderr)
        raise
    best = record.best
    if json:
        options.print_json(record.model_dump() | {"folder": str(out), "best": best.model_dump()})
        return
    folder = str(out) if len(out.parts) > 1 else f"./{out}"
    if isinstance(loaded, Problem):
        subject, scoring = f"{loaded.name} at discount {loaded.discount}", ["compare", problem, *same]
        scale = "" if best.gap is None else f"; the optimum is {best.mean + best.gap:.5g}"
    else:
        subject, scoring = (
            f"the families {loaded.name}",
            ["benchmark", "unseen-v0", "--out", f"{folder}-scores"],
        )
        scale = ", where 0 is the best fixed kit and 100 is knowing the truth"
    print(f"Trained {algorithm} on {subject} in {record.cpu_seconds:.0f} CPU seconds.")
    if isinstance(loaded, Problem) and loaded.discount == 1:
        print(f"It learned with discount {loaded.planning_discount:.6g}, and was validated on the plain sum.")
    print(f"Best on validation, at step {best.steps:,}: {best.mean:.5g} (s.e. {best.stderr:.2g}){scale}.")
    print(f"Score it:    {shlex.join(['toolkit-gym', *scoring, '--agent', folder])}")
    print(f"See curves:  {shlex.join(['tensorboard', '--logdir', folder])}")
