"""Proper orthogonal decomposition, with a Gaussian process for each mode."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from kerode._base.checks import Array
from kerode._base.deadline import Deadline
from kerode.estimators.field.mesh import Mesh
from kerode.estimators.field.policy import Policy
from kerode.estimators.regressor import KerODERegressor


@dataclass(frozen=True, eq=False)
class Modes:
    """center + amplitudes(x) @ shapes."""

    center: Array  # (n_cells,)
    shapes: Array  # (n_modes, n_cells)
    missed: Array  # (n_cells,): the std of a new snapshot's part outside the shapes.
    amplitudes: KerODERegressor  # With an output for each mode.
    widening: float  # Of the amplitudes' stds.

    def mean(self, x: Array) -> Array:
        return self.center + np.asarray(self.amplitudes.predict(x)) @ self.shapes

    def variance(self, x: Array) -> Array:
        stds = self.widening * self.amplitudes.predict(x, return_std=True)[1]
        return stds**2 @ self.shapes**2 + self.missed**2

    def gradient(self, x: Array) -> Array:
        return self.shapes.T @ self.amplitudes.predict_gradient(x)

    def moved(self, mesh: Mesh, points: Array) -> Self:
        """The same modes, interpolated from ``mesh`` to ``points``."""
        rows = np.vstack([self.center, self.missed, self.shapes])
        rows = mesh.interpolate(rows, points)
        return replace(self, center=rows[0], missed=rows[1], shapes=rows[2:])


def fit_modes(
    x: Array,
    snapshots: Array,
    most: int,
    policy: Policy,
    deadline: Deadline,
    on_interrupt: Callable[[], None],
) -> Modes:
    """At most ``most`` modes. After Ctrl-C their amplitudes are the best so far."""
    snapshots = completed(snapshots)
    center = snapshots.mean(axis=0)
    u, sizes, shapes = np.linalg.svd(snapshots - center, full_matrices=False)
    count = int(np.clip(np.sum(sizes > policy.least_mode * sizes[0]), 1, most))
    seconds = max(deadline.seconds_left, 1e-3)
    amplitudes = KerODERegressor(
        failure_codes=(),
        n_layers=1,
        target_transform=None,
        max_time=seconds if np.isfinite(seconds) else None,
    )
    with warnings.catch_warnings(action="ignore"):  # They would speak of modes as y.
        try:
            amplitudes.fit(x, u[:, :count] * sizes[:count])
        except KeyboardInterrupt:
            if not amplitudes.__sklearn_is_fitted__():
                raise
            on_interrupt()
    missed = _missed(u, sizes, shapes, count)
    kept = shapes[:count] * (sizes[0] > 0)  # Equal runs leave no shape to doubt.
    return Modes(center, kept, missed, amplitudes, policy.mode_widening)


def _missed(u: Array, sizes: Array, shapes: Array, count: int) -> Array:
    """At each cell, the RMS of what the other runs' modes cannot express of a run.

    With Λ the inverse of the centered runs' Gram matrix plus a ridge at the first mode
    left out, run i differs from its fit by the others by (ΛY)_i / Λ_ii.
    """
    kept = sizes > 1e-12 * sizes[0]
    if not kept.any():
        return np.zeros(shapes.shape[1])
    scale, u, sizes = sizes[0], u[:, kept], sizes[kept] / sizes[0]
    ridge = max(sizes[count:].max(initial=0), 1e-6) ** 2
    outside = (1 - 1 / len(u) - (u**2).sum(axis=1)).clip(0)
    diagonal = u**2 @ (1 / (sizes**2 + ridge)) + outside / ridge
    left_out = (u * sizes / (sizes**2 + ridge) / diagonal[:, None]) @ shapes[kept]
    return scale * np.sqrt(np.mean(left_out**2, axis=0))


def completed(snapshots: Array) -> Array:
    """Gaps filled so that the rank is low, by reweighted least squares.

    Each sweep predicts a run's gaps from the other runs at those cells, with weights
    that fit the run's other cells. A cell that no run has gets the overall mean.
    """
    gaps: Any = np.isnan(snapshots)
    if not gaps.any():
        return snapshots
    means = np.ma.array(snapshots, mask=gaps).mean(axis=0).filled(np.nanmean(snapshots))
    filled = np.where(gaps, 0.0, snapshots - means)
    scale = np.abs(filled).max() or 1.0
    filled /= scale
    holes = [(run, np.flatnonzero(row)) for run, row in enumerate(gaps) if row.any()]
    for ridge in np.geomspace(1e-1, 1e-9, 40):
        centered = filled - filled.mean(axis=0)
        gram = centered @ centered.T
        gram /= np.trace(gram) or 1.0
        # The constant costs nothing, so each cell's mean is free.
        precision = np.linalg.inv(gram + 1e3 + ridge * np.eye(len(gram)))
        for run, cells in holes * 3:
            filled[run, cells] -= (
                precision[run] @ filled[:, cells] / precision[run, run]
            )
    return means + scale * filled
