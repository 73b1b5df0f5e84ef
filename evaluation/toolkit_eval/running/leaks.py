"""Checks that an agent carries nothing from one episode to another.

Neither check assumes that the agent can be seeded, or that it draws as much in one episode as in the next.
Each accuses an honest agent with a chance under one in a hundred million.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from toolkit_eval.running.shared_state import SharedState
from toolkit_gym.arrays import Floats, Keys
from toolkit_gym.randomness import new_keys
from toolkit_gym.worlds.base import World

CERTAINTY = 1e8
BET = 0.7  # the share of the evidence so far that is staked on each further trial
PATIENCE = 0.96  # what each trial leaves of the evidence, so that trials with no gain come to an end
REPEATS = 14  # two unrelated plays come out one way and then another this often with a chance under 1e-8
SHARE = 0.05  # of a run's episodes, for trials while nothing points to a leak
FEWEST_LOOKS, MOST_QUIET_LOOKS, SUSPECT_LOOKS = 2, 12, 20


class Leak(Exception):
    """An agent's play in one episode depends on others."""


def check_shared_state(
    before: SharedState, after: SharedState, trial: Callable[[], tuple[Floats, Any]]
) -> None:
    """Refuse an agent whose fresh instances play differently once others have played."""
    seen = set()
    for _ in range(REPEATS):
        for label, state in (("before", before), ("after", after)):
            with state.restored():
                seen.add((label, trial()[0].tobytes()))
        if len(seen) > 2 or len({outcome for _, outcome in seen}) < 2:
            return
    raise Leak(
        f"it keeps state outside its instances, in {', '.join(before.changes()[:3])}, and plays differently "
        "once that has changed; keep what it learns on self, and clear it in reset()"
    )


class Look(NamedTuple):
    earned: float  # by the target, to float32's precision, so that rounding tells no two apart
    draws: Any  # where the agent's generators ended


@dataclass(frozen=True)
class Company:
    """Trials of whether an episode goes better beside previews of itself than beside misleading episodes.

    For an honest agent the two are the same in distribution, however it draws its random numbers.
    """

    world: World  # a `misleading` one
    play: Callable[[World, Keys, int], tuple[Floats, Any]]  # a new agent's returns and `draws`, by a seed
    batched: bool
    episodes: int  # in the run, which sets how much the trials may cost
    rng: np.random.Generator

    def check(self) -> None:
        if self._gains_again_and_again():
            raise Leak(
                "it earns more when other episodes of its batch share its truth; "
                "keep each episode's row apart, and never average or sum over the first axis"
                if self.batched
                else "it earns more when earlier episodes share its truth; "
                "reset() must clear all that it has learned"
            )

    def _gains_again_and_again(self) -> bool:
        """Where a first look shows a gain, bet on a second. A fair bet seldom wins much (Ville)."""
        evidence, looks, affordable = 1.0, 0, max(SHARE * self.episodes // self._cost, FEWEST_LOOKS)
        has_differed = False
        for trial in itertools.count():
            target, other = new_keys(self.rng, 2) & ~np.uint64(3)
            other = other + np.uint64(2) if trial % 2 else target + np.uint64(1)
            # Under one seed, most honest agents earn just the same in either company.
            seed, size = self._seed(), self._others
            helped, misled = self._look(target, target, size, seed), self._look(target, other, size, seed)
            if helped.earned != misled.earned and not has_differed:
                has_differed = True
                if helped.draws == misled.draws and misled == self._look(target, other, size, seed):
                    affordable += SUSPECT_LOOKS  # chance does not explain the difference
            if helped.earned > misled.earned:
                # The sizes vary, lest a generator of the agent's own be at the same place every time.
                helped, misled = (
                    self._look(target, company, size + self.rng.integers(3 + trial // 4), self._seed())
                    for company in (target, other)
                )
                evidence, looks = evidence * (1 + BET * np.sign(helped.earned - misled.earned)), looks + 1
            evidence, looks = evidence * PATIENCE, looks + 1
            quiet = looks >= MOST_QUIET_LOOKS and not has_differed
            if quiet or not (1 if looks >= affordable else 0.01) < evidence < CERTAINTY:
                break
        return evidence >= CERTAINTY

    @property
    def _others(self) -> int:
        return 96 if self.batched else int(np.clip(self.episodes // 1000, 1, 10))

    @property
    def _cost(self) -> int:
        """Of one look, in episodes. A small batch costs far more than its share of a large one."""
        return 150 if self.batched else 2 * (self._others + 1)

    def _seed(self) -> int:
        return int(self.rng.integers(1 << 63))

    def _look(self, target: np.uint64, company: np.uint64, size: Any, seed: int) -> Look:
        places = np.arange(1, size, 3) if self.batched else np.array([size])
        returns, draws = self.play(self.world, np.insert(np.full(size, company), places, target), seed)
        return Look(float(np.float32(returns[places + np.arange(len(places))].mean())), draws)
