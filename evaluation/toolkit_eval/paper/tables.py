"""Tables 1 to 17 of the paper, each under its own number."""

from dataclasses import replace
from functools import partial

import numpy as np

from toolkit_agents import make_agent
from toolkit_agents.registry import PAPER_AGENTS
from toolkit_eval import analysis
from toolkit_eval.paper.claims import BELIEFS
from toolkit_eval.paper.experiments import Experiments, paper_table, table_1_problem
from toolkit_eval.reporting import description
from toolkit_eval.reporting.analysis_tables import (
    RANKS_NOTE,
    T_NOTE,
    Row,
    by_agent,
    final_kits_table,
    means_table,
    payoff_rows,
    settling_notes,
    settling_rows,
    t_rows,
)
from toolkit_eval.results.comparison import Comparison
from toolkit_eval.tables import Cell, Number, Table, bounds
from toolkit_eval.tuning import tunings_in
from toolkit_gym import JointProblem, load_problem
from toolkit_gym.problems.catalogue import PAPER_DISCOUNTS, PAPER_PROBLEMS, model_1, model_2

SCENARIO = ["problem", "discount"]


def table_1() -> Table:
    problem = table_1_problem()
    rows: list[list[Cell]] = [
        [name, *(Number(value, ".1f") for value in values)]
        for name, values in zip(problem.hypothesis_names, problem.expected_rewards, strict=True)
    ]
    return Table(
        "Table 1. What each kit pays on average, in the two-tool example",
        ["hypothesis", *map(problem.label, range(4))],
        rows,
    )


def tables_2_and_3() -> dict[str, Table]:
    first, second = model_1("Model 1", 2), model_2("Model 2", 2)
    tables = {"table-02a": replace(description.states_table(first), title="Table 2a. Model 1", notes=[])}
    for number, model in ((2, model_1), (3, model_2)):
        if number == 3:
            tables["table-03a"] = replace(
                description.tools_table(second), title="Table 3a. Model 2, at cost 2"
            )
        problems = [model(f"{number - 1}-{cost}", cost) for cost in (2, 3)]
        cheap, dear = map(description.best_kits_table, problems)
        tables[f"table-0{number}b"] = Table(
            f"Table {number}b. Each hypothesis's best kit and what it pays a period",
            ["hypothesis", "prior", "kit at cost 2", "pays", "kit at cost 3", "pays"],
            [[*row, *other[2:]] for row, other in zip(cheap.rows, dear.rows, strict=True)],
        )
        tables[f"table-0{number}c"] = Table(
            f"Table {number}c. At the prior",
            ["problem", "", "pays a period"],
            [
                [problem.name, *row[:2]]
                for problem in problems
                for row in description.outset_table(problem).rows
            ],
        )
    return tables


def table_4(experiments: Experiments) -> Table:
    rows: list[list[Cell]] = [
        [*scenario(key), *(Number(tuning.best, "g") for tuning in tunings_in(result).values())]
        for key, result in experiments.tuning.items()
    ]
    note = "Tuned on episodes that no other table uses. At the paper's size, these are the agents' defaults."
    return Table(
        "Table 4. The best parameters",
        [*SCENARIO, "bucb epsilon", "bucbx epsilon", "ssb warmup"],
        rows,
        [note],
    )


def table_5(experiments: Experiments) -> Table:
    return means_table(
        "Table 5. Discounted returns", SCENARIO, {scenario(k): r for k, r in experiments.main.items()}
    )


def table_6(experiments: Experiments) -> Table:
    rows = [row for key, result in experiments.main.items() for row in t_rows(result, scenario(key))]
    note = (
        "They pair expected rewards, which are less noisy than the paper's realised ones, so they run larger."
    )
    return by_agent("Table 6. Paired t-statistics", [*SCENARIO, "agent"], rows, [T_NOTE, note])


def table_7(experiments: Experiments) -> Table:
    rows = [
        Row(scenario(key), result, {n: str(rank) for n, rank in analysis.ranks(result).items()})
        for key, result in experiments.main.items()
    ]
    return by_agent(
        "Table 7. Ranks",
        SCENARIO,
        rows,
        [RANKS_NOTE],
    )


def table_8(seed: int) -> Table:
    rows: list[list[Cell]] = [
        [name, *(Number(share, ".1%") for share in analysis.kit_sizes(name, seed=seed))]
        for name in PAPER_PROBLEMS
    ]
    title = "Table 8. The size of the myopic kit, over 10,000 uniformly drawn beliefs"
    note = f"The check of the paper's prose draws {BELIEFS:,}, so its shares differ a little."
    return Table(title, ["problem", *(f"size {size}" for size in range(5))], rows, [note])


def table_9() -> Table:
    rows: list[list[Cell]] = []
    for name in PAPER_PROBLEMS:
        starts: dict[tuple[str, float], list[str]] = {}
        for agent in PAPER_AGENTS:
            by_discount = {d: _first_kit(paper_table(name, d), agent, name) for d in PAPER_DISCOUNTS}
            for start in dict.fromkeys(by_discount.values()):
                discounts = [str(discount) for discount, other in by_discount.items() if other == start]
                starts.setdefault(start, []).append(
                    agent if len(discounts) == 3 else f"{agent} at {' and '.join(discounts)}"
                )
        rows += [[name, ", ".join(agents), kit, Number(payoff)] for (kit, payoff), agents in starts.items()]
    return Table(
        "Table 9. First kits and their exact expected payoffs", ["problem", "agents", "kit", "payoff"], rows
    )


def _first_kit(table: JointProblem, agent: str, name: str) -> tuple[str, float]:
    player = make_agent(agent, load_problem(name, discount=table.discount))
    player.reset(np.random.default_rng(0))
    kits = np.unique(table.choices_of(player.act(np.zeros((100, 8), np.float32)), 100))
    payoffs = table.prior @ table.expected_rewards
    if len(kits) > 1:  # only Thompson sampling is random at the start
        return "sampled", float(table.prior @ payoffs[table.hypothesis_kits])
    return table.label(kits[0]), float(payoffs[kits[0]])


def _payoffs(number: int, periods: tuple[int, ...], experiments: Experiments) -> Table:
    rows = [
        row for name, result in patient(experiments).items() for row in payoff_rows(result, periods, [name])
    ]
    title = f"Table {number}. Average payoffs by period, at discount 0.99"
    note = (
        "These average the hypotheses that were drawn, so a kit pays slightly more or less than in Table 9."
    )
    return by_agent(title, ["problem", "period"], rows, [note])


table_10 = partial(_payoffs, 10, (1, 4, 8))
table_15 = partial(_payoffs, 15, (16, 32, 450))


def table_11(experiments: Experiments) -> Table:
    rows = [
        Row([name], result, {n: Number(a.hit_rate, ".2%") for n, a in result.items()})
        for name, result in patient(experiments).items()
    ]
    return by_agent("Table 11. Episodes that end on the best kit, at discount 0.99", ["problem"], rows)


def table_12(experiments: Experiments) -> Table:
    rows = []
    for name in ("2-2", "2-3"):
        result = experiments.main[name, 0.99]
        good = np.array([len(hypothesis.strip("0")) for hypothesis in result.hypothesis_names])[
            result["am"].columns["hypotheses"]
        ]
        for count in np.unique(good).tolist():
            rates = {n: Number(a.columns["hits"][good == count].mean(), ".1%") for n, a in result.items()}
            rows.append(Row([name, count, int((good == count).sum())], result, rates))
    return by_agent(
        "Table 12. The same, by the number of good tools", ["problem", "good tools", "episodes"], rows
    )


def table_13(experiments: Experiments) -> Table:
    result = experiments.fixed["2-3", "123"]
    table = final_kits_table("Table 13. Final kits in 2-3 under hypothesis 123, at discount 0.99", result)
    note = (
        f"From {result.episodes:,} episodes. The check of the paper's prose plays "
        f"{experiments.claims['123'].episodes:,}, so its shares differ."
    )
    return replace(table, notes=[note, *table.notes])


def table_14(experiments: Experiments) -> Table:
    rows = [row for name, result in patient(experiments).items() for row in settling_rows(result, [name])]
    title = "Table 14. The period by which episodes reach their final kit, at discount 0.99"
    return by_agent(title, ["problem", "episodes"], rows, settling_notes(experiments.main["2-2", 0.99]))


def table_16(experiments: Experiments) -> Table:
    overall = experiments.main["1-3", 0.99]
    fixed = {hypothesis: experiments.fixed["1-3", hypothesis] for hypothesis in ("12", "34")}
    rows = [
        Row([label], result, {n: Number(a.mean) for n, a in result.items()})
        for label, result in {
            "the prior": overall,
            **{f"hypothesis {h}": r for h, r in fixed.items()},
        }.items()
    ]
    rows += [
        Row(
            [f"{h} less the prior"],
            result,
            {n: Number(a.mean - overall[n].mean, "+.3f") for n, a in result.items()},
        )
        for h, result in fixed.items()
    ]
    return by_agent(
        "Table 16. Returns in 1-3 under its likeliest and least likely hypotheses, at discount 0.99",
        ["truth"],
        rows,
        [f"The prior has {overall.episodes:,} episodes, and a hypothesis {fixed['12'].episodes:,}."],
    )


def table_17(experiments: Experiments) -> Table:
    results: dict[tuple[Cell, ...], Comparison] = {
        (Number(d, "g"), truth): r for (d, truth), r in experiments.wrong_prior.items()
    }
    return means_table(
        "Table 17. Returns in 2prime-3, whose prior is very wrong about hypothesis 34",
        ["discount", "truth"],
        results,
    )


def worst_cases(experiments: Experiments) -> Table:
    rows = []
    for name in PAPER_PROBLEMS:
        results = {h: result for (problem, h), result in experiments.fixed.items() if problem == name}
        worst = {
            agent: min((result[agent].mean, h) for h, result in results.items()) for agent in PAPER_AGENTS
        }
        some = next(iter(results.values()))
        rows.append(Row([name, "return"], some, {agent: Number(mean) for agent, (mean, _) in worst.items()}))
        rows.append(Row([name, "hypothesis"], some, {agent: h for agent, (_, h) in worst.items()}))
    return by_agent("Each agent's worst hypothesis, at discount 0.99", ["problem", ""], rows)


def misspecified(experiments: Experiments) -> Table:
    table = means_table(
        "Returns in 1-3 when no hypothesis is true, at discount 0.99",
        ["truth"],
        {(label,): r for label, r in experiments.misspecified.items()},
    )
    truths = [
        f"{label}: {r.truth.name}, with clairvoyant value {r.clairvoyant.mean:.3f}."
        for label, r in experiments.misspecified.items()
        if r.truth and r.clairvoyant
    ]
    return replace(table, notes=[*table.notes, *truths])


def gaps(results: dict[tuple[str, float], Comparison]) -> Table:
    rows = []
    for key, result in results.items():
        assert result.optimum is not None
        upper = result.optimum.upper
        cells = {
            agent.name: Number(1 - agent.mean / upper, ".2%")
            for agent in result.values()
            if not agent.sees_states
        }
        rows.append(Row([*scenario(key), *bounds(*result.optimum)], result, cells))
    error = max(2 * a.stderr / r.optimum.upper for r in results.values() for a in r.values() if r.optimum)
    note = f"Sampling error is up to ± {error:.2%}, so an agent near the optimum can show a gap below 0."
    return by_agent(
        "The certified optimum, and each agent's gap to its upper end",
        [*SCENARIO, "optimum from", "to"],
        rows,
        [note],
    )


def scenario(key: tuple[str, float]) -> tuple[Cell, ...]:
    return key[0], Number(key[1], "g")


def patient(experiments: Experiments) -> dict[str, Comparison]:
    """Each problem's main result at discount 0.99."""
    return {name: experiments.main[name, 0.99] for name in PAPER_PROBLEMS}
