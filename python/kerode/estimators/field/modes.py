"""Proper orthogonal decomposition, with a Gaussian process for each mode."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kerode._base.checks import Array
from kerode._base.deadline import Deadline
from kerode.data.runs import Runs
from kerode.estimators.field.policy import Policy
from kerode.estimators.field.scalars import fit_scalars
from kerode.estimators.regressor import KerODERegressor


@dataclass(frozen=True, eq=False)
class Modes:
    """center + amplitudes(x) @ shapes, which is weights(x) @ patterns."""

    center: Array  # (n_cells,)
    shapes: Array  # (n_modes, n_cells)
    missed: Array  # (n_cells,): the std of a new snapshot's part outside the shapes.
    amplitudes: KerODERegressor  # With an output for each mode.
    widening: float  # Of the amplitudes' stds.

    @cached_property
    def patterns(self) -> Array:
        """All that depends on the position: center, missed, and the shapes."""
        return np.vstack([self.center, self.missed, self.shapes])

    def weights(self, x: Array) -> Array:
        means = [output.predictor.mean(x) for output in self.amplitudes.outputs_]
        return np.column_stack([np.ones(len(x)), np.zeros(len(x)), *means])

    def stds(self, x: Array) -> Array:
        outputs = self.amplitudes.outputs_
        stds = [output.predictor.spread(x, include_noise=True) for output in outputs]
        return self.widening * np.column_stack(stds)

    def gradients(self, x: Array) -> Array:
        outputs = self.amplitudes.outputs_
        return np.stack([output.predictor.gradient(x) for output in outputs], axis=1)


def fit_modes(
    runs: Runs, snapshots: Array, most: int, policy: Policy, deadline: Deadline
) -> tuple[Modes, Array]:
    """At most ``most`` modes, and what the other runs' modes miss of each run."""
    snapshots = completed(snapshots)
    center = snapshots.mean(axis=0)
    u, sizes, shapes = np.linalg.svd(snapshots - center, full_matrices=False)
    count = int(np.clip(np.sum(sizes > policy.least_mode * sizes[0]), 1, most))
    amplitudes = fit_scalars(
        runs,
        u[:, :count] * sizes[:count],
        deadline=deadline,
        n_layers=1,
        target_transform=None,
    )
    left_out = _left_out(u, sizes, shapes, count)
    missed = (sizes[0] or 1) * np.sqrt(np.mean(left_out**2, axis=0))
    kept = shapes[:count] * (sizes[0] > 0)  # Equal runs leave no shape to doubt.
    return Modes(center, kept, missed, amplitudes, policy.mode_widening), left_out


def _left_out(u: Array, sizes: Array, shapes: Array, count: int) -> Array:
    """What the other runs' modes cannot express of each run, over the first's size.

    With Λ the inverse of the centered runs' Gram matrix plus a ridge at the first mode
    left out, run i differs from its fit by the others by (ΛY)_i / Λ_ii.
    """
    kept = sizes > 1e-12 * sizes[0]
    if not kept.any():
        return np.zeros((1, shapes.shape[1]))
    u, sizes = u[:, kept], sizes[kept] / sizes[0]
    ridge = max(sizes[count:].max(initial=0), 1e-6) ** 2
    outside = (1 - 1 / len(u) - (u**2).sum(axis=1)).clip(0)
    diagonal = u**2 @ (1 / (sizes**2 + ridge)) + outside / ridge
    return (u * sizes / (sizes**2 + ridge) / diagonal[:, None]) @ shapes[kept]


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
