"""How a campaign has gone."""

from itertools import combinations
from typing import Any

import numpy as np

from kerode.campaigns.campaign import Campaign
from kerode.campaigns.choosing.optimum import Optimum, Pareto
from kerode.data.fitted import looks_logarithmic
from kerode.data.inputs import LogInterval
from kerode.data.runs import Runs
from kerode.plots._canvas import Figure, label, subplots
from kerode.plots._ticks import mark, name_levels


def progress(campaign: Campaign) -> Figure:
    """Where the runs went and failed, the estimated error, and the best so far."""
    runs = campaign.data
    if not len(runs):
        raise ValueError("The campaign has no runs to draw yet.")
    goal = campaign.goal
    has_best = (
        isinstance(goal, Optimum)
        and not isinstance(goal, Pareto)
        and runs.schema.outputs
    )
    n_panels = 3 if has_best else 2
    axes = subplots(1, n_panels, figsize=(4.6 * n_panels, 3.8))
    draw_runs(axes[0], runs, [*range(len(runs.schema.inputs))][:2])
    draw_error(axes[1], campaign)
    if has_best and isinstance(goal, Optimum):
        draw_best(axes[2], runs, goal, next(iter(goal.senses(runs.schema.outputs))))
    return axes[0].figure


def front(campaign: Campaign) -> Figure:
    """The runs over each pair of objectives, with those that no other beats."""
    goal, runs = campaign.goal, campaign.data
    if not isinstance(goal, Pareto) or runs.has_failed.all():
        raise ValueError("A front needs the goal Pareto, and a run that has succeeded.")
    pairs = list(combinations(goal.senses(runs.schema.outputs), 2))
    rows, columns = -(-len(pairs) // 3), min(len(pairs), 3)
    axes = np.ravel(subplots(rows, columns, figsize=(4.6 * columns, 4 * rows)))
    for ax, pair in zip(axes, pairs, strict=True):
        draw_front(ax, runs, goal, campaign.front, pair)
    axes[0].legend(fontsize="small")
    return axes[0].figure


def draw_front(
    ax: Any, runs: Runs, goal: Optimum, best: Any, pair: tuple[str, str]
) -> None:
    senses, results = goal.senses(runs.schema.outputs), runs.truths
    is_feasible = goal.costs(results).notna().all(axis=1)
    for table, marker, color, text in (
        (results[~is_feasible].dropna(), "x", "0.75", "breaks a constraint"),
        (results[is_feasible], ".", "0.5", "beaten"),
        (best, "o", "C1", "front"),
    ):
        if len(table):
            ax.scatter(*(table[n] for n in pair), marker=marker, c=color, label=text)
    ax.set(xscale=_scale(results[pair[0]]), yscale=_scale(results[pair[1]]))
    label(ax, *(f"{n} ({'less' if senses[n] > 0 else 'more'} is better)" for n in pair))


def draw_error(ax: Any, campaign: Campaign) -> None:
    is_estimated = campaign.error > 0  # This brings the history up to date.
    ax.plot(campaign.history, marker=".")
    ax.set(yscale="log" if is_estimated else "linear", xlim=(0, len(campaign.data) + 1))
    label(ax, "runs", f"estimated {campaign.goal.measure}")


def draw_best(ax: Any, runs: Runs, goal: Optimum, name: str) -> None:
    """One objective in each run that meets the constraints, and its best so far."""
    sense, costs = goal.senses(runs.schema.outputs)[name], goal.costs(runs.truths)[name]
    counts = np.arange(1, len(runs) + 1)
    ax.plot(counts, sense * costs, ".", color="0.6")
    ax.step(counts, sense * costs.cummin().ffill(), where="post")
    ax.set(yscale=_scale(sense * costs), xlim=(0, len(runs) + 1))
    label(ax, "runs", f"{name}, and the best so far")


def draw_runs(ax: Any, runs: Runs, columns: list[int]) -> None:
    """Over two inputs. A single input is drawn against the run's number."""
    schema, order, failed = runs.schema, np.arange(1, len(runs) + 1), runs.has_failed
    names, (x, y, *_) = [schema.names[j] for j in columns], (*runs.x.T[columns], order)
    dots = ax.scatter(
        x[~failed], y[~failed], 18, order[~failed], vmin=1, vmax=len(runs)
    )
    mark(ax.figure.colorbar(dots, ax=ax, label="run").ax.yaxis)
    if failed.any():
        ax.scatter(x[failed], y[failed], 24, "tab:red", marker="x")
        ax.set_title(f"× {failed.sum()} of {len(runs)} failed", fontsize="medium")
    for side, name in zip("xy", names, strict=False):
        if isinstance(schema.inputs[name], LogInterval):
            ax.set(**{f"{side}scale": "log"})
    label(ax, *[*names, "run"][:2])
    for axis, column in zip((ax.xaxis, ax.yaxis), columns, strict=False):
        if levels := schema.categories.get(column):
            name_levels(axis, levels)


def _scale(results: Any) -> str:
    is_wide = looks_logarithmic(*results.quantile([0, 0.5, 1]))
    return "log" if is_wide else "linear"
