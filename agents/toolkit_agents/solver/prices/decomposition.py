"""The return split in two by prices, so that each part can be bounded alone.

Let tool i have a price p(i, t, θ) under the hypotheses θ. With f the expected best value of a kit K,

    f(K, θ) − Σ cost(i)  =  [f(K, θ) − Σ p(i, t, θ)]  +  Σ [p(i, t, θ) − cost(i)],   summing over i in K.

The first part is at most what a renter earns who pays those prices, and has seen every tool in every past
period: one kit search. Each term of the second is at most what its tool earns if it decides alone when to
be rented, knowing the others' hypotheses but not its own: one small dynamic programme. That holds for any
prices, so they are fitted to make the sum small. In θ, each hypothesis is widened to the tool's kind.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from toolkit_agents.solver.budget import Budget
from toolkit_agents.solver.prices.chains import belief_chain
from toolkit_agents.solver.prices.kinds import Kinds
from toolkit_agents.solver.prices.network import WIDTH, Pass, PriceNetwork
from toolkit_agents.solver.prices.tool_kernels import best_profits, rentals
from toolkit_gym import IndependentProblem
from toolkit_gym.arrays import Floats, Ints
from toolkit_gym.worlds.stakes import draw_hypotheses

DRAWS = 64  # in one step
SPELLS = 16  # the most runs of periods with one price; they grow longer
LAST_SPELL = 0.1  # of the weight
LATEST_SPELL = 250  # periods, by which most is learned however long the horizon
RATE = 0.01


class Care(NamedTuple):
    """How closely the renter's part is worked out."""

    guesses: int  # a prime
    search_limit: int


TO_FIT, TO_VALUE = Care(5, 25), Care(19, 300)


class Decomposition:
    """`fit` lowers the bound, and `draw` gives fresh numbers whose mean is above the optimum.

    Attributes:
        ceiling: No such number is higher.
        rounding: What float32 may take off their mean, through the network.
    """

    def __init__(self, problem: IndependentProblem, budget: Budget) -> None:
        self._problem, self._budget, self._rng = problem, budget, np.random.default_rng(0)
        self._kinds = kinds = Kinds(problem, _depth(problem.factor_priors.shape[1], budget.left))
        self._chains = [belief_chain(problem, kinds, tool) for tool in range(problem.n_tools)]
        weights, self._starts = problem.period_weights, _spell_starts(problem.period_weights)
        self._spells = np.searchsorted(self._starts, np.arange(problem.horizon), "right") - 1
        self._spell_weights = np.bincount(self._spells, weights)
        # A fit need not be exact, so in it nothing is learned from early in the last spell on.
        cut = min(self._starts[-1] + 2, problem.horizon - 1)
        self._weights_to_fit = np.append(weights[:cut], weights[cut:].sum())

        floor = min(problem.cell_values.min(), 0)
        highest = np.einsum("thc,tc->th", problem.cell_probabilities, problem.cell_values - floor)
        self._network = PriceNetwork(
            kinds.priors, np.tile(highest, 2**kinds.depth), problem.costs, len(self._starts), self._rng
        )
        self._most_paid = float(np.clip(problem.cell_values.max(), 0, highest.max(axis=1).sum()))
        profits = (highest - problem.costs[:, None]).clip(0) * problem.factor_priors
        self.ceiling = float(weights.sum() * (self._most_paid + profits.sum()))
        self.rounding = 1e-6 * float(weights.sum() * highest.max(axis=1).sum())

    def fit(self) -> None:
        """One step of descent. Steps shrink as the present part of the budget is spent."""
        problem, rate = self._problem, RATE * (1.003 - self._budget.progress)
        truths, beliefs = self._episodes()
        made = self._prices(truths)
        _, kits = self._rent(beliefs, truths, made, TO_FIT)
        # A price should rise where the renter wants more of a tool than it offers.
        wanted = problem.actions_of(kits).reshape(DRAWS, -1, problem.n_tools) * self._spell_weights[:, None]
        slopes = -(wanted[..., None] * beliefs).transpose(2, 0, 1, 3)
        weights, spells = self._weights_to_fit, self._spells[: len(self._weights_to_fit)]
        for tool, chain in enumerate(self._chains):
            _, rented = self._offer(tool, made, weights)
            own = truths[:, tool]  # counting only the kind drawn cancels most of the renter's noise
            likelier = chain.beliefs[:, own] / chain.beliefs[0, own]
            offered = np.einsum("knd,nd->dk", rentals(chain, rented, weights, spells), likelier)
            slopes[tool, np.arange(DRAWS), :, own] += offered
            self._budget.spend(2e4 + 0.12 * DRAWS * len(weights) * (len(chain.nodes) + 4 * len(likelier)))
        self._network.descend(made, slopes, rate)
        self._budget.spend(3e5 + 12 * made.prices.size + 6 * made.first.size)

    def draw(self) -> Floats:
        problem = self._problem
        truths, beliefs = self._episodes()
        made = self._prices(truths)
        earned, _ = self._rent(beliefs, truths, made, TO_VALUE)
        return earned + sum(
            self._offer(tool, made, problem.period_weights)[0] for tool in range(problem.n_tools)
        )

    def _prices(self, kinds: Ints, spells: slice = slice(None)) -> Pass:
        made = self._network(kinds, spells)
        self._budget.spend(4e4 + 3 * made.first.size + (3 + WIDTH / 50) * made.prices.size)
        return made

    def _episodes(self) -> tuple[Ints, Floats]:
        """Each tool's kind, and the renter's beliefs late in each spell: (draws, spells, tools, kinds)."""
        problem, kinds = self._problem, self._kinds
        hypotheses = draw_hypotheses(problem, problem.factor_priors, DRAWS, self._rng)
        chances = problem.cell_probabilities[np.arange(problem.n_tools), hypotheses]
        chances /= chances.sum(axis=2, keepdims=True)
        looks = np.append(self._starts[1:], problem.horizon) - 1  # at each tool, by each spell's last period
        marks = np.union1d(np.arange(kinds.depth + 1), looks)
        shown = self._rng.multinomial(np.diff(marks, prepend=0)[:, None, None], chances)
        luck = (shown[1 : kinds.depth + 1] * kinds.encouraging).sum(axis=3)
        counts = shown.cumsum(axis=0)[np.searchsorted(marks, looks)]
        evidence = (counts.swapaxes(1, 2) @ _log(problem.cell_probabilities).mT).swapaxes(1, 2)
        posteriors = softmax(evidence + _log(problem.factor_priors), axis=3)
        beliefs = [
            kinds.beliefs(posterior, kinds.lucky, list(luck[:count, ..., None, None]))
            for posterior, count in zip(posteriors, looks, strict=True)
        ]
        self._budget.spend(25 * counts.size + 20 * posteriors.size * (1 + kinds.depth))
        luck_as_number = np.tensordot(1 << np.arange(kinds.depth), luck, 1)
        return hypotheses + kinds.lucky.shape[1] * luck_as_number, np.stack(beliefs, axis=1)

    def _rent(self, beliefs: Floats, truths: Ints, made: Pass, care: Care) -> tuple[Floats, Ints]:
        """The renter's return and kits.

        It pays the mean price under its beliefs. Any unbiased estimate of that will do, as noise only helps
        it. This one averages over the truth and some guesses, which it cannot tell from the truth.
        """
        problem, prices, guesses = self._problem, made.prices.copy(), self._guesses(beliefs, care.guesses)
        wrong = (guesses != truths[:, None]).any(axis=3)
        for spell in np.flatnonzero(wrong.any(axis=(0, 1))):
            which, draws = wrong[:, :, spell].nonzero()
            others = self._prices(guesses[which, draws, spell], slice(spell, spell + 1)).prices[:, :, 0]
            shares = (draws == np.arange(DRAWS)[:, None]) / np.float32(1 + care.guesses)
            prices[:, :, spell] += shares @ (others - made.prices[:, draws, spell])
        costs = np.einsum("tdsh,dsth->dst", prices.clip(0), beliefs, order="C").reshape(-1, problem.n_tools)
        chances = problem.chances(beliefs.reshape(*costs.shape, 2**self._kinds.depth, -1).sum(axis=2))
        kits, ceilings, _, work = problem.search_kits(chances, costs, care.search_limit)
        self._budget.spend(work + 4 * care.guesses * beliefs.size + chances.size * beliefs.shape[3])
        return ceilings.clip(None, self._most_paid).reshape(DRAWS, -1) @ self._spell_weights, kits

    def _guesses(self, beliefs: Floats, count: int) -> np.ndarray:
        """Each is a fair draw from the beliefs. Together they are a shifted lattice, and so spread evenly."""
        strides = 1 + np.arange(self._problem.n_tools) % (count - 1)
        lattice = np.arange(count)[:, None] * strides % count / count
        aims = self._rng.random(beliefs.shape[:3]) + lattice[:, None, None]
        aims = (aims - (aims >= 1)) * (1 - 1e-11)
        guesses, passed = np.zeros(aims.shape, np.int16), np.zeros(beliefs.shape[:3])
        for h in range(beliefs.shape[3] - 1):
            passed += beliefs[..., h]
            guesses += aims >= passed
        return guesses

    def _offer(self, tool: int, made: Pass, weights: Floats) -> tuple[Floats, np.ndarray]:
        chain = self._chains[tool]
        prices = made.prices[tool].transpose(1, 2, 0)
        margins = np.ascontiguousarray(prices, float) - self._problem.costs[tool]
        self._budget.spend(1e4 + 0.12 * DRAWS * len(weights) * (len(chain.nodes) + 4 * len(chain.beliefs)))
        return best_profits(chain, margins, np.array(weights), self._spells[: len(weights)])


def _depth(hypotheses: int, work: float) -> int:
    """Each rental's luck doubles the cost of a step, and the second's pays only in a long fit."""
    return 0 if hypotheses > 8 else 2 if hypotheses == 2 and work > 150e9 else 1


def _spell_starts(weights: Floats) -> Ints:
    last = int(np.searchsorted(weights.cumsum(), (1 - LAST_SPELL) * weights.sum()))
    return np.unique((np.geomspace(3, min(last, LATEST_SPELL) + 3, SPELLS) - 3).round().astype(np.int64))


def _log(chances: Floats) -> Floats:
    """Finite, so that a cell that was never seen counts for nothing."""
    return np.log(chances, out=np.full(chances.shape, -1e200), where=chances > 0)
