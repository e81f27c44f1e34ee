import time
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import kerode
from kerode._base.native import serial_blas
from kerode.cli import options as o
from kerode.cli.outputs import require_picture, save_picture
from kerode.cli.terminal import (
    NO_MATPLOTLIB,
    can_plot,
    note,
    print_table,
    shows_progress,
)

_FRONT = "wave"


def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The picture to write.")
    ] = Path("kerode-demo.png"),
    force: o.Force = False,
) -> None:
    """Fit a curved front beside scikit-learn's Gaussian process, and draw both."""
    from kerode.validation.peers import GaussianProcess

    if can_plot():
        require_picture(output, force)
    data = kerode.datasets.load_front(_FRONT)
    note(f"Fitting a curved front from {len(data.x)} points, with no tuning by hand.")
    regressors: dict[str, Any] = {
        "Gaussian process": GaussianProcess(),
        "kerode": kerode.KerODERegressor(progress=shows_progress()),
    }
    errors, seconds = {}, {}
    for name, regressor in regressors.items():
        start = time.perf_counter()
        with serial_blas:  # At this size, threads only slow the Gaussian process down.
            regressor.fit(data.x, data.y)
        seconds[name] = f"{time.perf_counter() - start:.1f}"
        misfit = regressor.predict(data.x_test) - data.y_test
        errors[name] = float(np.sqrt(np.mean(misfit**2)))
    print_table(
        ["model", f"RMSE on {len(data.x_test):,} new points", "seconds"],
        [[name, errors[name], seconds[name]] for name in regressors],
    )
    ratio = errors["Gaussian process"] / errors["kerode"]
    print(f"The Gaussian process's error is {ratio:.1f} times kerode's.")
    if not can_plot():
        note(NO_MATPLOTLIB)
        return
    from kerode.plots.demo import side_by_side

    truth = kerode.datasets.FRONTS[_FRONT].function
    save_picture(side_by_side(regressors, errors, truth, data.x), output)
