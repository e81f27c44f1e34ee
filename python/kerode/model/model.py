"""The fitted function: input map → flow → head → output scale."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from kerode._base.checks import (
    Array,
    as_points,
    require_count,
    require_memory,
    require_number,
)
from kerode._base.native import core
from kerode.model.flow import Flow
from kerode.model.heads import Head
from kerode.model.input_map import InputMap

_CHUNK_ROWS = 8192


def by_chunks(
    function: Callable[[Array], Array], x: Array, rows: int = _CHUNK_ROWS
) -> Array:
    """Apply ``function`` to a few rows at a time, which bounds its scratch memory."""
    first = function(x[:rows])
    if len(x) <= rows:
        return first
    out = np.empty((len(x), *first.shape[1:]))
    out[:rows] = first
    for start in range(rows, len(x), rows):
        out[start : start + rows] = function(x[start : start + rows])
    return out


def positive_exp(logarithms: Array) -> Array:
    """exp, kept from 0 and infinity."""
    return np.exp(np.clip(logarithms, -700.0, 700.0))


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """y ≈ f(φ(x)). Every solver returns one of these.

    Outputs follow the training targets: (n,) for a vector y, and (n, q) for a matrix.
    """

    input_map: InputMap
    flow: Flow
    head: Head
    # (L + 1, m, q): the head refitted at each depth. Or (1, m, q), for the last only.
    coefficients: Array
    flat_output: bool = True
    output_shift: float = 0.0
    output_scale: float = 1.0
    log_output: bool = False  # Whether all that gives the logarithm of the prediction,
    negative_output: bool = False  # or, if this is set too, of its negative.

    def __repr__(self) -> str:
        return f"Model({self.flow!r}, {self.head!r})"

    @property
    def n_features(self) -> int:
        return self.input_map.n_features

    @property
    def n_layers(self) -> int:
        return len(self.flow.layers)

    def predict(self, x: ArrayLike) -> Array:
        def predict_rows(rows: Array) -> Array:
            z = self.flow.forward(self.input_map(rows))
            return self.head.values(z, self.coefficients[-1])

        values = by_chunks(predict_rows, self._inputs(x))
        return self._shaped(self._outputs(values))

    def predict_gradient(self, x: ArrayLike) -> Array:
        """The gradient of ``predict`` in x: (n, d), or (n, q, d)."""

        def gradient_rows(rows: Array) -> Array:
            z, jacobians, _ = self.flow.native.jacobian(self.input_map(rows))
            slopes = self.head.slopes(z, self.coefficients[-1]).transpose(0, 2, 1)
            if self.log_output:
                values = self.head.values(z, self.coefficients[-1])
                slopes = slopes * self._outputs(values)[:, :, None]
            return self.input_map.chain(slopes @ jacobians, rows)

        gradients = by_chunks(gradient_rows, self._inputs(x), self._jacobian_rows)
        return self._shaped(self.output_scale * gradients)

    def warp(self, x: ArrayLike, time: float = 1.0) -> Array:
        """φ_t(x), (n, d + pad), for a time from 0 to 1."""
        return self._until(time).native.forward(self.input_map(self._inputs(x)))

    def velocity(self, z: ArrayLike, time: float) -> Array:
        """The velocity field v_t at points z of the warped space."""
        _require_time(time)
        return self.flow.velocity(as_points("z", z, self.flow.dimension), time)

    def jacobian(self, x: ArrayLike, time: float = 1.0) -> Array:
        """The derivative of ``warp`` in x, (n, d + pad, d)."""
        x = self._inputs(x)
        _, jacobians, _ = self._until(time).native.jacobian(self.input_map(x))
        return self.input_map.chain(jacobians, x)

    def determinant(self, x: ArrayLike, time: float = 1.0) -> Array:
        """The factor by which the flow changes volume along the path of each x."""
        flow = self._until(time).native
        return by_chunks(
            lambda rows: np.linalg.det(flow.jacobian(self.input_map(rows))[1]),
            self._inputs(x),
            self._jacobian_rows,
        )

    def min_layer_determinant(self, x: ArrayLike) -> Array:
        """The least determinant of a layer on each path; zero or less is a fold."""
        return by_chunks(
            lambda rows: self.flow.native.jacobian(self.input_map(rows))[2],
            self._inputs(x),
            self._jacobian_rows,
        )

    def inverse(self, z: ArrayLike, time: float = 1.0) -> Array:
        """The x whose ``warp`` is z. Padded coordinates are dropped at the end."""
        z = as_points("z", z, self.flow.dimension)
        origins, misses = self._until(time).native.inverse(z)
        if lost := np.count_nonzero(~(misses <= 1e-6 * (1 + np.abs(z).max(axis=1)))):
            warnings.warn(
                f"The warp could not be inverted at {lost} of {len(z)} points, because "
                "a layer folds near them. Train with more layers or a larger penalty.",
                RuntimeWarning,
                stacklevel=2,
            )
        return self.input_map.invert(origins)

    def cut(self, n_layers: int) -> Self:
        """The first ``n_layers`` layers, with the head fitted at that depth."""
        require_count("n_layers", n_layers, minimum=0)
        if n_layers > self.n_layers:
            raise ValueError(
                f"n_layers must be at most {self.n_layers}, got {n_layers}."
            )
        if n_layers == self.n_layers:
            return self
        if len(self.coefficients) == 1:
            raise ValueError(
                "This model has a head for its last layer only, because it was trained "
                "on a subset of centers. Use warp(x, time) to look inside it."
            )
        flow = replace(self.flow, layers=self.flow.layers[:n_layers])
        return replace(self, flow=flow, coefficients=self.coefficients[: n_layers + 1])

    def tangent_kernel(self, a: ArrayLike, b: ArrayLike | None = None) -> Array:
        """Θ(a, b): how predictions move together when the layers' fields change.

        The shape is (len(a), len(b)), or (q len(a), q len(b)) with the output as the
        slow index.
        """
        rows = self.tangents(self._inputs(a, "a"))
        columns = rows if b is None else self.tangents(self._inputs(b, "b"))
        require_memory(
            rows[0].shape[1] * columns[0].shape[1] * self.coefficients.shape[2] ** 2,
            "The tangent kernel",
            "Ask for fewer rows at a time.",
        )
        kernel = self.flow.kernel.native(self.flow.dimension)
        theta = core.tangent_gram(kernel, self.flow.steps, *rows, *columns, False)
        theta *= self.output_scale**2
        if self.log_output:
            left, right = (
                self.predict(x).T.ravel() for x in (a, a if b is None else b)
            )
            theta *= np.outer(left, right)
        return theta

    def tangents(self, x: Array) -> tuple[Array, Array]:
        """The paths of x and the head's gradients pulled back along them. Internal."""
        if not self.n_layers or any(
            len(layer.stages) > 1 for layer in self.flow.layers
        ):
            raise ValueError(
                "The tangent kernel is defined for a model with at least one layer, "
                "all of them Euler steps. Train with integrator='euler'."
            )
        kernel = self.flow.kernel.native(self.flow.dimension)
        fields = [layer.stages[0].native() for layer in self.flow.layers]
        states = [self.input_map(x)]
        for step, field in zip(self.flow.steps, fields, strict=True):
            states.append(states[-1] + step * field.velocity(kernel, states[-1]))
        slopes = self.head.slopes(states[-1], self.coefficients[-1])
        covectors = [slopes.transpose(2, 0, 1)]
        for index in range(self.n_layers - 1, 0, -1):
            pulled = [
                fields[index].pullback(kernel, states[index], a) for a in covectors[-1]
            ]
            covectors.append(covectors[-1] + self.flow.steps[index] * np.array(pulled))
        return np.array(states), np.concatenate(covectors[::-1])

    @property
    def _jacobian_rows(self) -> int:
        return max(16 * _CHUNK_ROWS // self.flow.dimension**2, 256)

    def _inputs(self, x: ArrayLike, name: str = "x") -> Array:
        return as_points(name, x, self.n_features)

    def _outputs(self, values: Array) -> Array:
        scaled = self.output_shift + self.output_scale * values
        if not self.log_output:
            return scaled
        return -positive_exp(scaled) if self.negative_output else positive_exp(scaled)

    def _shaped(self, values: Array) -> Array:
        return values[:, 0] if self.flat_output else values

    def _until(self, time: float) -> Flow:
        _require_time(time)
        return self.flow.until(time)


def _require_time(time: float) -> None:
    require_number("time", time, zero_ok=True)
    if time > 1:
        raise ValueError(f"time must lie between 0 and 1, got {time!r}.")
