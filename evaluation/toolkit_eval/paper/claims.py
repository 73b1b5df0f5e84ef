"""Each figure that we check from the paper's prose beside ours, and whether the two agree."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from toolkit_agents import make_agent
from toolkit_eval import analysis
from toolkit_eval.paper.experiments import Experiments, paper_table
from toolkit_eval.results.comparison import Comparison
from toolkit_eval.tables import Cell, Number, Table
from toolkit_gym import load_problem
from toolkit_gym.problems.catalogue import PAPER_DISCOUNTS
from toolkit_gym.worlds.base import Estimate

STANDARD_ERRORS = 3  # with some forty figures, two would flag a couple by chance alone
PAPER_EPISODES, PAPER_BELIEFS, PAPER_FIXED = 10_000, 10_000, 250
BELIEFS = 200_000


class Claim(NamedTuple):
    """`fitted` marks a figure that a parameter was chosen to match, so that agreement proves little."""

    text: str
    paper: str
    ours: Cell
    our_error: Cell
    paper_error: Cell
    agrees: bool
    fitted: bool = False


def claims_table(claims: list[Claim]) -> Table:
    rows = [[*claim[:5], "yes" if claim.agrees else "NO", "fitted" * claim.fitted] for claim in claims]
    free, fitted = ([claim.agrees for claim in claims if claim.fitted == kind] for kind in (False, True))
    notes = [
        f"Of the {len(free)} that no parameter was fitted to, {sum(free)} agree. "
        f"So do {sum(fitted)} of the {len(fitted)} that are fitted.",
        f"Figures agree within {STANDARD_ERRORS} combined standard errors, beyond the paper's rounding. "
        f"A lead must pass the paper's hurdle of {analysis.SIGNIFICANT_T} standard errors. "
        "The discount is 0.99 unless stated.",
        "Tables 8 and 13 have the paper's small samples. The figures here have larger ones, so they differ.",
        'We read "a bit over 90%" as 90% to 92%, and "a little under half" as 45% to 50%.',
    ]
    columns = ["claim", "paper", "ours", "our standard error", "the paper's", "agree", "standing"]
    return Table("The figures in the paper's prose", columns, rows, notes)


def check_claims(experiments: Experiments, seed: int) -> list[Claim]:
    return [
        *_returns(experiments),
        *_kit_sizes(seed),
        *_first_kits(),
        *_hit_rates(experiments),
        *_final_kits(experiments),
        *_settling(experiments),
        *_kit_values(),
    ]


def _returns(experiments: Experiments) -> Iterator[Claim]:
    result = experiments.main["1-2", 0.99]
    for name, figure in (("am", 8.129), ("adp", 8.126)):
        ours = Estimate(result[name].mean, result[name].stderr)
        yield _near(f"1-2: return of {name}", f"{figure}", (figure - 5e-4, figure + 5e-4), 0.004, ours, ".4f")
    for discount in PAPER_DISCOUNTS:
        text = f"1-2, discount {discount}: am beats adp, by"
        yield _beats(text, experiments.main["1-2", discount], "am", "adp")
    text = "2prime-3 under 34, discount 0.9: ssb:warmup=2 beats ideal, by"
    yield _beats(text, experiments.claims["34"], "ssb:warmup=2", "ideal")._replace(fitted=True)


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


def _hit_rates(experiments: Experiments) -> Iterator[Claim]:
    for name, agent, printed, span, fitted in (
        ("1-3", "am", "about 11%", (0.105, 0.115), True),
        ("1-2", "hs", "0.22%", (0.0022, 0.0022), False),
        ("2-3", "hs", "50.9%", (0.5091, 0.5091), False),
        ("2-3", "adp", "a little under half", (0.45, 0.5), False),
    ):
        result, text = experiments.main[name, 0.99], f"{name}: {agent} ends on the wrong kit"
        claim = _share(text, printed, span, PAPER_EPISODES, 1 - result[agent].hit_rate, result.episodes)
        yield claim._replace(fitted=fitted)

    for result, agent in (
        (experiments.main["2-2", 0.99], "ssb"),
        (experiments.claims["prior"], "ssb:warmup=4"),
    ):
        columns = result[agent].columns
        two_good = np.array([len(name) == 2 for name in result.hypothesis_names])[columns["hypotheses"]]
        hits, text = columns["hits"][two_good], f"2-2 with two good tools: {agent} ends on the best kit"
        claim = _share(text, "74.4% of 3750", (0.7435, 0.7445), 3750, hits.mean(), len(hits))
        yield claim._replace(fitted=agent != "ssb")


def _final_kits(experiments: Experiments) -> Iterator[Claim]:
    singles = ["{1}", "{2}", "{3}"]
    for hypothesis, agent, kits, count in (
        ("123", "am", singles, 225),
        ("123", "bucbx", singles, 225),
        ("123", "bucb:epsilon=0.05", singles, 0),
        ("123", "bucb:epsilon=0.05", ["{1,2}"], 19),
        ("123", "bucb:epsilon=0.05", ["{2,3}"], 18),
        ("123", "ts", ["{1,3}"], 246),
        ("3", "bucb:epsilon=0.05", ["{3}"], 250),
        ("3", "ts", ["{1,3}"], 5),
        ("3", "ts", ["{2,3}"], 4),
        ("0", "ssb:warmup=6", ["{}"], 23),
        ("0", "ssb:warmup=6", ["{1}"], 38),
        ("0", "ssb:warmup=6", ["{2}"], 59),
        ("0", "ssb:warmup=6", ["{4}"], 35),
    ):
        result, theirs = experiments.claims[hypothesis], count / PAPER_FIXED
        ours = sum(analysis.final_kits(result, agent).get(kit, 0) for kit in kits)
        text, printed = f"2-3 under {hypothesis}: {agent} ends on {' or '.join(kits)}", f"{count} of 250"
        claim = _share(text, printed, (theirs, theirs), PAPER_FIXED, ours, result.episodes)
        yield claim._replace(fitted="warmup" in agent)


def _settling(experiments: Experiments) -> Iterator[Claim]:
    """A quantile of whole periods says that the share reaches it at that period, and not the one before."""
    for name, agent, period, printed, share in (
        ("1-2", "adp", 8, "at least 25%", 0.25),
        ("2-3", "hs", 206, "at least 90%", 0.9),
    ):
        times = analysis.settling_times(experiments.main[name, 0.99], agent)
        span = share, share + float((times == period).mean())
        text = f"{name}: {agent} has settled by period {period}"
        yield _share(text, printed, span, PAPER_EPISODES, float((times <= period).mean()), len(times))
    times = analysis.settling_times(experiments.main["2-3", 0.99], "ts")
    text = "2-3: the myopic kit of ts changes after period 445"
    yield _share(
        text, "35 of 10,000", (0.0035, 0.0035), PAPER_EPISODES, float((times > 445).mean()), len(times)
    )


def _kit_values() -> Iterator[Claim]:
    """Model 2's probabilities were derived from these, but for the last two."""
    for name, hypothesis, kits, printed, fitted in (
        ("2-3", "0", [1, 2, 4, 8], "0.9, 1.07, 1.24, 1.01", True),
        ("2-2", "123", [3, 5, 6], "7.6398, 7.679, 7.669", True),
        ("2-2", "3", [4], "6.16", True),
        ("2-2", "3", [5, 6], "5.56, 5.61", False),
    ):
        table = paper_table(name)
        values = table.expected_rewards[table.hypothesis_names.index(hypothesis), kits]
        agrees = all(
            abs(value - float(figure)) < 0.501 * 10.0 ** -len(figure.partition(".")[2])
            for value, figure in zip(values, printed.split(", "), strict=True)
        )
        text = f"{name} under {hypothesis}: what {', '.join(map(table.label, kits))} pay"
        yield Claim(text, printed, ", ".join(f"{value:.6g}" for value in values), "", "", agrees, fitted)


def _share(
    text: str, printed: str, span: tuple[float, float], their_count: int, ours: float, our_count: int
) -> Claim:
    pooled = (their_count * sum(span) / 2 + our_count * ours) / (their_count + our_count)
    spread = math.sqrt(pooled * (1 - pooled))
    estimate = Estimate(ours, spread / math.sqrt(our_count))
    return _near(text, printed, span, spread / math.sqrt(their_count), estimate, ".2%")


def _near(
    text: str, printed: str, span: tuple[float, float], their_error: float, ours: Estimate, style: str
) -> Claim:
    distance = max(span[0] - ours.mean, ours.mean - span[1], 0)
    agrees = bool(distance <= STANDARD_ERRORS * math.hypot(ours.stderr, their_error))
    errors = Number(ours.stderr, style), Number(their_error, style)
    return Claim(text, printed, Number(ours.mean, style), *errors, agrees)


def _beats(text: str, result: Comparison, winner: str, loser: str) -> Claim:
    lead, stderr = result.difference(winner, loser)
    clear = lead > analysis.SIGNIFICANT_T * stderr
    return Claim(text, "more than 0", Number(lead, ".4f"), Number(stderr, ".4f"), "", clear)
