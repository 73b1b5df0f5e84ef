"""Train the shipped baselines one after another, and store their weights in the package.

Runs go to a folder, `runs/learned` by default. Those already finished there are kept, so this can be
stopped and started again. Only seed 0 is shipped; benchmarks/learned.py reports the spread over others.
"""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from toolkit_agents.learned.shipped import BASELINES, GENERALISTS, WEIGHTS
from toolkit_eval.training import train
from toolkit_eval.training.folder import RunFolder
from toolkit_gym import load_problem
from toolkit_gym.problems.catalogue import PAPER_DISCOUNTS, PAPER_PROBLEMS


def main(
    baselines: Annotated[list[str] | None, typer.Argument(help="By default all.")] = None,
    seed: int = 0,
    runs: Path = Path("runs/learned"),
) -> None:
    for baseline in baselines or [*BASELINES, *GENERALISTS]:
        for stem, algorithm, problem, changes in jobs(baseline, seed):
            folder = RunFolder(runs / f"{stem}_seed{seed}")
            if not folder.read_progress().finished:
                train(algorithm, problem, folder.path, progress=False, seed=seed, **changes)
            record = folder.read_progress()
            print(f"{folder.path.name}: {record.cpu_seconds:.0f} CPU seconds, {record.best}", flush=True)
            if seed == 0:
                shutil.copyfile(folder.policy, WEIGHTS / f"{stem}.npz")


def jobs(baseline, seed):
    if baseline in GENERALISTS:
        yield baseline, GENERALISTS[baseline], "all", {}
        return
    algorithm, observation = BASELINES[baseline]
    for discount in PAPER_DISCOUNTS if (baseline, seed) == ("ppo", 0) else [0.96]:
        for name in PAPER_PROBLEMS:
            problem = load_problem(name, discount=discount)
            yield f"{baseline}_{name}_{discount}", algorithm, problem, {"observation": observation}


if __name__ == "__main__":
    typer.run(main)
