"""The picture that ``kerode demo`` saves."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from kerode._base.checks import Array
from kerode.datasets import midpoint_grid
from kerode.plots.surrogate import draw_warp

_SIZE = 160


def side_by_side(
    regressors: Mapping[str, Any],
    errors: Mapping[str, float],
    truth: Callable[[Array], Array],
    x_train: Array,
) -> Figure:
    """Above, the function and two fits of it. Below, kerode's warp and their errors."""
    figure = Figure((11.5, 6.6), layout="constrained")
    top, bottom = figure.subplots(2, 3, sharex=True, sharey=True)
    grid = midpoint_grid(_SIZE, 2)
    exact = truth(grid)
    fits = {name: regressor.predict(grid) for name, regressor in regressors.items()}
    worst = max(np.quantile(np.abs(fit - exact), 0.99) for fit in fits.values())

    def show(axes: Any, values: Array, title: str, colors: str, limit: float) -> Any:
        axes.set_title(title, fontsize="medium")
        return axes.imshow(
            values.reshape(_SIZE, _SIZE).T,
            origin="lower",
            extent=(-1, 1, -1, 1),
            cmap=colors,
            vmin=-limit,
            vmax=limit,
        )

    height = np.abs(exact).max()
    title = f"The function, and its {len(x_train)} samples"
    values = show(top[0], exact, title, "coolwarm", height)
    top[0].plot(*x_train.T, "k.", markersize=2)
    for above, below, (name, fit) in zip(
        top[1:], bottom[1:], fits.items(), strict=True
    ):
        show(above, fit, name, "coolwarm", height)
        title = f"Error of the above: RMSE {errors[name]:#.2g}"
        misfits = show(below, fit - exact, title, "PuOr", worst)
    draw_warp(bottom[0], regressors["kerode"], 0, colorbar=False)
    bottom[0].set(
        aspect="equal", xlabel="", ylabel="", xticks=[-1, 0, 1], yticks=[-1, 0, 1]
    )
    figure.colorbar(values, ax=top[2])
    figure.colorbar(misfits, ax=bottom[2], extend="both")
    return figure
