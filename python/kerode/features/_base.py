"""What the transformers share: input checks, batches, threads and feature names."""

from abc import ABC, abstractmethod
from numbers import Integral
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

Array = NDArray[np.float64]

# Samples in one batch: enough to hide Python's overhead, few enough to stay in cache.
BATCH_SAMPLES = 2**16


def as_count(
    name: str, value: object, low: int, high: int | None = None, advice: str = ""
) -> int:
    """Return ``value`` as an int in [low, high], or raise with ``advice``."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        count = int(value)
        if count >= low and (high is None or count <= high):
            return count
    span = f"of at least {low}" if high is None else f"from {low} to {high}"
    raise ValueError(
        f"{name} must be an integer {span}, got {value!r}. {advice}".strip()
    )


class BatchTransformer(TransformerMixin, BaseEstimator, ABC):
    """Maps each row on its own. ``fit`` sets the names and the batch size."""

    n_jobs: int | None
    n_features_in_: int
    _names: list[str]
    _batch_rows: int

    @abstractmethod
    def _scatter(self, columns: Array) -> Array:
        """Map (n_samples, batch) to (n_features, batch).

        The batch is the last axis so that gathers and sparse products move whole
        contiguous runs.
        """

    def transform(self, X: ArrayLike) -> Array:
        """Return the float64 coefficients, (n_rows, n_features)."""
        check_is_fitted(self)
        n_jobs = self.n_jobs
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise ValueError(
                f"n_jobs must be None or a nonzero integer, got {n_jobs!r}. "
                "Pass -1 for one thread on each core."
            )
        rows = self._as_rows(X, reset=False)
        features = np.empty((len(rows), len(self._names)))

        def fill(start: int) -> None:
            batch = slice(start, start + self._batch_rows)
            columns = np.ascontiguousarray(rows[batch].T, dtype=np.float64)
            features[batch] = self._scatter(columns).T

        # The batches do not depend on n_jobs, so neither does the result.
        starts = range(0, len(rows), self._batch_rows)
        # They fill one array, so both settings overrule joblib.parallel_config.
        threads = Parallel(n_jobs, prefer="threads", require="sharedmem")
        threads(delayed(fill)(start) for start in starts)
        return features

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> NDArray[np.object_]:
        """Name each output column by the filters that lead to it."""
        check_is_fitted(self)
        if input_features is not None:
            given = np.asarray(input_features, dtype=object)
            if not np.array_equal(given, getattr(self, "feature_names_in_", given)):
                raise ValueError(
                    "input_features is not equal to feature_names_in_. Leave it out."
                )
            if len(given) != self.n_features_in_:
                raise ValueError(
                    f"input_features should have length equal to {self.n_features_in_}"
                    f", the number of input columns, got {len(given)}. Leave it out."
                )
        return np.array(self._names, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_names")

    def _forget(self) -> None:
        """A failed refit must not leave stale filters."""
        self.__dict__.pop("_names", None)

    def _as_rows(self, X: Any, *, reset: bool) -> NDArray[Any]:
        shape = shape_of(X)
        if len(shape) != 2:
            hint = "For images, use Scattering2D."
            if len(shape) < 2:
                hint = "Reshape your data: for one signal, pass X[None, :]."
            raise ValueError(f"X must hold one signal a row, got shape {shape}. {hint}")
        # The dtype is kept, so that only a batch at a time is widened to float64.
        rows = validate_data(self, X, reset=reset, ensure_all_finite=False)
        if rows.dtype == object:
            rows = rows.astype(np.float64)
        # A row's extremes expose NaN and infinity without a mask the size of X.
        finite = np.isfinite(rows.min(axis=1)) & np.isfinite(rows.max(axis=1))
        if not finite.all():
            bad = np.flatnonzero(~finite)
            raise ValueError(
                f"X has NaN or infinity in {bad.size} of {len(rows)} rows, first in "
                f"row {bad[0]}. Drop those rows or interpolate the gaps."
            )
        return rows


class FixedTransformer(BatchTransformer):
    """``fit`` learns the input's size, never its values. Lower orders come first."""

    order: int

    @abstractmethod
    def _prepare(self, n_samples: int, order: int) -> None:
        """Build the filters for rows of ``n_samples``; set the names and batch size."""

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Build the filters for inputs of the size of ``X``. ``y`` is ignored."""
        self._forget()
        order = as_count("order", self.order, 0, 2)
        self._prepare(self._as_rows(X, reset=True).shape[1], order)
        return self


def shape_of(X: Any) -> tuple[int, ...]:
    if hasattr(X, "shape"):
        return tuple(X.shape)
    try:
        return np.asarray(X).shape
    except ValueError as error:
        raise ValueError(
            "X holds inputs of different sizes. Crop, pad or resample them to one size."
        ) from error
