"""Whether to trust a fitted surrogate: its held-out errors, and the inputs it uses."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from kerode._base.checks import Array
from kerode.analysis.sensitivity import variance_shares
from kerode.data.columns import as_queries
from kerode.data.known import NOTHING_MORE, Known
from kerode.estimators.regressor import KerODERegressor
from kerode.validation.comparison import LEVEL, HeldOut, predicted, split_into_folds

N_FOLDS = 5
_ENOUGH_ROWS = 400  # They give the coverage to about 1%, so no further fold is fitted.
_MOST_ROWS = 5000  # Predicted in one fold.
_SHUFFLED_POINTS = 30_000  # Predicted for the effects, over all inputs.


@dataclass(frozen=True)
class Errors:
    """Of one target, on rows that the refitted models did not see."""

    n_rows: int
    rmse: float
    max_error: float
    spread: float  # The standard deviation of the target on those rows.
    coverage: float  # Of the intervals at ``LEVEL``.

    @property
    def r_squared(self) -> float:
        return 1 - (self.rmse / self.spread) ** 2 if self.spread else math.nan

    def doubts(self) -> Iterator[str]:
        if self.r_squared < 0.5:
            yield "the model explains under half of the variance. Add runs or inputs"
        chance = math.sqrt(LEVEL * (1 - LEVEL) / max(self.n_rows, 1))
        if self.coverage < LEVEL - max(2 * chance, 0.05):
            yield "the intervals are too narrow. Go by the held-out errors instead"


@dataclass(frozen=True)
class Assessment:
    """What `kerode fit` stores with a model. Each list has an entry for each target."""

    effects: list[list[float]]
    errors: list[Errors | None]
    fidelity_column: str | None = None  # Whose highest level the errors are of.

    def stored(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_stored(cls, stored: Any, n_inputs: int, n_targets: int) -> Self:
        try:
            effects = np.array(stored["effects"], dtype=float)
            errors = [e if e is None else _stored_errors(e) for e in stored["errors"]]
        except (LookupError, TypeError, ValueError, OverflowError) as error:
            raise ValueError(f"its assessment is damaged ({error!r})") from None
        is_whole = effects.shape == (n_targets, n_inputs) and len(errors) == n_targets
        if not (is_whole and np.isfinite(effects).all()):
            raise ValueError("its assessment does not match its inputs and targets")
        column = stored.get("fidelity_column")
        return cls(effects.tolist(), errors, None if column is None else str(column))


def _stored_errors(entry: Any) -> Errors:
    n_rows, *figures = (float(entry[field.name]) for field in fields(Errors))
    if not all(0 <= value < math.inf for value in (n_rows, *figures)):
        raise ValueError("a figure is negative or not finite")
    return Errors(int(n_rows), *figures)


def effects(estimator: KerODERegressor, x: Array, seed: int) -> list[list[float]]:
    """For each target, the share of the prediction's variance that needs each input.

    It is the total Sobol index, with the rows of ``x`` for the inputs' distribution.
    """
    rng, (n, d) = np.random.default_rng(seed), x.shape
    size = 2 ** int(np.clip(np.log2(_SHUFFLED_POINTS / d), 7, 11))
    a, b = x[rng.integers(n, size=(2, size))]
    _, total = variance_shares(
        lambda at: np.asarray(estimator.predict(as_queries(estimator, at))), a, b
    )
    return total.tolist()


def held_out_errors(
    estimator: KerODERegressor,
    x: Array,
    y: Array,
    *,
    seed: int,
    seconds_left: float,
    seconds_a_fit: float,
    advance: Callable[[str], None],
    known: Known = NOTHING_MORE,
) -> list[Errors | None]:
    """Tune and fit anew without each fold, until enough rows have been held out.

    ``y`` is (n, q), with NaN where a target is missing. A fold starts only if it should
    end in time.
    """
    deadline = time.perf_counter() + seconds_left
    parts = np.full((3, *y.shape), np.nan)
    for train, test in split_into_folds(x, N_FOLDS, seed, known):
        left = deadline - time.perf_counter()
        if left < seconds_a_fit or _scored(parts, y).sum(axis=0).min() >= _ENOUGH_ROWS:
            break
        test = test[:: math.ceil(len(test) / _MOST_ROWS)]
        limit = left if math.isfinite(left) else None
        refitted = clone(estimator).set_params(max_time=limit, progress=False)
        known.take(train).fit(refitted, x[train], np.ma.masked_invalid(y[train]))
        parts[:, test] = predicted(refitted, known.queries(x[test]))
        advance("")
    scored = _scored(parts, y)
    return [
        _errors(parts[:, rows, i], y[rows, i]) if rows.any() else None
        for i, rows in enumerate(scored.T)
    ]


def _scored(parts: Array, y: Array) -> Any:
    return ~np.isnan(parts[0] + y)


def _errors(parts: Array, y: Array) -> Errors:
    mean, low, high = parts
    scores = HeldOut(mean, low, high, np.zeros(len(y))).scores(y)
    figures = scores["RMSE"], scores["max error"], y.std(), scores["95% coverage"]
    return Errors(len(y), *map(float, figures))
