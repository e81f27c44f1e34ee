"""The warp: a chain of self-contained layers, whichever solver made them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from kerode._base.checks import Array
from kerode._base.native import HoldsNative, core
from kerode.integrators import EULER, Tableau
from kerode.kernels import Kernel


class Field(NamedTuple):
    """u(x) = Σ_j K(x, c_j) w_j + moment_j (direction_j · ∂k(x, c_j)/∂c_j), (2.190).

    All arrays are (N, d). Only Riemannian Newton layers have the derivative terms.
    """

    centers: Array
    weights: Array
    moments: Array | None = None
    directions: Array | None = None

    def native(self) -> "core.Field":
        return core.Field(*self)


class Layer(NamedTuple):
    """One Runge-Kutta step with a field for each stage; z + step u(z) for Euler's."""

    step: float
    stages: tuple[Field, ...]
    tableau: Tableau = EULER


@dataclass(frozen=True, eq=False, repr=False)
class Flow(HoldsNative):
    """Time runs from 0 to 1, shared among the layers in proportion to their steps."""

    kernel: Kernel
    dimension: int
    layers: tuple[Layer, ...] = ()

    def __repr__(self) -> str:
        return f"Flow({self.kernel!r}, {len(self.layers)} layers in {self.dimension}-D)"

    @cached_property
    def native(self) -> "core.Flow":
        layers = [
            core.Layer(step, tableau.native, [field.native() for field in stages])
            for step, stages, tableau in self.layers
        ]
        return core.Flow(self.kernel.native(self.dimension), self.dimension, layers)

    def forward(self, z: Array) -> Array:
        """φ(z). For the few points of a finite difference, free of rounding noise.

        A smooth response is a sum of huge terms that cancel, and their rounding would
        swamp a step of 1e-8. So φ is expanded about the nearest node of a grid, which
        is fine enough that the expansion errs no more than the rounding does.
        """
        if len(z) > 2 * self.dimension or not self._cell:
            return self.native.forward(z)
        nodes = self._cell * np.rint(z / self._cell)
        images, jacobians, _ = self.native.jacobian(nodes)
        return images + (jacobians @ (z - nodes)[:, :, None])[:, :, 0]

    @cached_property
    def _cell(self) -> float:
        """The root of the rounding, or 0 where that is too small to show."""
        sizes = [
            h * np.linalg.norm(f.weights) for h, own, _ in self.layers for f in own
        ]
        rounding = np.finfo(float).eps * np.linalg.norm(sizes)
        shows = self.kernel.is_continuous and rounding > 1e-12
        return float(np.sqrt(rounding)) if shows else 0.0

    @cached_property
    def steps(self) -> Array:
        return np.array([layer.step for layer in self.layers])

    @cached_property
    def times(self) -> Array:
        """The time at which each layer starts, and then 1."""
        ends = np.cumsum(self.steps)
        return np.concatenate([[0.0], ends / ends[-1] if self.layers else []])

    def locate(self, time: float) -> tuple[int, float]:
        """The layer that acts at ``time``, and how much of it has passed."""
        # The slack puts a time such as 3/10 on the boundary that it means.
        index = int(np.searchsorted(self.times, time + 1e-12)) - 1
        index = min(index, len(self.layers) - 1)
        start, end = self.times[index : index + 2]
        return index, max(float((time - start) / (end - start)), 0.0)

    def until(self, time: float) -> Self:
        """The flow from 0 to ``time``; a layer that is cut takes a shorter step."""
        if time == 1 or not self.layers:
            return self
        index, fraction = self.locate(time)
        last = self.layers[index]
        part = (last._replace(step=fraction * last.step),) if fraction > 1e-9 else ()
        return replace(self, layers=self.layers[:index] + part)

    def velocity(self, z: Array, time: float) -> Array:
        """dz/dt at the positions z; the mean over the step for a layer with stages."""
        if not self.layers:
            return np.zeros_like(z)
        layer = self.layers[self.locate(time)[0]]
        moved = replace(self, layers=(layer,)).native.forward(z)
        return (moved - z) * (self.steps.sum() / layer.step)
