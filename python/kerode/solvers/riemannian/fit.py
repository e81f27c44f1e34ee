"""The head refitted at new points, with the direction in which the loss falls."""

from collections.abc import Callable
from typing import NamedTuple

from kerode._base.checks import Array
from kerode._base.native import core
from kerode.model.heads import Head, Polynomial
from kerode.problems.head_fit import HeadFit


class Fit(NamedTuple):
    points: Array
    coefficients: Array
    loss: float
    downhill: Array  # -∇Φ


def fitter(head: Head, d: int, y: Array, row_weights: Array) -> Callable[[Array], Fit]:
    """On few points, calls cost more than arithmetic, so a polynomial takes one."""

    def fit_any(z: Array) -> Fit:
        fit = HeadFit(head, z, y, row_weights)
        return Fit(z, fit.coefficients, fit.loss, -fit.gradient())

    if type(head) is not Polynomial:  # A subclass may have another basis.
        return fit_any
    basis, ridge = head.native(d), head.ridge
    return lambda z: Fit(z, *core.fit_polynomial(basis, z, y, row_weights, ridge))
