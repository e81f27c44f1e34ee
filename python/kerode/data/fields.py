"""The runs of a simulator whose result is a curve or a field."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from kerode._base.checks import Array
from kerode.data.runs import Runs


class Labels(NamedTuple):
    """What the user calls a field and its parts, as far as that is known."""

    name: str | None = None
    axes: list[str] | None = None
    cells: list[str] | None = None
    on_cells: bool = False  # Whether a mesh file held it as cell data.


@dataclass(frozen=True, eq=False, repr=False)
class FieldRuns:
    """As ``read_field_runs`` gives them. ``FieldRegressor.fit`` takes them whole.

    On one mesh, ``y`` is (n, n_cells) and ``coordinates`` (n_cells, dimension) or None.
    Otherwise both are lists, with an array for each run. A failed run has no value.
    """

    inputs: Runs  # Whose one output is NaN where a run failed.
    y: Array | list[Array]
    coordinates: Array | list[Array] | None
    labels: Labels

    @classmethod
    def of(
        cls,
        inputs: Runs,
        y: Array | list[Array],
        coordinates: Array | list[Array] | None,
        labels: Labels,
    ) -> Self:
        """Whatever results ``inputs`` has are left behind."""
        ran = np.array([[np.nan if np.isnan(own).all() else 0.0] for own in y])
        schema = replace(
            inputs.schema, outputs=["y"], fidelity=None, noise=(), regime=None
        )
        return cls(Runs(schema, inputs.x, ran, inputs.rows), y, coordinates, labels)

    def __len__(self) -> int:
        return len(self.inputs)

    def __repr__(self) -> str:
        names, n_failed = self.inputs.schema.names, self.inputs.n_failed
        return f"FieldRuns({len(self)} of {names}, {n_failed} failed)"

    @property
    def X(self) -> pd.DataFrame:
        return self.inputs.X

    def points_of(self, run: int) -> Array | None:
        points = self.coordinates
        return points[run] if isinstance(points, list) else points

    def take(self, rows: np.ndarray) -> Self:
        rows, y, points = np.arange(len(self))[rows], self.y, self.coordinates
        return replace(
            self,
            inputs=self.inputs.take(rows),
            y=[y[i] for i in rows] if isinstance(y, list) else y[rows],
            coordinates=[points[i] for i in rows]
            if isinstance(points, list)
            else points,
        )
