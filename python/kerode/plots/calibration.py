"""The picture of a calibration: a corner plot beside the fit to the data."""

from itertools import combinations_with_replacement
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from kerode._base.checks import Array
from kerode.plots._canvas import Figure, FigureBase, label
from kerode.plots._ticks import name_levels

if TYPE_CHECKING:
    from kerode.analysis import Calibration

_MOST_UNKNOWNS, _MOST_OUTPUTS, _MOST_DOTS, _MOST_BARS = 8, 4, 4000, 100
_FIT_WIDTH, _MISS = 5.4, "miss, in stds"


def calibration(found: "Calibration") -> Figure:
    """The posterior of each unknown and each pair, and the fit to the measurements."""
    if not hasattr(found, "narrowing"):
        raise TypeError(
            f"Pass what kerode.analysis.calibrate returns; got {type(found).__name__}."
        )
    shown = found.narrowing.nsmallest(_MOST_UNKNOWNS).index
    samples = found.samples.loc[:, found.samples.columns.isin(shown)]
    side = max(4.4, 1.5 + len(shown))
    verdicts = dict.fromkeys(line.split(": ")[0] for line in found.warnings)
    size = side + _FIT_WIDTH, side + 0.2 * len(verdicts)
    figure = Figure(size, layout="constrained")
    left, right = figure.subfigures(1, 2, False, width_ratios=[side, _FIT_WIDTH]).flat
    _draw_corner(left, samples, found.best)
    total = len(found.best)
    hidden = f": the {len(shown)} best known of {total} unknowns" * (len(shown) < total)
    left.suptitle(f"Samples and the best fit{hidden}", fontsize="medium")
    _draw_fit(right, found.fit)
    band = f"{100 * found.confidence:g}% band"
    right.suptitle(f"Measurements, the best fit and its {band}", fontsize="medium")
    if verdicts:
        figure.suptitle("\n".join(verdicts), color="C3", fontsize="medium")
    return figure


def _draw_corner(figure: FigureBase, samples: pd.DataFrame, best: Any) -> None:
    names, rng = [*map(str, samples)], np.random.default_rng(0)
    axes = [_axis(samples[name], best[name], rng) for name in names]
    grid = figure.add_gridspec(len(names), len(names))
    for j, i in combinations_with_replacement(range(len(names)), 2):
        ax = figure.add_subplot(grid[i, j])
        (x, best_x, edges, scale), (y, best_y, y_edges, y_scale) = axes[j], axes[i]
        ax.set(xscale=scale, xlim=edges[[0, -1]])
        ax.axvline(best_x, color="C1", lw=1)
        if i == j:
            ax.hist(x, edges.tolist())
        else:
            dots = x[:_MOST_DOTS], y[:_MOST_DOTS]
            ax.plot(*dots, ".", ms=2, mew=0, alpha=0.3, rasterized=True)
            ax.set(yscale=y_scale, ylim=y_edges[[0, -1]])
            ax.axhline(best_y, color="C1", lw=1)
        label(ax, names[j], names[i] * (i > j))
        for axis, name in (ax.xaxis, names[j]), (ax.yaxis, names[i]):
            if samples[name].dtype == "category":
                name_levels(axis, list(samples[name].cat.categories))
        if i == j:
            ax.set_yticks([])
        ax.tick_params(labelsize="small")
        ax.label_outer()


def _axis(values: Any, best: Any, rng: Any) -> tuple[Array, float, Array, str]:
    """The samples and the best as numbers, a histogram's edges, and their scale."""
    if values.dtype == "category":
        values, best = values.cat.codes, values.cat.categories.get_loc(best)
    if (values % 1 == 0).all() and values.max() - values.min() < 40:
        scattered = values.to_numpy() + rng.uniform(-0.3, 0.3, len(values))
        return (
            scattered,
            best,
            np.arange(values.min() - 0.5, values.max() + 1),
            "linear",
        )
    low, high = np.quantile(values, [0.0005, 0.9995])
    low, high = min(low, best), max(high, best)
    if high > 30 * low > 0 and values.median() < high / 5:
        return values.to_numpy(), best, np.geomspace(low, high, 41), "log"
    margin = 0.03 * (high - low) + 1e-13 * abs(high) or 1.0
    edges = np.linspace(low - margin, high + margin, 41)
    return values.to_numpy(), best, edges, "linear"


def _draw_fit(figure: FigureBase, fit: pd.DataFrame) -> None:
    outputs = dict(list(fit.groupby(level=0, sort=False)))
    if len(outputs) > _MOST_OUTPUTS or len(fit) == len(outputs):
        ax, places = figure.subplots(), fit.index.get_level_values(0).factorize()[0]
        _draw_values(ax, places, _misses(fit), joined=False)
        label(ax, "", _MISS)
        name_levels(ax.xaxis, [*outputs])
        ax.set_xlim(-0.5, len(outputs) - 0.5)
        return
    panels = [(str(name), rows) for name, rows in outputs.items()]
    panels += [(_MISS, _misses(fit))] * (len(panels) == 1)
    grid = figure.subplots(len(panels))
    for ax, (name, rows) in zip(grid, panels, strict=True):
        x, across = _abscissa(rows if len(outputs) > 1 else fit)
        curves = rows.index.get_level_values(1).to_numpy() * fit.attrs["is_curve"]
        for k, curve in enumerate(np.unique(curves)):
            own = curves == curve
            _draw_values(ax, x[own], rows[own], across != "measurement", f"C{k % 10}")
        label(ax, across, name)
        if across == "measurement":
            name_levels(ax.xaxis, [*range(1, len(x) + 1)])


def _abscissa(fit: pd.DataFrame) -> tuple[Array, str]:
    """A curve's position, or the one known input that varies; else what shows most."""
    levels = [fit.index.get_level_values(i) for i in range(2, fit.index.nlevels)]
    levels = [level for level in levels if level.nunique() > 1]
    is_line = len(levels) == 1 or (levels and fit.attrs["is_curve"])
    if is_line and levels[-1].dtype == float:
        return levels[-1].to_numpy(), str(levels[-1].name)
    if len(fit) > _MOST_BARS:
        return fit["best"].to_numpy(), "the best fit"
    return np.arange(float(len(fit))), "measurement"


def _misses(fit: pd.DataFrame) -> pd.DataFrame:
    stds = np.hypot(fit["noise"], fit["doubt"])
    misses = fit[["measured", "best", "low", "high"]].sub(fit["best"], axis=0)
    return misses.assign(noise=fit["noise"]).div(stds, axis=0)


def _draw_values(
    ax: Any, x: Array, rows: pd.DataFrame, joined: bool, color: str = "C0"
) -> None:
    x, rows = np.sort(x), rows.iloc[np.argsort(x)]
    if joined:
        ax.fill_between(x, rows["low"], rows["high"], color=color, alpha=0.3, lw=0)
        ax.plot(x, rows["best"], color=color, lw=1)
    else:
        ax.vlines(x, rows["low"], rows["high"], color, alpha=0.3, lw=8)
        ax.plot(x, rows["best"], "_", color=color, ms=8)
    bars = rows["noise"] if len(x) <= _MOST_BARS else None
    ax.errorbar(x, rows["measured"], bars, fmt=".", color=color, ms=4, lw=0.6, zorder=1)
