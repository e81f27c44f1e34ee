"""The runs of a campaign, as one table that is replaced and never changed."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from kerode._base.checks import Array
from kerode.campaigns.names import (
    FIDELITY,
    OK,
    STATUS,
    one_line,
    require_names,
    slope_names,
    without_slopes,
)
from kerode.campaigns.space import Space


@dataclass(frozen=True, eq=False)
class Runs:
    """The table has inputs, outputs and gradients, the user's notes, and the status."""

    space: Space
    outputs: list[str]  # Empty until a run has named them.
    table: pd.DataFrame

    @classmethod
    def none(cls, space: Space, outputs: list[str]) -> Self:
        table = space.frame(np.zeros((0, len(space.axes))))
        table[outputs] = np.zeros((0, len(outputs)))
        return cls(space, outputs, table.assign(**{STATUS: pd.Series(dtype=str)}))

    def __len__(self) -> int:
        return len(self.table)

    @property
    def inputs(self) -> pd.DataFrame:
        return self.table[self.space.names]

    @property
    def n_failed(self) -> int:
        return int(self.has_failed.sum())

    @property
    def has_failed(self) -> np.ndarray:
        return self.table[self.outputs].isna().all(axis=1).to_numpy(bool)

    @property
    def shares(self) -> Array:
        """Each run's cost over the truth's; 1 for all but the coarse ones."""
        if not (axis := self.space.fidelities):
            return np.ones(len(self))
        return axis.shares[axis.numbers(axis.unit(self.table[FIDELITY]))]

    @property
    def spent(self) -> int:
        """In runs of the highest fidelity, rounded up."""
        return int(np.ceil(self.shares.sum() - 1e-9))

    @property
    def truths(self) -> pd.DataFrame:
        """The outputs, with NaN in the coarse runs."""
        return self.table[self.outputs][self.shares == 1].reindex(self.table.index)

    def plus(self, more: "Runs") -> Self:
        outputs = self.outputs or more.outputs
        if not {*more.outputs} <= {*outputs}:
            raise ValueError(
                f"The campaign's outputs are {outputs}, but these runs have "
                f"{more.outputs}. Pass all their names as outputs= when it begins."
            )
        parts = [runs.table for runs in (self, more) if len(runs)] or [self.table]
        names = dict.fromkeys([*self.table, *more.table])
        order = [*(name for name in names if name != STATUS), STATUS]
        table = pd.concat(parts, ignore_index=True).reindex(columns=order)
        return replace(self, outputs=outputs, table=table)

    def only(self, is_kept: Any) -> Self:
        return replace(self, table=self.table[is_kept].reset_index(drop=True))

    def noting(self, notes: dict[str, Any]) -> Self:
        """With further columns, which no model sees."""
        require_names([*self.table.columns.drop(STATUS), *notes])
        return replace(
            self, table=self.table.join(pd.DataFrame(notes, self.table.index))
        )

    def signatures(self) -> list[tuple[str, ...]]:
        """Each run's inputs and outputs, to the digits that a spreadsheet keeps."""
        rows = self.table[self.space.names + sorted(self.outputs)].to_dict("records")
        return [
            tuple(
                f"{name}={value}" if isinstance(value, str) else f"{name}={value:.9g}"
                for name, value in row.items()
                if not pd.isna(value)
            )
            for row in rows
        ]

    def train(self, estimator: Any, outputs: list[str]) -> Any:
        """Fit ``estimator``, each output on the runs that gave it."""
        table = self.table[self.table[outputs].notna().any(axis=1)]
        y = np.ma.masked_invalid(table[outputs].to_numpy(float))
        inputs, extras = self.space.inputs, dict[str, Array]()
        x = table[inputs.names].astype(dict.fromkeys(inputs.categories, "category"))
        slopes = table.reindex(columns=slope_names(outputs, inputs.names))
        if slopes.notna().any(axis=None):
            extras["gradients"] = slopes.to_numpy(float).reshape(*y.shape, -1)
        if axis := self.space.fidelities:
            extras["fidelity"] = axis.numbers(axis.unit(table[FIDELITY]))
        estimator.fit(x, y[:, 0] if len(outputs) == 1 else y, **extras)
        estimator.target_names_ = list(outputs)  # A masked array has none.
        return estimator


def new_runs(
    space: Space, x: pd.DataFrame, y: pd.DataFrame, reason: str | None = None
) -> Runs:
    """``x`` is checked, and ``y`` holds floats. A run with no finite output failed."""
    require_names([*space.names, *y.columns])
    y = y.where(np.isfinite(y)).reset_index(drop=True)
    table = pd.concat([x.reset_index(drop=True), y], axis=1)
    outputs = without_slopes(list(y.columns), space.names)
    table[STATUS] = np.where(y[outputs].notna().any(axis=1), OK, failure(reason))
    return Runs(space, outputs, table)


def failure(reason: str | None) -> str:
    """The status of a failed run."""
    return "failed: " + one_line(reason or "no finite result")
