"""Scoring an agent during training, on the same episodes each time."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from toolkit_eval.running.harness import compare
from toolkit_eval.suites.anchors import fixed_kit_return
from toolkit_eval.training.folder import Evaluation
from toolkit_gym import Problem, load_problem
from toolkit_gym.worlds.family import Family, family_names, load_family

PROBLEMS = 64  # of a family


def subject_of(naming: Any) -> Problem | Family:
    """A family, if it is one's name, a list or a function; and otherwise a problem."""
    is_family = isinstance(naming, Family | list | tuple) or callable(naming) or family_names(naming)
    return load_family(naming) if is_family else load_problem(naming)


class Validation:
    """On a problem, the discounted return.

    On a family, the mean score over some of its training problems, where 0 is the best fixed kit and 100
    is knowing the truth. That needs no solver, and no agent reaches 100.
    """

    def __init__(self, subject: Problem | Family, episodes: int, seed: int) -> None:
        self.is_of_family, self._seed = isinstance(subject, Family), seed
        count = min(PROBLEMS, max(episodes // 100, 1))
        self.problems = (
            subject.draw(np.random.default_rng(seed), count) if isinstance(subject, Family) else [subject]
        )
        self._episodes = episodes // len(self.problems)

    def logged(self, build: Callable[[Any], Any], steps: int, logger: Any) -> Evaluation:
        """Evaluate the agents that `build` makes for the problems, and tell SB3's logger."""
        evaluation, figures = self._evaluate(build, steps)
        for name, figure in figures.items():
            logger.record(f"eval/{name}", figure)
        logger.dump(steps)
        return evaluation

    def _evaluate(self, build: Callable[[Any], Any], steps: int) -> tuple[Evaluation, dict[str, float]]:
        results = [
            compare(
                problem,
                {"it": build(problem)},
                episodes=self._episodes,
                seed=self._seed + place,
                progress=False,
            )
            for place, problem in enumerate(self.problems)
        ]
        if not self.is_of_family:
            found, gap = results[0]["it"], results[0].gap("it")
            figures = {"discounted_return": found.mean, "stderr": found.stderr, "hit_rate": found.hit_rate}
            evaluation = Evaluation(steps=steps, mean=found.mean, stderr=found.stderr, gap=gap)
            return evaluation, figures | ({} if gap is None else {"gap_to_optimum": gap})
        scores, stderrs = np.array([_scaled(result) for result in results]).T
        mean, stderr = float(scores.mean()), math.hypot(*stderrs) / len(stderrs)
        return Evaluation(steps=steps, mean=mean, stderr=stderr, gap=None), {"score": mean, "stderr": stderr}


def _scaled(result: Any) -> tuple[float, float]:
    problem = result.problem
    zero = fixed_kit_return(problem, None)
    if (span := result.clairvoyant.mean - zero) <= problem.tie_tolerance:  # there is nothing to learn
        return 0, 0
    return 100 * (result["it"].mean - zero) / span, 100 * result["it"].stderr / span
