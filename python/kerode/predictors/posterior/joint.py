"""Covariance matrices as users need them: of bounded size, and safe to factor."""

import numpy as np

from kerode._base.checks import Array, require_memory
from kerode._base.native import core
from kerode.errors import NotPositiveDefinite, TooLarge

MAX_JOINT_ROWS = 10_000


def require_joint_size(n_rows: int, n_outputs: int, job: str) -> None:
    remedy = "Ask for fewer rows, or use return_std, which has no limit."
    if n_rows > MAX_JOINT_ROWS:
        raise TooLarge(
            f"{job} takes at most {MAX_JOINT_ROWS:,} rows, got {n_rows:,}. {remedy}"
        )
    require_memory((2 * n_outputs + 5) * n_rows**2, f"{job} on {n_rows:,} rows", remedy)


def semidefinite(covariance: Array, std: Array) -> Array:
    """The matrix with the diagonal ``std``², and without negative eigenvalues.

    It has the prior's rounding errors, which count once the posterior is far narrower.
    """
    matrix = (covariance + covariance.T) / 2
    np.fill_diagonal(matrix, std**2)
    try:
        core.Cholesky(matrix, 1e-12 * std**2)
    except NotPositiveDefinite:
        root = square_root(matrix, std)
        matrix = root @ root.T
        np.fill_diagonal(matrix, std**2)
    return matrix


def square_root(covariance: Array, std: Array) -> Array:
    """R with R Rᵀ = ``covariance`` up to rounding, whose rows have lengths ``std``."""
    values, vectors = np.linalg.eigh(covariance)
    root = vectors * np.sqrt(np.maximum(values, 0))
    lengths = np.linalg.norm(root, axis=1)
    return root * (std / np.where(lengths > 0, lengths, 1))[:, None]
