"""GMRES for a preconditioner that rounding makes inexact."""

from collections.abc import Callable
from math import hypot

import numpy as np

from kerode._base.checks import Array

_MAX_ITER = 50


def flexible_gmres(
    apply: Callable[[Array], Array],
    precondition: Callable[[Array], Array],
    b: Array,
    *,
    slack: float,
) -> Array:
    """An x with ‖A x - b‖ <= slack ‖x‖, or the best of a bounded number of iterations.

    x is built from the very vectors that A was applied to (Saad's flexible form).
    SciPy's GMRES takes the preconditioner for exactly linear, and has no test on ‖x‖.
    """
    count, length = min(_MAX_ITER, len(b)), float(np.linalg.norm(b))
    basis, directions = np.empty((count + 1, len(b))), np.empty((count, len(b)))
    triangle, rotation = np.zeros((count, count)), np.eye(count + 1)
    basis[0], x = b / length, np.zeros_like(b)
    for k in range(count):
        directions[k] = precondition(basis[k])
        image, known = apply(directions[k]), basis[: k + 1]
        column = np.zeros(k + 1)
        for _ in range(2):  # Gram-Schmidt, twice for orthogonality.
            overlap = known @ image
            image, column = image - overlap @ known, column + overlap
        rest = float(np.linalg.norm(image))

        # One more Givens rotation keeps the Hessenberg matrix triangular.
        column = rotation[: k + 1, : k + 1] @ column
        pivot = hypot(column[k], rest)
        if not 0 < pivot < np.inf:
            break
        cos, sin = column[k] / pivot, rest / pivot
        rotation[k : k + 2] = np.array([[cos, sin], [-sin, cos]]) @ rotation[k : k + 2]
        triangle[:k, k], triangle[k, k] = column[:k], pivot
        y = np.linalg.solve(triangle[: k + 1, : k + 1], length * rotation[: k + 1, 0])
        x = y @ directions[: k + 1]
        if length * abs(rotation[k + 1, 0]) <= slack * np.linalg.norm(x):
            break
        basis[k + 1] = image / rest
    return x
