"""The surrogate of a whole field, with scikit-learn's conventions."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from kerode._base.checks import (
    Array,
    as_points,
    require_flag,
    require_memory,
    require_number,
)
from kerode._base.deadline import Deadline
from kerode._base.native import serial_blas
from kerode._base.progress import progress_bar
from kerode.data.arrays import masked_rows, refuse_dates, require_one_order
from kerode.data.fitted import input_names
from kerode.data.inputs import Number
from kerode.data.schema import Schema
from kerode.estimators.field.checks import (
    as_snapshots,
    mesh_for,
    refuse_levels,
    without_codes,
)
from kerode.estimators.field.mesh import Mesh, as_coordinates
from kerode.estimators.field.modes import Modes
from kerode.estimators.field.policy import Policy
from kerode.estimators.field.search import Search
from kerode.estimators.field.trial import Runs
from kerode.estimators.regressor import _seed


class FieldRegressor(RegressorMixin, BaseEstimator):
    """Predicts a value in every cell, and keeps a front sharp as it moves.

    A flow takes the position as one more input and straightens the front's path.
    Held-out runs decide between it, POD with a Gaussian process for each mode, and
    their sum.

    Args:
        coordinates: where the cells lie, (n_cells,), (n_cells, 2) or (n_cells, 3), in
            any order. Time can be one of them. Without them only modes are fitted.
        failure_codes: the values that mark a missing cell, as for ``KerODERegressor``.
        max_time: seconds, after which the best model so far is kept.
        random_state: seeds the choice of cells.
        progress: show a bar on stderr.

    Attributes:
        method_: "flow", "modes" or "flow + modes".
        held_out_errors_: the RMSE on held-out runs of each method that was tried.
        coordinates_: (n_cells, dimension), or None.
        data_min_, data_median_, data_max_: of each column of the training runs.
    """

    def __init__(
        self,
        coordinates: ArrayLike | None = None,
        *,
        failure_codes: ArrayLike | str = "auto",
        max_time: float | None = None,
        random_state: int | np.random.RandomState | None = 0,
        progress: bool = False,
    ) -> None:
        self.coordinates = coordinates
        self.failure_codes = failure_codes
        self.max_time = max_time
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Tune and train on snapshots y, (n_runs, n_cells). NaN is a missing cell.

        After Ctrl-C the estimator holds the best model so far.
        """
        before = dict(vars(self))
        try:
            interrupted = self._fit(X, y)
        except BaseException:
            self.__dict__ = before  # A failed fit leaves the last one whole.
            raise
        if interrupted:
            raise KeyboardInterrupt
        return self

    def predict(
        self,
        X: ArrayLike,
        return_std: bool = False,
        *,
        coordinates: ArrayLike | None = None,
    ) -> Array | tuple[Array, Array]:
        """The mean, and its std if asked: each (n, n_cells), or at ``coordinates``."""
        x, points, modes = self._queries(X, coordinates, 4)
        front, shaped = self.front_, self._shaped
        mean = (front.mean(x, points) if front else 0) + (modes.mean(x) if modes else 0)
        if not return_std:
            return shaped(mean, coordinates)
        variance = front.variance(x, points) if front else 0
        variance += modes.variance(x) if modes else 0
        return shaped(mean, coordinates), shaped(np.sqrt(variance), coordinates)

    def predict_interval(
        self, X: ArrayLike, level: float = 0.9, *, coordinates: ArrayLike | None = None
    ) -> tuple[Array, Array]:
        """The low and high ends that hold a cell's value with probability ``level``."""
        require_number("level, a probability such as 0.9,", level, below=1)
        mean, std = self.predict(X, return_std=True, coordinates=coordinates)
        reach = -float(ndtri((1 - level) / 2)) * std
        return mean - reach, mean + reach

    def predict_gradient(
        self, X: ArrayLike, *, coordinates: ArrayLike | None = None
    ) -> Array:
        """The mean's gradient in the inputs, (n, n_cells, d)."""
        check_is_fitted(self)
        x, points, modes = self._queries(X, coordinates, 3 * self.n_features_in_)
        slopes = self.front_.gradient(x, points) if self.front_ else 0
        return self._shaped(slopes + (modes.gradient(x) if modes else 0), coordinates)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: Any = None) -> float:
        """R² over all cells that have a value, about each cell's own mean."""
        predicted = np.asarray(self.predict(X))
        truth = as_snapshots(y, len(predicted))
        if truth.size != predicted.size:
            raise ValueError(
                f"snapshots have shape {truth.shape}, but the model predicts "
                f"{predicted.shape}."
            )
        errors = np.ma.masked_invalid(truth.reshape(predicted.shape) - predicted)
        values = errors + predicted
        spread = values - np.ma.average(values, axis=0, weights=sample_weight)
        missed, total = (
            np.ma.average(each**2, axis=0, weights=sample_weight).sum()
            for each in (errors, spread)
        )
        return float(1 - missed / total) if total else float(missed == 0)

    @property
    def method_(self) -> str:
        parts = {"flow": self.front_, "modes": self.modes_}
        return " + ".join(name for name, part in parts.items() if part)

    @property
    def schema_(self) -> Schema:
        return Schema(
            dict.fromkeys(input_names(self), Number()),
            list(self.target_names_ or ()),
            names_inputs=hasattr(self, "feature_names_in_"),
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "front_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _fit(self, X: Any, y: Any) -> bool:
        """Whether Ctrl-C cut it short."""
        if self.max_time is not None:
            require_number("max_time, unless None,", self.max_time)
        require_flag("progress", self.progress)
        deadline = Deadline.after(self.max_time)
        rng = np.random.default_rng(_seed(self.random_state))
        refuse_levels(X)
        x = self._validated(X, reset=True)
        require_one_order(X, y=y)
        given = as_snapshots(y, len(x))
        snapshots = without_codes(given.reshape(len(x), -1), self.failure_codes)
        mesh = mesh_for(self.coordinates, snapshots)
        has_value: Any = ~np.isnan(snapshots)
        ran, seen = has_value.any(axis=1), has_value.any(axis=0)
        runs = Runs(x[ran], snapshots[np.ix_(ran, seen)])
        known = mesh and Mesh(mesh.points[seen])
        with progress_bar("tuning", None, shown=self.progress) as report, serial_blas:
            search = Search(Policy(), deadline, rng, report)
            found = search.run(runs, known)
        self.front_, self.modes_, self.held_out_errors_ = found
        self.coordinates_ = mesh.points if mesh else None
        self.seen_cells_, self.flat_output_ = seen, given.ndim == 1
        names = list(getattr(y, "columns", [None]))
        self.target_names_ = names if all(isinstance(n, str) for n in names) else None
        self.n_samples_ = len(runs.x)
        self.data_min_, self.data_median_, self.data_max_ = np.quantile(
            runs.x, [0, 0.5, 1], axis=0
        )
        return search.interrupted

    def _validated(self, X: Any, *, reset: bool) -> Array:
        refuse_dates(X)
        if masked := masked_rows(X):
            raise ValueError(f"X is masked in row {masked[0]}. Leave out that run.")
        x = validate_data(self, X, reset=reset, dtype=float, ensure_all_finite=False)
        return as_points("X", x)

    def _queries(
        self, X: Any, coordinates: Any, copies: int
    ) -> tuple[Array, Array, Modes | None]:
        """The inputs, the points at which to predict, and the modes at those."""
        check_is_fitted(self)
        x, own, modes = self._validated(X, reset=False), self.coordinates_, self.modes_
        if own is None and coordinates is not None:
            raise ValueError(
                "This model was fitted without coordinates, so it knows no other "
                "mesh. Fit FieldRegressor(coordinates=...) first."
            )
        points = np.empty((len(self.seen_cells_), 0)) if own is None else own
        if own is not None and coordinates is not None:
            points = as_coordinates(coordinates)
            if points.shape[1] != own.shape[1]:
                raise ValueError(
                    f"coordinates have shape {np.shape(coordinates)}, but the model "
                    f"was fitted on {own.shape}. Pass as many columns."
                )
        require_memory(
            copies * len(x) * len(points),
            f"Predicting {len(x):,} runs of {len(points):,} cells",
            "Ask for fewer runs at a time.",
        )
        is_moved = coordinates is not None or not self.seen_cells_.all()
        if modes and own is not None and is_moved:
            modes = modes.moved(Mesh(own[self.seen_cells_]), points)
        return x, points, modes

    def _shaped(self, values: Any, coordinates: Any) -> Array:
        if self.coordinates_ is None and not self.seen_cells_.all():
            shape = len(values), len(self.seen_cells_), *values.shape[2:]
            values, known = np.full(shape, np.nan), values
            values[:, self.seen_cells_] = known
        return values[:, 0] if self.flat_output_ and coordinates is None else values
