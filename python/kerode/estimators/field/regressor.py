"""The surrogate of a whole field, with scikit-learn's conventions."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri
from sklearn.base import RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from kerode._base.checks import (
    Array,
    require_count,
    require_flag,
    require_memory,
    require_number,
)
from kerode._base.deadline import Deadline
from kerode._base.native import serial_blas
from kerode._base.progress import progress_bar
from kerode.data.fields import FieldRuns
from kerode.estimators.base import TableEstimator, seed_of
from kerode.estimators.field.front import Front
from kerode.estimators.field.intake import (
    field_runs_of,
    screened,
    snapshots_of,
)
from kerode.estimators.field.mesh import as_coordinates
from kerode.estimators.field.modes import Modes
from kerode.estimators.field.policy import Policy
from kerode.estimators.field.posterior import View
from kerode.estimators.field.quantity import (
    FieldScalar,
    Spacing,
    scalar_of,
)
from kerode.estimators.field.search import Search
from kerode.estimators.field.span import Span
from kerode.estimators.intake import encoding_of, fates
from kerode.predictors.posterior.joint import require_joint_size, square_root
from kerode.tuning.regimes.crashes import map_crashes

_FACTORS = 300  # Floats for each cell, at most, while its factors are made.


class FieldRegressor(RegressorMixin, TableEstimator):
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
        coordinates_: where it predicts by default, (n_cells, dimension), or None.
        crash_map_, categories_, data_min_, data_median_, data_max_: as for
            ``KerODERegressor``.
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

    def fit(
        self, X: ArrayLike | FieldRuns, y: Any = None, *, coordinates: Any = None
    ) -> Self:
        """Tune and train. After Ctrl-C the estimator holds the best model so far.

        Args:
            X: as for ``KerODERegressor``; or ``read_field_runs``'s result, alone.
            y: snapshots, (n_runs, n_cells), or a list of each run's values. NaN is a
                missing cell, and a run without values has failed.
            coordinates: in place of the estimator's own: one mesh, or a list of each
                run's points.
        """
        if not isinstance(X, FieldRuns):
            given = self.coordinates if coordinates is None else coordinates
            runs = field_runs_of(X, y, given)
        elif y is None and coordinates is None:
            runs = X
        else:
            raise ValueError("Runs hold their own results. Pass them alone.")
        is_flat = (
            y is not None and not isinstance(runs.y, list) and np.asarray(y).ndim == 1
        )
        self._fit_or_keep(lambda deadline: self._fit(runs, deadline, X, is_flat))
        return self

    def predict(
        self,
        X: ArrayLike,
        return_std: bool = False,
        *,
        coordinates: ArrayLike | None = None,
        return_cov: bool = False,
    ) -> Array | tuple[Array, Array]:
        """The mean, and its std if asked: each (n, n_cells), or at ``coordinates``.

        Both are NaN beyond where that run's curve would end. The covariance among a
        run's cells, in place of the std, is (n, n_cells, n_cells).
        """
        if return_std and return_cov:
            raise ValueError("Ask for return_std or return_cov, not both.")
        x, view = self._queries(X, coordinates, 4)
        mean = view.mean(x)
        if return_cov:
            self._require_room(x, view, 2 * len(view.points) + _FACTORS)
            matrices = view.masked(x, view.covariance(x))
            return mean, view.masked(x, matrices.mT)
        if return_std:
            return self._flat(mean, coordinates), self._flat(view.std(x), coordinates)
        return self._flat(mean, coordinates)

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
        x, view = self._queries(X, coordinates, 3 * self.n_features_in_)
        return self._flat(view.gradient(x), coordinates)

    def sample_y(
        self,
        X: ArrayLike,
        n_samples: int = 1,
        random_state: int | np.random.RandomState | None = 0,
        *,
        coordinates: ArrayLike | None = None,
    ) -> Array:
        """Joint draws of whole fields, (n, n_cells, n_samples)."""
        require_count("n_samples", n_samples)
        x, view = self._queries(X, coordinates, 4 * n_samples + _FACTORS)
        require_joint_size(len(x), 1, "sample_y")
        rng = np.random.default_rng(seed_of(random_state))
        shared, own = view.factors(x)
        root = square_root(self.spacing_.correlation(x, x), np.ones(len(x)))

        def normal(count: int) -> Array:
            draws = rng.standard_normal((len(x), count, n_samples))
            return np.tensordot(root, draws, 1)

        draws = shared @ normal(shared.shape[2]) + own[:, :, None] * normal(len(own.T))
        return self._flat(view.mean(x)[:, :, None] + draws, coordinates)

    def scalar(self, what: Any, *, coordinates: ArrayLike | None = None) -> FieldScalar:
        """One number of the field, as a regressor for ``predict`` and the analyses.

        Args:
            what: "max", "min", "mean", a position, a function of one run's values, or
                "end" for where a curve ends.
            coordinates: where those values are taken.
        """
        return scalar_of(self, what, self.at(coordinates))

    def at(self, coordinates: ArrayLike | None = None) -> View:
        """The posterior at these points, prepared once for many queries."""
        check_is_fitted(self)
        own = self.coordinates_
        if own is None:
            if coordinates is not None:
                raise ValueError(
                    "This model was fitted without coordinates, so it knows no other "
                    "mesh. Fit FieldRegressor(coordinates=...) first."
                )
            cells = self.seen_cells_
            return View(self.field_, np.empty((len(cells), 0)), cells)
        if isinstance(coordinates, list) and len({*map(np.size, coordinates)}) > 1:
            raise ValueError(
                "All rows of X are predicted at the same coordinates. To give each run "
                "its own points, predict one run at a time."
            )
        points = own if coordinates is None else as_coordinates(coordinates)
        if points.shape[1] != own.shape[1]:
            raise ValueError(
                f"coordinates have shape {points.shape}, but the model was "
                f"fitted on {own.shape}. Pass as many columns."
            )
        return View(self.field_, points)

    def score(
        self,
        X: ArrayLike,
        y: Any,
        sample_weight: Any = None,
        *,
        coordinates: Any = None,
    ) -> float:
        """R² over all values: about each cell's own mean, if the runs share a mesh.

        A point beyond a curve's predicted end counts with the end's value.
        """
        x, runs = self.coded(X), field_runs_of(X, y, coordinates)
        weights = np.ones(len(x)) if sample_weight is None else np.array(sample_weight)
        if isinstance(runs.y, list):
            ran = np.flatnonzero(~runs.inputs.has_failed).tolist()
            own = [self.at(runs.points_of(i)).mean(x[[i]], True)[0] for i in ran]
            predicted, truth = np.hstack(own), np.hstack(runs.y)
            weights = np.repeat(weights, [*map(len, runs.y)])
        else:
            predicted, truth = self.at(runs.coordinates).mean(x, True), runs.y
        if truth.shape != predicted.shape:
            raise ValueError(
                f"snapshots have shape {truth.shape}, but the model predicts "
                f"{predicted.shape}."
            )
        errors = np.ma.masked_invalid(truth - predicted)
        values = errors + predicted
        spread = values - np.ma.average(values, axis=0, weights=weights)
        missed, total = (
            np.ma.average(each**2, axis=0, weights=weights).sum()
            for each in (errors, spread)
        )
        return float(1 - missed / total) if total else float(missed == 0)

    @property
    def method_(self) -> str:
        parts = {"flow": self.front_, "modes": self.modes_}
        return " + ".join(name for name, part in parts.items() if part)

    @property
    def front_(self) -> Front | None:
        return self.field_.front

    @property
    def modes_(self) -> Modes | None:
        return self.field_.modes

    @property
    def span_(self) -> Span | None:
        return self.field_.span

    @property
    def field_name_(self) -> str | None:
        return self.labels_.name

    @property
    def coordinate_names_(self) -> list[str] | None:
        return self.labels_.axes

    @property
    def spacing_(self) -> Spacing:
        width = self.data_max_ - self.data_min_
        lengths = np.where(width > 0, width, 1) / self.n_samples_ ** (1 / len(width))
        lengths[[*self.categories_]] = 0.1  # Levels err apart.
        return Spacing(lengths)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "field_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _fit(self, runs: FieldRuns, deadline: Deadline, X: Any, is_flat: bool) -> None:
        """X is as given, for its form alone."""
        require_flag("progress", self.progress)
        rng = np.random.default_rng(seed_of(self.random_state))
        runs = screened(runs, self.failure_codes)
        snapshots, self.coordinates_, self.seen_cells_ = snapshots_of(runs)
        inputs = runs.inputs.with_known_levels()
        self._check_columns(inputs, X, reset=True)
        encoding = encoding_of(inputs.schema)
        self.crash_map_ = map_crashes(
            *fates(inputs, encoding), encoding, deadline.share(8)
        )
        with progress_bar("tuning", None, shown=self.progress) as report, serial_blas:
            search = Search(Policy(), deadline, rng, report)
            self.field_ = search.run(snapshots)
        self._describe(inputs)
        cells = runs.labels.cells
        self.schema_ = replace(
            inputs.schema, outputs=cells or [], names_outputs=bool(cells)
        )
        self.labels_, self.flat_output_ = runs.labels, is_flat
        self.held_out_errors_ = search.errors
        if search.was_late and not deadline.interruption.is_set():
            warnings.warn(
                "Tuning was cut short by max_time and kept the best model so far. "
                "Raise max_time.",
                ConvergenceWarning,
                stacklevel=5,
            )

    def _queries(self, X: Any, coordinates: Any, copies: int) -> tuple[Array, View]:
        x, view = self.coded(X), self.at(coordinates)
        self._require_room(x, view, copies)
        return x, view

    def _require_room(self, x: Array, view: View, copies: int) -> None:
        require_memory(
            copies * len(x) * len(view.points),
            f"Predicting {len(x):,} runs of {len(view.points):,} cells",
            "Ask for fewer runs or cells at a time.",
        )

    def _flat(self, values: Array, coordinates: Any) -> Array:
        return values[:, 0] if self.flat_output_ and coordinates is None else values
