"""The default estimator's time to fit and to predict one row, beside its peers."""

import signal
import threading
import time
import warnings
from functools import partial
from pathlib import Path

from smt.surrogate_models import KRG
from threadpoolctl import threadpool_limits

from kerode import KerODERegressor, datasets
from kerode.peers import GaussianProcess
from measure import duration, one_cpu, race, seconds_for, table
from real_data import splits
from regressors import Array
from scoring import geometric_mean


def krige(x: Array, y: Array) -> None:
    model = KRG(print_global=False)
    model.set_training_values(x, y)
    model.train()


def row(work: str, peer: str, theirs: float, ours: float) -> list[str]:
    return [work, peer, duration(theirs), duration(ours), f"{theirs / ours:.1f}×"]


def one_row(label: str, ours: KerODERegressor, theirs: object, x: Array) -> list[str]:
    def repeat(model: KerODERegressor) -> None:
        for _ in range(1000):
            model.predict(x[:1])

    with one_cpu():
        times = race(
            {"theirs": partial(repeat, theirs), "ours": partial(repeat, ours)}, 3
        )
    return row(
        f"`predict`, one row, {label}",
        "scikit-learn's GP",
        times["theirs"] / 1000,
        times["ours"] / 1000,
    )


def seconds_to_stop(x: Array, y: Array) -> float:
    """From a Ctrl-C one second into a long fit until the fit returns."""
    threading.Timer(1.0, signal.raise_signal, [signal.SIGINT]).start()
    start = time.perf_counter()
    try:
        KerODERegressor().fit(x, y)
    except KeyboardInterrupt:
        return time.perf_counter() - start - 1.0
    raise AssertionError("the fit ended before it was interrupted")


def run(quick: bool = False, data: Path | None = None) -> str:
    warnings.simplefilter("ignore")
    suite = [
        datasets.load_front(name)[:2]
        for name in list(datasets.FRONTS)[: 2 if quick else None]
    ]
    with one_cpu():
        KerODERegressor().fit(*suite[0])  # Neither side pays for its imports.
        krige(*suite[0])
        ours = [seconds_for(partial(KerODERegressor().fit, x, y)) for x, y in suite]
        theirs = [seconds_for(partial(krige, x, y)) for x, y in suite]
    rows = [
        row("`fit`, the whole fronts suite", "SMT's kriging", sum(theirs), sum(ours))
    ]

    x, y = datasets.load_front("wave")[:2]
    rows.append(
        one_row(
            "wave",
            KerODERegressor().fit(x, y),
            GaussianProcess(("rbf",), restarts=0).fit(x, y).best_,
            x,
        )
    )
    if data is not None and not quick:
        x, y, _, _ = next(splits(data, "concrete"))
        x, y = (x - x.mean(axis=0)) / x.std(axis=0), (y - y.mean()) / y.std()
        models = GaussianProcess(("rbf",), restarts=0), KerODERegressor()
        with threadpool_limits(2):
            times = [
                min(
                    seconds_for(partial(m.fit, x, y), time.perf_counter)
                    for _ in range(2)
                )
                for m in models
            ]
        rows.append(
            row(
                "`fit`, concrete, two threads", "scikit-learn's GP, no restarts", *times
            )
        )
        rows.append(one_row("concrete", models[1], models[0].best_, x))

    ratios = [a / b for a, b in zip(theirs, ours, strict=True)]
    stop = seconds_to_stop(*datasets.load_front("wave_noisy", n_train=1500)[:2])
    return (
        f"{table(['Work', 'Peer', 'Theirs', 'Ours', 'Speed-up'], rows)}\n\n"
        "Problem by problem, the speed-up over kriging runs from "
        f"{min(ratios):.1f}× to "
        f"{max(ratios):.1f}×, with a geometric mean of {geometric_mean(ratios):.1f}×. "
        f"A fit of 1,500 rows returns {duration(stop)} after Ctrl-C."
    )


if __name__ == "__main__":
    print(run())
