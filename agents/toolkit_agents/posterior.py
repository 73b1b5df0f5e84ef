"""Bayes' rule on partition cells, for one episode or a batch."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from toolkit_gym import InputError, Problem
from toolkit_gym.arrays import Bools, Floats, Ints
from toolkit_gym.compiling import njit
from toolkit_gym.errors import BadObservation
from toolkit_gym.problems.independent import independent_problem
from toolkit_gym.problems.toolkit import toolkit_problem

# A probability that sinks below TINY is stored as FLOOR, with the rest of its logarithm kept as a debt.
# So updates stay plain multiplications, nothing underflows, and any hypothesis can come back exactly.
# The check is made only often enough that no probability can move by more than DRIFT unnoticed.
TINY, FLOOR, NEGLIGIBLE, DRIFT = 1e-200, 1e-130, 1e-65, 1e-40


class Posterior:
    """The belief π over a problem's hypotheses, given the observations so far.

    It follows one episode, or as many as `episodes` says or the first batch of observations holds.

    Attributes:
        beliefs: Shape (episodes, factors, hypotheses), as the problem's methods take it. It is updated in
            place, and is exact but for probabilities under 1e-25.
    """

    def __init__(self, problem: Problem, episodes: int | None = None) -> None:
        self.problem = toolkit_problem(problem, "Posterior")
        self._episodes = episodes
        self._least_chance = self.problem.least_likelihood / 2
        self._check_every = max(1, int(math.log(DRIFT) / math.log(self._least_chance)))
        self.reset()

    @classmethod
    def after(cls, problem: Problem, observations: ArrayLike) -> Self:
        """The posterior after a history, of shape (periods, numbers) or (episodes, periods, numbers)."""
        history = np.asarray(observations)
        posterior = cls(problem, len(history) if history.ndim == 3 else None)
        for observation in history.swapaxes(0, 1) if history.ndim == 3 else history:
            posterior.update(observation)
        return posterior

    def reset(self, which: Bools | None = None) -> None:
        """Go back to the prior: in every episode, or in those that `which` marks."""
        if which is None:
            self.batched, self._updates = self._episodes is not None, 0
            self.beliefs = np.repeat(self.problem.factor_priors[None], self._episodes or 1, axis=0)
            self._debts = np.zeros(self.beliefs.shape)
        else:
            self.beliefs[which], self._debts[which] = self.problem.factor_priors, 0

    def update(self, observation: Any) -> None:
        """Condition on one period's observation, or on one for each episode."""
        cells = self.problem.cells(observation)
        if not self.batched and np.asarray(observation).ndim == 2:
            self.batched = True
            self.beliefs, self._debts = (x.repeat(len(cells), axis=0) for x in (self.beliefs, self._debts))
        if len(cells) != len(self.beliefs):
            raise InputError(f"expected observations of {len(self.beliefs)} episodes, not {len(cells)}")
        check, self._updates = self._updates % self._check_every == 0, self._updates + 1
        impossible = _update(
            self.beliefs, self._debts, cells, self.problem.factor_likelihoods, self._least_chance, check
        )
        if impossible >= 0:
            seen = np.reshape(observation, (len(cells), -1))[impossible]
            raise BadObservation(
                f"no hypothesis of {self.problem.name} that is still possible allows {seen}", impossible
            )

    @property
    def probabilities(self) -> Floats:
        """π for each of `problem.hypothesis_names`, with a leading episode axis for a batch."""
        joint = self.problem.joint_beliefs(self._exact())
        return joint if self.batched else joint[0]

    @property
    def marginals(self) -> list[Floats]:
        """For an independent problem, each tool's probabilities over its own hypotheses."""
        sizes = independent_problem(self.problem, "marginals").factor_sizes
        exact = self._exact() if self.batched else self._exact()[0]
        return [exact[..., tool, :size] for tool, size in enumerate(sizes)]

    def _exact(self) -> Floats:
        return self.beliefs * np.exp(self._debts)


@njit(cache=True, fastmath={"reassoc", "nsz"}, error_model="numpy")
def _update(
    beliefs: Floats, debts: Floats, cells: Ints, likelihood: Floats, least: float, check: bool
) -> int:
    """Multiply by each cell's likelihood and rescale. Returns an episode where that leaves nothing, or -1."""
    factors, hypotheses = beliefs.shape[1:]
    rows, owed, shown = beliefs.reshape(-1, hypotheses), debts.reshape(-1, hypotheses), cells.ravel()
    seen, count = np.empty(len(shown), np.uint32), 0
    for row in range(len(shown)):
        seen[np.uint64(count)] = row
        count += shown[row] >= 0
    scales = np.zeros(count)
    # Two sweeps, as one would wait on each division. A scale of 0 means that there is nothing more to do.
    for place in range(count):
        row, total = seen[place], 0.0
        cell = np.uint64(shown[row])
        for h in range(hypotheses):
            total += rows[row, h] * likelihood[cell, h]
        if check or total < least:  # a total so low means that the likely hypotheses were just ruled out
            possible, extreme = False, total < least
            for h in range(hypotheses):
                belief, chance = rows[row, h], likelihood[cell, h]
                alive = (belief > 0) & (chance > 0)
                rising = (owed[row, h] < 0) & (belief * chance > NEGLIGIBLE * total)
                possible, extreme = possible | alive, extreme | rising | alive & (belief * chance < TINY)
            if not possible:
                return row // factors
            if extreme:
                _update_in_logs(rows[row], owed[row], likelihood[cell])
                continue
        scales[place] = 1 / total
    for place in range(count):
        row, scale = seen[place], scales[place]
        cell = np.uint64(shown[row])
        for h in range(hypotheses if scale else 0):
            rows[row, h] *= likelihood[cell, h] * scale
    return -1


@njit(cache=True)
def _update_in_logs(belief: Floats, debt: Floats, chances: Floats) -> None:
    largest = -math.inf
    for h in range(len(belief)):
        possible = belief[h] > 0 and chances[h] > 0
        debt[h] += math.log(belief[h]) + math.log(chances[h]) if possible else -math.inf
        largest = max(largest, debt[h])
    total = 0.0
    for h in range(len(belief)):
        total += math.exp(debt[h] - largest)
    for h in range(len(belief)):
        logarithm = debt[h] - largest - math.log(total)
        stored = logarithm if logarithm == -math.inf else max(logarithm, math.log(FLOOR))
        belief[h], debt[h] = math.exp(stored), logarithm - stored if stored > logarithm else 0.0
