"""Where to draw. Every picture's import starts here, since matplotlib is optional."""

from typing import Any

import numpy as np

from kerode._base.checks import Array
from kerode._base.text import printable

try:
    from matplotlib.figure import Figure as Figure
    from matplotlib.figure import FigureBase as FigureBase
except ImportError:
    raise ImportError("Pictures need the plot extra: pip install matplotlib.") from None


def subplots(rows: int = 1, columns: int = 1, **options: Any) -> Any:
    """The axes of a new pyplot figure."""
    from matplotlib import pyplot

    return pyplot.subplots(rows, columns, layout="constrained", **options)[1]


def label(axes: Any, x: str, y: str) -> None:
    axes.set_xlabel(printable(x), parse_math=False)
    axes.set_ylabel(printable(y), parse_math=False)


def name_levels(axis: Any, levels: list[Any]) -> None:
    """Puts a categorical input's levels at their numbers."""
    names = [printable(str(level)) for level in levels]
    axis.set_ticks(range(len(levels)), names, parse_math=False)


def name_all_levels(axes: Any, estimator: Any, columns: list[int]) -> None:
    for axis, column in zip((axes.xaxis, axes.yaxis), columns, strict=False):
        if levels := estimator.categories_.get(column):
            name_levels(axis, levels)


def legend(ax: Any) -> None:
    """A legend whose labels stay text, even with dollars or a leading underscore."""
    lines = [line for line in ax.lines if not line.get_label().startswith("_child")]
    labels = [" " + printable(line.get_label()) for line in lines]
    box = ax.legend(lines, labels, fontsize="small")
    for text in box.get_texts():
        text.set_parse_math(False)


def mesh(estimator: Any, columns: list[int], size: int) -> Array:
    """A grid over these inputs' ranges, with the others at their medians."""
    low, high = estimator.data_min_, estimator.data_max_
    ticks = [np.linspace(low[c], high[c], size) for c in columns]
    for place, column in enumerate(columns):
        if levels := estimator.categories_.get(column):
            ticks[place] = np.arange(float(len(levels)))
    grids = np.meshgrid(*ticks)
    x = np.tile(estimator.data_median_, (grids[0].size, 1))
    x[:, columns] = np.stack([grid.ravel() for grid in grids], axis=1)
    return x
