"""A field's moving front, before and after its flow has straightened it."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kerode._base.checks import Array
from kerode._base.text import printable
from kerode.data.fitted import input_names
from kerode.estimators.field.mesh import paired
from kerode.model import Model

if TYPE_CHECKING:
    from kerode.estimators.field import FieldRegressor

_MAX_CELLS = 20_000
_SHEET = 60, 1000  # Values of the input, and positions.
_WIDEST_FRONT = 0.15  # Of a line: the share with over half its steepest slope.


class Sheet(NamedTuple):
    """The flow's rows over one input and one line of cells."""

    rows: Array
    column: int
    axis: int


def moving_front(estimator: "FieldRegressor") -> Sheet | None:
    """A flow can win on a smooth field too. A front is thin, and moves by its width."""
    if estimator.front_ is None:
        return None
    sheet = _sheet(estimator)
    values = estimator.front_.model.predict(sheet.rows).reshape(_SHEET)
    slopes, places = np.abs(np.gradient(values, axis=1)), _front_places(values)
    steepest = slopes[np.arange(len(places)), places][:, None]
    is_near = abs(np.arange(_SHEET[1]) - places[:, None]) < _WIDEST_FRONT * _SHEET[1]
    width = np.median(np.sum(is_near & (slopes >= steepest / 2), axis=1))
    travel = np.ptp(np.quantile(places, [0.1, 0.9]))
    return sheet if width < min(_WIDEST_FRONT * _SHEET[1], travel) else None


def axis_names(estimator: "FieldRegressor") -> list[str]:
    dimension = estimator.field_.mesh.dimension
    unnamed = [f"coordinate {axis + 1}" for axis in range(dimension)]
    usual = unnamed if dimension > 1 else ["position" if dimension else "cell"]
    return [*map(printable, estimator.coordinate_names_ or usual)]


def draw_straightening(figure: Any, estimator: "FieldRegressor", sheet: Sheet) -> None:
    assert estimator.front_ is not None
    model, d = estimator.front_.model, estimator.n_features_in_
    rows, column, axis = sheet
    lines, even = np.arange(_SHEET[0]), rows[: _SHEET[1], axis].copy()
    fronts = even[_front_places(model.predict(rows).reshape(_SHEET))]
    positions = _resolved(model, rows, axis)
    rows[:, axis] = positions.ravel()
    values = model.predict(rows).reshape(_SHEET)
    is_near = np.abs(positions - fronts[:, None]) <= 2 * (even[1] - even[0])
    slopes = np.abs(np.gradient(values, axis=1) / np.gradient(positions, axis=1))
    places = (slopes * is_near).argmax(axis=1)
    warped = _view(model.warp(rows).reshape(*_SHEET, -1), places)
    is_scaled = estimator.span_ and estimator.span_.is_scaled
    name = "share of the way" if is_scaled else axis_names(estimator)[axis - d]
    panels = [
        ("The front (red) moves", positions, name),
        ("The flow straightens and widens it", warped, f"warped {name}"),
    ]
    axes, inputs = figure.subplots(1, 2, sharey=True), rows[:, column].reshape(_SHEET)
    for ax, (title, along, label) in zip(axes, panels, strict=True):
        image = ax.pcolormesh(along, inputs, values, shading="gouraud", rasterized=True)
        ax.plot(along[lines, places], inputs[:, 0], ".", color="red", markersize=2)
        ax.set_title(title)
        ax.set_xlabel(label, parse_math=False)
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


def _sheet(estimator: "FieldRegressor") -> Sheet:
    """Rows through the steepest moving place, along the input and axis that matter."""
    assert estimator.front_ is not None
    points, d = estimator.field_.mesh.points, estimator.n_features_in_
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
    if column not in estimator.categories_:
        sheet[:, :, column] = np.linspace(low[column], high[column], _SHEET[0])[:, None]
    sheet[:, :, axis] = np.linspace(low[axis], high[axis], _SHEET[1])
    return Sheet(sheet.reshape(-1, len(low)), column, axis)
