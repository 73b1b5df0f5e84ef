"""Graded decisions: the estimate that they give, and where return was lost."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from toolkit_agents.solver.grading.exact import Accuracy
from toolkit_agents.solver.grading.grader import CAUSES
from toolkit_eval.results.statistics import estimate, half_width
from toolkit_eval.tables import Cell, Number, Table, margin
from toolkit_gym import Problem
from toolkit_gym.arrays import Floats
from toolkit_gym.worlds.base import Estimate

MISTAKE_COLUMNS = ["episode", "period", "choice", "best", "gap", "cost", "cause"]
COST_NOTE = "gap: the best kit's Q-value less the chosen kit's. cost: the gap, discounted to period 0."
CAUSE_NOTE = (
    "Against the best kit, one that pays more now explores too little, and one that teaches more, too much."
)


@dataclass(frozen=True, eq=False, repr=False)
class Grades:
    """Arrays have shape (episodes, periods), and kits are integers. Printing it shows a summary.

    Attributes:
        gaps: The best Q-value less the chosen kit's.
        causes: Places in `CAUSES`.
        returns: Each episode's estimate of the agent's expected return.
        optimum: The best Q-value at the start.
        accuracy: Of Q-values and gaps. `mean` is unbiased whatever it is.
        stake: How far an episode that was not seen could be from those that were.
    """

    problem: Problem
    choices: np.ndarray
    best_kits: np.ndarray
    gaps: Floats
    causes: np.ndarray
    returns: Floats
    optimum: float
    accuracy: Accuracy
    stake: float

    @property
    def episodes(self) -> int:
        return len(self.returns)

    @cached_property
    def _estimate(self) -> Estimate:
        return estimate(self.returns, self.stake)

    @property
    def mean(self) -> float:
        """The agent's expected return, if the truth was drawn from the prior and it saw only the log."""
        return self._estimate.mean

    @property
    def stderr(self) -> float:
        return self._estimate.stderr

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval of `mean`."""
        spread = half_width(self.stderr, self.episodes)
        return self.mean - spread, self.mean + spread

    @property
    def costs(self) -> Floats:
        """What each decision took off the return."""
        return self.gaps * self.problem.discount ** np.arange(self.problem.horizon)

    @property
    def worst_episode(self) -> int:
        return int(self.costs.sum(axis=1).argmax())

    @property
    def losses(self) -> dict[str, float]:
        """The mean return lost to each kind of mistake."""
        totals = np.bincount(self.causes.ravel(), self.costs.ravel(), len(CAUSES)) / self.episodes
        return dict(zip(CAUSES[1:], totals[1:].tolist(), strict=True))

    def mistakes(self, count: int = 5) -> list[list[Cell]]:
        """The costliest, as rows under `MISTAKE_COLUMNS`. Of those that are just alike, only the first."""
        costs, label = self.costs, self.problem.label
        _, first = np.unique(-costs.round(9), return_index=True)
        return [
            [
                *(int(number) for number in place),
                *(label(int(kits[place])) for kits in (self.choices, self.best_kits)),
                *(Number(amounts[place], ".4f") for amounts in (self.gaps, costs)),
                CAUSES[self.causes[place]],
            ]
            for place in zip(*np.unravel_index(first[:count], costs.shape), strict=True)
            if costs[place]
        ]

    @property
    def accuracy_note(self) -> str:
        if not self.accuracy.worst:
            return "The gaps are exact."
        typical, worst = (margin(error) for error in self.accuracy)
        return f"Gaps are typically off by under {typical}, and by {worst} in the worst of many trials."

    def to_json(self) -> dict[str, Any]:
        about = {key: getattr(self.problem, key) for key in ("fingerprint", "discount", "horizon")}
        found = {
            key: getattr(self, key) for key in ("episodes", "mean", "stderr", "interval", "optimum", "losses")
        }
        return (
            {"format": 1, "problem": self.problem.name}
            | about
            | found
            | {"accuracy": self.accuracy._asdict()}
        )

    def __repr__(self) -> str:
        problem, losses = self.problem, {f"lost: {cause}": loss for cause, loss in self.losses.items()}
        rows: list[list[Cell]] = [
            [label, Number(amount, ".4f"), ""]
            for label, amount in {"expected return": self.mean, "optimum": self.optimum, **losses}.items()
        ]
        rows[0][2] = margin(half_width(self.stderr, self.episodes))
        title = f"Problem {problem.name}, discount {problem.discount}, {problem.horizon} periods"
        summary = Table(f"{title}: {self.episodes:,} episodes", ["", "mean", "±"], rows, [self.accuracy_note])
        return (
            f"{summary}\n\n{Table('The costliest mistakes', MISTAKE_COLUMNS, self.mistakes(), [COST_NOTE])}"
        )


def losses_table(title: str, losses: Mapping[str, Mapping[str, float]], style: str = ".4f") -> Table:
    rows: list[list[Cell]] = [
        [name, *(Number(loss, style) for loss in (*by_cause.values(), sum(by_cause.values())))]
        for name, by_cause in losses.items()
    ]
    return Table(title, ["agent", *CAUSES[1:], "in all"], rows, [CAUSE_NOTE])
