"""Time, memory and error of the default estimator as the rows reach a million."""

import resource
import time

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

import kerode
from measure import duration, in_fresh_process, table

NOISE = 0.05
ROWS = {"wave": (100_000, 1_000_000), "ring": (1_000_000,)}


def fit_rows(name: str, n_rows: int, boosting: bool) -> tuple[float, float, float]:
    """The error to the true function, the seconds, and the process's peak gigabytes."""
    front, rng = kerode.datasets.FRONTS[name], np.random.default_rng(0)
    x_test, x = rng.uniform(-1, 1, (20_000, 2)), rng.uniform(-1, 1, (n_rows, 2))
    y = front.function(x) + NOISE * rng.normal(size=n_rows)
    model = (
        HistGradientBoostingRegressor(max_iter=400, early_stopping=False)
        if boosting
        else kerode.KerODERegressor()
    )
    start = time.process_time()
    model.fit(x, y)
    seconds = time.process_time() - start
    error = np.sqrt(np.mean((model.predict(x_test) - front.function(x_test)) ** 2))
    return error, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def run(quick: bool = False) -> str:
    rows, times = [], {}
    sizes = dict.fromkeys(ROWS, (3_000, 30_000)) if quick else ROWS
    for name, n_rows in [(key, n) for key in sizes for n in sizes[key]]:
        error, seconds, gigabytes = in_fresh_process(fit_rows, name, n_rows, False)
        their_error, their_seconds, _ = in_fresh_process(fit_rows, name, n_rows, True)
        times[name, n_rows] = seconds
        rows.append(
            [
                name,
                f"{n_rows:,}",
                f"{error:.5f}",
                duration(seconds),
                f"{gigabytes:.2f} GB",
                f"{their_error:.5f}",
                f"{seconds / their_seconds:.1f}×",
            ]
        )
    header = [
        "Function",
        "Rows",
        "RMSE",
        "Fit",
        "Peak memory",
        "Boosting's RMSE",
        "Our time over boosting's",
    ]
    fewer, more = (times["wave", n] for n in sizes["wave"])
    growth = f"On `wave`, ten times the rows take {more / fewer:.1f}× the time."
    return f"{table(header, rows)}\n\n{growth}"


if __name__ == "__main__":
    print(run())
