"""The runs of a campaign, as one table that is replaced and never changed."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from kerode._checks import Array
from kerode.campaigns.names import (
    FIDELITY,
    OK,
    STATUS,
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
        return int(self.table[self.outputs].isna().all(axis=1).sum())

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
    """The status of a failed run: one short line that any reader takes as one cell."""
    text = " ".join((reason or "no finite result").split())
    text = "".join(c if c.isprintable() else "?" for c in text[:300])
    # The table reader takes (1 2 3) for a vector of three cells.
    return "failed: " + text.translate(str.maketrans('()"', "[]'"))
