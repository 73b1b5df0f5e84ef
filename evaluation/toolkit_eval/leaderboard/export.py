"""Entries in the forms that pandas and rliable take."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from toolkit_eval.suites.entry import Entry, suite_of
from toolkit_gym.arrays import Floats

if TYPE_CHECKING:
    import pandas


def data_frame(entries: Iterable[Entry]) -> "pandas.DataFrame":
    """One row for each entry and scenario. It needs pandas."""
    import pandas

    return pandas.DataFrame(
        entry.model_dump(include={"suite", "name", "given", "training_steps", "episodes", "seed"})
        | {"scenario": scenario.name}
        | {"problem": scenario.problem if isinstance(scenario.problem, str) else scenario.problem["name"]}
        | scenario.model_dump(include={"discount", "truth", "family"})
        | {"score": scenario.score(scores.mean)}
        | scores.model_dump(exclude={"batches"})
        for entry in entries
        for scenario in entry.suite_as_run().scenarios
        if (scores := entry.scenarios.get(scenario.name))
    )


def score_matrices(entries: Iterable[Entry], *, pooled: bool = False) -> dict[str, Floats]:
    """For each entry that covers its suite, an array (batches, scenarios) of scores.

    A score is the gain over its scenario's 0, divided by the span from there to its 100. It is negative for
    a loss and may pass 1. The board weights scenarios by their spans, so the mean of a matrix can rank agents
    differently. If `pooled`, gains are divided by the mean span, and the mean is the board's score / 100.

    A row is a batch of evaluation episodes and not a training run, so it holds no training noise.
    """
    entries = list(entries)
    suite = suite_of(entries)
    scenarios = suite.scenarios
    zero, hundred = np.array([(scenario.zero, scenario.hundred) for scenario in scenarios]).T
    spans = (hundred - zero).mean() if pooled and suite.weights == "spans" else hundred - zero
    return {
        entry.name: (np.array([entry.scenarios[s.name].batches for s in scenarios]).T - zero) / spans
        for entry in entries
        if len(entry.scenarios) == len(scenarios)
    }
