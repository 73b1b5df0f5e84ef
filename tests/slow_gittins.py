"""Plain, slow versions of what `toolkit_agents.gittins` computes, written from the definitions."""

from fractions import Fraction
from functools import cache

import numpy as np
from scipy import integrate, optimize, stats


def calibrated(outcomes, start, discount, horizon):
    """ν^T, where outcomes(state) lists (chance, reward, next state)."""

    def one_more_draw(rate):
        @cache
        def worth(state, left):
            return sum(
                chance * (reward - rate + (discount * max(0, worth(following, left - 1)) if left > 1 else 0))
                for chance, reward, following in outcomes(state)
            )

        return worth(start, horizon)

    return optimize.brentq(one_more_draw, -100, 100, xtol=1e-13)


def bernoulli_index(total, n, discount, horizon):
    def outcomes(state):
        wins, draws = state
        chance = (total + wins) / (n + draws)
        return [(chance, 1, (wins + 1, draws + 1)), (1 - chance, 0, (wins, draws + 1))]

    return calibrated(outcomes, (0, 0), discount, horizon)


def finite_index(values, probabilities, belief, discount, horizon):
    @cache
    def outcomes(counts):
        weights = belief * np.prod(probabilities ** np.array(counts), axis=1)
        chances = (weights @ probabilities / weights.sum()).tolist()
        return [
            (chance, float(values[v]), tuple(count + (v == w) for w, count in enumerate(counts)))
            for v, chance in enumerate(chances)
            if chance > 0
        ]

    return calibrated(outcomes, (0,) * len(values), discount, horizon)


def bernoulli_reward_rate(total, n, discount, periods, goes_on):
    """ν_τ, where goes_on(totals, n, t) says which states at time t ≥ 1 are sampled again."""
    mass, reward, weight = np.ones(1), 0.0, 0.0
    for t in range(periods):
        totals = total + np.arange(t + 1)
        mass = mass * goes_on(totals, n + t, t) if t else mass
        chances = totals / (n + t)
        reward, weight = reward + mass @ chances, weight + mass.sum()
        mass = discount * (np.append(mass * (1 - chances), 0) + np.append(0, mass * chances))
    return reward / weight


def myopic(process, total, n):
    return {
        "normal": lambda: total / n,
        "exponential": lambda: total / (n - 1),
        "normal-target": lambda: stats.norm.cdf(total / np.sqrt(n * (n + 1))),
        "exponential-target": lambda: (total / (total + 1)) ** n,
    }[process]()


def two_draw_reward_rate(process, total, n, discount, level):
    """ν_τ of a continuous process, when a second draw is taken if its myopic value is at least `level`."""
    normal = process.startswith("normal")
    draw = stats.norm(total / n, np.sqrt(1 + 1 / n)) if normal else stats.lomax(n, scale=total)
    end = {"normal-target": 0, "exponential-target": 1}.get(process, np.inf)
    weight = reward = 0
    if myopic(process, total + min(end, 1e6), n + 1) > level:
        start = -1e3 if normal else 0
        if myopic(process, total + start, n + 1) < level:
            start = optimize.brentq(lambda x: myopic(process, total + x, n + 1) - level, start, min(end, 1e6))
        weight = draw.cdf(end) - draw.cdf(start)
        reward = integrate.quad(lambda x: myopic(process, total + x, n + 1) * draw.pdf(x), start, end)[0]
    return (myopic(process, total, n) + discount * reward) / (1 + discount * weight)


@cache
def two_armed(first, second, horizon):
    """The expected wins from pulling each arm first, as fractions."""
    if horizon == 0:
        return 0, 0

    def pull(arm, other):
        total, n = arm
        win, loss = (max(two_armed((total + won, n + 1), other, horizon - 1)) for won in (1, 0))
        return Fraction(total, n) * (1 + win) + (1 - Fraction(total, n)) * loss

    return pull(first, second), pull(second, first)
