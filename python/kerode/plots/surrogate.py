"""Pictures of a fitted KerODERegressor, in the user's units."""

import math
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from numpy.typing import ArrayLike

from kerode._base.checks import Array, as_rows, require_count
from kerode._base.text import printable
from kerode.data.fitted import as_queries, input_names, target_names
from kerode.plots._canvas import label, label_inputs, mesh
from kerode.plots._ticks import mark
from kerode.plots.regimes import (
    SIZE,
    deciding_columns,
    draw_boundaries,
    draw_crashes,
    paint,
)
from kerode.predictors.piecewise import Piecewise

if TYPE_CHECKING:
    from kerode.estimators.regressor import KerODERegressor

__all__ = ["overview", "parity", "slices", "warp_map"]

_LEVEL = 0.95
_MAX_SLICES = 24
_MAX_POINTS = 5000


def parity(
    estimator: "KerODERegressor", X: ArrayLike, y: ArrayLike, *, output: int = 0
) -> Figure:
    """Predictions, with 95% intervals, against ``y``. Pass held-out rows."""
    figure = Figure((5, 4.6), layout="constrained")
    _draw_parity(figure.subplots(), estimator, X, y, _checked(estimator, output))
    return figure


def slices(estimator: "KerODERegressor", *, output: int = 0) -> Figure:
    """The prediction and its 95% band along each input, the others at their medians."""
    _checked(estimator, output)
    rows, columns = _slice_grid(estimator)
    figure = Figure((max(3.4 * columns, 6), 2.6 * rows + 0.5), layout="constrained")
    _draw_slices(figure, estimator, output)
    return figure


def warp_map(estimator: "KerODERegressor", *, output: int = 0) -> Figure:
    """The prediction over the two inputs that warp most, under the warp's grid lines.

    The lines crowd where the flow stretches space to resolve a front. Dots are the
    runs, or the landmarks of a model that has them. A model with regimes shows their
    boundaries in place of the grid, and the region where runs fail is hatched.
    """
    figure = Figure((5.8, 4.6), layout="constrained")
    draw_warp(figure.subplots(), estimator, _checked(estimator, output))
    return figure


def overview(
    estimator: "KerODERegressor",
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    output: int = 0,
) -> Figure:
    """The parity plot if there are runs, the warp and the slices, on one page."""
    _checked(estimator, output)
    if (X is None) != (y is None):
        raise ValueError("Pass both X and y for the parity plot, or neither.")
    heights = 4.6, 2.6 * _slice_grid(estimator)[0] + 0.5
    figure = Figure((11, sum(heights)), layout="constrained")
    grid = figure.add_gridspec(2, height_ratios=heights)
    top, bottom = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    if X is not None and y is not None:
        left, right = top.subplots(1, 2)
        _draw_parity(left, estimator, X, y, output)
    else:
        right = top.subplots()
        right.set_box_aspect(0.8)
        right.set_anchor("C")
    draw_warp(right, estimator, output)
    _draw_slices(bottom, estimator, output)
    return figure


def _checked(estimator: "KerODERegressor", output: int) -> int:
    if not hasattr(estimator, "models_"):
        raise ValueError(f"estimator must be a fitted KerODERegressor: {estimator!r}.")
    require_count("output", output, minimum=0)
    if output >= estimator.n_outputs_:
        raise ValueError(f"output must be below {estimator.n_outputs_}, got {output}.")
    return output


def _band(estimator: Any, queries: Any, output: int) -> list[Array]:
    """The prediction, and the ends of its interval."""
    parts = estimator.predict(queries), *estimator.predict_interval(queries, _LEVEL)
    return [part.reshape(len(part), -1)[:, output] for part in parts]


def _scale_of(model: Any, values: Array) -> Literal["log", "linear"]:
    """Logarithmic for a log target, if these values span a decade."""
    spans_a_decade = values.max() > 10 * values.min() > 0
    return "log" if model.log_output and spans_a_decade else "linear"


def _draw_parity(axes: Axes, estimator: Any, X: Any, y: ArrayLike, output: int) -> None:
    mean, low, high = _band(estimator, X, output)
    columns = as_rows("y", y, len(mean)).reshape(len(mean), -1)
    if columns.shape[1] not in (1, estimator.n_outputs_):
        raise ValueError(f"y must hold this output or all, got shape {columns.shape}.")
    observed = columns[:, output if columns.shape[1] > 1 else 0]
    draw_parity(axes, estimator, output, np.array([observed, mean, low, high]))
    step, is_inside = (
        math.ceil(len(mean) / _MAX_POINTS),
        (low <= observed) & (observed <= high),
    )
    axes.set_title(
        f"RMSE {np.sqrt(np.mean((mean - observed) ** 2)):.3g} on {len(mean):,} rows; "
        f"{is_inside.mean():.0%} inside the 95% intervals"
        + (f"\nOne row in {step} is drawn" if step > 1 else ""),
        fontsize="medium",
    )


def draw_parity(axes: Axes, estimator: Any, output: int, rows: Array) -> None:
    """The rows are what was observed, the prediction, and its interval's ends."""
    observed, mean, low, high = rows[:, :: math.ceil(rows.shape[1] / _MAX_POINTS)]
    axes.errorbar(
        observed,
        mean,
        np.abs([low - mean, high - mean]),
        fmt="o",
        markersize=3,
        ecolor="0.75",
        elinewidth=0.8,
    )
    scale = _scale_of(estimator.models_[output], observed)
    axes.set(xscale=scale, yscale=scale)
    ends = observed.min(), observed.max()
    axes.plot(ends, ends, color="0.3", linewidth=0.8)
    name = target_names(estimator)[output]
    label(axes, f"{name}, observed", f"{name}, predicted")


def _slice_grid(estimator: Any) -> tuple[int, int]:
    n = min(estimator.n_features_in_, _MAX_SLICES)
    rows = math.ceil(n / 4)
    return rows, math.ceil(n / rows)


def _draw_slices(figure: FigureBase, estimator: Any, output: int) -> None:
    names, model = input_names(estimator), estimator.models_[output]
    curves = [model.predict(mesh(estimator, [j], 200)) for j in range(len(names))]
    effects = np.array([np.ptp(curve) for curve in curves])
    shown = np.sort(np.argsort(-effects)[:_MAX_SLICES])
    grid = figure.subplots(*_slice_grid(estimator), squeeze=False, sharey=True)
    draw_slices(list(grid.flat), estimator, output, shown.tolist())
    for axes in grid[:, 1:].flat:
        axes.set_ylabel("")
    for axes in grid.flat[len(shown) :]:
        axes.set_visible(False)
    title = "The prediction and its 95% band"
    if len(names) > 1:
        which = "each input" if len(shown) == len(names) else "the strongest inputs"
        title += f" along {which}, the others at their medians"
    figure.suptitle(title, fontsize="medium", wrap=True)


def draw_slices(
    panels: list[Axes],
    estimator: Any,
    output: int,
    columns: list[int],
    through: Array | None = None,
) -> None:
    """A panel for each column. The others are as in ``through``, or their medians."""
    lines = [mesh(estimator, [column], 200, through) for column in columns]
    bands = [_band(estimator, as_queries(estimator, x), output) for x in lines]
    scale = _scale_of(estimator.models_[output], np.hstack([own[0] for own in bands]))
    for axes, column, x, (mean, low, high) in zip(
        panels, columns, lines, bands, strict=False
    ):
        along = x[:, column]
        if column in estimator.categories_:
            axes.vlines(along, low, high, alpha=0.25, linewidth=min(12, 90 / len(x)))
            axes.plot(along, mean, "o", markersize=min(6, 2 + 40 / len(x)))
            axes.set_xlim(-0.5, len(x) - 0.5)
        else:
            axes.fill_between(along, low, high, alpha=0.25)
            axes.plot(along, mean)
        if estimator.crash_map_:
            fails = estimator.crash_map_.probability(x) > 0.5
            style: dict[str, Any] = {"fc": "none", "ec": "0.6", "hatch": "xx", "lw": 0}
            whole = axes.get_xaxis_transform()
            axes.fill_between(along, 0, 1, fails.tolist(), transform=whole, **style)
        axes.set_yscale(scale)
        label_inputs(axes, estimator, [column], target_names(estimator)[output])


def _displacement(model: Any, x: Array) -> Array:
    """How far the flow moves each point, but for the coordinate that carries y."""
    return (model.warp(x) - model.warp(x, time=0.0))[:, :-1]


def _runs(model: Any) -> Array:
    """The training rows that carry kernels: all of them, or the landmarks."""
    if isinstance(model, Piecewise):
        return np.vstack([_runs(side) for side in model.sides])
    if not model.n_layers:
        return np.empty((0, model.n_features))
    return model.inverse(model.flow.layers[0].stages[0].centers, time=0.0)


def _draw_grid(axes: Axes, u: Array, v: Array, z: Array) -> None:
    """The input map may rotate, so draw the two coordinates that vary most here."""
    for values in z.T[np.argsort(z.std(axis=0))[-2:]]:
        if np.ptp(values) > 0:
            levels = np.linspace(values.min(), values.max(), 22)[1:-1]
            style: dict[str, Any] = {"linewidths": 0.5, "linestyles": "solid"}
            axes.contour(
                u, v, values.reshape(len(v), -1), levels, colors="0.2", **style
            )


def draw_warp(axes: Axes, estimator: Any, output: int, colorbar: bool = True) -> None:
    names, model = input_names(estimator), estimator.models_[output]
    numeric = [c for c in range(len(names)) if c not in estimator.categories_]
    if not numeric:
        axes.set_axis_off()
        axes.set_title("Every input is categorical: no warp to show", fontsize="medium")
        return
    spans = estimator.data_max_ - estimator.data_min_
    varying = [column for column in numeric if spans[column] > 0] or numeric[:1]
    lines = {column: mesh(estimator, [column], 200) for column in varying}
    # A model with no warp is shown along the inputs that matter most.
    strength = {
        column: (
            np.ptp(_displacement(model, x), axis=0).max(),
            np.ptp(model.predict(x)),
        )
        for column, x in lines.items()
    }
    pair = sorted(sorted(varying, key=strength.__getitem__)[-2:])
    is_still = not any(moved for moved, _ in strength.values())
    title = "A Gaussian process: only its inputs are mapped" if is_still else None
    runs = _runs(model)
    if isinstance(model, Piecewise):
        title = f"{len(model.sides)} regimes, each with its own model"
        if len(deciding := deciding_columns(estimator, model.gate)) == 2:
            pair = deciding
    if len(pair) == 1:
        x, column = lines[pair[0]], pair[0]
        before, after = model.warp(x, time=0.0), model.warp(x)
        axis = np.ptp(before, axis=0).argmax()
        axes.plot(x[:, column], after[:, axis], label="after the flow")
        axes.plot(x[:, column], before[:, axis], "--", label="before")
        on_curve = np.interp(runs[:, column], x[:, column], after[:, axis])
        axes.plot(runs[:, column], on_curve, ".", color="black", label="runs")
        axes.legend()
        label_inputs(axes, estimator, pair, "warped coordinate")
        axes.set_title(title or "The warp is steep at a front", fontsize="medium")
        return
    x = mesh(estimator, pair, SIZE)
    u, v = (np.unique(x[:, column]) for column in pair)
    draw_map(axes, estimator, output, pair, colorbar)
    if isinstance(model, Piecewise):
        draw_boundaries(axes, x[:, pair], model.gate.probabilities(x))
    else:
        _draw_grid(axes, u, v, model.warp(x)[:, :-1])
    axes.plot(
        *runs[:, pair].T, ".", color="black", markersize=3, scalex=False, scaley=False
    )
    axes.set_title(
        title or "The warp: lines crowd where it stretches", fontsize="medium"
    )


def draw_map(
    axes: Axes, estimator: Any, output: int, pair: list[int], colorbar: bool = True
) -> tuple[Array, Array, Array]:
    """The prediction over two inputs, hatched where runs fail. Returns its grid."""
    x, model = mesh(estimator, pair, SIZE), estimator.models_[output]
    u, v = (np.unique(x[:, column]) for column in pair)
    heights = model.predict(x).reshape(len(v), len(u))
    paint(
        axes, estimator, pair, heights, cmap="coolwarm", norm=_scale_of(model, heights)
    )
    if colorbar:
        bar = axes.figure.colorbar(axes.collections[-1], ax=axes)
        bar.set_label(printable(target_names(estimator)[output]), parse_math=False)
        mark(bar.ax.yaxis)
    if estimator.crash_map_:
        draw_crashes(axes, x[:, pair], estimator.crash_map_.probability(x))
    grid = [u, v]
    for side, column in enumerate(pair):
        if column in estimator.categories_:  # No line may run between two levels.
            grid[side] = np.add.outer(grid[side], [-0.499, 0.499]).ravel()
            heights = np.repeat(heights, 2, axis=1 - side)
    return grid[0], grid[1], heights
