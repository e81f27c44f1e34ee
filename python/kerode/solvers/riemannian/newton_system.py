"""The damped Newton system (3.42) at one layer, for any damping ω.

    (K′ + K H + ω I) v = -K p,    p = ∇Φ,    H = ∇²Φ = blockdiag(blocks) - C Cᵀ

Small systems are assembled and factored. Large ones are solved by GMRES on kernel sums.
Without the terms that hold the residuals, H has rank N q, and the system needs only an
N q × N q Cholesky factor. With that as preconditioner, about ten iterations reach the
rounding error of the dense solve.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from kerode._base.checks import Array, require_memory
from kerode._base.native import core
from kerode.model.flow import Field
from kerode.problems import Problem
from kerode.problems.head_fit import HeadFit
from kerode.solvers.riemannian.krylov import flexible_gmres

_LARGEST_DENSE = 200  # Unknowns; above this GMRES is faster.
_EPSILON = float(np.finfo(float).eps)


class NewtonSystem(ABC):
    def __init__(
        self, problem: Problem, fit: HeadFit, p: Array, downhill: Array
    ) -> None:
        self.kernel, self.fit, self.z = problem.native_kernel, fit, fit.points
        self.p, self.downhill = p, downhill
        self.blocks, self.coupling = fit.hessian_parts()

    def field(self, damping: float) -> Field:
        """The Newton field (2.190), which is v at the particles.

        Departure: (2.174) gives its weights in closed form. (3.44) would solve for them
        with a matrix whose condition number passes 1e14.
        """
        v = self._solve(damping).reshape(self.z.shape)
        weights = -(self.p + self._hessian_times(v)) / damping
        return Field(self.z, weights, self.p, -v / damping)

    @abstractmethod
    def _solve(self, damping: float) -> Array: ...

    def _hessian_times(self, v: Array) -> Array:
        low_rank = self.coupling @ (v.ravel() @ self.coupling)
        return np.einsum("nab,nb->na", self.blocks, v) - low_rank.reshape(v.shape)


class DenseSystem(NewtonSystem):
    """O(N³ d³) for each damping."""

    def __init__(
        self, problem: Problem, fit: HeadFit, p: Array, downhill: Array
    ) -> None:
        super().__init__(problem, fit, p, downhill)
        self.matrix = core.k_prime(self.kernel, self.z, p) + core.product(
            core.block_gram(self.kernel, self.z, self.z),
            core.projected_hessian(self.blocks, self.coupling),
        )

    def _solve(self, damping: float) -> Array:
        damped = self.matrix + damping * np.eye(len(self.matrix))
        return core.solve_linear(damped, self.downhill.reshape(-1, 1))


class IterativeSystem(NewtonSystem):
    """O(N³ q³ + N² d) for each damping.

    The preconditioner is K S Π Sᵀ + ω I. S holds the head's slopes, and Π projects away
    what the basis V can fit; both carry the roots of the row weights.
    """

    def __init__(
        self, problem: Problem, fit: HeadFit, p: Array, downhill: Array
    ) -> None:
        super().__init__(problem, fit, p, downhill)
        roots = np.sqrt(fit.as_squares().weights).T[:, :, None]  # (q, N, 1)
        slopes = fit.slopes().transpose(2, 0, 1) * roots / np.sqrt(fit.total_weight)
        self.slopes = np.ascontiguousarray(slopes)  # (q, N, d)
        self.basis: Any = roots.reshape(-1, 1) * np.kron(np.eye(len(slopes)), fit.basis)
        side = np.stack([self.z, self.z]), self.slopes
        self.theta = core.tangent_gram(self.kernel, np.ones(1), *side, *side, True)
        self.size = float(self.theta.trace())  # Θ = Sᵀ K S, so this is about ‖K H‖.

    def _solve(self, damping: float) -> Array:
        def apply(flat: Array) -> Array:
            v = flat.reshape(self.z.shape)
            hessian = core.Field(self.z, self._hessian_times(v), self.p, v)  # (2.174)
            return hessian.velocity(self.kernel, self.z).ravel() + damping * flat

        # The field misses v by the residual over ω, and no residual is below rounding.
        return flexible_gmres(
            apply,
            self._preconditioner(max(damping, 100 * _EPSILON * self.size)),
            self.downhill.ravel(),
            slack=1e-10 * damping + _EPSILON * self.size,
        )

    def _preconditioner(self, damping: float) -> Callable[[Array], Array]:
        """r ↦ (r - K S α) / ω with α = (Θ + ω Π⁻¹)⁻¹ Sᵀ r, by Woodbury's identity."""
        factor = core.Cholesky(self.theta, np.full(len(self.theta), damping))
        ridge = np.sqrt(self.fit.ridge / damping) * np.eye(self.basis.shape[1])
        stacked = np.concatenate([factor.whiten(self.basis), ridge])
        fitted = np.linalg.qr(stacked).Q[: len(self.theta)]

        def precondition(flat: Array) -> Array:
            r = flat.reshape(self.z.shape)
            t = factor.whiten(np.einsum("qnd,nd->qn", self.slopes, r).reshape(-1, 1))
            alpha = factor.unwhiten(t - fitted @ (fitted.T @ t))
            weights = np.einsum("qnd,qn->nd", self.slopes, alpha.reshape(-1, len(r)))
            motion = core.velocity(self.kernel, self.z, self.z, weights)
            return (r - motion).ravel() / damping

        return precondition


def system_type(problem: Problem) -> type[NewtonSystem]:
    """The faster way for this problem, if it fits in memory."""
    n, d, q = problem.n_points, problem.dimension, problem.n_outputs
    dense = n * d <= _LARGEST_DENSE or q > 2 * d
    m = problem.head.basis(problem.particles[:1]).shape[1]
    require_memory(
        (5 * (n * d) ** 2 if dense else 2 * (n * q) ** 2) + n * d * m * (d + 4 * q),
        f"Riemannian Newton on {n:,} points",
        "Use the solver 'momentum', which stores no matrix.",
    )
    return DenseSystem if dense else IterativeSystem
