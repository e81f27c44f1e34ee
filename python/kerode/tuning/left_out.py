"""Each row's error under the linearised model fitted to all the others."""

import numpy as np

from kerode._base.checks import Array
from kerode.solvers.gauss_newton import ExactSystem
from kerode.tuning.data import Data


def left_out(system: ExactSystem, gamma: float, data: Data) -> tuple[Array, Array]:
    """The errors, and their variances at amplitude 1. A gradient goes with its row."""
    alpha, factor = system.direction(gamma), system.factor(gamma)
    if data.differences is None:
        precisions = factor.inverse_diagonal()
        return alpha / precisions, 1 / precisions
    inverse, owners = factor.inverse(), data.differences.owners
    errors, variances = np.empty((2, len(data)))
    for row in range(len(data)):
        own = np.append(row, len(data) + np.flatnonzero(owners == row))
        covariances = np.linalg.solve(inverse[np.ix_(own, own)], np.eye(len(own))[0])
        errors[row], variances[row] = covariances @ alpha[own], abs(covariances[0])
    return errors, variances
