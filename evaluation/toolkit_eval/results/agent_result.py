"""One agent's episodes, and the estimates that come from them."""

import json
import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from toolkit_agents.rollout import Columns
from toolkit_eval.results.statistics import estimate, half_width, scores
from toolkit_gym.arrays import Floats
from toolkit_gym.worlds.base import Estimate, Stakes


def checkpoints(horizon: int) -> list[int]:
    """Up to 12 periods, from the first to the last, at ever wider steps."""
    return sorted({round(horizon ** (step / 11)) - 1 for step in range(12)})


class Optimum(NamedTuple):
    """Certified bounds on the best return that any agent can expect."""

    lower: float
    upper: float


@dataclass(frozen=True, eq=False, repr=False)
class AgentResult:
    """One agent's episodes.

    Attributes:
        columns: Arrays with one entry for each episode. `expected` is the return with each reward
            replaced by its mean under the truth, `control` is the episode's luck, `last_choices` is the
            last kit as an integer, `settled` is the period from which it was kept, and `hits` says
            whether it is best under the truth. A small run also has `choices`, with every period's kit,
            and `so_far` is `expected` up to each of the `checkpoints`.
        period_means: The average undiscounted reward in each period, by its mean under the truth.
        top_ups: The same columns for the episodes that were added to play rare hypotheses, if any were.
        stakes: None in a result that was stored in format 1, which keeps the figures that it had.
        built_in: The short name of the built-in agent that this is, whatever it is called here.
    """

    name: str
    parameters: dict[str, Any]
    sees_states: bool
    columns: Columns
    period_means: Floats
    top_ups: Columns = field(default_factory=dict)
    stakes: Stakes | None = None
    built_in: str | None = None

    @property
    def returns(self) -> Floats:
        """Each episode's realised discounted return."""
        return self.columns["returns"]

    def with_top_ups(self, column: str) -> np.ndarray:
        """A column as one row, with that of the top-ups as a second if there are any."""
        return np.stack([sample[column] for sample in (self.columns, self.top_ups) if sample])

    @property
    def scores(self) -> Floats:
        """Each episode's expected return less its luck: the same mean as `returns`, with less noise."""
        return (
            self._less_luck("expected") if self.stakes else self.columns["expected"] - self.columns["control"]
        )

    def _less_luck(self, column: str) -> Floats:
        values, weights, luck, hypotheses = map(
            self.with_top_ups, (column, "weights", "control", "hypotheses")
        )
        return scores(values, weights, luck, hypotheses, self.stakes.chances if self.stakes else ())

    @cached_property
    def stake(self) -> float:
        """How far an episode that was not seen could be from those that were.

        It is 0 if every episode must go alike: the agent drew nothing, and what it was shown was certain.
        """
        if self.stakes is None or (
            self.with_top_ups("certain").all() and not np.ptp(self.with_top_ups("returns"))
        ):
            return 0.0
        return self.stakes.lasting

    @cached_property
    def _score(self) -> Estimate:
        return self._raw if self.stakes and not self.stake else estimate(self.scores, self.stake)

    @property
    def mean(self) -> float:
        return self._score.mean

    @property
    def stderr(self) -> float:
        return self._score.stderr

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval of `mean`."""
        margin = half_width(self.stderr, len(self.returns))
        return self.mean - margin, self.mean + margin

    @cached_property
    def _raw(self) -> Estimate:
        stake = self.stake + self.stakes.passing if self.stakes and self.stake else 0
        return estimate(self._weighted("returns"), stake)

    def _weighted(self, column: str) -> Floats:
        return (
            scores(self.with_top_ups(column), self.with_top_ups("weights"))
            if self.top_ups
            else self.columns[column]
        )

    @property
    def raw_mean(self) -> float:
        """The plain average of `returns`, which is the paper's estimator; with top-ups, the weighted one."""
        return self._raw.mean

    @property
    def raw_stderr(self) -> float:
        return self._raw.stderr

    @cached_property
    def bellman(self) -> Estimate | None:
        """The return estimated from Bellman gaps, if asked for. It takes the agent to be honest."""
        if self.sees_states or "bellman" not in self.columns:
            return None
        if self.stakes is None:
            return estimate(self.columns["bellman"])
        return estimate(self.bellman_scores, self.stakes.graded) if self.stake else self._score

    @property
    def bellman_scores(self) -> Floats:
        return self._weighted("bellman")

    @property
    def tokens(self) -> int | None:
        return int(self.with_top_ups("tokens").sum()) if "tokens" in self.columns else None

    @property
    def unreadable(self) -> int | None:
        """How many of its replies named no kit, and so rented nothing."""
        return int(self.with_top_ups("unreadable").sum()) if "unreadable" in self.columns else None

    def transcripts(self) -> list[Any]:
        """Each episode's, and then each top-up's. That of `llm` has each period's "prompt" and "reply"."""
        texts = (text for sample in (self.columns, self.top_ups) for text in sample.get("transcript", ()))
        return [json.loads(text or b"[]") for text in texts]

    @property
    def hit_rate(self) -> float:
        """The share of episodes whose last kit is best under the truth.

        NaN where a target ends the episode, as the last arm is then the lucky one and not the chosen one.
        """
        return float(self.columns["hits"].mean()) if self.cut_off is None else math.nan

    @property
    def cut_off(self) -> int | None:
        """How many episodes the horizon ended short of the target; None where there is no target."""
        return int(self.columns["cut_off"].sum()) if "cut_off" in self.columns else None

    def __repr__(self) -> str:
        return f"<{self.name}: {self.mean:.6g}, standard error {self.stderr:.2g}>"

    def lead_over(self, rival: "AgentResult") -> Estimate:
        return estimate(self.scores - rival.scores, max(self.stake, rival.stake) * (self is not rival))
