"""A flow over inputs and position, with error bars measured on held-out runs."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree
from scipy.special import ndtri

from kerode._base.checks import Array
from kerode.estimators.field.policy import Policy
from kerode.estimators.field.trial import Trial
from kerode.model import Model


@dataclass(frozen=True, eq=False)
class Front:
    """A new run's front may be out of place by ``slip``, and any value by ``floor``.

    Both are stds at the distance ``gap`` from the nearest run, and grow beyond it.
    """

    model: Model  # Of (inputs, position).
    runs: Array  # The inputs that it was trained on.
    gap: float = 1.0
    slip: float = 0.0  # In stds of each coordinate.
    floor: float = 0.0
    widening: float = 1.0

    def doubt(self, rows: Array, growth: Array) -> tuple[Array, Array]:
        """Each value's change with a slip along each axis, and the std of the rest.

        What a slip changes alike in both directions, as at a peak, is of the rest.
        """
        ahead, behind = self.slipped(rows, growth)
        rest = (self.floor * growth) ** 2 + np.sum((ahead + behind) ** 2, axis=0) / 4
        return self.widening * (ahead - behind) / 2, self.widening * np.sqrt(rest)

    def slipped(self, rows: Array, growth: Array) -> Array:
        """The changes when the field slips either way along each axis, (2, axes, n)."""
        inputs, here = self.model.input_map, self.model.predict(rows)
        axes = [j for j in range(-self._dimension, 0) if self._rates[j] > 1e-5]
        changes = np.empty((2, len(axes), len(rows)))
        for place, j in enumerate(axes):
            t = (rows[:, j] - inputs.shift[j]) / inputs.scale[j]
            step = (
                self.slip * growth * inputs.scale[j] * np.hypot(1, inputs.bend[j] * t)
            )
            for side, sign in enumerate((1, -1)):
                moved = rows.copy()
                moved[:, j] += sign * step
                changes[side, place] = self.model.predict(moved) - here
        return changes

    def growth(self, x: Array) -> Array:
        """It is not 0 at a run, because the flow does not interpolate."""
        return np.sqrt((1 + (self.distances(x) / self.gap) ** 3) / 2)

    def distances(self, x: Array) -> Array:
        """To the nearest run, in the flow's length scales."""
        return np.asarray(KDTree(self._scaled(self.runs)).query(self._scaled(x))[0])

    def _scaled(self, x: Array) -> Array:
        rows = np.hstack([x, np.zeros((len(x), self._dimension))])
        return (self.model.input_map.bent(rows) * self._rates)[:, : -self._dimension]

    @property
    def _dimension(self) -> int:
        return self.model.n_features - self.runs.shape[1]

    @property
    def _rates(self) -> Array:
        return np.linalg.norm(self.model.input_map.matrix, axis=1)


def calibrated(
    front: Front, trial: Trial, errors: Array, policy: Policy
) -> tuple[Front, Array]:
    """Error bars from the ``errors`` of unseen runs, and those errors' stds.

    Each slip and floor is widened until its intervals hold their share of all cells,
    and of those near a front. The best interval score then decides.
    """
    x, rows, sizes = trial.test.x, trial.rows, np.abs(errors)
    front = replace(front, gap=float(front.distances(x).mean()) or 1.0)
    zones = [zone for zone in trial.front_zones(policy) if zone.any()]
    growth, n_stds = front.growth(x)[trial.owners], ndtri((1 + policy.level) / 2)
    typical = max(float(np.median(sizes)), 1e-12 * front.model.output_scale)
    best, stds = np.inf, growth
    for slip in np.geomspace(1e-4, 0.3, 11).tolist():
        changes = replace(front, slip=slip).slipped(rows, growth)
        slipped = np.sum(changes**2, axis=(0, 1)) / 2
        for floor in (typical * np.geomspace(0.5, 16, 11)).tolist():
            reach = n_stds * np.sqrt((floor * growth) ** 2 + slipped)
            needs = sizes / reach
            at_fronts = [np.quantile(needs[zone], policy.front_level) for zone in zones]
            widening = float(max(1.0, np.quantile(needs, policy.level), *at_fronts))
            beyond = (sizes - widening * reach).clip(0)
            score = np.mean(widening * reach + beyond / (1 - policy.level))
            if score < best:
                best, stds = score, widening * reach / n_stds
                front = replace(front, slip=slip, floor=floor, widening=widening)
    return front, stds
