"""Nesterov's accelerated gradient on the manifold of warps, with restarts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kerode._base.checks import Array
from kerode._base.native import core
from kerode.errors import Stall
from kerode.model import Model
from kerode.model.flow import Field
from kerode.problems import Problem
from kerode.solvers.linesearch import Backtracking
from kerode.solvers.result import Iterate
from kerode.solvers.riemannian.fit import Fit
from kerode.solvers.riemannian.network import LayerwiseSolver, Network, squared_norm


@dataclass(frozen=True, kw_only=True)
class RiemannianMomentum(LayerwiseSolver):
    """The residual is the RKHS norm of the loss's gradient.

    The particles carry the last layer's weights b. After n steps, with μ = n / (n + 3),
    the next layer has μ b - h ∇Φ(z + μ K b). If that would raise the loss, a plain
    gradient step of kind "restart" is taken, and n starts again.

    An iteration is two kernel sums: O(N² d) time and O(N d) memory.
    """

    name = "momentum"

    # Steps that pass Armijo's usual test can be twice too long for momentum.
    line_search: Backtracking = Backtracking(sufficiency=0.5)  # noqa: RUF009

    def _grow(self, problem: Problem, start: Model | None) -> Iterator[Iterate]:
        network, kind, n = Network(problem, start), "start", 0
        weights = np.zeros_like(problem.particles)
        while True:
            fit = network.fit
            carried, downhill = n / (n + 3) * weights, fit.downhill
            drift, velocity = _velocities(problem, fit.points, carried, downhill)
            norm_sq = squared_norm(downhill, velocity)
            yield network.report(norm_sq, kind)

            if n > 0 and (leap := self._leap(network, drift)) is not None:
                correction, moved = leap
                weights, kind, n = carried + correction, self.name, n + 1
            else:
                step, moved = self.descend(network.fit_head, fit, velocity, -norm_sq)
                weights, kind, n = step * downhill, "restart", 1
            network.append(1.0, Field(fit.points, weights), moved)

    def _leap(self, network: Network, drift: Array) -> tuple[Array, Fit] | None:
        """-h ∇Φ from where the drift leads and the fit after it, if the loss falls."""
        z, fit_head = network.fit.points, network.fit_head
        ahead = fit_head(z + drift)
        weights = ahead.downhill
        velocity = core.velocity(network.kernel, z, z, weights)
        slope = -squared_norm(weights, velocity)
        try:
            step, moved = self.descend(fit_head, ahead, velocity, slope)
        except Stall:
            return None
        return (step * weights, moved) if moved.loss < network.fit.loss else None


def _velocities(problem: Problem, z: Array, a: Array, b: Array) -> tuple[Array, Array]:
    """K a and K b, which share one pass over the pairs if the kernel is scalar."""
    kernel, d = problem.native_kernel, problem.dimension
    if not problem.kernel.is_scalar:
        return core.velocity(kernel, z, z, a), core.velocity(kernel, z, z, b)
    both = core.velocity(kernel, z, z, np.concatenate([a, b], axis=1))
    return both[:, :d], both[:, d:]
