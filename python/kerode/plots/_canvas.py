"""Where to draw. Every picture's import starts here, since matplotlib is optional."""

from typing import Any

import numpy as np

from kerode._base.checks import Array
from kerode._base.text import printable
from kerode.data.fitted import input_names, logarithmic_inputs

try:
    from matplotlib.figure import Figure as Figure
    from matplotlib.figure import FigureBase as FigureBase
except ImportError:
    raise ImportError("Pictures need the plot extra: pip install matplotlib.") from None

from kerode.plots._ticks import mark, name_levels


def subplots(rows: int = 1, columns: int = 1, **options: Any) -> Any:
    """The axes of a new pyplot figure."""
    from matplotlib import pyplot

    return pyplot.subplots(rows, columns, layout="constrained", **options)[1]


def label(axes: Any, x: str, y: str) -> None:
    """Names both axes and marks them. Set their scales first, and their levels last."""
    for axis, name in (axes.xaxis, x), (axes.yaxis, y):
        axis.set_label_text(printable(name), parse_math=False)
        mark(axis)


def label_inputs(axes: Any, estimator: Any, columns: list[int], y: str = "") -> None:
    """One input along x, or two along x and y, each on its own scale."""
    names, is_log = input_names(estimator), logarithmic_inputs(estimator)
    for side, column in zip("xy", columns, strict=False):
        axes.set(**{f"{side}scale": "log" if is_log[column] else "linear"})
    label(axes, *[*(names[column] for column in columns), y][:2])
    for axis, column in zip((axes.xaxis, axes.yaxis), columns, strict=False):
        if levels := estimator.schema_.categories.get(column):
            name_levels(axis, levels)


def legend(ax: Any, place: str = "best") -> None:
    """A legend whose labels stay text, even with dollars or a leading underscore."""
    lines = [line for line in ax.lines if not line.get_label().startswith("_child")]
    labels = [" " + printable(line.get_label()) for line in lines]
    box = ax.legend(lines, labels, fontsize="small", loc=place)
    for text in box.get_texts():
        text.set_parse_math(False)


def mesh(
    estimator: Any, columns: list[int], size: int, through: Array | None = None
) -> Array:
    """A grid over these inputs' ranges. The others are at their medians by default."""
    low, high = estimator.data_min_, estimator.data_max_
    is_log = logarithmic_inputs(estimator)
    ticks = [
        (np.geomspace if is_log[c] else np.linspace)(low[c], high[c], size)
        for c in columns
    ]
    for place, column in enumerate(columns):
        if levels := estimator.schema_.categories.get(column):
            ticks[place] = np.arange(float(len(levels)))
    grids = np.meshgrid(*ticks)
    point = estimator.data_median_ if through is None else through
    x = np.tile(point, (grids[0].size, 1))
    x[:, columns] = np.stack([grid.ravel() for grid in grids], axis=1)
    return x


def scattered(estimator: Any, n: int) -> Array:
    """Points all over the runs' ranges, evenly on each input's own scale."""
    rng, columns = np.random.default_rng(0), range(estimator.n_features_in_)
    lines = [mesh(estimator, [column], 200)[:, column] for column in columns]
    return np.column_stack([rng.choice(line, n) for line in lines])
