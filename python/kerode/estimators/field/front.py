"""A flow over inputs and position, with error bars measured on held-out runs."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.spatial import KDTree
from scipy.special import ndtri

from kerode._base.checks import Array
from kerode.estimators.field.mesh import Mesh, paired
from kerode.estimators.field.policy import Policy
from kerode.model import Model

_PAIRS_AT_ONCE = 2**16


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

    def mean(self, x: Array, points: Array) -> Array:
        parts = [self.model.predict(paired(part, points)) for part in _few(x, points)]
        return np.concatenate(parts).reshape(len(x), len(points))

    def gradient(self, x: Array, points: Array) -> Array:
        parts = [
            self.model.predict_gradient(paired(part, points))[:, : x.shape[1]]
            for part in _few(x, points)
        ]
        return np.concatenate(parts).reshape(len(x), len(points), -1)

    def variance(self, x: Array, points: Array) -> Array:
        floors = self.floor * self.growth(x)[:, None]
        return self.widening**2 * (floors**2 + self.slipped(x, points))

    def slipped(self, x: Array, points: Array) -> Array:
        """The mean squared change of each value when the field slips either way."""
        parts, d = [], x.shape[1]
        for part in _few(x, points):
            rows = paired(part, points)
            slips = self.slip * np.repeat(self.growth(part), len(points))
            here, total = self.model.predict(rows), np.zeros(len(rows))
            varying = np.flatnonzero(self._rates[d:] > 1e-5)
            for column, sign in product(d + varying, (-1, 1)):
                moved = rows.copy()
                moved[:, column] += sign * slips * self.model.input_map.scale[column]
                total += (self.model.predict(moved) - here) ** 2 / 2
            parts.append(total)
        return np.concatenate(parts).reshape(len(x), len(points))

    def growth(self, x: Array) -> Array:
        """It is not 0 at a run, because the flow does not interpolate."""
        return np.sqrt((1 + (self.distances(x) / self.gap) ** 3) / 2)

    def distances(self, x: Array) -> Array:
        """To the nearest run, in the flow's length scales."""
        lengths = self.model.input_map.length_scale[: x.shape[1]]
        return np.asarray(KDTree(self.runs / lengths).query(x / lengths)[0])

    @property
    def _rates(self) -> Array:
        return np.linalg.norm(self.model.input_map.matrix, axis=1)


def calibrated(
    front: Front,
    x: Array,
    points: Array,
    errors: Array,
    zones: list[np.ndarray],
    policy: Policy,
) -> Front:
    """Error bars from the ``errors`` of unseen runs.

    Each slip and floor is widened until its intervals hold their share of all cells,
    and of each of the ``zones`` near a front. The best interval score then decides.
    """
    front = replace(front, gap=float(front.distances(x).mean()) or 1.0)
    seen, n_stds = ~np.isnan(errors), ndtri((1 + policy.level) / 2)
    sizes = np.abs(errors[seen])
    zones = [zone[seen] for zone in zones if zone[seen].any()]
    growth = np.broadcast_to(front.growth(x)[:, None], seen.shape)[seen]
    typical = max(float(np.median(sizes)), 1e-12 * front.model.output_scale)
    best = np.inf
    for slip in np.geomspace(1e-4, 0.3, 11).tolist():
        slipped = replace(front, slip=slip).slipped(x, points)[seen]
        for floor in (typical * np.geomspace(0.5, 16, 11)).tolist():
            reach = n_stds * np.sqrt((floor * growth) ** 2 + slipped)
            needs = sizes / reach
            at_fronts = [np.quantile(needs[zone], policy.front_level) for zone in zones]
            widening = float(max(1.0, np.quantile(needs, policy.level), *at_fronts))
            beyond = (sizes - widening * reach).clip(0)
            score = np.mean(widening * reach + beyond / (1 - policy.level))
            if score < best:
                best = score
                front = replace(front, slip=slip, floor=floor, widening=widening)
    return front


def front_zones(
    snapshots: Array, mesh: Mesh, cells: np.ndarray, policy: Policy
) -> list[np.ndarray]:
    """Which ``cells`` of each run are near a front, by two measures.

    A fixed share of all cells suits a wide front, but drowns the few beside a jump.
    """
    rough, beside = [], []
    for snapshot in snapshots:
        own = mesh.roughness(snapshot)
        is_steep = own > policy.steep_share * own.max()
        rough.append(own[cells])
        beside.append(is_steep[mesh.neighbours[cells]].any(axis=1))
    least = np.quantile(rough, 1 - policy.front_share)
    return [np.array(rough) >= least, np.array(beside)]


def _few(x: Array, points: Array) -> list[Array]:
    size = max(_PAIRS_AT_ONCE // len(points), 1)
    return [x[start : start + size] for start in range(0, len(x), size)]
