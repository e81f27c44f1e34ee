"""Whether to trust a fitted surrogate: its held-out errors, and the inputs it uses."""

import math
import time
import warnings
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import clone

from kerode._base.checks import Array
from kerode._base.progress import progress_bar
from kerode.analysis.sensitivity import variance_shares
from kerode.data.inputs import LogInterval
from kerode.data.runs import Runs
from kerode.estimators.assessment import Assessment, Errors
from kerode.estimators.intake import trainable
from kerode.estimators.regressor import KerODERegressor
from kerode.validation.folds import HeldOut, TooFewRows, predicted, split_into_folds

_N_FOLDS = 5
_ENOUGH_ROWS = 400  # They give the coverage to about 1%, so no further fold is fitted.
_MOST_ROWS = 5000  # Predicted in one fold.
_MOST_POINTS = 200  # Kept for a picture.
_SHUFFLED_POINTS = 30_000  # Predicted for the effects, over all inputs.
_NEAR, _CROWD = 0.1, 0.25  # A share of the ranges, and of the rows that lie so near.


def assess(
    estimator: KerODERegressor,
    runs: Runs,
    *,
    cv: bool = True,
    max_time: float | None = None,
    seconds_a_fit: float = 0.0,
    random_state: int = 0,
    progress: bool = False,
) -> Assessment:
    """Check a model on the runs that it was fitted to. It keeps the ``assessment_``.

    Args:
        cv: refit without each fifth of the runs, for the held-out errors.
        max_time: seconds. A fold starts only if ``seconds_a_fit`` are left.
    """
    deadline = time.perf_counter() + (math.inf if max_time is None else max_time)
    runs = trainable(runs, needs_positive=False)
    if runs.schema.categories != estimator.categories_ or (
        runs.schema.names != estimator.schema_.names
    ):
        raise ValueError(
            f"These are not the runs that the model was fitted to: {runs}."
        )
    box = _Box(runs)
    errors: list[Errors | None] = [None] * len(runs.schema.outputs)
    shares, why = effects(estimator, box, random_state), ""
    if cv and box.is_crowded:
        why = (
            "The runs crowd in one place, as an optimiser's do, so they say little of "
            "the error elsewhere. Test the model on runs that are spread evenly."
        )
    elif cv:
        try:
            errors = held_out_errors(
                estimator, runs, random_state, deadline, seconds_a_fit, progress
            )
            why = "" if any(errors) else "The time limit leaves no time for it."
        except TooFewRows as error:
            why = str(error)
        except ValueError as error:  # Such as more landmarks than a fold has rows.
            why = f"A fold could not be fitted: {error}"
    estimator.assessment_ = Assessment(shares, errors, why)
    return estimator.assessment_


class _Box:
    """The ranges of the runs that succeeded, each on its own scale."""

    def __init__(self, runs: Runs) -> None:
        self.x = x = runs.x[~runs.has_failed]
        kinds = runs.schema.inputs.values()
        self.is_log = np.array([isinstance(kind, LogInterval) for kind in kinds])
        guessed = [j for j in range(x.shape[1]) if j not in runs.schema.logarithmic]
        self.is_log[guessed] = [_is_evener_in_log(x[:, j]) for j in guessed]
        self.numbers = [j for j in range(x.shape[1]) if j not in runs.schema.categories]
        t = np.where(self.is_log, np.log(np.where(self.is_log, x, 1)), x)
        self.low, self.width = t.min(axis=0), np.ptp(t, axis=0)
        spread = [j for j in self.numbers if len(np.unique(t[:, j])) > 5]
        unit = np.unique((t - self.low)[:, spread] / self.width[spread], axis=0)
        unit = unit[:: len(unit) // 1000 + 1]
        near = cdist(unit, unit) < _NEAR * np.sqrt(len(spread))
        by_chance = 2 * (2 * _NEAR) ** len(spread) + 1 / len(unit)
        self.is_crowded = near.mean(axis=1).max() > _CROWD + by_chance

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        """From the rows or, where those crowd, evenly."""
        x = self.x[rng.integers(len(self.x), size=n)]
        if self.is_crowded:
            t = self.low + self.width * rng.random(x.shape)
            t[:, self.is_log] = np.exp(t[:, self.is_log])
            x[:, self.numbers] = t[:, self.numbers]
        return x


def _is_evener_in_log(column: Array) -> bool:
    """By the widest gap, which a crowd of runs at one end does not change."""
    values = np.unique(column)
    if len(values) < 3 or values[0] <= 0:
        return False
    plain, log = (np.diff(t).max() / np.ptp(t) for t in (values, np.log(values)))
    return bool(log < plain)


def effects(estimator: KerODERegressor, box: _Box, seed: int) -> list[list[float]]:
    """For each target, the share of the prediction's variance that needs each input."""
    rng, queries = np.random.default_rng(seed), estimator.schema_.queries
    size = 2 ** int(np.clip(np.log2(_SHUFFLED_POINTS / box.x.shape[1]), 7, 11))
    _, total = variance_shares(
        lambda at: np.asarray(estimator.predict(queries(at))),
        box.draw(size, rng),
        box.draw(size, rng),
    )
    return total.tolist()


def held_out_errors(
    estimator: Any,
    runs: Runs,
    seed: int,
    deadline: float,
    seconds_a_fit: float,
    progress: bool,
) -> list[Errors | None]:
    """Tune and fit anew without each fold, until enough rows have been held out."""
    y = runs.values
    parts = np.full((3, *y.shape), np.nan)
    with (
        progress_bar("cross-validating", None, shown=progress) as advance,
        warnings.catch_warnings(action="ignore"),  # The fit itself has given them.
    ):
        for train, test in split_into_folds(runs, _N_FOLDS, seed):
            left = deadline - time.perf_counter()
            n_scored = np.sum(~np.isnan(parts[0] + y), axis=0).min()
            if left <= seconds_a_fit or n_scored >= _ENOUGH_ROWS:
                break
            test = test[:: math.ceil(len(test) / _MOST_ROWS)]
            limit = left if math.isfinite(left) else None
            refitted = clone(estimator).set_params(max_time=limit, progress=False)
            refitted.fit(runs.take(train))
            found = predicted(refitted, runs.schema.queries(runs.x[test]))
            parts[:, test] = np.reshape(found, (3, len(test), -1))
            advance("")
    return [
        _errors(parts[:, rows, i], y[rows, i]) if rows.any() else None
        for i, rows in enumerate(~np.isnan(parts[0] + y).T)
    ]


def _errors(parts: Array, y: Array) -> Errors:
    mean, low, high = parts
    scores = HeldOut(mean, low, high, np.zeros(len(y))).scores(y)
    figures = scores["RMSE"], scores["max error"], y.std(), scores["95% coverage"]
    points = np.column_stack([y, *parts])[:: math.ceil(len(y) / _MOST_POINTS)]
    kept = points[np.isfinite(points).all(axis=1)].tolist()
    return Errors(len(y), *map(float, figures), points=kept)
