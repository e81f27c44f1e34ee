"""The picture of a fitted FieldRegressor."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from kerode._base.checks import Array, as_floats
from kerode._base.text import printable
from kerode.data.fitted import as_queries, input_names
from kerode.estimators.field.mesh import paired
from kerode.model import Model

if TYPE_CHECKING:
    from kerode.estimators.field import FieldRegressor

_LEVEL = 0.9
_SHOWN_RUNS = 3
_MAX_RUNS = 50  # Predicted, to choose those that are shown.
_MAX_CELLS = 20_000
_PIXELS = 300
_SHEET = 60, 1000  # Values of the input, and positions.


def field(
    estimator: "FieldRegressor", X: ArrayLike | None = None, y: ArrayLike | None = None
) -> Figure:
    """True and predicted snapshots with their 90% band, and the straightened front.

    Pass held-out runs: the one with the greatest error is among those shown. Without
    runs it shows predictions across the training range.
    """
    if X is None:
        if y is not None:
            raise ValueError("Pass the runs' inputs X with their snapshots y.")
        ranges = estimator.data_median_, estimator.data_min_, estimator.data_max_
        X = as_queries(estimator, np.array(ranges))
    x, truth = _shown_runs(estimator, X, y)
    mean = np.reshape(estimator.predict(as_queries(estimator, x)), truth.shape)
    ends = estimator.predict_interval(as_queries(estimator, x), _LEVEL)
    low, high = (np.reshape(end, truth.shape) for end in ends)
    points = estimator.coordinates_
    has_front = estimator.front_ is not None
    figure = Figure((11, 4.2 + 3.6 * has_front), layout="constrained")
    grid = figure.add_gridspec(1 + has_front, height_ratios=[4.2, 3.6][: 1 + has_front])
    top = figure.add_subfigure(grid[0])
    labels = [_label(estimator, inputs) for inputs in x]
    if points is None or points.shape[1] == 1:
        along = np.arange(1.0 * truth.shape[1]) if points is None else points[:, 0]
        ax = top.subplots()
        _draw_lines(ax, along, np.stack([truth, mean, low, high], axis=1), labels)
        ax.set_xlabel("cell" if points is None else "position")
    else:
        _draw_maps(top, points, truth[0], mean[0], high[0] - low[0])
        top.suptitle(labels[0], parse_math=False)
    if has_front:
        _draw_straightening(figure.add_subfigure(grid[1]), estimator)
    return figure


def _shown_runs(estimator: "FieldRegressor", X: Any, y: Any) -> tuple[Array, Array]:
    """From the worst to the best of some runs. A truth that is unknown is NaN."""
    x, n_cells = estimator.coded(X), len(estimator.seen_cells_)
    rows = np.unique(np.linspace(0, len(x) - 1, _MAX_RUNS).astype(int))
    truth = np.full((len(rows), n_cells), np.nan)
    if y is not None:
        if (given := as_floats("y", y)).size != len(x) * n_cells or len(given) != len(
            x
        ):
            raise ValueError(
                f"The snapshots have shape {given.shape}, but the model predicts "
                f"{(len(x), n_cells)} for these runs."
            )
        truth = given.reshape(len(x), -1)[rows]
    mean = np.reshape(estimator.predict(as_queries(estimator, x[rows])), truth.shape)
    order = np.argsort(-np.nansum((mean - truth) ** 2, axis=1), kind="stable")
    shown = order[np.unique(np.linspace(0, len(rows) - 1, _SHOWN_RUNS).astype(int))]
    return x[rows[shown]], truth[shown]


def _label(estimator: "FieldRegressor", inputs: Array) -> str:
    named = [
        f"{n} = {v:.3g}" for n, v in zip(input_names(estimator), inputs, strict=True)
    ]
    return printable(", ".join(named[:4]) + ", …" * (len(named) > 4))


def _draw_lines(ax: Axes, along: Array, runs: Array, labels: list[str]) -> None:
    order = np.argsort(along)[:: len(along) // _MAX_CELLS + 1]
    lines = []
    for index, (truth, mean, low, high) in enumerate(runs[:, :, order]):
        color = f"C{index}"
        ax.fill_between(along[order], low, high, color=color, alpha=0.25, linewidth=0)
        lines += ax.plot(along[order], mean, color=color)
        ax.plot(along[order], truth, ".", color="black", markersize=2)
    for text in ax.legend(lines, [f" {each}" for each in labels]).get_texts():
        text.set(parse_math=False, fontsize="small")
    dots = "" if np.isnan(runs[:, 0]).all() else "; dots are the true field"
    ax.set_title(f"Predictions with {_LEVEL:.0%} bands{dots}")


def _draw_maps(figure: Any, points: Array, *values: Array) -> None:
    """Each pixel shows its nearest cell; in three dimensions, on the middle plane."""
    low, span = points.min(axis=0), np.ptp(points, axis=0)
    span[span == 0] = 1
    unit, ticks = (points - low) / span, np.linspace(0, 1, _PIXELS)
    plane = np.meshgrid(ticks, ticks, *np.median(unit[:, 2:], axis=0)[:, None])
    tree = KDTree(unit)
    distances, cells = tree.query(
        np.stack(plane, axis=-1).reshape(_PIXELS, _PIXELS, -1)
    )
    is_hole = distances > np.asarray(tree.query(unit[cells], 9)[0])[:, :, -1]
    titles = "True", "Predicted", f"Width of the {_LEVEL:.0%} band"
    maps = [m for m in zip(titles, values, strict=True) if not np.isnan(m[1]).all()]
    limits = {"vmin": np.nanmin(values[:2]), "vmax": np.nanmax(values[:2])}
    for ax, (title, value) in zip(figure.subplots(1, len(maps)), maps, strict=True):
        image = ax.imshow(
            np.where(is_hole, np.nan, value[cells]),
            extent=np.c_[low, low + span][:2].ravel(),
            origin="lower",
            aspect="auto",
            **({"cmap": "magma"} if title == titles[2] else limits),
        )
        ax.set(title=title, xlabel="coordinate 1", ylabel="coordinate 2")
        figure.colorbar(image, ax=ax, location="bottom")


def _draw_straightening(figure: Any, estimator: "FieldRegressor") -> None:
    """The flow's field over one input and one line of cells, before and after."""
    assert estimator.front_ is not None
    model, d = estimator.front_.model, estimator.n_features_in_
    rows, column, axis = _sheet(estimator)
    lines, even = np.arange(_SHEET[0]), rows[: _SHEET[1], axis].copy()
    fronts = even[_front_places(model.predict(rows).reshape(_SHEET))]
    positions = _resolved(model, rows, axis)
    rows[:, axis] = positions.ravel()
    values = model.predict(rows).reshape(_SHEET)
    is_near = np.abs(positions - fronts[:, None]) <= 2 * (even[1] - even[0])
    slopes = np.abs(np.gradient(values, axis=1) / np.gradient(positions, axis=1))
    places = (slopes * is_near).argmax(axis=1)
    warped = _view(model.warp(rows).reshape(*_SHEET, -1), places)
    name = "position" if model.n_features == d + 1 else f"coordinate {axis - d + 1}"
    panels = [
        ("The front (red) moves", positions, name),
        ("The flow straightens and widens it", warped, f"warped {name}"),
    ]
    axes, inputs = figure.subplots(1, 2, sharey=True), rows[:, column].reshape(_SHEET)
    for ax, (title, along, label) in zip(axes, panels, strict=True):
        image = ax.pcolormesh(along, inputs, values, shading="gouraud", rasterized=True)
        ax.plot(along[lines, places], inputs[:, 0], ".", color="red", markersize=2)
        ax.set(title=title, xlabel=label)
    axes[0].set_ylabel(printable(input_names(estimator)[column]), parse_math=False)
    figure.colorbar(image, ax=axes)


def _resolved(model: Model, rows: Array, axis: int) -> Array:
    """Positions for each line that are about evenly spaced after the warp."""
    positions, shares = (
        rows[:, axis].reshape(_SHEET).copy(),
        np.linspace(0, 1, _SHEET[1]),
    )
    warped = model.warp(rows).reshape(*_SHEET, -1)
    steps = np.linalg.norm(np.diff(warped, axis=1, prepend=warped[:, :1]), axis=2)
    for line, lengths in zip(positions, steps.cumsum(axis=1), strict=True):
        line[:] = np.interp(shares, lengths / lengths[-1], line)
    return positions


def _front_places(values: Array) -> np.ndarray:
    """In each line, the steepest rise or else the steepest fall."""
    slopes = np.gradient(values, axis=1)
    # What is steep at every input, such as a leading edge, is no moving front.
    moving = [s - 2 * np.abs(np.median(slopes, axis=0)) for s in (slopes, -slopes)]
    return max(moving, key=lambda each: each.max(axis=1).sum()).argmax(axis=1)


def _view(warped: Array, places: np.ndarray) -> Array:
    """The projection of the warped lines that best gives the distance to the front."""
    lines = np.arange(len(warped))
    lengths = np.linalg.norm(np.gradient(warped, axis=1), axis=2)
    distances = lengths.cumsum(axis=1)
    distances -= distances[lines, places][:, None]
    basis = np.dstack([warped, np.ones_like(lengths)])
    weights = 1 / (np.abs(distances) + 0.02 * np.ptp(distances))
    weighted = (basis * weights[:, :, None]).reshape(lengths.size, -1)
    return (
        basis @ np.linalg.lstsq(weighted, (distances * weights).ravel(), rcond=None)[0]
    )


def _sheet(estimator: "FieldRegressor") -> tuple[Array, int, int]:
    """Rows through the steepest moving place, along the input and axis that matter."""
    assert estimator.front_ is not None
    assert estimator.coordinates_ is not None
    points, d = estimator.coordinates_, estimator.n_features_in_
    low = np.concatenate([estimator.data_min_, points.min(axis=0)])
    high = np.concatenate([estimator.data_max_, points.max(axis=0)])
    rows = paired(
        estimator.data_median_[None], points[:: len(points) // _MAX_CELLS + 1]
    )
    slopes = np.abs(estimator.front_.model.predict_gradient(rows)) * (high - low)
    moves = slopes[:, :d].max(axis=1)
    # The middle of the front, from which a line stays on it for longest.
    on_front = np.flatnonzero(moves >= moves.max() / 2)
    offsets = (rows[on_front] - rows[on_front].mean(axis=0))[:, d:]
    cell = on_front[np.linalg.norm(offsets, axis=1).argmin()]
    column, axis = int(slopes[cell, :d].argmax()), d + int(slopes[cell, d:].argmax())
    sheet = np.tile(rows[cell], (*_SHEET, 1))
    sheet[:, :, column] = np.linspace(low[column], high[column], _SHEET[0])[:, None]
    sheet[:, :, axis] = np.linspace(low[axis], high[axis], _SHEET[1])
    return sheet.reshape(-1, len(low)), column, axis
