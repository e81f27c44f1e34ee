"""What a model expects of some readings, at each of many candidate inputs x."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from kerode._base.checks import Array
from kerode.analysis.calibration.readings import Readings
from kerode.estimators.field.posterior import View
from kerode.estimators.regressor import KerODERegressor
from kerode.model import by_chunks
from kerode.predictors import Predictor

_JOINT_ROWS = 96  # A covariance of more is mostly of pairs that no candidate needs.


class Forecast(NamedTuple):
    """For n candidates and P readings, in the source's unit.

    The model's doubt is diag(``variance``) + ``shared``, or + F Fᵀ with F ``factors``.
    """

    mean: Array  # (n, P)
    variance: Array  # (n, P)
    log_chance: Array  # (n,): of the regime, or that the curve is long enough.
    shared: Array | None = None  # (n, P, P)
    factors: Array | None = None  # (n, P, k)

    @property
    def std(self) -> Array:
        shared = 0 if self.shared is None else np.einsum("nii->ni", self.shared).clip(0)
        factored = 0 if self.factors is None else np.sum(self.factors**2, axis=2)
        return np.sqrt(self.variance + shared + factored)


class Source(Protocol):
    def mean(self, x: Array) -> Array:
        """In the user's units, (n, P)."""

    def forecast(self, x: Array, noise: Array, unit: float) -> Forecast:
        """``noise`` is the readings' variance over ``unit`` squared."""


def settled(x: Array, known: Array) -> Array:
    """Each candidate under each row of known inputs, (n × rows, d)."""
    return np.where(np.isnan(known), x[:, None], known).reshape(-1, x.shape[1])


@dataclass(frozen=True, eq=False)
class OutputSource:
    predictor: Predictor
    readings: Readings
    # What a fit took for noise, unasked, is as likely detail that it missed.
    doubts_noise: bool

    def mean(self, x: Array) -> Array:
        return self.predictor.mean(settled(x, self.readings.known)).reshape(len(x), -1)

    def forecast(self, x: Array, noise: Array, unit: float) -> Forecast:
        """Near a jump, each reading is set against the side that explains it best."""
        rows, size = settled(x, self.readings.known), len(self.readings.values)
        chances, sides = self.predictor.regimes(rows)
        means, own, variances = np.zeros((3, *chances.shape))
        for k, side in enumerate(sides):
            if (likely := chances[:, k] > 1e-12).any():
                means[likely, k] = side.mean(rows[likely]) / unit
                if self.doubts_noise:
                    own[likely, k] = (side.noise_std_at(rows[likely]) / unit) ** 2
                if size == 1 or len(sides) > 1:
                    variances[likely, k] = (side.std(rows[likely]) / unit) ** 2
        total = own + variances + noise.reshape(-1, 1)
        misses = np.tile(self.readings.values / unit, len(x))[:, None] - means
        misses = misses.clip(-1e100, 1e100)
        densities = -(misses**2 / total + np.log(total)) / 2
        odds = densities + np.log(np.where(chances > 1e-12, chances, 1e-300))
        odds[chances <= 1e-12] = -np.inf
        chosen = odds.argmax(axis=1)

        def picked(values: Array) -> Array:
            return values[np.arange(len(chosen)), chosen].reshape(len(x), size)

        # The doubt about a boundary is much the same for all, so it counts once.
        gains = np.logaddexp.reduce(odds, axis=1, keepdims=True) - densities
        log_chance = picked(gains).min(axis=1).clip(None, 0)
        if size == 1:
            return Forecast(picked(means), picked(own + variances), log_chance)
        shared, rows = np.zeros((len(x), size, size)), rows.reshape(len(x), size, -1)
        for k in np.unique(chosen):
            is_own = (chosen == k).reshape(len(x), size)
            some, step = is_own.any(axis=1), max(_JOINT_ROWS // size, 1)
            blocks = by_chunks(partial(_blocks, sides[k], unit), rows[some], step)
            shared[some] += blocks * (is_own[:, None] & is_own[..., None])[some]
        return Forecast(picked(means), picked(own), log_chance, shared=shared)


def _blocks(predictor: Predictor, unit: float, rows: Array) -> Array:
    """The covariance among each candidate's own rows."""
    n, size, d = rows.shape
    flat = rows.reshape(-1, d)
    joint = predictor.covariance(flat, flat, unit).reshape(n, size, n, size)
    return np.einsum("ninj->nij", joint)


@dataclass(frozen=True, eq=False)
class FieldSource:
    view: View  # Of the field, at the readings' points or at all of its cells.
    cells: np.ndarray | slice
    known: Array  # One row.
    # The sum of its errors' correlations with every experiment's. With the doubt so
    # many times as large, experiments may be taken as independent (Gershgorin).
    crowding: float

    def mean(self, x: Array) -> Array:
        return self.view.mean(settled(x, self.known), clipped=True)[:, self.cells]

    def forecast(self, x: Array, noise: Array, unit: float) -> Forecast:
        rows, mean = settled(x, self.known), self.mean(x) / unit
        factors, own = (
            part[:, self.cells] * (self.crowding**0.5 / unit)
            for part in self.view.factors(rows)
        )
        beyond = self.view.overrun(rows)[:, self.cells].max(axis=1)
        return Forecast(mean, own**2, -(beyond**2) / 2, factors=factors)


def source_of(model: Any, known: Array, readings: Readings) -> Source:
    """``known`` holds the own inputs of all the experiments."""
    if isinstance(model, KerODERegressor):
        output = model.outputs_[model.schema_.outputs.index(readings.name)]
        is_stated = bool(model.schema_.noise) or not isinstance(model.noise, str)
        return OutputSource(output.predictor, readings, doubts_noise=not is_stated)
    own = readings.known[:1]
    crowding = model.spacing_.correlation(*map(np.nan_to_num, (own, known))).sum()
    if model.coordinates_ is None:
        return FieldSource(model.at(), readings.points[:, 0].astype(int), own, crowding)
    return FieldSource(model.at(readings.points), slice(None), own, crowding)
