"""The generalist's data: beliefs from near-best play of a problem, and what each kit loses there."""

from typing import NamedTuple

import numpy as np

from toolkit_agents import BayesianAgent
from toolkit_agents.learned.kit_features import kit_features
from toolkit_agents.rollout import play
from toolkit_agents.solver.grading.oracle import rough_oracle
from toolkit_gym import ToolkitProblem
from toolkit_gym.arrays import Ints
from toolkit_gym.randomness import new_keys
from toolkit_gym.worlds.making import world_of

STRAYING = 0.3  # the most, for an episode, of decisions that are made at random
WORTH_KEEPING = 0.003  # of what is at stake in the first decision


class Lessons(NamedTuple):
    features: np.ndarray  # (decisions, kits, features)
    candidates: np.ndarray  # (decisions, kits)
    gaps: np.ndarray  # (decisions, kits), in units of one period's regret of the myopic kit
    weights: np.ndarray  # (decisions,): that regret, discounted, and against the first period's


def lessons_from(problem: ToolkitProblem, episodes: int, rng: np.random.Generator) -> Lessons:
    play(world_of(problem), teacher := _Teacher(problem), new_keys(rng, episodes), rng)
    return joined(teacher.lessons)


def joined(parts: list[Lessons]) -> Lessons:
    return Lessons(*map(np.concatenate, zip(*parts, strict=True)))


class _Teacher(BayesianAgent):
    """Plays by the Q-values, but strays now and then, so that its pupil also learns to recover."""

    def __init__(self, problem: ToolkitProblem) -> None:
        self._oracle = rough_oracle(problem, "generalist")
        super().__init__(problem)
        self.lessons: list[Lessons] = []

    def form_of(self, problem: ToolkitProblem) -> ToolkitProblem:
        return self._oracle.problem

    def choose(self) -> Ints:
        problem, beliefs = self.model, self.posterior.beliefs
        now, later = self._oracle.regrets(self.period, beliefs)
        gaps, regrets = now + later - (now + later).min(axis=1, keepdims=True), now.min(axis=1)
        if self.period == 0:
            self._first, self._straying = regrets[0] or np.inf, STRAYING * self.rng.random(self.episodes) ** 2
        joint = problem.joint_beliefs(beliefs)
        features, candidates, _ = kit_features(problem.table, joint, self.period)
        weights = problem.discount**self.period * regrets / self._first
        _, firsts, copies = np.unique(joint.round(9), axis=0, return_index=True, return_counts=True)
        is_kept = (weights[firsts] > WORTH_KEEPING) & (candidates[firsts].sum(axis=1) > 1)
        rows, weights = firsts[is_kept], (weights[firsts] * copies / self.episodes)[is_kept]
        gaps_kept = (gaps[rows] / regrets[rows, None]).astype(np.float32)
        lesson = Lessons(
            features[rows].astype(np.float16), candidates[rows], gaps_kept, weights.astype(np.float32)
        )
        self.lessons.append(lesson)
        any_kit = (self.rng.random(candidates.shape) * candidates).argmax(axis=1)
        return np.where(self.rng.random(self.episodes) < self._straying, any_kit, gaps.argmin(axis=1))
