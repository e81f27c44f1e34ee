"""Pictures of where classes and regimes lie, over the two inputs that matter most."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from kerode._base.checks import Array
from kerode._base.text import printable
from kerode.data.fitted import input_names
from kerode.plots._canvas import label_inputs, legend, mesh, scattered
from kerode.predictors.gate import Gate

if TYPE_CHECKING:
    from kerode.estimators.classifier import KerODEClassifier

__all__ = ["class_map"]

SIZE = 150
_MAX_POINTS = 2000


def class_map(
    estimator: "KerODEClassifier",
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
) -> Figure:
    """Each class in its colour, paler where it is in doubt, and any runs as dots."""
    if not hasattr(estimator, "gate_"):
        raise ValueError(f"estimator must be a fitted KerODEClassifier: {estimator!r}.")
    if (X is None) != (y is None):
        raise ValueError("Pass both X and y to draw the runs, or neither.")
    names = input_names(estimator)
    runs = np.empty((0, len(names))) if X is None else estimator.coded(X)
    labels = np.asarray([] if y is None else y).ravel()
    if len(labels) != len(runs):
        raise ValueError(f"y must have a label for each of the {len(runs)} rows of X.")
    figure = Figure((6.4, 4.8), layout="constrained")
    draw_classes(figure.subplots(), estimator, runs, labels)
    return figure


def draw_classes(axes: Axes, estimator: Any, runs: Array, labels: np.ndarray) -> None:
    gate = estimator.gate_
    palette = colormaps["tab10" if gate.n_classes <= 10 else "tab20"]
    colours = palette(np.arange(gate.n_classes) % palette.N)[:, :3]
    pair = deciding_columns(estimator, gate)
    x = mesh(estimator, pair, SIZE)
    chances = gate.probabilities(x)
    if len(pair) == 2:
        u, v = (np.unique(x[:, column]) for column in pair)
        lead = (chances.max(axis=1) - 1 / gate.n_classes) / (1 - 1 / gate.n_classes)
        image = 1 - 0.45 * lead[:, None] * (1 - colours[chances.argmax(axis=1)])
        paint(axes, estimator, pair, image.reshape(len(v), len(u), 3))
        draw_boundaries(axes, x[:, pair], chances)
    for k, name in enumerate(estimator.classes_):
        own, style = runs[labels == name][:_MAX_POINTS], {"color": colours[k]}
        if len(pair) == 1:
            axes.plot(x[:, pair[0]], chances[:, k], label=str(name), **style)
            axes.plot(own[:, pair[0]], np.zeros(len(own)), "|", **style)
        else:
            axes.plot(*own[:, pair].T, "o", markersize=3, label=str(name), **style)
    legend(axes, "upper right" if pair[1:] else "best")  # A search over cells is slow.
    label_inputs(axes, estimator, pair, "probability")
    title = printable((estimator.target_names_ or ["The class"])[0])
    title += ", with the other inputs at their medians" * (runs.shape[1] > 2)
    axes.set_title(title, fontsize="medium", parse_math=False)


def deciding_columns(estimator: Any, gate: Gate) -> list[int]:
    """The one or two inputs whose shuffling most changes the class."""
    low, high = estimator.data_min_, estimator.data_max_
    x, others = np.split(scattered(estimator, 1000), 2)
    before, effects = gate.probabilities(x), {}
    for column in np.flatnonzero(high > low).tolist():
        moved = np.where(np.arange(len(low)) == column, others, x)
        effects[column] = np.abs(gate.probabilities(moved) - before).sum()
    return sorted(sorted(effects, key=effects.__getitem__)[-2:])


def paint(
    axes: Axes, estimator: Any, pair: list[int], cells: Array, **style: Any
) -> None:
    """Values or colours on the mesh of two inputs, which it labels."""
    edges = []
    for column in pair:
        if levels := estimator.categories_.get(column):
            edges.append(np.arange(len(levels) + 1) - 0.5)
        else:  # Cells centred on their points would reach below 0 on a log axis.
            edges.append(mesh(estimator, [column], SIZE + 1)[:, column])
    axes.pcolormesh(*edges, cells, rasterized=True, **style)
    label_inputs(axes, estimator, pair)


def draw_boundaries(axes: Axes, points: Array, chances: Array) -> None:
    """Lines where the likeliest class changes, on a mesh of two columns."""
    u, v = (np.unique(column) for column in points.T)
    for k, own in enumerate(chances.T):
        lead = own - np.delete(chances, k, axis=1).max(axis=1)
        if lead.min() < 0 < lead.max():
            heights = lead.reshape(len(v), len(u))
            axes.contour(u, v, heights, [0], colors="black", linewidths=1.2)


def draw_crashes(axes: Axes, points: Array, chances: Array) -> None:
    """Hatches where a run is more likely to fail than not."""
    u, v = (np.unique(column) for column in points.T)
    if chances.max() > 0.5:
        heights = chances.reshape(len(v), len(u))
        axes.contourf(
            u, v, heights, [0.5, 2], colors="white", alpha=0.8, hatches=["xx"]
        )
