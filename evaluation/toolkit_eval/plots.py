"""Figures of results. Each function returns a Matplotlib figure, and none touches pyplot's global state."""

import io
import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from toolkit_agents.registry import BUILT_IN
from toolkit_eval import analysis
from toolkit_eval.replays import Replay
from toolkit_eval.results.agent_result import checkpoints
from toolkit_eval.results.comparison import Comparison
from toolkit_eval.suites.breakdowns import profiles
from toolkit_eval.suites.entry import Entry, Headline, suite_of

Colours = Mapping[str, str]

MARKERS = "os^vD<>pXh*"
OTHER_COLOURS = ("#e31a1c", "#17becf", "#1b4d2b", "#f032e6", "#000075", "#7ac943", "#800000", "#b39ddb")


def colours_for(names: Iterable[str]) -> dict[str, str]:
    """A built-in agent has the same colour in every figure."""
    spare = itertools.cycle(OTHER_COLOURS)
    return {
        name: (name in BUILT_IN and BUILT_IN[name].colour) or next(spare) for name in dict.fromkeys(names)
    }


def plot_returns(
    result: Comparison, colours: Colours | None = None, title: str | None = None, width: float = 8
) -> Figure:
    """Each agent's mean with its 95% interval, and the bounds. `width` is in inches."""
    colours, ranked = colours or colours_for(result), result.ranked()
    figure, axes = _new(result.title if title is None else title, width, 1.3 + 0.26 * len(result))
    for row, agent in enumerate(ranked):
        low, high = agent.interval
        axes.errorbar(agent.mean, row, xerr=(high - low) / 2, fmt="o", color=colours[agent.name], capsize=3)
    axes.set_yticks(range(len(ranked)), [_text(agent.name, round(4.5 * width)) for agent in ranked])
    axes.set(ylim=(max(len(ranked), 1) - 0.4, -0.6), xlabel=f"{result.kind_of_return}, 95% interval")
    if result.optimum:
        axes.axvspan(*result.optimum, color="black", alpha=0.15, linewidth=0)
        axes.axvline(result.optimum.upper, color="black", linewidth=1.2, label="optimum")
    for agent in result.values():
        if agent.sees_states:
            axes.axvline(agent.mean, color=colours[agent.name], linestyle="--", label=_text(agent.name))
    if result.clairvoyant:
        axes.axvline(result.clairvoyant.mean, color="#555555", linestyle=":", label="clairvoyant")
    axes.locator_params(axis="x", nbins=round(1.2 * width))
    return _finished(figure, axes, grid="y")


def plot_payoffs(
    result: Comparison, colours: Colours | None = None, title: str = "", width: float = 8
) -> Figure:
    """Each agent's average reward by period. Later periods are averaged in ever wider bins."""
    starts = np.unique(np.geomspace(1, result.problem.horizon + 1, 40).round().astype(int)[:-1]) - 1
    starts = starts[starts < result.problem.horizon]
    widths = np.diff(starts, append=result.problem.horizon)
    figure, axes = _new(title, width, 3.2)
    for name, style in _line_styles(result, colours, len(starts)).items():
        axes.plot(
            starts + (widths - 1) / 2, np.add.reduceat(result[name].period_means, starts) / widths, **style
        )
    return _by_period(figure, axes, result, "average reward")


def plot_shortfalls(
    result: Comparison, colours: Colours | None = None, title: str = "", width: float = 8
) -> Figure:
    """How far each agent's return so far is behind the leader's, with 95% bands from paired episodes."""
    figure, axes = _new(title, width, 3.2)
    for name, style in _line_styles(result, colours, len(checkpoints(result.problem.horizon))).items():
        if not result[name].sees_states:
            periods, means, margins = analysis.shortfalls(result, name)
            axes.plot(periods, means, **style)
            if margins is not None:
                axes.fill_between(
                    periods, means - margins, means + margins, color=style["color"], alpha=0.2, linewidth=0
                )
    return _by_period(figure, axes, result, f"return so far, behind {_text(result.ranked()[0].name, 14)}")


def _line_styles(result: Comparison, colours: Colours | None, points: int) -> dict[str, dict[str, Any]]:
    """Agents that play alike share a line. Each line has its own marks, so a covered one still shows."""
    colours, alike, step = colours or colours_for(result), dict[bytes, list[str]](), max(points // 4, 1)
    for name, agent in result.items():
        alike.setdefault(agent.period_means.tobytes() + bytes(agent.sees_states), []).append(name)
    return {
        names[0]: {
            "label": "\n= ".join(map(_text, names)),
            "color": colours[names[0]],
            "linestyle": "--" if result[names[0]].sees_states else "-",
            "linewidth": 1.2,
            "marker": MARKERS[place % len(MARKERS)],
            "markersize": 3.5 + 1.5 * (place // step % 3),
            "markerfacecolor": "none",
            "markevery": (place % step, step),
        }
        for place, names in enumerate(alike.values())
    }


def _by_period(figure: Figure, axes: Axes, result: Comparison, label: str) -> Figure:
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set(xlim=(0, max(result.problem.horizon - 1, 1)), xlabel="period", ylabel=label)
    axes.xaxis.set_major_formatter("{x:g}")
    return _finished(figure, axes, grid="both")


def _new(title: str, width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height), layout="constrained", dpi=120)
    if title:
        figure.suptitle(_text(title, round(12 * width)), fontsize=10)
    return figure, figure.subplots()


def _finished(figure: Figure, axes: Axes, grid: str) -> Figure:
    """The legend goes below, in as many columns as fit."""
    _tidy(axes, grid)
    if labels := "\n".join(axes.get_legend_handles_labels()[1]).splitlines():
        columns = max(int(figure.get_figwidth() / (0.42 + 0.075 * max(map(len, labels)))), 1)
        figure.legend(
            loc="outside lower center",
            ncols=columns,
            frameon=False,
            handlelength=1.5,
            handletextpad=0.4,
            columnspacing=0.8,
        )
        figure.set_figheight(figure.get_figheight() + 0.22 * -(-len(labels) // columns))
    return figure


def saved(figure: Figure, kind: str) -> bytes:
    """A file of this kind, such as "pdf". It has no date, and the fonts that publishers ask for."""
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
    with matplotlib.rc_context({"pdf.fonttype": 42, "svg.hashsalt": "toolkit-gym"}):
        figure.savefig(file := io.BytesIO(), format=kind, dpi=120, metadata=undated)
    return file.getvalue()


def plot_profiles(entries: Iterable[Entry]) -> Figure:
    """One panel for each entry of a suite, with its score in each family, or else in each scenario."""
    entries = list(entries)
    found = profiles(suite := suite_of(entries), entries)
    parts, columns = list(next(iter(found.values()))), min(len(found), 4)
    rows = -(-len(found) // columns)
    figure = Figure(
        figsize=(1.6 + 2.2 * columns, 0.7 + rows * (0.5 + 0.2 * len(parts))), layout="constrained", dpi=120
    )
    panels = list(figure.subplots(rows, columns, sharey=True, squeeze=False).flat)
    for axes, entry in zip(
        panels, sorted(entries, key=lambda entry: list(found).index(entry.name)), strict=False
    ):
        _draw_profile(axes, list(found[entry.name].values()))
        total = f": {entry.headline.score:z.1f}" if entry.headline else ""
        axes.set_title(_text(entry.name, 22) + total, fontsize=10)
    for axes in panels[len(found) :]:
        axes.set_visible(False)
    panels[0].set_yticks(range(len(parts)), [_text(part) for part in parts])
    panels[0].set_ylim(len(parts) - 0.4, -0.6)
    figure.supxlabel(f"score on {_text(suite.name)}", fontsize=10)
    return figure


def _draw_profile(axes: Axes, scores: list[Headline | None]) -> None:
    """A loss can be many times the span, so bars stop at −100 and their labels do not."""
    for row, found in enumerate(scores):
        if found:
            axes.barh(row, max(found.score, -100), color="#0072b2" if found.score >= 0 else "#d55e00")
        label, is_loss = f"{found.score:z.0f}" if found else "does not play", found and found.score < -0.5
        axes.text(
            4 if is_loss else -4, row, label, ha="left" if is_loss else "right", va="center", fontsize=8
        )
    axes.set(xlim=(-100, max([105, *(found.score for found in scores if found)])), xticks=[-100, 0, 100])
    axes.axvline(0, color="#555555", linewidth=0.8)
    _tidy(axes, grid="x")


def plot_replay(replay: Replay) -> Figure:
    """What was rented and seen, the rewards, the gaps and the beliefs, over one episode."""
    problem, periods = replay.problem, len(replay.choices)
    heights = [
        max(1.4, 0.2 * problem.n_tools),
        1.2,
        *[1.2] * bool(replay.grades),
        *[2.2] * bool(replay.beliefs),
    ]
    figure = Figure(figsize=(10, 1 + sum(heights)), layout="constrained", dpi=120)
    kits, rewards, *more = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    figure.suptitle(_text(replay.title, 120), fontsize=11)

    rented, shown = np.split(replay.observations, [problem.n_tools], axis=1)
    seen = np.ma.masked_where(rented == 0, shown if problem.shows_values else rented)
    image = kits.imshow(seen.T, aspect="auto", interpolation="nearest", cmap="viridis")
    kits.set_yticks(range(problem.n_tools), [_text(name) for name in problem.tool_names])
    kits.set_ylabel("tool, if rented")
    if problem.shows_values:
        figure.colorbar(image, cax=kits.inset_axes((1.02, 0, 0.015, 1)), label="value seen")
    rewards.plot(replay.rewards, ".", color="#555555", markersize=4)
    rewards.set_ylabel("reward")
    _tidy(rewards, grid="y")
    if replay.gaps is not None:
        more[0].bar(range(periods), replay.gaps, color="#d55e00")
        more[0].set(ylabel="gap", ylim=(0, None))
        _tidy(more[0], grid="y")
    if replay.beliefs:
        _draw_beliefs(more[-1], replay)
    figure.axes[len(heights) - 1].set(xlabel="period", xlim=(-0.5, periods - 0.5))
    return figure


def _draw_beliefs(axes: Axes, replay: Replay) -> None:
    named = replay.leading_beliefs
    for name, history in replay.beliefs.items():
        style: dict[str, Any] = {"label": _text(name)} if name in named else {"color": "#cccccc", "zorder": 1}
        axes.plot(history, **style)
    axes.set(ylabel="belief", ylim=(-0.03, 1.03))
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9)
    _tidy(axes, grid="y")


def _tidy(axes: Axes, grid: Any) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis=grid, color="#e6e6e6")
    axes.set_axisbelow(True)


def _text(name: str, longest: int = 32) -> str:
    """Matplotlib reads $...$ as mathematics, and leaves a label that starts with _ out of the legend."""
    short = name if len(name) <= longest else "…" + name[1 - longest :]
    return (" " if short.startswith("_") else "") + short.replace("$", r"\$")
