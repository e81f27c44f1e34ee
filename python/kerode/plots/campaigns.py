"""How a campaign has gone."""

from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from kerode._base.text import printable
from kerode.campaigns.campaign import Campaign
from kerode.campaigns.choosing.optimum import Optimum, Pareto
from kerode.data.inputs import LogInterval
from kerode.plots._canvas import subplots

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def progress(campaign: Campaign) -> "Figure":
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
    _draw_runs(axes[0], campaign)

    is_estimated = campaign.error > 0  # This brings the history up to date.
    axes[1].plot(campaign.history, marker=".")
    axes[1].set(xlabel="runs", ylabel=f"estimated {campaign.goal.measure}")
    axes[1].set(yscale="log" if is_estimated else "linear", xlim=(0, len(runs) + 1))
    if has_best and isinstance(goal, Optimum):
        ((name, sense),) = goal.senses(runs.schema.outputs).items()
        costs = goal.costs(runs.truths)[name]
        counts = np.arange(1, len(runs) + 1)
        axes[2].plot(counts, sense * costs, ".", color="0.6")
        axes[2].step(counts, sense * costs.cummin().ffill(), where="post")
        axes[2].set_xlabel("runs")
        axes[2].set_ylabel(f"{printable(name)}, and the best so far", parse_math=False)
    return axes[0].figure


def front(campaign: Campaign) -> "Figure":
    """The runs over each pair of objectives, with those that no other beats."""
    goal, runs = campaign.goal, campaign.data
    if not isinstance(goal, Pareto) or runs.has_failed.all():
        raise ValueError("A front needs the goal Pareto, and a run that has succeeded.")
    senses, best = goal.senses(runs.schema.outputs), campaign.front
    is_feasible = goal.costs(runs.truths).notna().all(axis=1)
    pairs = list(combinations(senses, 2))
    columns = min(len(pairs), 3)
    axes = np.ravel(
        subplots(
            len(pairs) // columns,
            columns,
            figsize=(4.6 * columns, 4 * len(pairs) // columns),
        )
    )
    for ax, pair in zip(axes, pairs, strict=True):
        for table, style, label in (
            (
                runs.truths[~is_feasible].dropna(),
                {"marker": "x", "color": "0.75"},
                "breaks a constraint",
            ),
            (runs.truths[is_feasible], {"marker": ".", "color": "0.5"}, "beaten"),
            (best, {"marker": "o", "color": "C1"}, "front"),
        ):
            if len(table):
                ax.scatter(*(table[name] for name in pair), **style, label=label)
        for axis, name in zip("xy", pair, strict=True):
            better = "less" if senses[name] > 0 else "more"
            text = f"{printable(name)} ({better} is better)"
            getattr(ax, f"set_{axis}label")(text, parse_math=False)
    axes[0].legend(fontsize="small")
    return axes[0].figure


def _draw_runs(ax: Any, campaign: Campaign) -> None:
    """Over the first two inputs. A single input is drawn against the run's number."""
    runs = campaign.data
    names, order = runs.schema.names[:2], np.arange(1, len(runs) + 1)
    x, y, *_ = *(runs.table[name].to_numpy() for name in names), order
    failed = runs.has_failed
    dots = ax.scatter(
        x[~failed], y[~failed], 18, order[~failed], vmin=1, vmax=len(runs)
    )
    ax.figure.colorbar(dots, ax=ax, label="run")
    if failed.any():
        ax.scatter(x[failed], y[failed], 24, "tab:red", marker="x")
        ax.set_title(f"× {failed.sum()} of {len(runs)} failed", fontsize="medium")
    ax.set_ylabel("run")
    for axis, name in zip("xy", names, strict=False):
        getattr(ax, f"set_{axis}label")(printable(name), parse_math=False)
        if isinstance(runs.schema.inputs[name], LogInterval):
            ax.set(**{f"{axis}scale": "log"})
