"""Error, error bars and time on simulators, beside the packages for surrogates."""

import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import norm

import physics
from kerode import KerODERegressor
from kerode.datasets import Dataset
from measure import duration, one_cpu, table
from packages import PACKAGES, run_package
from real_data import simulator_tables
from regressors import Array
from scoring import Runner, geometric_mean, interval_score, peer_runner

LEVEL = 0.9
SMT_ENTRIES = 3000  # Rows times inputs. Beyond this one fit takes over two minutes.


class Outcome(NamedTuple):
    """The error and the interval score are over the test targets' std."""

    error: float
    coverage: float
    interval_score: float
    seconds: float


def judge(
    mean: Array, low: Array, high: Array, truth: Array, seconds: float
) -> Outcome:
    covered = np.mean((low <= truth) & (truth <= high))
    return Outcome(
        np.sqrt(np.mean((mean - truth) ** 2)) / truth.std(),
        np.nan if np.isnan(low).all() else covered,
        interval_score(low, high, truth, LEVEL) / truth.std(),
        seconds,
    )


def our_outcome(case: Dataset) -> Outcome:
    start = time.process_time()
    fitted = KerODERegressor().fit(case.x, case.y)
    mean, ends = (
        fitted.predict(case.x_test),
        fitted.predict_interval(case.x_test, LEVEL),
    )
    return judge(mean, *ends, case.y_test, time.process_time() - start)


def peer_outcome(peer: Runner, name: str, case: Dataset) -> Outcome:
    if name == "SMT" and case.x.size > SMT_ENTRIES:
        return Outcome(np.nan, np.nan, np.nan, np.nan)
    mean, std, seconds = peer(name, case.x, case.y, case.x_test)
    reach = np.nan if std is None else norm.ppf((1 + LEVEL) / 2) * std
    return judge(mean, mean - reach, mean + reach, case.y_test, seconds)


def groups(data: Path | None, quick: bool) -> dict[str, dict[str, Dataset]]:
    """A quick run is for trying changes, so it leaves the held-out half alone."""
    halves = {"Development": physics.DEVELOPMENT[: 1 if quick else None]}
    if not quick:
        halves["Held out"] = physics.HELD_OUT
    tables = [*simulator_tables(data).items()][: 1 if quick else None] if data else []
    return ({"Tables": dict(tables)} if tables else {}) | {
        half: {name: case for each in members for name, case in each.cases().items()}
        for half, members in halves.items()
    }


def error_table(errors: pd.DataFrame, cases: dict[str, dict[str, Dataset]]) -> str:
    leads, rows = errors[list(PACKAGES)].min(axis=1) / errors["kerode"], []
    for group, members in cases.items():
        for name, case in members.items():
            size = "{} × {}".format(*case.x.shape)
            cells = (_cell(error, "#.2g") for error in errors.loc[name])
            rows.append([name, size, *cells, f"{leads[name]:.2f}"])
        lead = geometric_mean(leads[list(members)])
        blanks = [""] * (1 + errors.shape[1])
        rows.append([f"**{group}, geometric mean**", *blanks, f"**{lead:.2f}**"])
    return table(["Output", "Runs × inputs", *errors, "Best peer / kerode"], rows)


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
    over_ours = [f"{name} / ours" for name in ("Error", "Interval score", "Time")]
    return table(header + over_ours, rows)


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
    errors = pd.DataFrame({name: each["error"] for name, each in outcomes.items()})
    ours = outcomes["kerode"]
    return (
        f"{error_table(errors, grouped)}\n\n{summary_table(outcomes)}\n\n"
        f"kerode takes {duration(geometric_mean(ours['seconds']))} an output, as a "
        f"geometric mean. Its coverage is least on {ours['coverage'].idxmin()}."
    )


def _cell(value: float, style: str) -> str:
    return "" if np.isnan(value) else format(value, style)
