"""Wavelets on a graph, made of diffusion steps.

With weights W and degrees D, one lazy step is T = (I + D^-1/2 W D^-1/2) / 2, and

    psi_0 = I - T,    psi_j = T^(2^(j-1)) - T^(2^j).

Departure: the step is lazy, which puts its spectrum in [0, 1]. The wavelets and the
remaining low-pass are then nonnegative and sum to I, so their squares sum to at most
I. A plain step has the eigenvalue -1 on a bipartite graph, where psi_0 would double.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from kerode.features._base import Array, as_count

MAX_OCTAVES = 16
# Above this share of nonzeros, BLAS is faster than a sparse product.
DENSE_SHARE = 0.1


class Diffusion:
    def __init__(self, adjacency: Any, n_nodes: int, n_octaves: int) -> None:
        advice = "Each further octave doubles the time; 3 to 6 suit most graphs."
        self.n_octaves = as_count("n_octaves", n_octaves, 1, MAX_OCTAVES, advice)
        weights = _with_loops_on_isolated(_as_weights(adjacency, n_nodes))
        root_degree = np.sqrt(weights.sum(axis=1))
        scale = sparse.diags_array(1 / root_degree)
        step = ((sparse.eye_array(n_nodes) + scale @ weights @ scale) / 2).tocsr()
        self.is_dense = step.nnz > DENSE_SHARE * n_nodes**2
        self.step = step.toarray() if self.is_dense else step
        # T keeps sqrt(degree), so this average takes no energy from the wavelets.
        self.mean = root_degree / np.linalg.norm(root_degree) / np.sqrt(n_nodes)

    def bands(self, x: Array) -> Iterator[Array]:
        """Yield each psi_j x, then the low-pass that remains, for x (n_nodes, batch).

        Powers of T would fill in, so they are never formed.
        """
        for j in range(self.n_octaves):
            smoother = x
            for _ in range(2 ** max(j - 1, 0)):
                smoother = self.step @ smoother
            yield x - smoother
            x = smoother
        yield x


def _as_weights(adjacency: Any, n_nodes: int) -> sparse.csr_array:
    """Return a checked copy of the weights, scaled so that the largest is 1."""
    matrix: Any = adjacency if sparse.issparse(adjacency) else np.asarray(adjacency)
    if matrix.shape != (n_nodes, n_nodes):
        raise ValueError(
            f"adjacency must have shape {(n_nodes, n_nodes)}, since X has {n_nodes} "
            f"columns, got {matrix.shape}. Pass a matrix, and one column of X a node."
        )
    if matrix.dtype.kind not in "biuf":
        raise ValueError(
            f"adjacency must hold real numbers, got dtype {matrix.dtype}. "
            "Convert it to float."
        )
    weights = sparse.csr_array(matrix.astype(np.float64))
    if not (np.isfinite(weights.data) & (weights.data >= 0)).all():
        raise ValueError(
            "adjacency has negative, NaN or infinite weights. Pass edge weights, not a "
            "Laplacian, with 0 where there is no edge."
        )
    weights.data /= weights.max() or 1.0
    # The slack admits a symmetric matrix that was computed in float32.
    if abs(weights - weights.T).max() > 1e-6:
        raise ValueError(
            "adjacency is not symmetric. To ignore the edges' directions, pass "
            "adjacency + adjacency.T."
        )
    return (weights + weights.T) / 2


def _with_loops_on_isolated(weights: sparse.csr_array) -> sparse.csr_array:
    """Let an isolated node keep its value, and count as a node of average degree."""
    degree = weights.sum(axis=1)
    isolated = degree == 0
    loop = 1.0 if isolated.all() else degree[~isolated].mean()
    return (weights + sparse.diags_array(loop * isolated)).tocsr()
