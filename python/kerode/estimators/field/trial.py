"""The runs that are held out, and a model's error on them."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from kerode._base.checks import Array
from kerode.estimators.field.front import Front
from kerode.estimators.field.mesh import Mesh
from kerode.estimators.field.policy import Policy
from kerode.model import Model


class Runs(NamedTuple):
    x: Array
    snapshots: Array


@dataclass(frozen=True, eq=False)
class Trial:
    """Runs to train on and runs to judge by, on a sample of the cells."""

    train: Runs
    test: Runs
    points: Array
    cells: np.ndarray

    @classmethod
    def of(cls, runs: Runs, held: np.ndarray, cells: np.ndarray, mesh: Mesh) -> Self:
        x, values = runs.x, runs.snapshots[:, cells]
        train, test = Runs(x[~held], values[~held]), Runs(x[held], values[held])
        return cls(train, test, mesh.points[cells], cells)

    def error(self, predicted: Array) -> float:
        return float(np.sqrt(np.nanmean((predicted - self.test.snapshots) ** 2)))

    def flow_error(self, model: Model) -> float:
        return self.error(Front(model, self.train.x).mean(self.test.x, self.points))


def held_out(x: Array, policy: Policy) -> np.ndarray:
    """Which runs to judge by: spread over the design, with all their repeats.

    Runs that alone hold a column's least or greatest value stay in training, since a
    model without them would be judged on extrapolation.
    """
    distinct, groups = np.unique(x, axis=0, return_inverse=True)
    if len(distinct) < 3:
        return np.zeros(len(x), dtype=bool)
    ends = np.concatenate([distinct.argmin(axis=0), distinct.argmax(axis=0)])
    everyone = np.arange(len(distinct))
    count = min(round(policy.held_out_share * len(distinct)), policy.max_held_out)
    inner = np.setdiff1d(everyone, ends)
    eligible = inner if len(inner) >= count else everyone
    places = (np.arange(count) + 0.5) * len(eligible) / count
    return np.isin(groups.ravel(), eligible[places.astype(int)])
