"""One Gauss-Newton step on the control problem; the core's tangent.hpp defines Θ."""

from functools import cached_property
from typing import Self

import numpy as np

from kerode._checks import Array
from kerode._native import core
from kerode.linesearch import Backtracking
from kerode.model import Model
from kerode.problems.control import ControlProblem, Trajectory
from kerode.problems.warm_start import initial_weights

_MAX_CORRECTIONS = 2
_LINE_SEARCH = Backtracking(max_trials=20)


class ExactSystem:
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

    @classmethod
    def at(cls, problem: ControlProblem, start: Model | None = None) -> Self:
        """Around the identity, or around an imitation of ``start``."""
        return cls(problem, problem.sweep(initial_weights(problem, start)))

    def objective(self, gamma: float) -> float:
        return self.trajectory.objective(gamma)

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
            states, self.spread(fit.loads().T.ravel()) + gamma * weights
        )

    def direction(self, gamma: float) -> tuple[Array, Array]:
        """α and Θα at the linearised optimum."""
        return self._solve(gamma, self.ju - self.trajectory.fit.residuals.T.ravel())

    def full_step(self, gamma: float) -> "ExactSystem":
        """The linearised optimum, which for one layer is the optimum."""
        weights = self.spread(self.direction(gamma)[0])
        return ExactSystem(self.problem, self.problem.sweep(weights))

    def step(self, gamma: float) -> "ExactSystem":
        """Move towards the linearised optimum, centers still; then re-center.

        For small γ the objective is a narrow, curved valley, and a straight step soon
        climbs its wall. So a trial that falls short is pulled back to the predictions
        that the linearisation promised, which needs no new factorisation.
        """
        problem, (states, weights, energy, fit) = self.problem, self.trajectory
        kernel, merit = problem.native_kernel, self.trajectory.objective(gamma)
        alpha, theta_alpha = self.direction(gamma)
        errors, last_errors = fit.residuals.T.ravel(), -self.ridge(gamma) * alpha
        gain = merit - gamma * alpha @ (theta_alpha - last_errors) / 2  # Predicted.

        def move(
            keep: float, add: Array, theta_add: Array
        ) -> tuple[float, Array, Array]:
            """The objective, weights and residuals of the fields keep·u + Jᵀ add."""
            moved = keep * weights + self.spread(add)
            end = core.transport(kernel, problem.steps, states, moved, states[0])[-1]
            end_fit = problem.fit_head(end)
            norm = keep**2 * energy + float(add @ (2 * keep * self.ju + theta_add))
            return end_fit.loss + gamma * norm / 2, moved, end_fit.residuals.T.ravel()

        def trial(t: float) -> tuple[float, Array]:
            add, theta_add = t * alpha, t * theta_alpha
            promised = errors + t * (last_errors - errors)
            value, moved, reached = move(1 - t, add, theta_add)
            for _ in range(_MAX_CORRECTIONS):
                if not merit - t * (2 - t) * gain / 2 < value < np.inf:
                    break
                fix, theta_fix = self._solve(gamma, promised - reached)
                add, theta_add, before = add + fix, theta_add + theta_fix, value
                better, corrected, reached = move(1 - t, add, theta_add)
                if better < value:
                    value, moved = better, corrected
                if not better < before or 0 < before - merit < 2 * (better - merit):
                    break
            return value, moved

        t, moved = _LINE_SEARCH.search(
            trial, merit=merit, slope=0.0, first_step=min(1.0, 2 * self._last_step)
        )
        return ExactSystem(problem, self.recentered(moved), t)

    def recentered(self, weights: Array) -> Trajectory:
        """These weights on the present centers, moved onto their own particles."""
        problem, jitter = self.problem, 1e-11 * np.sqrt(self.problem.n_points)
        return problem.trajectory(
            *core.recenter(
                problem.native_kernel,
                problem.steps,
                self.trajectory.states,
                weights,
                jitter,
            )
        )

    @cached_property
    def ju(self) -> Array:
        states = self.trajectory.states
        return np.einsum(
            "lqnd,lnd->qn", self._by_layer, states[1:] - states[:-1]
        ).ravel()

    @property
    def _by_layer(self) -> Array:
        return self.covectors.reshape(
            self.problem.n_layers, -1, *self.covectors.shape[1:]
        )

    def spread(self, alpha: Array) -> Array:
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
