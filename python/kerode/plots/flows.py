"""A flow over time, in one or two dimensions.

``model`` is a ``Model`` or a ``Result``. ``x`` are points to follow, usually the
training inputs; their bounding box is the region drawn.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from kerode._base.checks import Array, as_points, require_count
from kerode._base.polynomials import bounding_box
from kerode.model import Model
from kerode.plots._canvas import subplots
from kerode.solvers.result import Result


def trajectories(
    model: Model | Result, x: ArrayLike, *, ax: Axes | None = None
) -> Axes:
    """In 1-D: the paths of x, over the field (1, v_t) that drives them."""
    model, x = _checked(model, x, 1)
    paths = _paths(model, x)
    times = model.flow.times
    ax = ax or subplots()
    t, z = np.linspace(0.02, 0.96, 14), _grid(paths.reshape(-1, 1), 17)
    speeds = np.column_stack([model.velocity(z, time) for time in t.tolist()])
    lengths = np.hypot(1, speeds / (np.ptp(z) or 1.0))
    ax.quiver(t, z[:, 0], 1 / lengths, speeds / lengths, angles="xy", color="0.7")
    ax.plot(times, paths, color="C0", linewidth=1)
    ax.set(xlabel="t", ylabel="z", xlim=(0, 1))
    return ax


def warp(model: Model | Result, x: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """In 1-D: φ_t(x) against x, coloured by time."""
    model, x = _checked(model, x, 1)
    ax = ax or subplots()
    grid, times = _grid(x, 400), np.linspace(0, 1, 11)
    curves = [np.hstack([grid, model.warp(grid, time)]) for time in times.tolist()]
    lines = LineCollection(curves, array=times)
    ax.add_collection(lines)
    ax.autoscale_view()
    ax.figure.colorbar(lines, ax=ax, label="t")
    ax.set(xlabel="x", ylabel="φ(x)")
    return ax


def density(model: Model | Result, x: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """In 1-D: the density at time t of points that start uniform on the range of x."""
    model, x = _checked(model, x, 1)
    ax = ax or subplots()
    grid, times = _grid(x, 401), np.linspace(0, 1, 61)
    edges = np.column_stack([model.warp(grid, time) for time in times.tolist()])
    widths = np.abs(np.diff(edges, axis=0))
    widths = np.maximum(widths[:, 1:] + widths[:, :-1], 1e-12 * widths.max()) / 2
    values = 1 / (len(widths) * widths)
    mesh = ax.pcolormesh(
        np.broadcast_to(times, edges.shape), edges, values, norm="log", rasterized=True
    )
    ax.figure.colorbar(mesh, ax=ax, label="density")
    ax.set(xlabel="t", ylabel="z")
    return ax


def prediction(
    model: Model | Result,
    x: ArrayLike,
    time: float = 1.0,
    *,
    output: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """In 2-D: f(φ_t(x)) at the depth nearest to ``time``, with that depth's head."""
    model, x = _checked(model, x, 2)
    require_count("output", output, minimum=0)
    if output >= (count := model.coefficients.shape[2]):
        raise ValueError(f"output must be below {count}, the number of outputs.")
    model.warp(x[:1], time)  # Refuses a time outside [0, 1].
    depth = int(np.abs(model.flow.times - time).argmin())
    grid = _grid(x, 50)
    values = model.cut(depth).predict(grid).reshape(50, 50, -1)[..., output]
    ax = ax or subplots()
    first, second = grid.T.reshape(2, 50, 50)
    filled = ax.contourf(first, second, values, levels=12)
    ax.figure.colorbar(filled, ax=ax, shrink=0.8)
    shown = model.flow.times[depth] if model.n_layers else time
    ax.set(xlabel="x₁", ylabel="x₂", title=f"prediction, t = {shown:.2f}")
    return ax


def vector_field(
    model: Model | Result, x: ArrayLike, time: float = 1.0, *, ax: Axes | None = None
) -> Axes:
    """In 2-D: v_t, coloured by speed, and where x has moved to by then."""
    model, x = _checked(model, x, 2)
    z = model.warp(x, time)
    grid = _grid(z, 15)
    velocity = model.velocity(grid, time)
    speeds = np.linalg.norm(velocity, axis=1)
    ax = ax or subplots()
    ax.scatter(z[:, 0], z[:, 1], s=3, color="0.6")
    arrows = ax.quiver(
        *grid.T, *velocity.T, speeds, angles="xy", scale=11 * (speeds.max() or 1.0),
        width=0.008, cmap="copper_r",
    )  # fmt: skip
    ax.figure.colorbar(arrows, ax=ax, shrink=0.8)
    ax.set(xlabel="z₁", ylabel="z₂", title=f"velocity, t = {time:.2f}")
    return ax


def over_time(
    model: Model | Result,
    x: ArrayLike,
    times: Sequence[float] = (0.0, 1 / 3, 2 / 3, 1.0),
    *,
    axes: Any = None,
) -> Any:
    """In 2-D: ``prediction`` above ``vector_field``, on 2 × len(times) axes."""
    model, x = _checked(model, x, 2)
    if axes is None:
        axes = subplots(2, len(times), figsize=(3.3 * len(times), 5.4), squeeze=False)
    if np.shape(axes) != (2, len(times)):
        raise ValueError(
            f"axes must have shape (2, {len(times)}), got {np.shape(axes)}."
        )
    for time, above, below in zip(times, *axes, strict=True):
        prediction(model, x, time, ax=above)
        vector_field(model, x, time, ax=below)
    return axes


def _checked(
    model: Model | Result, x: ArrayLike, dimension: int
) -> tuple[Model, Array]:
    model = model.model if isinstance(model, Result) else model
    if not isinstance(model, Model):
        raise TypeError(
            f"model must be a Model or a Result, got {type(model).__name__}. For an "
            "estimator, use warp_map or overview."
        )
    if (model.n_features, model.flow.dimension) != (dimension, dimension):
        raise ValueError(
            f"This picture needs a {dimension}-D flow without padding, but the model "
            f"has {model.n_features} inputs and pad={model.input_map.pad}."
        )
    return model, as_points("x", x, dimension)


def _grid(points: Array, count: int) -> Array:
    center, half = bounding_box(points)
    mesh = np.meshgrid(*np.linspace(center - half, center + half, count).T)
    return np.column_stack([axis.ravel() for axis in mesh])


def _paths(model: Model, x: Array) -> Array:
    """The 1-D points before each layer and at the end, (L + 1, N)."""
    states = [model.input_map(x)]
    for layer in model.flow.layers:
        states.append(replace(model.flow, layers=(layer,)).native.forward(states[-1]))
    return np.array(states)[:, :, 0]
