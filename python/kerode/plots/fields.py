"""The picture of a fitted FieldRegressor."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from scipy.special import ndtri

from kerode._base.checks import Array, as_floats
from kerode._base.text import printable
from kerode.data.fitted import as_queries, looks_logarithmic
from kerode.estimators.field.intake import field_runs_of
from kerode.plots._canvas import label, legend, mesh
from kerode.plots.straightening import axis_names, draw_straightening, moving_front

if TYPE_CHECKING:
    from kerode.estimators.field import FieldRegressor

_LEVEL = 0.9
_SHOWN_RUNS = 3
_MAX_RUNS = 50  # Predicted, to choose those that are shown.
_MAX_CELLS = 20_000
_PIXELS = 300


class _Run(NamedTuple):
    label: str
    points: Array
    truth: Array  # NaN where it is unknown.
    mean: Array
    reach: Array  # Half the band.


def field(
    estimator: "FieldRegressor",
    X: ArrayLike | None = None,
    y: Any = None,
    *,
    coordinates: Any = None,
) -> Figure:
    """True and predicted snapshots, their error and 90% band, and any moving front.

    Pass held-out runs, as to ``fit``: the one with the greatest error is among those
    shown. Without runs it shows predictions across the training range.
    """
    if X is None:
        if y is not None:
            raise ValueError("Pass the runs' inputs X with their snapshots y.")
        ranges = estimator.data_median_, estimator.data_min_, estimator.data_max_
        X = as_queries(estimator, np.array(ranges))
    runs, sheet = _shown_runs(estimator, X, y, coordinates), moving_front(estimator)
    heights = [4.8, 3.6][: 1 + bool(sheet)]
    figure = Figure((11, sum(heights)), layout="constrained")
    grid = figure.add_gridspec(len(heights), height_ratios=heights)
    top, names = figure.add_subfigure(grid[0]), axis_names(estimator)
    if len(names) == 1:
        _draw_lines(top, runs, names[0])
    else:
        _draw_maps(top, runs[0], names)
    if sheet:
        draw_straightening(figure.add_subfigure(grid[1]), estimator, sheet)
    return figure


def _shown_runs(
    model: "FieldRegressor", X: Any, y: Any, coordinates: Any
) -> list[_Run]:
    """From the worst to the best of some runs."""
    x, n_cells = model.coded(X), len(model.at().points)
    if y is not None and coordinates is not None:
        given = field_runs_of(x, y, coordinates)
        y, meshes = given.y, [*map(given.points_of, range(len(x)))]
    else:
        meshes = [coordinates] * len(x)
        if y is not None and ((y := as_floats("y", y)).size, len(y)) != (
            len(x) * n_cells,
            len(x),
        ):
            raise ValueError(
                f"The snapshots have shape {y.shape}, but the model predicts "
                f"{(len(x), n_cells)} for these runs."
            )

    def error(run: int) -> float:
        mean = model.at(meshes[run]).mean(x[[run]])[0]
        return 0.0 if y is None else np.nansum((mean - y[run]) ** 2) / len(mean)

    rows = np.unique(np.linspace(0, len(x) - 1, _MAX_RUNS).astype(int))
    ran = [run for run in rows if y is None or not np.isnan(y[run]).all()]
    order, shown = sorted(ran, key=lambda run: -error(run)), []
    for place in np.unique(np.linspace(0, len(order) - 1, _SHOWN_RUNS).astype(int)):
        run = order[place]
        view = model.at(meshes[run])
        mean, reach = (
            view.mean(x[[run]])[0],
            ndtri((1 + _LEVEL) / 2) * view.std(x[[run]])[0],
        )
        points = view.points if view.points.size else np.arange(1.0 * n_cells)[:, None]
        truth = np.full_like(mean, np.nan) if y is None else np.ravel(y[run])
        shown.append(_Run(_label(model, x[run]), points, truth, mean, reach))
    return shown


def _label(estimator: "FieldRegressor", inputs: Array) -> str:
    (cells,) = estimator.schema_.frame(inputs[None]).to_dict("records")
    named = [
        f"{name} = {value:.3g}" if isinstance(value, float) else f"{name} = {value}"
        for name, value in cells.items()
    ]
    return printable(", ".join(named[:4]) + ", …" * (len(named) > 4))


def _draw_lines(figure: Any, runs: list[_Run], axis: str) -> None:
    has_truth = not np.isnan(runs[0].truth).all()
    ax, below = figure.subplots(2, sharex=True, height_ratios=[2.5, 1])
    lines = []
    for index, run in enumerate(runs):
        order = np.argsort(run.points[:, 0])[:: len(run.points) // _MAX_CELLS + 1]
        along, truth, mean, reach = (np.ravel(each)[order] for each in run[1:])
        band = {"color": f"C{index}", "alpha": 0.25, "linewidth": 0}
        ax.fill_between(along, mean - reach, mean + reach, **band)
        lines += ax.plot(along, mean, color=f"C{index}")
        ax.plot(along, truth, ".", color="black", markersize=2)
        below.fill_between(along, -reach, reach, **band)
        below.plot(along, mean - truth, color=f"C{index}", linewidth=1)
    for text in ax.legend(lines, [f" {run.label}" for run in runs]).get_texts():
        text.set(parse_math=False, fontsize="small")
    dots = "; dots are the true field" * has_truth
    ax.set_title(f"Predictions with {_LEVEL:.0%} bands{dots}")
    if along[0] > 0 and 30 * np.median(along) < along[-1]:
        ax.set_xscale("log")
    label(below, axis, "error and band" if has_truth else "band")


def draw_typical(ax: Any, estimator: "FieldRegressor", column: int) -> None:
    """Curves across one input's range, or else the map at the inputs' medians."""
    view, names = estimator.at(), axis_names(estimator)
    name = estimator.field_name_ or "value"
    if len(names) > 1:
        image = _painter(view.points)(ax, view.mean(estimator.data_median_[None])[0])
        bar = ax.figure.colorbar(image, ax=ax)
        bar.set_label(printable(name), parse_math=False)
        return label(ax, *names[:2])
    along = view.points[:, 0] if view.points.size else np.arange(len(view.points)) + 1.0
    order = np.argsort(along)[:: len(along) // _MAX_CELLS + 1]
    x, key = mesh(estimator, [column], _SHOWN_RUNS)[:6], estimator.schema_.names[column]
    values = estimator.schema_.frame(x)[key]
    for value, mean, std in zip(values, view.mean(x), view.std(x), strict=True):
        text = f"{value:.3g}" if isinstance(value, float) else value
        ax.plot(along[order], mean[order], label=f"{key} = {text}")
        band = mean + np.outer([-1, 1], ndtri(0.975) * std)
        ax.fill_between(along[order], *band[:, order], alpha=0.25)
    legend(ax)
    ax.set_xscale(
        "log" if looks_logarithmic(*np.quantile(along, [0, 0.5, 1])) else "linear"
    )
    return label(ax, names[0], name)


def _painter(points: Array) -> Callable[..., Any]:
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
    return lambda ax, values, **colors: ax.imshow(
        np.where(is_hole, np.nan, values[cells]),
        extent=np.c_[low, low + span][:2].ravel(),
        origin="lower",
        aspect="auto",
        **colors,
    )


def _draw_maps(figure: Any, run: _Run, axes: list[str]) -> None:
    paint = _painter(run.points)
    values, error = [run.truth, run.mean], run.mean - run.truth
    limits = {"vmin": np.nanmin(values), "vmax": np.nanmax(values)}
    most = np.nan_to_num(np.abs(error)).max()
    maps: list[tuple[str, Array, dict[str, Any]]] = [
        ("True", run.truth, limits),
        ("Predicted", run.mean, limits),
        ("Error", error, {"cmap": "RdBu_r", "vmin": -most, "vmax": most}),
        (f"Half the {_LEVEL:.0%} band", run.reach, {"cmap": "magma"}),
    ]
    maps = [each for each in maps if not np.isnan(each[1]).all()]
    panels = figure.subplots(1, len(maps), sharey=True)
    for ax, (title, value, colors) in zip(panels, maps, strict=True):
        image = paint(ax, value, **colors)
        ax.set_title(title)
        label(ax, axes[0], axes[1] * (ax is panels[0]))
        figure.colorbar(image, ax=ax, location="bottom").locator.set_params(nbins=3)
    planes = zip(axes[2:], np.median(run.points, axis=0)[2:], strict=True)
    plane = "".join(f"; on the plane {axis} = {place:.3g}" for axis, place in planes)
    figure.suptitle(run.label + plane, parse_math=False)
