"""Many rows as few: near rows that a model errs alike on count as replicates."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from kerode._base.checks import Array
from kerode.model import by_chunks
from kerode.predictors.posterior import Posterior
from kerode.tuning.data import Data
from kerode.tuning.job import Job

_GROWTH = 3  # Of the number of cells, and the fewest rows that one must stand for.
_CHUNK_ROWS = 2**14


def pooled(job: Job, earlier: Posterior) -> Job:
    """The job on the fewest cells within which the ``earlier`` fit's error is even.

    It stays as it is if there are none, as when many inputs matter.
    """
    inputs, n_cells = earlier.model.input_map, job.policy.round_rows
    while _GROWTH * n_cells <= len(job.data):
        seeds = job.on(n_cells).data.x
        tree = KDTree(inputs(seeds))
        tested = seeds[:: max(n_cells // job.policy.n_probes, 1)]
        nearest = seeds[np.ravel(tree.query(inputs(tested), [2])[1])]
        if _unevenness(earlier, tested, nearest) < job.policy.cell_unevenness:
            return replace(job, data=_in_cells(job, earlier, tree))
        n_cells *= _GROWTH
    return job


def _unevenness(posterior: Posterior, a: Array, b: Array) -> float:
    """The variance of f(a) - f(b), over that of f(a)."""
    own, others = (posterior.spread(x).variance.sum() for x in (a, b))
    return float((own + others - 2 * posterior.covariance(a, b).trace()) / own)


def _in_cells(job: Job, earlier: Posterior, seeds: KDTree) -> Data:
    """A cell's target is the model at its center, plus the mean miss of its rows.

    Misses are averaged, and not targets, so that the response may curve within a cell.
    """
    data, model = job.data, earlier.model

    def levels(x: Array) -> Array:
        job.deadline.check()
        return (model.predict(x) - data.shift) / data.scale

    def places(x: Array) -> Array:
        job.deadline.check()
        return np.asarray(seeds.query(model.input_map(x))[1], float)

    cells = np.unique(by_chunks(places, data.x, _CHUNK_ROWS), return_inverse=True)[1]
    total: Callable[[Array], Any] = partial(np.bincount, cells)
    misses = data.y - by_chunks(levels, data.x, _CHUNK_ROWS)
    weights = total(data.weights)
    *columns, means = (total(data.weights * v) / weights for v in (*data.x.T, misses))
    centers = np.column_stack(columns)
    return replace(
        data,
        x=centers,
        y=levels(centers) + means,
        weights=weights,
        scatter=total(data.scatter + data.weights * (misses - means[cells]) ** 2),
        counts=total(data.counts),
    )
