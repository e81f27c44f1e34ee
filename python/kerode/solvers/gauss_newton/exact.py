"""Gauss-Newton with a kernel on every row. The core's gauss_newton.hpp has the step."""

from typing import Self

import numpy as np

from kerode._base.algebra import distribute, observe
from kerode._base.checks import Array
from kerode._base.native import core
from kerode.errors import Stall
from kerode.model import Model
from kerode.problems.control import ControlProblem, Trajectory
from kerode.problems.head_fit import HeadFit
from kerode.problems.warm_start import extended_trajectory, initial_weights


class ExactSystem:
    """The predictions as a linear function of the fields u, around one trajectory.

    With λ = Nγ and J u = Σ_l h_l a_l·u_l(z_l), the linearised problem is solved by
    the fields with weights α ⊙ a_l, where (Θ + λ/w) α + V δc = J u - e.
    Under another loss, w and e are those of the squares that model it here.
    Vectors over rows and outputs are flat, with the output as the slow index.
    """

    def __init__(
        self,
        problem: ControlProblem,
        trajectory: Trajectory,
        step: float = 1.0,
        *,
        is_rough: bool = False,
    ) -> None:
        """If it ``is_rough``, paths may be out by far less than the ridge resolves."""
        self.problem, self.trajectory, self._last_step = problem, trajectory, step
        self._is_rough = is_rough
        self._factors: dict[float, core.Cholesky] = {}
        self._tangents: tuple[Array, Array] | None = None

    @classmethod
    def at(
        cls,
        problem: ControlProblem,
        start: Model | None = None,
        *,
        is_rough: bool = False,
    ) -> Self:
        """Around the identity, or around an imitation of ``start``."""
        kept = extended_trajectory(problem, start.flow) if start else None
        return cls(
            problem,
            kept or problem.sweep(initial_weights(problem, start)),
            is_rough=is_rough,
        )

    def objective(self, gamma: float) -> float:
        return self.trajectory.objective(gamma)

    @property
    def covectors(self) -> Array:
        """a, (L q, N, d)."""
        return self._linearised[0]

    @property
    def theta(self) -> Array:
        """The tangent kernel's upper triangle."""
        return self._linearised[1]

    def shift(self, gamma: float) -> Array:
        """λ/w, for each row and output."""
        weights = self.trajectory.fit.as_squares().weights
        return gamma * self.problem.total_weight / weights.T.ravel()

    def factor(self, gamma: float) -> "core.Cholesky":
        """The Cholesky factor of Θ + λ/w."""
        if gamma not in self._factors:
            self._factors = {gamma: core.Cholesky(self.theta, self.shift(gamma))}
        return self._factors[gamma]

    def gradient_norm(self, gamma: float) -> float:
        states, weights, _, fit = self.trajectory
        return self.problem.field_norm(
            states, self.spread(fit.loads().T.ravel()) + gamma * weights
        )

    def direction(self, gamma: float) -> Array:
        """α at the linearised optimum."""
        basis, fitted, ridge = self._head(gamma)
        fit = self.trajectory.fit
        target = self.ju - (fit.residuals + fit.as_squares().offsets).T.ravel() + fitted
        return core.solve_with_head(self.factor(gamma), basis, ridge, target)

    def full_step(self, gamma: float) -> "ExactSystem":
        """The linearised optimum, which for one layer is the optimum."""
        weights = self.spread(self.direction(gamma))
        return ExactSystem(self.problem, self.problem.sweep(weights))

    def step(self, gamma: float) -> "ExactSystem":
        """Move towards the linearised optimum, centers still; then re-center."""
        problem, (states, weights, energy, _) = self.problem, self.trajectory
        shift, jitter = self.shift(gamma), self._jitter
        *moved, length = core.gauss_newton_step(
            problem.native_kernel,
            problem.steps,
            states,
            weights,
            *self._linearised,
            self._readout(gamma),
            gamma,
            energy,
            shift,
            min(1.0, 2 * self._last_step),
            jitter,
            self._is_rough
            and bool(shift.min() > jitter * self.theta.trace() / len(shift)),
        )
        if length == 0:
            raise Stall(f"no step improved on {self.objective(gamma):.3e}")
        return ExactSystem(
            problem, problem.trajectory(*moved), length, is_rough=self._is_rough
        )

    def recentered(self, weights: Array) -> Trajectory:
        """These weights on the present centers, moved onto their own particles."""
        problem, centers = self.problem, self.trajectory.states
        return problem.trajectory(
            *core.recenter(
                problem.native_kernel, problem.steps, centers, weights, self._jitter
            )
        )

    @property
    def ju(self) -> Array:
        states = self.trajectory.states
        own = np.einsum("lqnd,lnd->qn", self._by_layer, states[1:] - states[:-1])
        return observe(own.ravel(), self.problem.n_pairs)

    def spread(self, alpha: Array) -> Array:
        """The weights α ⊙ a of the fields Jᵀα, (L, N, d)."""
        alpha = distribute(alpha, self.problem.n_pairs)
        return np.einsum(
            "lqnd,qn->lnd", self._by_layer, alpha.reshape(self.problem.n_outputs, -1)
        )

    @property
    def _linearised(self) -> tuple[Array, Array]:
        # Before Python 3.12 a cached_property would hold one lock for all instances.
        if self._tangents is None:
            problem, (states, weights, _, fit) = self.problem, self.trajectory
            slopes = fit.slopes().transpose(2, 0, 1)
            self._tangents = core.linearise(
                problem.native_kernel,
                problem.steps,
                states,
                weights,
                slopes,
                problem.n_pairs,
            )
        return self._tangents

    @property
    def _by_layer(self) -> Array:
        return self.covectors.reshape(
            self.problem.n_layers, -1, *self.covectors.shape[1:]
        )

    @property
    def _jitter(self) -> float:
        return 1e-11 * self.problem.n_points**0.5

    def _head(self, gamma: float) -> tuple[Array, Array, float]:
        """V, V c, and the ridge on c in the units of Θ."""
        problem, fit = self.problem, self.trajectory.fit
        q, ridge = problem.n_outputs, fit.ridge
        basis = fit.basis if q == 1 else np.kron(np.eye(q), fit.basis).astype(float)
        fitted = basis @ fit.coefficients.T.ravel()
        return basis, fitted, ridge / (gamma * problem.total_weight)

    def _readout(self, gamma: float) -> "core.Readout":
        problem, fit = self.problem, self.trajectory.fit
        slope = problem.head.affine_slope(problem.dimension, problem.n_outputs)
        if slope is not None and type(fit) is HeadFit:  # The core can refit this alone.
            return core.affine_readout(
                fit.points, slope, problem.y, problem.row_weights
            )

        # The core sees the squares that model the loss, and the loss at their level.
        _, offsets, excess = fit.as_squares()

        def misfit(here: HeadFit) -> tuple[float, Array]:
            return here.loss + excess, (here.residuals + offsets).T.ravel()

        return core.Readout(
            *self._head(gamma), *misfit(fit), lambda z: misfit(problem.fit_head(z))
        )
