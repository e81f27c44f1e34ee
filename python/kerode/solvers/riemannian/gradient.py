"""Riemannian gradient descent (Algorithm 3.1.4): each step adds one layer."""

from collections.abc import Iterator
from dataclasses import dataclass

from kerode.model import Model
from kerode.model.flow import Field
from kerode.problems import Problem
from kerode.solvers.result import Iterate
from kerode.solvers.riemannian.network import LayerwiseSolver, Network


@dataclass(frozen=True, kw_only=True)
class RiemannianGradient(LayerwiseSolver):
    """The residual is the RKHS norm of the loss's gradient.

    An iteration is one kernel sum: O(N² d) time and O(N d) memory.
    """

    name = "rgd"

    def _grow(self, problem: Problem, start: Model | None) -> Iterator[Iterate]:
        network, kind = Network(problem, start), "start"
        while True:
            # Departure: the head is fitted before the gradient, which depends on it.
            fit = network.fit
            weights, velocity, norm_sq = network.steepest_descent(fit)
            yield network.report(norm_sq, kind)

            step, moved = self.descend(network.fit_head, fit, velocity, -norm_sq)
            network.append(step, Field(fit.points, weights), moved)
            kind = self.name
