"""One number taken from a field, as a regressor that the analyses take."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.stats import qmc

from kerode._base.checks import Array
from kerode._base.deadline import Deadline
from kerode.data.runs import Runs
from kerode.estimators.field.posterior import View
from kerode.estimators.field.reductions import Reduction, mean_of, reduction_of
from kerode.estimators.field.scalars import fit_scalars
from kerode.estimators.regressor import KerODERegressor
from kerode.model import Model, by_chunks
from kerode.predictors import Predictor
from kerode.tuning import Tuned

if TYPE_CHECKING:
    from kerode.estimators.field.regressor import FieldRegressor

_N_DRAWS, _VALUES_AT_ONCE = 32, 2**22
_OF_INPUTS = {
    *("n_features_in_", "feature_names_in_", "n_samples_", "crash_map_"),
    *("data_min_", "data_median_", "data_max_"),
}


class FieldScalar(KerODERegressor):
    """What ``FieldRegressor.scalar`` gives. It is made again, not fitted or saved."""

    def fit(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("A scalar comes from its field. Fit the FieldRegressor.")


@dataclass(frozen=True, eq=False)
class Spacing:
    """Errors at two inputs are alike within the distance between neighbouring runs."""

    lengths: Array

    def correlation(self, a: Array, b: Array) -> Array:
        apart = np.sqrt(3) * cdist(a / self.lengths, b / self.lengths)
        return (1 + apart) * np.exp(-apart)


@dataclass(frozen=True, eq=False)
class Quantity(Predictor):
    """Its doubt is that of the same few draws of the field at every input."""

    view: View
    reduction: Reduction
    spacing: Spacing
    is_number: np.ndarray  # Of each input.

    @property
    def model(self) -> Model:
        raise TypeError(
            "A scalar of a field has no model of its own. Save or export the field."
        )

    @property
    def is_logarithmic(self) -> bool:
        return False

    @property
    def noise_std(self) -> float:
        return 0.0

    def mean(self, x: Array) -> Array:
        def mean(part: Array) -> Array:
            return self.reduction(self.view, part, self.view.mean(part, clipped=True))

        return self._in_parts(mean, x, 1)

    def std(self, x: Array) -> Array:
        return np.linalg.norm(self._deviations(x), axis=1)

    def covariance(self, a: Array, b: Array, unit: float = 1.0) -> Array:
        left = self._deviations(a) / unit
        right = left if b is a else self._deviations(b) / unit
        return (left @ right.T) * self.spacing.correlation(a, b)

    def gradient(self, x: Array) -> Array:
        return self._differences(self.mean, x)

    def std_gradient(self, x: Array) -> Array:
        return self._differences(self.std, x)

    def _deviations(self, x: Array) -> Array:
        def deviations(part: Array) -> Array:
            mean, (shared, own) = self.view.mean(part, True), self.view.factors(part)
            draws = self._normal[:, len(own.T) :][:, : shared.shape[2]] @ shared.mT
            draws += self._normal[:, : len(own.T)] * own[:, None]
            found = self.reduction(self.view, part, mean[:, None] + draws)
            return found - self.reduction(self.view, part, mean)[:, None]

        return self._in_parts(deviations, x, 8 * _N_DRAWS) / np.sqrt(_N_DRAWS)

    @cached_property
    def _normal(self) -> Array:
        """For each cell and then each factor, of which there are never so many."""
        shape = _N_DRAWS, len(self.view.points) + 256
        draws = np.random.default_rng(0).standard_normal(shape)
        return draws / np.sqrt(np.mean(draws**2, axis=0))

    def _in_parts(self, answer: Callable[[Array], Array], x: Array, cost: int) -> Array:
        size = max(_VALUES_AT_ONCE // (cost * len(self.view.points)), 1)
        return by_chunks(answer, x, size)

    def _differences(self, function: Callable[[Array], Array], x: Array) -> Array:
        found = np.zeros_like(x)
        for j in np.flatnonzero(self.is_number):
            step = 1e-2 * self.spacing.lengths * (np.arange(x.shape[1]) == j)
            found[:, j] = (function(x + step) - function(x - step)) / (2 * step[j])
        return found


@dataclass(frozen=True, eq=False)
class Emulated(Quantity):
    """Through a model of its values on a design, whose error counts as doubt too.

    An analysis asks for 100,000 inputs, and a flow must be run for each cell of each.
    """

    design: Runs

    def mean(self, x: Array) -> Array:
        return self._emulator.mean(x)

    def _deviations(self, x: Array) -> Array:
        lengths = self.spacing.lengths
        nearest = KDTree(self.design.x / lengths).query(x / lengths)[1]
        own = self._emulator.spread(x, include_noise=True)
        return np.column_stack([self._known_deviations[nearest], own])

    @cached_property
    def _emulator(self) -> Predictor:
        values = super().mean(self.design.x)[:, None]
        model = fit_scalars(self.design, values, deadline=Deadline())
        return model.outputs_[0].predictor

    @cached_property
    def _known_deviations(self) -> Array:
        return super()._deviations(self.design.x)


def _design(field: "FieldRegressor", runs: Array) -> Runs:
    """Four times as dense as the runs, and spread along each input as they are."""
    count = int(np.clip(4 * len(runs), 128, 400))
    x = qmc.Halton(runs.shape[1], seed=0).random(count)
    for j, column in enumerate(runs.T):
        if levels := field.categories_.get(j):
            x[:, j] = np.floor(x[:, j] * len(levels))
        else:
            x[:, j] = np.quantile(np.unique(column), x[:, j])
    return Runs(field.schema_, x, x[:, :0], np.arange(count))


class CutEnd(Quantity):
    """Where a curve ends, or else the time limit that comes first."""

    def mean(self, x: Array) -> Array:
        return self._moved(x, np.zeros(1))[:, 0]

    def _deviations(self, x: Array) -> Array:
        draws = self._moved(x, self._normal[:, 0])
        return (draws - self.mean(x)[:, None]) / np.sqrt(_N_DRAWS)

    def _moved(self, x: Array, n_stds: Array) -> Array:
        span = self.view.field.span
        assert span is not None
        ends = span.end.mean(x)[:, None] + np.outer(span.end.std(x), n_stds)
        return np.minimum(ends, span.limit)


def scalar_of(field: "FieldRegressor", what: Any, view: View) -> FieldScalar:
    name = getattr(what, "__name__", "scalar").strip("<>") if callable(what) else what
    is_number = ~np.isin(np.arange(field.n_features_in_), [*field.categories_])
    if isinstance(what, str) and what == "end":
        if not (field.span_ and field.span_.end.model):
            raise ValueError("This field has no end that differs from run to run.")
        output = field.span_.end.model.outputs_[0]
        if field.span_.limit < np.inf:
            cut = CutEnd(view, mean_of, field.spacing_, is_number)
            output = Tuned(cut, 1.0, 1.0, n_iter=0, tuned_rows=0)
    else:
        view, reduction = reduction_of(what, view)
        parts = view, reduction, field.spacing_, is_number
        quantity = Quantity(*parts)
        if field.front_ and len(view.points) > 1:
            quantity = Emulated(*parts, _design(field, field.front_.runs))
        output = Tuned(quantity, 1.0, 1.0, n_iter=0, tuned_rows=0)
    if not isinstance(name, str):
        place = ", ".join(f"{value:g}" for value in view.points[0])
        name = f"{field.field_name_ or 'field'} at {place}"
    scalar = FieldScalar(noise=0)
    for shared in _OF_INPUTS & vars(field).keys():
        setattr(scalar, shared, getattr(field, shared))
    scalar.schema_ = replace(field.schema_, outputs=[name], names_outputs=True)
    scalar.outputs_, scalar.flat_output_, scalar.assessment_ = [output], True, None
    return scalar
