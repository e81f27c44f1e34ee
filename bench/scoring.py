"""Running kerode and its peers on one data set, and scoring what they predict."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from joblib import Memory
from numpy.typing import ArrayLike
from scipy.stats import norm

import kerode
from regressors import Array, Prediction, run_peer

Runner = Callable[[str, Array, Array, Array], Prediction]
SHARES = (np.arange(40) + 0.5) / 40


class Score(NamedTuple):
    rmse: float
    coverage: float  # Of the nominal 90% interval.
    log_density: float


def score(prediction: Prediction, truth: Array, observed: Array) -> Score:
    """The error against ``truth``, and the error bars against ``observed``."""
    mean, std, _ = prediction
    rmse = float(np.sqrt(np.mean((mean - truth) ** 2)))
    if std is None:
        return Score(rmse, np.nan, np.nan)
    std = np.maximum(std, 1e-300)
    covered = np.mean(np.abs(mean - observed) <= norm.ppf(0.95) * std)
    return Score(rmse, float(covered), float(norm.logpdf(observed, mean, std).mean()))


def interval_score(low: Array, high: Array, observed: Array, level: float) -> float:
    """The mean width, plus 2 / (1 - level) times the mean distance of the misses."""
    miss = np.abs(observed - observed.clip(low, high))
    return float(np.mean(high - low + 2 / (1 - level) * miss))


def crps(quantiles: Array, observed: Array) -> float:
    """The continuous ranked probability score, from quantiles at ``SHARES``, (k, n).

    It is twice the mean pinball loss, and for a point prediction the absolute error.
    """
    misses = observed - quantiles
    return float(2 * np.mean(misses * (SHARES[:, None] - (misses < 0))))


def run_kerode(
    x: Array, y: Array, queries: Array, **options: Any
) -> tuple[Prediction, kerode.KerODERegressor]:
    start = time.perf_counter()
    estimator = kerode.KerODERegressor(**options).fit(x, y)
    mean, std = estimator.predict(queries, return_std=True)
    return Prediction(mean, std, time.perf_counter() - start), estimator


def peer_runner(cache: Path | None, run: Runner = run_peer) -> Runner:
    """Peers are seeded, so their predictions may be kept, keyed by the data."""
    return Memory(cache, verbose=0).cache(run)


def geometric_mean(values: ArrayLike) -> float:
    return float(np.exp(np.mean(np.log(values))))
