"""Scattering of signals on a graph, with wavelets made of diffusion steps.

With weights W and degrees D, one lazy step is T = (I + D^-1/2 W D^-1/2) / 2, and

    psi_0 = I - T,    psi_j = T^(2^(j-1)) - T^(2^j).

Departure: the step is lazy, which puts its spectrum in [0, 1]. The wavelets and the
remaining low-pass are then nonnegative and sum to I, so their squares sum to at most
I. A plain step has the eigenvalue -1 on a bipartite graph, where psi_0 would double.
"""

from collections.abc import Iterator
from itertools import product
from math import ceil
from typing import Any

import numpy as np
from scipy import sparse

from kerode.features._base import BATCH_SAMPLES, Array, BatchTransformer, as_count

MAX_OCTAVES = 16
# Above this share of nonzeros, BLAS is faster than a sparse product.
DENSE_SHARE = 0.1
# A dense product reads the whole matrix, so it needs columns to spread that over.
DENSE_BATCH_ROWS = 64


class DiffusionScattering(BatchTransformer):
    """Diffusion scattering of real signals on one graph: a row each, a node a column.

    Parameters
    ----------
    adjacency : array or sparse matrix, (n_nodes, n_nodes)
        Symmetric, nonnegative edge weights. Loops, several components and isolated
        nodes are allowed.
    n_octaves : int, default 4
        The number of wavelets. The widest takes ``2**(n_octaves - 1)`` diffusion
        steps, so each further octave doubles the time.
    order : {0, 1, 2}, default 2
        The most wavelets applied in a row. Lower orders are included.
    n_jobs : int, optional
        Threads, counted as in joblib. The result does not depend on it.
    """

    def __init__(
        self,
        adjacency: Any,
        *,
        n_octaves: int = 4,
        order: int = 2,
        n_jobs: int | None = None,
    ) -> None:
        self.adjacency = adjacency
        self.n_octaves = n_octaves
        self.order = order
        self.n_jobs = n_jobs

    def _prepare(self, n_samples: int, order: int) -> None:
        advice = "Each further octave doubles the time; 3 to 6 suit most graphs."
        self._octaves = as_count("n_octaves", self.n_octaves, 1, MAX_OCTAVES, advice)
        self._order = order
        weights = _with_loops_on_isolated(_as_weights(self.adjacency, n_samples))
        root_degree = np.sqrt(weights.sum(axis=1))
        scale = sparse.diags_array(1 / root_degree)
        step = ((sparse.eye_array(n_samples) + scale @ weights @ scale) / 2).tocsr()
        dense = step.nnz > DENSE_SHARE * n_samples**2
        self._step = step.toarray() if dense else step
        # T keeps sqrt(degree), so this average takes no energy from the wavelets.
        self._mean = root_degree / np.linalg.norm(root_degree) / np.sqrt(n_samples)
        self._batch_rows = max(
            ceil(BATCH_SAMPLES / n_samples), DENSE_BATCH_ROWS if dense else 1
        )
        self._names = [
            f"s{depth}" + "".join(f"_j{j}" for j in path)
            for depth in range(order + 1)
            for path in product(range(self._octaves), repeat=depth)
        ]

    def _scatter(self, columns: Array) -> Array:
        averages, second_order = [self._mean @ columns], []
        for envelope in self._envelopes(columns) if self._order > 0 else ():
            averages.append(self._mean @ envelope)
            if self._order > 1:
                second_order += [self._mean @ u for u in self._envelopes(envelope)]
        return np.stack(averages + second_order)

    def _envelopes(self, x: Array) -> Iterator[Array]:
        """Yield each |psi_j x|. Powers of T would fill in, so they are never formed."""
        for j in range(self._octaves):
            smoother = x
            for _ in range(2 ** max(j - 1, 0)):
                smoother = self._step @ smoother
            yield np.abs(x - smoother)
            x = smoother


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
