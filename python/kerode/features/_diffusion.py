"""Scattering of signals on a graph, with wavelets made of diffusion steps."""

from collections.abc import Iterator
from itertools import islice, product
from math import ceil
from typing import Any

import numpy as np

from kerode.features._base import BATCH_SAMPLES, Array, FixedTransformer
from kerode.features._graph import Diffusion

# A dense product reads the whole matrix, so it needs columns to spread that over.
DENSE_BATCH_ROWS = 64


class DiffusionScattering(FixedTransformer):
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
        self._order = order
        self._diffusion = graph = Diffusion(self.adjacency, n_samples, self.n_octaves)
        self._batch_rows = max(
            ceil(BATCH_SAMPLES / n_samples), DENSE_BATCH_ROWS if graph.is_dense else 1
        )
        self._names = [
            f"s{depth}" + "".join(f"_j{j}" for j in path)
            for depth in range(order + 1)
            for path in product(range(graph.n_octaves), repeat=depth)
        ]

    def _scatter(self, columns: Array) -> Array:
        mean = self._diffusion.mean
        averages, second_order = [mean @ columns], []
        for envelope in self._envelopes(columns) if self._order > 0 else ():
            averages.append(mean @ envelope)
            if self._order > 1:
                second_order += [mean @ u for u in self._envelopes(envelope)]
        return np.stack(averages + second_order)

    def _envelopes(self, x: Array) -> Iterator[Array]:
        """Each |psi_j x|."""
        return map(np.abs, islice(self._diffusion.bands(x), self._diffusion.n_octaves))
