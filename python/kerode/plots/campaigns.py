"""How a campaign has gone."""

from typing import TYPE_CHECKING, Any

import numpy as np

from kerode._base.text import printable
from kerode.campaigns.campaign import Campaign
from kerode.data.inputs import LogInterval
from kerode.plots._canvas import subplots

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def progress(campaign: Campaign) -> "Figure":
    """Where the runs went and failed, the estimated error, and the best so far."""
    runs = campaign.data
    if not len(runs):
        raise ValueError("The campaign has no runs to draw yet.")
    scores = campaign.goal.scores(runs.truths)
    n_panels = 2 if scores is None else 3
    axes = subplots(1, n_panels, figsize=(4.6 * n_panels, 3.8))
    _draw_runs(axes[0], campaign)

    is_estimated = campaign.error > 0  # This brings the history up to date.
    axes[1].plot(campaign.history, marker=".")
    axes[1].set(xlabel="runs", ylabel=f"estimated {campaign.goal.measure}")
    axes[1].set(yscale="log" if is_estimated else "linear", xlim=(0, len(runs) + 1))
    if scores is not None:
        counts = np.arange(1, len(runs) + 1)
        axes[2].plot(counts, scores, ".", color="0.6")
        axes[2].step(counts, scores.cummin().ffill(), where="post")
        axes[2].set_xlabel("runs")
        name = printable(str(scores.name or "result"))
        axes[2].set_ylabel(f"{name}, and the least so far", parse_math=False)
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
