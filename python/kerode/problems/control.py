"""The fixed-depth optimal control problem."""

import copy
import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from kerode._base.checks import (
    Array,
    as_floats,
    require_count,
    require_memory,
    require_number,
)
from kerode._base.native import core
from kerode.integrators import Tableau, as_tableau
from kerode.kernels import Kernel
from kerode.losses import Loss
from kerode.model import Model
from kerode.model.flow import Field, Layer
from kerode.model.heads import Head
from kerode.problems.base import SQUARED, Regression
from kerode.problems.head_fit import HeadFit


class Trajectory(NamedTuple):
    """Weights and the paths that they cause. Stage i of layer l has index l s + i."""

    states: Array  # (L s + 1, N, d): the particles at each stage, then at time 1
    weights: Array  # (L s, N, d): β
    energy: float  # Σ h b βᵀKβ
    fit: HeadFit

    def objective(self, gamma: float) -> float:
        return self.fit.loss + gamma * self.energy / 2


class Costates(NamedTuple):
    """The adjoint of a trajectory (Proposition 2.1.8)."""

    nodes: Array  # (L + 1, N, d): p at the times
    stages: Array  # (L s, N, d): p at the stages
    ascents: Array  # (L s, N, d): K (p - γβ), the Hamiltonian's gradient in β (3.3)


class ControlProblem(Regression):
    """The thesis's Problem 4: minimise J = Φ(z_L) + (γ/2) Σ_l h_l β_lᵀ K[z_l] β_l.

    Give ``n_layers`` for a uniform grid, or ``times`` rising from 0 to 1. The
    ``integrator`` is "euler", "heun", "rk4" or a ``Tableau``.
    """

    def __init__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        *,
        kernel: Kernel,
        head: Head,
        gamma: float,
        loss: Loss = SQUARED,
        n_layers: int | None = None,
        times: ArrayLike | None = None,
        integrator: Tableau | str = "euler",
        weights: ArrayLike | None = None,
        pad: int = 0,
    ) -> None:
        super().__init__(
            x, y, kernel=kernel, head=head, loss=loss, weights=weights, pad=pad
        )
        require_number("gamma", gamma)
        self.gamma, self.tableau = float(gamma), as_tableau(integrator)
        self._set_times(_time_grid(n_layers, times))

    def _set_times(self, times: Array) -> None:
        self.times, self.steps = times, np.diff(times)
        self.n_layers = len(self.steps)
        self.stage_steps = np.outer(self.steps, self.tableau.b).ravel()  # h_l b_i

    def with_gamma(self, gamma: float) -> Self:
        """The same problem under another penalty."""
        require_number("gamma", gamma)
        other = copy.copy(self)
        other.gamma = float(gamma)
        return other

    def with_times(self, times: ArrayLike) -> Self:
        """The same problem on another time grid."""
        other = copy.copy(self)
        other._set_times(_time_grid(None, times))
        return other

    def with_differences(self, y: Array, weights: Array) -> Self:
        """The same particles, of which the last pairs are observed by difference.

        ``y`` and ``weights`` have an entry for each observation. Internal.
        """
        other = copy.copy(self)
        other.y, other.row_weights = y[:, None], weights
        other.total_weight = float(weights.sum())
        return other

    @property
    def n_pairs(self) -> int:
        return self.n_points - len(self.y)

    def zero_weights(self) -> Array:
        shape = len(self.stage_steps), self.n_points, self.dimension
        require_memory(
            8 * np.prod(shape, dtype=float),
            f"Training {self.n_layers:,} layers on {self.n_points:,} points",
            "Use fewer layers, or the solver 'asgd'.",
        )
        return np.zeros(shape)

    def sweep(self, weights: Array) -> Trajectory:
        """The particles' paths under these weights, and the head at their ends."""
        if not weights.any():
            states = np.repeat(self.particles[None], len(weights) + 1, axis=0)
            return self.trajectory(states, np.zeros(len(weights)), weights)
        states, energies = core.state_sweep(
            self.native_kernel, self.tableau.native, self.steps, self.particles, weights
        )
        return self.trajectory(states, energies, weights)

    def trajectory(self, states: Array, energies: Array, weights: Array) -> Trajectory:
        energy = max(float(self.stage_steps @ energies), 0.0)  # NaN stays NaN.
        return Trajectory(states, weights, energy, self.fit_head(states[-1]))

    def costates(self, trajectory: Trajectory) -> Costates:
        states, weights, _, fit = trajectory
        scheme = self.native_kernel, self.tableau.native, self.steps
        return Costates(
            *core.costate_sweep(*scheme, states, weights, -fit.gradient(), self.gamma)
        )

    def gradient(self, trajectory: Trajectory) -> Array:
        """∂J/∂β, in the shape of the weights."""
        return -self.stage_steps[:, None, None] * self.costates(trajectory).ascents

    def tolerance(self, objective: float, residual: float, digits: int = 10) -> float:
        """The gradient's RKHS norm at which J has this many digits. Internal."""
        if self.is_negligible(objective):
            return residual
        # J - J* is about residual² / 2γ.
        return math.sqrt(10.0**-digits * self.gamma * abs(objective))

    def field_norm(self, states: Array, weights: Array) -> float:
        """The RKHS norm, over time, of the fields with these weights on ``states``."""
        velocities = core.stage_velocities(self.native_kernel, states, weights)
        square = np.einsum("k,knd,knd->", self.stage_steps, velocities, weights)
        return float(np.sqrt(max(square, 0.0)))

    def layers(self, centers: Array, weights: Array) -> list[Layer]:
        s = self.tableau.n_stages
        fields = [Field(c, w) for c, w in zip(centers, weights, strict=False)]
        return [
            Layer(step, tuple(fields[index * s : (index + 1) * s]), self.tableau)
            for index, step in enumerate(self.steps.tolist())
        ]

    def model(self, trajectory: Trajectory) -> Model:
        """The fitted function that a trajectory stands for."""
        nodes = trajectory.states[:: self.tableau.n_stages]
        return self.assemble(
            self.layers(trajectory.states, trajectory.weights),
            [self.fit_head(z).coefficients for z in nodes],
        )


def _time_grid(n_layers: int | None, times: ArrayLike | None) -> Array:
    if times is None:
        require_count("n_layers (or else times)", n_layers)
        count = (n_layers or 0) + 1
        require_memory(
            4 * count, f"A grid of n_layers={n_layers:,}", "Use fewer layers."
        )
        return np.linspace(0, 1, count)
    grid = as_floats("times", times)
    rises = grid.ndim == 1 and grid.size > 1 and (np.diff(grid) > 0).all()
    if not (rises and grid[0] == 0 and abs(grid[-1] - 1) < 1e-12):
        raise ValueError(f"times must rise strictly from 0 to 1, got {grid}.")
    if n_layers not in (None, len(grid) - 1):
        raise ValueError(
            f"times has {len(grid) - 1} intervals but n_layers={n_layers}. "
            "Pass only one of them."
        )
    return grid.copy()
