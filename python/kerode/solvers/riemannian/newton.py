"""Riemannian damped Newton (Algorithm 3.1.6): each step adds one layer."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf, sqrt

import numpy as np

from kerode._base.checks import Array, require_number
from kerode._base.native import core
from kerode.errors import Stall
from kerode.model import Model
from kerode.model.flow import Field
from kerode.problems import Problem
from kerode.solvers.result import Iterate
from kerode.solvers.riemannian.fit import Fit
from kerode.solvers.riemannian.network import LayerwiseSolver, Network
from kerode.solvers.riemannian.newton_system import NewtonSystem, system_type

_MAX_SLOPE_AT_PARTICLES = 0.5
_MAX_SLOPE_ANYWHERE = 0.99


@dataclass(frozen=True, kw_only=True)
class RiemannianNewton(LayerwiseSolver):
    """The residual is the RKHS norm of the loss's gradient.

    The damping is ω = m ‖grad‖ (3.41). With ``safeguard``, m rises from ``damping``
    until the whole step lowers the loss and its layer is invertible. Without it, m is
    ``damping`` and the line search shortens the step, as printed; layers may then fold.

    An iteration costs O(N³ + N² d²) time and O(N²) memory for one output.
    """

    name = "rdn"
    default_max_iter = 100

    damping: float = 1.0  # ω₀
    safeguard: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("damping", self.damping)

    def _grow(self, problem: Problem, start: Model | None) -> Iterator[Iterate]:
        _require_diagonal_kernel(problem)
        make_system = system_type(problem)
        network, kind, boldness = Network(problem, start), "start", 1.0
        while True:
            fit = network.fit
            weights, velocity, norm_sq = network.steepest_descent(fit)
            yield network.report(norm_sq, kind)

            # Departure: the norm of (3.41); the square in line 4 diverges.
            if (damping := self.damping * sqrt(norm_sq)) == 0:
                raise Stall("the gradient is lost in rounding")
            system = make_system(
                problem, problem.fit_head(fit.points), -weights, velocity
            )
            if self.safeguard:
                boldness = min(boldness / self.line_search.shrink, 1.0)
                boldness, (field, moved) = self._damp(
                    network, system, damping, boldness
                )
                network.append(1.0, field, moved)
            else:
                # Departure: v already descends, so the step is +v and its slope p·v.
                field = system.field(damping)
                motion = field.native().velocity(network.kernel, fit.points)
                slope = min(-float(np.vdot(weights, motion)), 0.0)
                step, moved = self.descend(network.fit_head, fit, motion, slope)
                network.append(step, field, moved)
            kind = self.name

    def _damp(
        self, network: Network, system: NewtonSystem, least: float, boldness: float
    ) -> tuple[float, tuple[Field, Fit]]:
        """Backtrack on ``boldness``, the least damping over the damping used.

        Departure: a line search on the loss alone lets layers fold.
        """
        fit, z = network.fit, network.fit.points
        steepness = _steepness(network.problem, z)

        def trial(boldness: float) -> tuple[float, tuple[Field, Fit]]:
            field = system.field(least / boldness)
            native = field.native()
            motion = native.velocity(network.kernel, z)
            moved = network.fit_head(z + motion)
            safe = moved.loss < fit.loss and _is_invertible(
                field, motion, native.jacobian(network.kernel, z), steepness
            )
            return moved.loss if safe else inf, (field, moved)

        return self.line_search.search(
            trial, merit=fit.loss, slope=0.0, first_step=boldness
        )


def _is_invertible(
    field: Field, motion: Array, jacobians: Array, steepness: float
) -> bool:
    """Whether u is a contraction, so that z + u(z) cannot fold.

    ‖Du(x)‖ <= steepness ‖u‖ at every x, and by the reproducing property
    ‖u‖² = Σ_i β¹_i · u(z_i) + p_i · Du(z_i) β²_i.
    """
    n, d = motion.shape
    jacobians = jacobians.reshape(n, d, d)
    _, first, p, second = map(np.asarray, field)
    norm_sq = np.vdot(first, motion) + np.einsum("na,nab,nb->", p, jacobians, second)
    if not steepness**2 * abs(norm_sq) < _MAX_SLOPE_ANYWHERE**2:
        return False
    # The Frobenius norm bounds the spectral one, and spares most of the SVDs.
    steep = jacobians[np.linalg.norm(jacobians, axis=(1, 2)) >= _MAX_SLOPE_AT_PARTICLES]
    return bool((np.linalg.norm(steep, 2, axis=(1, 2)) < _MAX_SLOPE_AT_PARTICLES).all())


def _steepness(problem: Problem, z: Array) -> float:
    """The largest ‖Du(x)‖ of a field of unit norm, the root of ‖∂²K(x, x′)/∂x∂x′‖.

    For radial kernels it is the same at every x. Polynomial ones are steepest far out,
    so it is read at the outermost particles.
    """
    outermost = z[[*z.argmin(axis=0), *z.argmax(axis=0), (z**2).sum(axis=1).argmax()]]
    n, d = outermost.shape
    total = 0.0
    for index, (_, scale, matrix) in enumerate(problem.kernel.terms):
        *_, mixed = core.term_derivatives(
            problem.native_kernel, index, outermost, outermost, 2
        )
        largest = np.linalg.eigvalsh(mixed[:: n + 1].reshape(n, d, d)).max()
        total += scale * largest * (1.0 if matrix is None else matrix.max())
    return sqrt(total)


def _require_diagonal_kernel(problem: Problem) -> None:
    matrices = [term.matrix for term in problem.kernel.terms if term.matrix is not None]
    if any(np.triu(matrix, 1).any() for matrix in matrices):
        raise ValueError(
            "The solver 'rdn' needs a diagonal kernel, for which its Hessian (2.174) "
            "is derived, but this kernel's matrix couples the coordinates. Rotate x so "
            "that the matrix is diagonal, or use 'momentum'."
        )
