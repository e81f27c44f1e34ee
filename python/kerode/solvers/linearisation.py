"""One Gauss-Newton step on the control problem; the core's tangent.hpp defines Θ."""

from functools import cached_property

import numpy as np

from kerode._checks import Array
from kerode._native import core
from kerode.linesearch import Backtracking
from kerode.problems.control import ControlProblem, Trajectory

_LINE_SEARCH = Backtracking(max_trials=20)


class Linearisation:
    """The predictions as a linear function of the fields u, around one trajectory.

    With λ = Nγ and J u = Σ_l h_l a_l·u_l(z_l), the linearised problem is solved by
    the fields with weights α ⊙ a_l, where (Θ + λ/w) α + V δc = J u - e.
    Vectors over rows and outputs are flat, with the output as the slow index.
    """

    def __init__(
        self, problem: ControlProblem, trajectory: Trajectory, step: float = 1.0
    ) -> None:
        self.problem, self.trajectory, self._last_step = problem, trajectory, step
        self._factors: dict[float, core.Cholesky] = {}

    @cached_property
    def covectors(self) -> Array:
        """a, (L q, N, d)."""
        problem, (states, weights, _, fit) = self.problem, self.trajectory
        slopes = fit.slopes().transpose(2, 0, 1)
        return core.pull_back(
            problem.native_kernel, problem.steps, states, weights, states, slopes
        )

    @cached_property
    def theta(self) -> Array:
        """The tangent kernel's upper triangle."""
        tangents = self.trajectory.states, self.covectors
        return core.tangent_gram(
            self.problem.native_kernel, self.problem.steps, *tangents, *tangents, True
        )

    def ridge(self, gamma: float) -> Array:
        problem = self.problem
        return np.tile(
            gamma * problem.total_weight / problem.row_weights, problem.n_outputs
        )

    def factor(self, gamma: float) -> "core.Cholesky":
        """The Cholesky factor of Θ + λ/w."""
        if gamma not in self._factors:
            self._factors = {gamma: core.Cholesky(self.theta, self.ridge(gamma))}
        return self._factors[gamma]

    def gradient_norm(self, gamma: float) -> float:
        states, weights, _, fit = self.trajectory
        return self.problem.field_norm(
            states, self._spread(fit.loads().T.ravel()) + gamma * weights
        )

    def step(self, gamma: float) -> "Linearisation":
        """Move towards the linearised optimum, centers still; then re-center."""
        problem, (states, weights, energy, fit) = self.problem, self.trajectory
        kernel = problem.native_kernel
        ju = np.einsum("lqnd,lnd->qn", self._by_layer, states[1:] - states[:-1]).ravel()
        alpha, theta_alpha = self._solve(gamma, ju - fit.residuals.T.ravel())
        direction = self._spread(alpha) - weights
        cross, square = alpha @ ju, alpha @ theta_alpha

        def trial(t: float) -> tuple[float, Array]:
            moved = weights + t * direction
            end = core.transport(kernel, problem.steps, states, moved, states[0])[-1]
            mixed = (1 - t) ** 2 * energy + 2 * t * (1 - t) * cross + t**2 * square
            return problem.fit_head(end).loss + gamma * mixed / 2, moved

        t, moved = _LINE_SEARCH.search(
            trial,
            merit=self.trajectory.objective(gamma),
            slope=0.0,
            first_step=min(1.0, 2 * self._last_step),
        )
        jitter = 1e-11 * np.sqrt(problem.n_points)
        recentered = core.recenter(kernel, problem.steps, states, moved, jitter)
        return Linearisation(problem, problem.trajectory(*recentered), t)

    @property
    def _by_layer(self) -> Array:
        return self.covectors.reshape(
            self.problem.n_layers, -1, *self.covectors.shape[1:]
        )

    def _spread(self, alpha: Array) -> Array:
        """The weights α ⊙ a of the fields Jᵀα, (L, N, d)."""
        return np.einsum(
            "lqnd,qn->lnd", self._by_layer, alpha.reshape(self.problem.n_outputs, -1)
        )

    def _solve(self, gamma: float, target: Array) -> tuple[Array, Array]:
        """α and Θα, with the head's new coefficients by generalised least squares."""
        problem, fit = self.problem, self.trajectory.fit
        basis = (
            fit.basis
            if problem.n_outputs == 1
            else np.kron(np.eye(problem.n_outputs), fit.basis)
        )
        target = target + basis @ fit.coefficients.T.ravel()
        factor = self.factor(gamma)
        white = factor.whiten(np.column_stack([basis, target]))
        head_ridge = problem.head.ridge / (gamma * problem.total_weight)
        coefficients, residuals, _, _ = core.least_squares(
            white[:, :-1], white[:, -1:], np.ones(len(white)), head_ridge
        )
        alpha = -factor.unwhiten(residuals)[:, 0]
        return alpha, target - basis @ coefficients[:, 0] - self.ridge(gamma) * alpha
