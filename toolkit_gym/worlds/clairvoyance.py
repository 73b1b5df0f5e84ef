"""What knowing the hypothesis is worth, and how lucky each hypothesis is."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from toolkit_gym.arrays import Floats, Ints
from toolkit_gym.problems.independent import IndependentProblem
from toolkit_gym.problems.toolkit import MOST_LISTED, ToolkitProblem
from toolkit_gym.progress import progress_bar
from toolkit_gym.worlds import stakes
from toolkit_gym.worlds.base import Estimate

SAMPLES, PIECE = 20_000, 100


class Clairvoyance(NamedTuple):
    reward: Estimate  # the prior mean of w*ₙ, for one period
    luck: Callable[[Ints], Floats]  # tracks w*ₙ, and has mean exactly 0 under the prior


def best_rewards(problem: ToolkitProblem, hypotheses: Ints) -> Floats:
    """w*ₙ, the expected reward of the best kit under each hypothesis."""
    return problem.kit_values_under(hypotheses, problem.best_kits_under(hypotheses))


def of_independent_tools(problem: IndependentProblem) -> Clairvoyance:
    if problem.n_hypotheses > MOST_LISTED:
        return _sampled(problem)
    mean = float(problem.joint_prior @ _many_best_rewards(problem, problem.all_hypotheses))
    return Clairvoyance(Estimate(mean), lambda hypotheses: best_rewards(problem, hypotheses) - mean)


def _many_best_rewards(problem: IndependentProblem, hypotheses: Ints) -> Floats:
    """With many values or tools that are nearly alike, these searches can take a minute."""
    rewards = np.empty(len(hypotheses))
    with progress_bar(len(rewards), True, "valuing the truth", " hypotheses", delay=0.3) as advance:
        for start in range(0, len(rewards), PIECE):
            rewards[start : start + PIECE] = best_rewards(problem, piece := hypotheses[start : start + PIECE])
            advance(len(piece))
    return rewards


def _sampled(problem: IndependentProblem) -> Clairvoyance:
    reward, effects = additive_fit(problem)
    return Clairvoyance(reward, lambda hypotheses: effects[np.arange(len(effects)), hypotheses].sum(axis=1))


def additive_fit(problem: IndependentProblem) -> tuple[Estimate, Floats]:
    """w*ₙ as its prior mean plus a term for each tool's hypothesis, from draws that no episode uses.

    Each tool's terms have mean exactly 0 under its prior. Rare hypotheses with high stakes are topped up.
    """
    rng, priors = np.random.default_rng(0), problem.factor_priors
    draws, weights = stakes.draw_hypotheses(problem, priors, SAMPLES, rng), np.ones(SAMPLES)
    if (tilt := stakes.tilted(priors, stakes.of_tools(problem))) is not None:
        draws = np.concatenate([draws, stakes.draw_hypotheses(problem, tilt, SAMPLES, rng)])
        weights = stakes.weights(priors, tilt, draws)
    best = _many_best_rewards(problem, draws)
    width, centred = priors.shape[1], weights * (best - np.average(best, weights=weights))
    effects = np.array(
        [
            np.bincount(column, centred, width) / np.maximum(np.bincount(column, weights, width), 1e-300)
            for column in draws.T
        ]
    )
    effects -= (effects * priors).sum(axis=1, keepdims=True)
    rest = best - effects[np.arange(len(effects)), draws].sum(axis=1)
    mean = float(np.average(rest, weights=weights))
    errors = (weights * (rest - mean)).reshape(-1, SAMPLES).sum(axis=0)
    return Estimate(mean, float(errors.std(ddof=1) / SAMPLES**0.5)), effects
