"""Each figure in the paper's prose beside ours, and whether the two agree."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from toolkit_agents.specs import make_agent
from toolkit_eval import analysis
from toolkit_eval.paper.experiments import Experiments
from toolkit_eval.results import Comparison
from toolkit_eval.tables import Cell, Number, Table
from toolkit_gym.catalogue import load_problem
from toolkit_gym.problem import Estimate

STANDARD_ERRORS = 3  # with some twenty figures, two would flag one by chance alone
PAPER_EPISODES, PAPER_BELIEFS, PAPER_FIXED = 10_000, 10_000, 250
BELIEFS = 200_000


class Claim(NamedTuple):
    text: str
    paper: str
    ours: Cell
    our_error: Cell
    paper_error: Cell
    agrees: bool


def claims_table(claims: list[Claim]) -> Table:
    rows = [[*claim[:-1], "yes" if claim.agrees else "NO"] for claim in claims]
    notes = [
        f"{sum(claim.agrees for claim in claims)} of {len(claims)} agree: they differ by at most "
        f"{STANDARD_ERRORS} combined standard errors, beyond the paper's rounding. "
        "The discount is 0.99 unless stated.",
        'We read "a bit over 90%" as 90% to 92%, and "a little under half" as 45% to 50%.',
    ]
    columns = ["claim", "paper", "ours", "our standard error", "the paper's", "agree"]
    return Table("The figures in the paper's prose", columns, rows, notes)


def check_claims(experiments: Experiments, seed: int) -> list[Claim]:
    return [*_returns(experiments), *_kit_sizes(seed), *_first_kits(), *_final_kits(experiments)]


def _returns(experiments: Experiments) -> Iterator[Claim]:
    result = experiments.main["1-2", 0.99]
    for name, figure in (("am", 8.129), ("adp", 8.126)):
        ours = Estimate(result[name].mean, result[name].stderr)
        yield _near(f"1-2: return of {name}", f"{figure}", (figure - 5e-4, figure + 5e-4), 0.004, ours, ".4f")
    yield _beats("1-2: am beats adp, by", result, "am", "adp")
    yield _beats(
        "2prime-3 under 34, discount 0.9: ssb beats ideal, by",
        experiments.claims["34"],
        "ssb:warmup=2",
        "ideal",
    )


def _kit_sizes(seed: int) -> Iterator[Claim]:
    shares = {name: analysis.kit_sizes(name, beliefs=BELIEFS, seed=seed) for name in ("1-2", "1-3", "2-3")}
    for name, tools, sizes, printed, span in (
        ("1-2", "four tools", [4], "a bit over 90%", (0.90, 0.92)),
        ("1-3", "four tools", [4], "13%", (0.125, 0.135)),
        ("1-3", "three tools", [3], "57%", (0.565, 0.575)),
        ("2-3", "one tool", [1], "42.9%", (0.4285, 0.4295)),
        ("2-3", "three or four tools", [3, 4], "never", (0, 0)),
    ):
        text = f"{name}: beliefs whose myopic kit has {tools}"
        yield _share(text, printed, span, PAPER_BELIEFS, shares[name][sizes].sum(), BELIEFS)


def _first_kits() -> Iterator[Claim]:
    for name, agent, printed in (("2-2", "am", "{1,2,3}"), ("2-3", "adp", "{1,2,3,4}")):
        problem = load_problem(name, discount=0.99)
        kit = problem.label(problem.choice_of(make_agent(agent, problem).act(np.zeros(8, np.float32))))
        yield Claim(f"{name}: first kit of {agent}", printed, kit, "", "", kit == printed)


def _final_kits(experiments: Experiments) -> Iterator[Claim]:
    for name, agent, printed, span in (
        ("1-3", "am", "about 11%", (0.105, 0.115)),
        ("1-2", "hs", "0.22%", (0.0022, 0.0022)),
        ("2-3", "hs", "50.9%", (0.5091, 0.5091)),
        ("2-3", "adp", "a little under half", (0.45, 0.5)),
    ):
        result = experiments.main[name, 0.99]
        text = f"{name}: {agent} ends on the wrong kit"
        yield _share(text, printed, span, PAPER_EPISODES, 1 - result[agent].hit_rate, result.episodes)

    for hypothesis, agent, kits, count in (
        ("123", "am", ["{1}", "{2}", "{3}"], 225),
        ("123", "bucb:epsilon=0.05", ["{1,2}"], 19),
        ("123", "bucb:epsilon=0.05", ["{2,3}"], 18),
        ("0", "ssb:warmup=6", ["{}"], 23),
        ("0", "ssb:warmup=6", ["{1}"], 38),
        ("0", "ssb:warmup=6", ["{2}"], 59),
        ("0", "ssb:warmup=6", ["{4}"], 35),
    ):
        result, theirs = experiments.claims[hypothesis], count / PAPER_FIXED
        ours = sum(analysis.final_kits(result, agent).get(kit, 0) for kit in kits)
        text = f"2-3 under {hypothesis}: {agent} ends on {' or '.join(kits)}"
        yield _share(
            text, f"{theirs:.1%} of {PAPER_FIXED}", (theirs, theirs), PAPER_FIXED, ours, result.episodes
        )


def _share(
    text: str, printed: str, span: tuple[float, float], their_count: int, ours: float, our_count: int
) -> Claim:
    theirs = sum(span) / 2
    estimate = Estimate(ours, math.sqrt(ours * (1 - ours) / our_count))
    return _near(text, printed, span, math.sqrt(theirs * (1 - theirs) / their_count), estimate, ".2%")


def _near(
    text: str, printed: str, span: tuple[float, float], their_error: float, ours: Estimate, style: str
) -> Claim:
    distance = max(span[0] - ours.mean, ours.mean - span[1], 0)
    agrees = distance <= STANDARD_ERRORS * math.hypot(ours.stderr, their_error)
    return Claim(
        text,
        printed,
        Number(ours.mean, style),
        Number(ours.stderr, style),
        Number(their_error, style),
        agrees,
    )


def _beats(text: str, result: Comparison, winner: str, loser: str) -> Claim:
    lead, stderr = result.difference(winner, loser)
    return Claim(text, "more than 0", Number(lead, ".4f"), Number(stderr, ".4f"), "", lead > 0)
