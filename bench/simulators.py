"""Error, error bars and time on simulators, beside the packages for surrogates."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import norm

import physics
from kerode import KerODERegressor
from kerode.datasets import Dataset
from measure import duration, one_cpu, summary, table
from packages import PACKAGES, run_package
from real_data import outside_tables, simulator_tables
from regressors import Array
from scoring import SHARES, Runner, crps, geometric_mean, interval_score, peer_runner

LEVEL = 0.9
MEASURES = {"RMSE": "error", "MAE": "absolute_error", "CRPS": "crps"}
SLOW = "SMT", "BoTorch, warped"
SLOW_ENTRIES = 3000  # Rows times inputs. Beyond this, those peers are left out.


class Outcome(NamedTuple):
    """The errors and the scores are over the test targets' std."""

    error: float
    absolute_error: float
    crps: float
    coverage: float
    interval_score: float
    seconds: float


def judge(
    mean: Array, quantile: Callable[[float], Array], truth: Array, seconds: float
) -> Outcome:
    low, high, unit = quantile((1 - LEVEL) / 2), quantile((1 + LEVEL) / 2), truth.std()
    covered = np.mean((low <= truth) & (truth <= high))
    return Outcome(
        np.sqrt(np.mean((mean - truth) ** 2)) / unit,
        np.mean(np.abs(mean - truth)) / unit,
        crps(np.array([quantile(share) for share in SHARES]), truth) / unit,
        np.nan if np.isnan(low).all() else covered,
        interval_score(low, high, truth, LEVEL) / unit,
        seconds,
    )


def our_outcome(case: Dataset) -> Outcome:
    start = time.process_time()
    fitted = KerODERegressor().fit(case.x, case.y)
    mean, _ = fitted.predict(case.x_test, return_std=True)
    seconds = time.process_time() - start

    def quantile(share: float) -> Array:
        return fitted.predict_interval(case.x_test, abs(2 * share - 1))[
            int(share > 0.5)
        ]

    return judge(mean, quantile, case.y_test, seconds)


def peer_outcome(peer: Runner, name: str, case: Dataset) -> Outcome:
    if name in SLOW and case.x.size > SLOW_ENTRIES:
        return Outcome(*[np.nan] * len(Outcome._fields))
    mean, std, seconds = peer(name, case.x, case.y, case.x_test)
    spread = np.nan if std is None else std
    return judge(mean, lambda p: mean + norm.ppf(p) * spread, case.y_test, seconds)


def groups(data: Path | None, quick: bool) -> dict[str, dict[str, Dataset]]:
    count = 1 if quick else None
    readers = {"Tables": simulator_tables, "Outside": outside_tables}
    tables = {
        group: dict([*read(data).items()][:count])
        for group, read in readers.items()
        if data
    }
    members = physics.SIMULATORS[:count]
    return tables | {"Computed": {k: v for s in members for k, v in s.cases().items()}}


def error_table(
    outcomes: dict[str, pd.DataFrame], cases: dict[str, dict[str, Dataset]]
) -> str:
    """The best peer's error over ours by each measure. Prints every program's RMSE."""
    errors, *others = (
        pd.DataFrame({name: each[measure] for name, each in outcomes.items()})
        for measure in MEASURES.values()
    )
    print(errors.to_string(float_format="{:.2g}".format), end="\n\n")
    columns = [m[list(PACKAGES)].min(axis=1) / m["kerode"] for m in (errors, *others)]
    columns.append(100 * outcomes["kerode"]["coverage"])
    figures = {
        f"{group} ({len(names)})": {n: [each[n] for each in columns] for n in names}
        for group, names in cases.items()
    }
    header = [*(f"{name}, best peer / ours" for name in MEASURES), "Our coverage, %"]
    losses = ", ".join(f"`{n}` ({x:.2f})" for n, x in columns[0].items() if x < 0.95)
    text = summary(header, figures)
    return f"{text}\n\nLosses of over 5% in RMSE: {losses or 'none'}."


def summary_table(outcomes: dict[str, pd.DataFrame]) -> str:
    rows = []
    for program, theirs in outcomes.items():
        ratios = theirs / outcomes["kerode"]
        means = np.exp(np.log(ratios.drop(columns="coverage")).mean())
        rows.append(
            [
                program,
                theirs["error"].count(),
                *(_cell(theirs["coverage"].agg(how), ".0%") for how in ("min", "mean")),
                *(_cell(mean, ".2f") for mean in means),
            ]
        )
    header = ["Program", "Outputs", "Least coverage", "Mean coverage"]
    return table([*header, *MEASURES, "Interval score", "Time"], rows)


def run(
    quick: bool = False, data: Path | None = None, cache: Path | None = None
) -> str:
    peer, grouped = peer_runner(cache, run_package), groups(data, quick)
    cases = {name: case for group in grouped.values() for name, case in group.items()}
    with one_cpu():
        our_outcome(next(iter(cases.values())))  # Like the peers, it warms up first.
        found = {"kerode": [our_outcome(case) for case in cases.values()]} | {
            name: [peer_outcome(peer, name, case) for case in cases.values()]
            for name in PACKAGES
        }
    outcomes = {name: pd.DataFrame(rows, list(cases)) for name, rows in found.items()}
    ours = outcomes["kerode"]
    return (
        f"{error_table(outcomes, grouped)}\n\n{summary_table(outcomes)}\n\n"
        f"kerode takes {duration(geometric_mean(ours['seconds']))} an output, as a "
        f"geometric mean. Its coverage is least on {ours['coverage'].idxmin()}."
    )


def _cell(value: float, style: str) -> str:
    return "" if np.isnan(value) else format(value, style)
