"""Pictures of a sweep's results."""

import math
import os
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from kerode._base.checks import Array
from kerode._base.text import printable
from kerode.plots import _canvas
from kerode.sweeps.records import load_results

__all__ = ["time_to_accuracy"]

_METRICS = {
    "test_error": "relative test error",
    "objective": "objective",
    "residual": "residual",
}
_MAX_PANELS = 36


def time_to_accuracy(
    results: pd.DataFrame | str | os.PathLike[str], *, metric: str = "test_error"
) -> Figure:
    """The best ``metric`` so far against training time, with a panel for each problem.

    A line is the median of a solver's runs, and its band holds the middle half of them.
    Filter ``results`` first to compare solvers at one setting.
    """
    if metric not in _METRICS:
        raise ValueError(
            f"metric must be one of {', '.join(_METRICS)}; got {metric!r}."
        )
    frame = results if isinstance(results, pd.DataFrame) else load_results(results)
    if "history" not in frame or frame["history"].isna().all():
        raise ValueError(
            "results holds no finished run of a sweep, so nothing to plot."
        )
    frame = frame[frame["history"].notna()]
    n_panels = frame["problem"].nunique()
    if n_panels > _MAX_PANELS:
        raise ValueError(
            f"results has {n_panels} problems. Select at most {_MAX_PANELS} of them."
        )
    rows = math.ceil(n_panels / 3)
    columns = math.ceil(n_panels / rows)
    figure = Figure((4.2 * columns + 2.2, 3.4 * rows), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False)
    styles: dict[str, dict[str, Any]] = {
        label: {
            "color": colormaps["tab10"](i % 10),
            "ls": ("-", "--", ":")[i // 10 % 3],
        }
        for i, label in enumerate(sorted(frame["label"].unique()))
    }
    for axes, (problem, runs) in zip(grid.flat, frame.groupby("problem"), strict=False):
        for label, own in runs.groupby("label"):
            curves = [_best_so_far(history, metric) for history in own["history"]]
            _draw_median(axes, curves, styles[str(label)])
        axes.set(xscale="log", yscale="log")
        _canvas.label(axes, "seconds", _METRICS[metric])
        axes.set_title(printable(str(problem)), parse_math=False)
        axes.grid(alpha=0.3)
    for axes in grid.flat[n_panels:]:
        axes.set_visible(False)
    handles = [Line2D([], [], **style) for style in styles.values()]
    labels = [printable(label) for label in styles]
    legend = figure.legend(handles, labels, loc="outside right upper")
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def _best_so_far(history: dict[str, list[Any]], metric: str) -> tuple[Array, Array]:
    seconds, values = np.array([history["seconds"], history[metric]], dtype=float)
    known = np.isfinite(values)
    return np.maximum(seconds[known], 1e-6), np.minimum.accumulate(values[known])


def _draw_median(
    axes: Axes, curves: list[tuple[Array, Array]], style: dict[str, Any]
) -> None:
    curves = [curve for curve in curves if curve[0].size]
    if not curves:
        return
    start = np.median([seconds[0] for seconds, _ in curves])
    times = np.geomspace(start, max(seconds[-1] for seconds, _ in curves), 200)
    # A run keeps its last value once it has stopped, and has its first until it starts.
    sampled = [
        values[np.maximum(np.searchsorted(seconds, times, side="right") - 1, 0)]
        for seconds, values in curves
    ]
    low, median, high = np.quantile(sampled, [0.25, 0.5, 0.75], axis=0)
    axes.fill_between(times, low, high, color=style["color"], alpha=0.15, linewidth=0)
    axes.plot(times, median, marker="o", markevery=[-1], markersize=4, **style)
