"""An entry that holds its actions, played again with no agent's code."""

from dataclasses import replace
from functools import partial

import numpy as np

from toolkit_agents.recorded import Recorded
from toolkit_eval.results.comparison import Comparison
from toolkit_eval.running.harness import Run, complete
from toolkit_eval.suites.entry import Entry, GradedScores
from toolkit_gym import InputError


def recorded_result(entry: Entry, name: str) -> Comparison:
    """The scenario of this name, as `compare` would give it."""
    suite, scores = entry.suite_as_run(), entry.scenarios[name]
    [scenario] = [scenario for scenario in suite.scenarios if scenario.name == name]
    if not isinstance(scores, GradedScores):
        raise InputError(f"entries of {suite.name} do not hold their actions")
    problem, actions = scenario.load(), scores.actions
    if [len(kits) for kits in actions] != [problem.horizon] * suite.episodes or np.max(
        actions
    ) >> problem.n_tools:
        raise InputError(
            f"the actions of {name} must be {suite.episodes} lists of {problem.horizon} of its kits"
        )
    agents = {entry.name: partial(Recorded, choices=np.array(actions))}
    [result] = complete(
        [Run(problem, agents, episodes=suite.episodes, seed=suite.seed_of(scenario), graded=True)], 1, False
    )
    played = replace(result[entry.name], parameters=scores.parameters, sees_states=entry.given == "states")
    return replace(result, agents={entry.name: played})
