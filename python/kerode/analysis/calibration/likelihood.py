"""How likely some readings are, under their noise and the model's doubt together."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from kerode._base.checks import Array
from kerode.analysis.calibration.forecasts import Forecast, Source, source_of
from kerode.analysis.calibration.readings import Readings
from kerode.model import by_chunks

_LEAST_NOISE = 1e-7  # In the unit. A model's own rounding is not far below.
_CHUNK_VALUES = 2**12


class Misfit(NamedTuple):
    """For each candidate. The log-likelihood is -(squares + log_volume) / 2."""

    squares: Array  # χ², with a degree of freedom for each value.
    log_volume: Array
    log_chance: Array


@dataclass(frozen=True, eq=False)
class Term:
    """Repeats share the model's error, so they are pooled before they meet it."""

    readings: Readings
    places: np.ndarray  # Of each reading, among the pooled.
    pooled: Readings
    source: Source
    unit: float  # The size of the output's changes, which is that of estimated noise.
    variances: Array  # Of the pooled values, in that unit.
    scatter: float  # χ² of the repeats about those.

    @classmethod
    def of(
        cls, readings: Readings, source: Callable[[Readings], Source], unit: float
    ) -> Self:
        _, first, places = np.unique(readings.places, True, True, axis=0)
        stds = np.ones(len(places)) if readings.stds is None else readings.stds / unit
        weights = stds.clip(_LEAST_NOISE, 1e100) ** -2.0
        totals, pooled = np.bincount(places, weights), readings.take(first)
        pooled.values[:] = np.bincount(
            places, weights / totals[places] * readings.values
        )
        scatter = float(
            weights @ ((readings.values - pooled.values[places]) / unit) ** 2
        )
        return cls(readings, places, pooled, source(pooled), unit, 1 / totals, scatter)

    def predictions(self, x: Array, levels: Array) -> Array:
        """The model's mean and std for each reading, (2, n, readings)."""
        found = self._in_chunks(lambda f, _: np.stack([f.mean, f.std], 1), x, levels)
        return self.unit * found.swapaxes(0, 1)[..., self.places]

    def misfit(self, x: Array, levels: Array) -> Misfit:
        """``levels`` multiply the noise, one for each candidate."""
        found = self._in_chunks(self._misfit, x, levels)
        repeats = len(self.places) - len(self.variances)
        return Misfit(
            found[:, 0] + self.scatter / levels**2,
            found[:, 1] + 2 * repeats * np.log(levels),
            found[:, 2],
        )

    def _in_chunks(
        self, answer: Callable[[Forecast, Array], Array], x: Array, levels: Array
    ) -> Array:
        def of_rows(rows: Array) -> Array:
            noise = np.outer(rows[:, -1] ** 2, self.variances)
            return answer(self.source.forecast(rows[:, :-1], noise, self.unit), noise)

        count = max(_CHUNK_VALUES // len(self.variances), 1)
        return by_chunks(of_rows, np.column_stack([x, levels]), count)

    def _misfit(self, forecast: Forecast, noise: Array) -> Array:
        stds = np.sqrt(forecast.variance + noise)
        misses = (self.pooled.values / self.unit - forecast.mean) / stds
        squares, log_volume = np.sum(misses**2, axis=1), np.zeros(len(stds))
        if forecast.shared is not None:
            shared = forecast.shared / stds[:, None] / stds[..., None]
            squares, log_volume = _whitened(shared, misses)
        elif forecast.factors is not None:
            squares, log_volume = _factored(forecast.factors / stds[..., None], misses)
        log_volume += 2 * np.log(stds).sum(axis=1)
        return np.column_stack([squares, log_volume, forecast.log_chance])


def terms_of(model: Any, readings: list[Readings], known: Array) -> list[Term]:
    source, levels = partial(source_of, model, known), [*model.schema_.categories]
    shape = 32, model.n_features_in_
    probes = np.random.default_rng(0).uniform(model.data_min_, model.data_max_, shape)
    probes[:, levels] = probes[:, levels].round()
    named = {each.name: each for each in readings}
    units = {n: _unit(each, source(each).mean(probes)) for n, each in named.items()}
    return [Term.of(each, source, units[each.name]) for each in readings]


def _unit(readings: Readings, predictions: Array) -> float:
    """How far the output varies over the runs, unless all that was measured is less."""
    size = np.abs(predictions).max() or 1.0  # A variance overflows long before y does.
    spread = size * np.sqrt(np.mean(np.var(predictions / size, axis=0)))
    sizes = [spread * (spread > 1e-9 * size), np.abs(readings.values).max()]
    return float(min(filter(None, sizes), default=1.0))


def _factored(factors: Array, misses: Array) -> tuple[Array, Array]:
    """As ``_whitened`` of F Fᵀ. With few factors, by Woodbury's identity in O(P k²)."""
    if factors.shape[2] >= factors.shape[1]:
        return _whitened(factors @ factors.mT, misses)
    along = (misses[:, None] @ factors)[:, 0]
    explained, log_volume = _whitened(factors.mT @ factors, along)
    return np.maximum(np.sum(misses**2, axis=1) - explained, 0), log_volume


def _whitened(shared: Array, misses: Array) -> tuple[Array, Array]:
    """rᵀ (I + C)⁻¹ r and log det (I + C), for each C and r."""
    n, size = misses.shape
    # The factor of the matrix with r for a border has L⁻¹ r in its last row.
    bordered = np.full((n, size + 1, size + 1), 1e300)
    bordered[:, :-1, :-1], bordered[:, -1, :-1] = shared + np.eye(size), misses
    try:
        factor = np.linalg.cholesky(bordered)
    except np.linalg.LinAlgError:  # C's rounding errors exceed the noise.
        values, vectors = np.linalg.eigh(shared)
        values, turned = 1 + np.abs(values), (misses[:, None] @ vectors)[:, 0]
        return np.sum(turned**2 / values, axis=1), np.log(values).sum(axis=1)
    pivots = np.einsum("nii->ni", factor)[:, :-1]
    return np.sum(factor[:, -1, :-1] ** 2, axis=1), 2 * np.log(pivots).sum(axis=1)
