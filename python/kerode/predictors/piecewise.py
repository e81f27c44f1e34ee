"""The model of a response that jumps: a flow for each regime, weighed by a gate."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from kerode._base.checks import Array, as_points
from kerode.model import Model
from kerode.predictors.gate import Gate

_NEGLIGIBLE = 1e-16  # A regime less likely than this is not evaluated.
_NO_SINGLE_FLOW = "This model has a flow for each regime. Ask one of its sides."


def where_likely(chances: Array) -> Iterator[tuple[int, np.ndarray]]:
    """Each regime that some rows may be in, and those rows."""
    for index, own in enumerate(chances.T):
        if (rows := np.flatnonzero(own > _NEGLIGIBLE)).size:
            yield index, rows


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Piecewise(Model):
    """y ≈ Σ_k p_k(x) side_k(x), and a point is warped by its likeliest regime's flow.

    The flow, head and input map are those of the first side, which has the most rows.
    """

    gate: Gate
    sides: tuple[Model, ...]
    limits: tuple[float, float]  # On a side's value, which is wild far from its rows.

    @classmethod
    def of(
        cls, gate: Gate, sides: Sequence[Model], limits: tuple[float, float]
    ) -> Self:
        first = {field.name: getattr(sides[0], field.name) for field in fields(Model)}
        if len({(side.log_output, side.negative_output) for side in sides}) > 1:
            first |= {"log_output": False, "negative_output": False}
        return cls(**first, gate=gate, sides=tuple(sides), limits=limits)

    def __repr__(self) -> str:
        return f"Piecewise({', '.join(map(repr, self.sides))})"

    def parts(self, x: Array) -> tuple[Array, Array]:
        """Each regime's probability and value, both (n, regimes)."""
        chances = self.gate.probabilities(x)
        values = np.zeros_like(chances)
        for index, rows in where_likely(chances):
            values[rows, index] = self.sides[index].predict(x[rows]).clip(*self.limits)
        return chances, values

    def slopes(self, x: Array, chances: Array, values: Array) -> Array:
        """The gradients of those values, (n, regimes, d)."""
        slopes = np.zeros((*chances.shape, x.shape[1]))
        for index, rows in where_likely(chances * ~np.isin(values, self.limits)):
            slopes[rows, index] = self.sides[index].predict_gradient(x[rows])
        return slopes

    def predict(self, x: ArrayLike) -> Array:
        return np.einsum("nk,nk->n", *self.parts(self._inputs(x)))

    def predict_gradient(self, x: ArrayLike) -> Array:
        x = self._inputs(x)
        chances, values = self.parts(x)
        offsets = values - np.sum(chances * values, axis=1, keepdims=True)
        across = np.einsum("nk,nkd->nd", offsets, self.gate.gradients(x))
        return across + np.einsum(
            "nk,nkd->nd", chances, self.slopes(x, chances, values)
        )

    def warp(self, x: ArrayLike, time: float = 1.0) -> Array:
        return self._by_own_side(x, lambda side, rows: side.warp(rows, time))

    def jacobian(self, x: ArrayLike, time: float = 1.0) -> Array:
        return self._by_own_side(x, lambda side, rows: side.jacobian(rows, time))

    def determinant(self, x: ArrayLike, time: float = 1.0) -> Array:
        return self._by_own_side(x, lambda side, rows: side.determinant(rows, time))

    def min_layer_determinant(self, x: ArrayLike) -> Array:
        return self._by_own_side(x, Model.min_layer_determinant)

    def inverse(self, z: ArrayLike, time: float = 1.0) -> Array:
        """Each side proposes an x, and the one that is warped back to z wins."""
        z = as_points("z", z, self.flow.dimension)
        origins, misses = np.zeros((len(z), self.n_features)), np.full(len(z), np.inf)
        for side in self.sides:
            with np.errstate(
                all="ignore"
            ):  # Another side's z may be far from this one's.
                x = side.input_map.invert(side.flow.until(time).native.inverse(z)[0])
            x[~np.isfinite(x).all(axis=1)] = 0
            own = np.abs(self.warp(x, time) - z).max(axis=1)
            origins[own < misses], misses = x[own < misses], np.fmin(own, misses)
        return origins

    def velocity(self, z: ArrayLike, time: float) -> Array:
        raise ValueError(_NO_SINGLE_FLOW)

    def cut(self, n_layers: int) -> Self:
        raise ValueError(_NO_SINGLE_FLOW)

    def tangents(self, x: Array) -> tuple[Array, Array]:
        raise ValueError(_NO_SINGLE_FLOW)

    def _by_own_side(
        self, x: ArrayLike, answer: Callable[[Model, Array], Array]
    ) -> Array:
        x = self._inputs(x)
        regimes = self.gate.probabilities(x).argmax(axis=1)
        parts = [answer(self.sides[k], x[regimes == k]) for k in np.unique(regimes)]
        return np.concatenate(parts)[np.argsort(np.argsort(regimes, kind="stable"))]
