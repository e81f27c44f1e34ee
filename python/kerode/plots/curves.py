"""Training histories, and errors against the number of points."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from kerode._base.checks import Array, as_floats
from kerode.plots._canvas import legend, subplots
from kerode.plots._ticks import mark
from kerode.solvers.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_QUANTITIES = "objective", "residual", "validation_loss"


def history(
    results: Result | Mapping[str, Result],
    *,
    y: str = "objective",
    x: str = "iteration",
    ax: "Axes | None" = None,
) -> "Axes":
    """One run, or several by label: the "objective", "residual" or "validation_loss"
    against "iteration" or "seconds".
    """
    if y not in _QUANTITIES:
        raise ValueError(f"y must be one of {', '.join(_QUANTITIES)}; got {y!r}.")
    if x not in ("iteration", "seconds"):
        raise ValueError(f"x must be 'iteration' or 'seconds', got {x!r}.")
    runs = {results.solver: results} if isinstance(results, Result) else results
    if not isinstance(runs, Mapping) or not all(
        isinstance(run, Result) for run in runs.values()
    ):
        raise TypeError("results must be a Result, or a dict of them by label.")
    if any(getattr(run.history[0], y) is None for run in runs.values()):
        raise ValueError("y='validation_loss' needs a Problem with validation=(x, y).")
    ax = ax or subplots()
    for label, run in runs.items():
        seconds = [record.seconds for record in run.history]
        values = [getattr(record, y) for record in run.history]
        clock = np.array(seconds) if x == "seconds" else np.arange(len(values))
        ax.plot(clock, values, label=str(label), marker="o", markevery=[run.model_iter])
    ax.set(xlabel=x, ylabel=y.replace("_", " "), yscale="log")
    mark(ax.yaxis)
    legend(ax)
    return ax


def fitted_order(sizes: ArrayLike, errors: ArrayLike) -> float:
    """The p of the least-squares fit of C N^p to the errors, on log scales."""
    return _power_law(as_floats("sizes", sizes), as_floats("errors", errors))[0]


def convergence(
    sizes: ArrayLike,
    errors: ArrayLike | Mapping[str, ArrayLike],
    *,
    ax: "Axes | None" = None,
) -> "Axes":
    """Errors, or several lists by label, against N. The legend has fitted orders."""
    n = as_floats("sizes", sizes)
    series = errors if isinstance(errors, Mapping) else {"error": errors}
    curves = {label: as_floats("errors", values) for label, values in series.items()}
    laws = {label: _power_law(n, values) for label, values in curves.items()}
    ax = ax or subplots()
    for label, (order, constant) in laws.items():
        (line,) = ax.loglog(n, curves[label], "o-", label=f"{label}: order {order:.2f}")
        ax.loglog(n, constant * n**order, ":", color=line.get_color(), linewidth=1)
    mark(ax.xaxis)
    mark(ax.yaxis)
    ax.set(xlabel="N", ylabel="error")
    legend(ax)
    return ax


def _power_law(sizes: Array, errors: Array) -> tuple[float, float]:
    if sizes.ndim != 1 or errors.shape != sizes.shape or len(np.unique(sizes)) < 2:
        raise ValueError(
            "sizes and errors must be lists of one length, with at least two different "
            f"sizes; got shapes {sizes.shape} and {errors.shape}."
        )
    both = np.stack([sizes, errors])
    if not (np.isfinite(both) & (both > 0)).all():
        raise ValueError(
            "sizes and errors must be positive and finite for a log scale."
        )
    order, offset = np.polyfit(np.log(sizes), np.log(errors), 1)
    return float(order), float(np.exp(offset))
