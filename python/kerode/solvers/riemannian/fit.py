"""The head refitted at new points, with the direction in which the loss falls."""

from collections.abc import Callable
from typing import NamedTuple

from kerode._base.checks import Array
from kerode._base.native import core
from kerode.losses import Squared
from kerode.model.heads import Polynomial
from kerode.problems import Problem
from kerode.problems.newton_fit import fit_head


class Fit(NamedTuple):
    points: Array
    coefficients: Array
    loss: float
    downhill: Array  # -∇Φ


def fitter(problem: Problem, y: Array, row_weights: Array) -> Callable[[Array], Fit]:
    """On few points, calls cost more than arithmetic, so a polynomial takes one."""
    head, loss = problem.head, problem.loss

    def fit_any(z: Array) -> Fit:
        fit = fit_head(head, z, y, row_weights, loss)
        return Fit(z, fit.coefficients, fit.loss, -fit.gradient())

    # A subclass may have another formula.
    if (
        type(head) is not Polynomial
        or type(loss) is not Squared
        or head.lift is not None
    ):
        return fit_any
    basis, ridge = head.native(problem.dimension), head.ridge
    return lambda z: Fit(z, *core.fit_polynomial(basis, z, y, row_weights, ridge))
