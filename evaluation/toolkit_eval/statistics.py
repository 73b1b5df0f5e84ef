"""Means, standard errors and intervals of per-episode scores."""

import math

import numpy as np

from toolkit_gym.problem import Estimate


def estimate(samples: np.ndarray) -> Estimate:
    """The mean and its standard error, which is NaN for a single sample."""
    spread = float(samples.std(ddof=1)) if len(samples) > 1 else math.nan
    return Estimate(float(samples.mean()), spread / math.sqrt(len(samples)))


def half_width(stderr: float, samples: int, confidence: float = 0.95) -> float:
    """Half the width of Student's interval for a mean."""
    from scipy.special import stdtrit

    return stderr * float(stdtrit(samples - 1, (1 + confidence) / 2))
