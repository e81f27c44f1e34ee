"""The default estimator's speed, beside an earlier release and beside GPBoost."""

import signal
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import predict_costs
from fit_worker import Fit, worker
from kerode import KerODERegressor
from kerode.datasets import FRONTS, Dataset, load_front
from measure import duration, one_cpu, table
from packages import run_package
from real_data import outside_tables, simulator_tables
from scoring import geometric_mean

Row = list[str]
Fitter = Callable[..., Fit]


def row(work: str, peer: str, theirs: float, ours: float) -> Row:
    times = duration(theirs), duration(ours)
    return [work, peer, *times, f"{theirs / ours:.2f}×", ""]


def fits_row(
    work: str,
    peer: str,
    theirs: list[Fit],
    ours: list[Fit],
    clock: str = "cpu",
) -> Row:
    def mean(fits: list[Fit], field: str) -> float:
        return geometric_mean([getattr(fit, field) for fit in fits])

    cells = row(work, peer, mean(theirs, clock), mean(ours, clock))
    cells[-1] = f"{mean(ours, 'error') / mean(theirs, 'error'):.2f}"
    return cells


def suite_rows(
    suites: dict[str, list[Dataset]], ours: Fitter, earlier: Fitter | None
) -> tuple[list[Row], str]:
    """The rows, and how far two threads move the predictions."""
    rows, one, two, warm = [], list[Fit](), list[Fit](), list[Fit]()
    with worker(threads=2) as on_two:
        for name, suite in suites.items():
            theirs, peer, work = [], [], f"`fit`, {len(suite)} {name}"
            for case in suite:  # They take turns, so a slow spell hits them all.
                one.append(ours(case))
                two.append(on_two(case))
                warm.append(ours(case, added=4))
                theirs += [earlier(case)] if earlier else []
                with one_cpu():
                    peer.append(run_package("GPBoost", *case[:2], case.x[:1]).seconds)
            own = one[-len(suite) :]
            rows += [fits_row(work, "the baseline", theirs, own)] if earlier else []
            seconds = geometric_mean(peer), geometric_mean([fit.cpu for fit in own])
            rows.append(row(work, "GPBoost", *seconds))
    rows += [
        fits_row("All of those on two threads", "one thread", one, two, "wall"),
        fits_row("`warm_start`, four more rows", "a cold fit", one, warm),
    ]
    gaps = [
        np.sqrt(np.mean((a.prediction - b.prediction) ** 2)) / a.error
        for a, b in zip(one, two, strict=True)
    ]
    agreement = (
        f"Two threads predict the same bits as one for {gaps.count(0)} of "
        f"{len(gaps)} outputs."
    )
    if max(gaps):
        agreement += f" The others differ by up to {max(gaps):.2g} of the error."
    return rows, agreement


def oblique(n_rows: int, n_columns: int) -> Dataset:
    x, x_test = np.random.default_rng(0).uniform(-1, 1, (2, n_rows, n_columns))
    front = FRONTS["oblique5"].function
    return Dataset(x, front(x), x_test, front(x_test))


def growth_table(n: int, d: int) -> str:
    fits = {}
    for size in ((n, d), (10 * n, d), (n, 10 * d)):
        with worker() as fresh:  # Or it could hide in memory that is already there.
            fits[size] = fresh(oblique(*size))
    rows = [
        [
            "{:,} × {}".format(*size),
            duration(fit.cpu),
            f"{fit.cpu / fits[n, d].cpu:.1f}×",
            f"{fit.megabytes:.0f} MB",
        ]
        for size, fit in fits.items()
    ]
    return table(["Rows × columns", "`fit`", "Growth", "Rise in memory"], rows)


def deadline_table(ours: Fitter, limits: list[float]) -> str:
    cases = [oblique(*size) for size in ((400, 20), (2000, 3), (100_000, 3))]
    # Only the fit is timed, so a few test rows will do.
    cases = [Dataset(x, y, x[:9], y[:9]) for x, y, _, _ in cases]
    rows = [
        [
            duration(limit),
            *(duration(ours(case, max_time=limit).wall) for case in cases),
        ]
        for limit in limits
    ]
    sizes = ["{:,} × {}".format(*case.x.shape) for case in cases]
    return table(["`max_time`", *sizes], rows)


def prediction_rows() -> list[Row]:
    case = load_front("wave")
    with one_cpu():
        fitted = KerODERegressor().fit(case.x, case.y)
        one_row = predict_costs.one_row(fitted, case)
        std = predict_costs.std(fitted, case, 10_000)
    return [
        row("`predict`, one row of `wave`", "scikit-learn's GP", *one_row),
        row("The std of 10,000 points", "the core's calls alone", *std),
    ]


def seconds_to_stop(case: Dataset) -> float:
    """From a Ctrl-C half a second into a long fit until the fit returns."""
    # A job started in the background ignores the signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.5, signal.raise_signal, [signal.SIGINT])
    timer.start()
    start = time.perf_counter()
    try:
        KerODERegressor().fit(case.x, case.y)
    except KeyboardInterrupt:
        return time.perf_counter() - start - timer.interval
    timer.cancel()
    raise AssertionError("the fit ended before it was interrupted")


def run(
    quick: bool = False, data: Path | None = None, baseline: Path | None = None
) -> str:
    suites = {"fronts": [load_front(name) for name in FRONTS]}
    if data:
        readers = {"simulator tables": simulator_tables, "outside": outside_tables}
        suites = {name: [*read(data).values()] for name, read in readers.items()}
    suites = {name: suite[: 1 if quick else None] for name, suite in suites.items()}
    with ExitStack() as workers:
        ours = workers.enter_context(worker())
        earlier = workers.enter_context(worker(release=baseline)) if baseline else None
        rows, agreement = suite_rows(suites, ours, earlier)
        deadlines = deadline_table(ours, [0.3] if quick else [0.3, 1, 3])
    header = ["Work", "Beside", "Theirs", "Ours", "Speed-up", "Our error / theirs"]
    stop = seconds_to_stop(load_front("wave_noisy", n_train=1500))
    return "\n\n".join(
        [
            table(header, rows + prediction_rows()),
            f"{agreement} A fit of 1,500 rows returns {duration(stop)} after Ctrl-C.",
            deadlines,
            growth_table(*((20, 2) if quick else (200, 3))),
        ]
    )
