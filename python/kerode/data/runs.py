"""The runs of a simulator. Every route into a fit builds these once."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from kerode._base.checks import Array, listed_rows
from kerode.data.inputs import Levels
from kerode.data.names import OK, REGIME, STATUS, failure, gradient_name
from kerode.data.schema import Schema
from kerode.data.screening import are_no_results

_BY_ROW = (
    *("x", "values", "rows", "weights", "gradients"),
    *("noise_stds", "ranks", "regimes", "reasons"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Runs:
    """A table of runs, as ``read_runs`` gives it. Failed runs stay in it.

    An estimator's ``fit`` takes it whole, with any gradients, coarse runs, stated noise
    and declared ranges. ``X`` and ``y`` are the plain inputs and results.
    """

    schema: Schema
    x: Array  # (n, d), with the number of each level.
    values: Array  # (n, q), with NaN where a run gave no result.
    rows: np.ndarray  # What a message calls each run: in a file, its row.
    weights: Array | None = None  # (n, q). A value of weight 0 is not even a failure.
    gradients: Array | None = None  # (n, q, d), with NaN where unknown.
    noise_stds: Array | None = None  # (n, q)
    ranks: np.ndarray | None = None  # Of the fidelities: 0 for the truth, then -1, ...
    regimes: np.ndarray | None = None  # Labels, with None where unknown.
    reasons: np.ndarray | None = None  # Each run's status, or "".
    notes: dict[str, np.ndarray] = field(default_factory=dict)  # No model sees them.

    def __len__(self) -> int:
        return len(self.x)

    def __repr__(self) -> str:
        inputs, outputs = self.schema.names, self.schema.outputs
        return f"Runs({len(self)} of {inputs} → {outputs}, {self.n_failed} failed)"

    @property
    def X(self) -> pd.DataFrame:
        """The inputs, of the runs at the highest fidelity."""
        return self.schema.frame(self.x[self.is_fine])

    @property
    def y(self) -> Any:
        """Their results, NaN where a run gave none: a Series, or a DataFrame."""
        results = self._results[self.is_fine].reset_index(drop=True)
        return results.iloc[:, 0] if results.shape[1] == 1 else results

    @cached_property
    def table(self) -> pd.DataFrame:
        """Every column, with the status last."""
        schema, kinds = self.schema, self.schema.inputs.items()
        columns = {n: kind.decoded(self.x[:, j]) for j, (n, kind) in enumerate(kinds)}
        if schema.fidelity and self.ranks is not None:
            columns[schema.fidelity.column] = schema.fidelity.decoded(self.ranks - 1)
        columns |= {str(name): column for name, column in self._results.items()}
        if self.gradients is not None:
            for k, j in np.argwhere(~np.isnan(self.gradients).all(axis=0)):
                name = gradient_name(schema.outputs[k], schema.names[j])
                columns[name] = self.gradients[:, k, j]
        if self.noise_stds is not None:
            columns |= dict(zip(schema.noise, self.noise_stds.T, strict=False))
        if self.regimes is not None:
            columns[schema.regime or REGIME] = self.regimes
        return pd.DataFrame(columns | self.notes | {STATUS: self.status})

    @property
    def status(self) -> list[str]:
        given = [""] * len(self) if self.reasons is None else self.reasons
        return [
            failure(None) if has_failed and text in ("", OK) else text or OK
            for text, has_failed in zip(given, self.has_failed, strict=True)
        ]

    @property
    def has_failed(self) -> np.ndarray:
        return np.asarray(np.isnan(self.values).all(axis=1))

    @property
    def n_failed(self) -> int:
        return int(self.has_failed.sum())

    @property
    def unseen(self) -> list[str]:
        """The outputs that no run has given."""
        pairs = zip(self.schema.outputs, self.values.T, strict=True)
        return [name for name, values in pairs if np.isnan(values).all()]

    @property
    def is_fine(self) -> np.ndarray:
        return np.ones(len(self), bool) if self.ranks is None else self.ranks == 0

    @property
    def truths(self) -> pd.DataFrame:
        """The outputs, with NaN in the coarse runs."""
        values = np.where(self.is_fine[:, None], self.values, np.nan)
        return pd.DataFrame(values, columns=self.schema.outputs)

    @property
    def counted(self) -> Array:
        """Each value's weight, which is 0 where there is none, (n, q)."""
        weights = 1.0 if self.weights is None else self.weights
        return np.where(np.isnan(self.values), 0.0, weights)

    def take(self, rows: np.ndarray) -> Self:
        parts = {name: getattr(self, name) for name in _BY_ROW}
        taken: dict[str, Any] = {k: v[rows] for k, v in parts.items() if v is not None}
        notes = {name: cells[rows] for name, cells in self.notes.items()}
        return replace(self, **taken, notes=notes)

    def of_outputs(self, names: list[str]) -> Self:
        places = [self.schema.outputs.index(name) for name in names]
        parts = {
            name: getattr(self, name)
            for name in ("values", "weights", "gradients", "noise_stds")
        }
        kept: dict[str, Any] = {
            k: v[:, places] for k, v in parts.items() if v is not None
        }
        return replace(self, schema=replace(self.schema, outputs=names), **kept)

    def screened(self, notify: Callable[[str], None]) -> Self:
        """With each failure code taken out, and kept in its run's status."""
        codes, values = self.schema.failure_codes, self.values.copy()
        if codes == () or self.schema.classes:
            return self
        reasons = np.full(len(self), "", object)
        reasons[:] = "" if self.reasons is None else self.reasons
        # Each fidelity alone, since a coarse model may have other units.
        ranks = np.zeros(len(self)) if self.ranks is None else self.ranks
        groups = [np.flatnonzero(ranks == rank) for rank in np.unique(ranks)]
        for name, own, weights in zip(
            self.schema.outputs, values.T, self.counted.T, strict=True
        ):
            is_code = np.zeros(len(self), bool)
            for rows in (rows[weights[rows] > 0] for rows in groups):
                is_code[rows] = are_no_results(own[rows], codes)
            if is_code.any():
                notify(
                    f"{name!r} is {own[is_code][0]:g} or the like in "
                    f"{listed_rows(self.rows[is_code])}, which marks a failed run. If "
                    "those are results, pass failure_codes=() or --failure-codes none."
                )
                was, own[is_code] = own[is_code], np.nan
                for row, code in zip(np.flatnonzero(is_code), was, strict=True):
                    if np.isnan(values[row]).all():
                        reasons[row] = failure(f"{name} = {code:g}, a failure code")
        schema = replace(self.schema, failure_codes=())
        return replace(self, schema=schema, values=values, reasons=reasons)

    def with_known_levels(self) -> Self:
        """With only the levels and fidelities at which some run has succeeded."""
        works, x = self.counted.any(axis=1), self.x.copy()
        inputs, is_kept = dict(self.schema.inputs), np.ones(len(self), bool)
        for j, levels in self.schema.categories.items():
            seen = np.unique(x[works, j])
            is_kept &= np.isin(x[:, j], seen)
            x[:, j] = np.searchsorted(seen, x[:, j])
            inputs[self.schema.names[j]] = Levels(tuple(levels[int(i)] for i in seen))
        ranks, fidelity = self.ranks, self.schema.fidelity
        if fidelity and ranks is not None:
            seen = np.union1d(ranks[works], [0])
            is_kept &= np.isin(ranks, seen)
            ranks = np.searchsorted(seen, ranks) + 1 - len(seen)
            levels = [fidelity.levels[rank - 1] for rank in seen]
            fidelity = replace(fidelity, levels=tuple(levels), costs=())
        schema = replace(self.schema, inputs=inputs, fidelity=fidelity)
        known = replace(self, schema=schema, x=x, ranks=ranks)
        return known if is_kept.all() else known.take(is_kept)

    @property
    def _results(self) -> pd.DataFrame:
        results = pd.DataFrame(self.values, columns=self.schema.outputs)
        if classes := self.schema.classes:
            return results.map(lambda code: classes.levels[int(code)], "ignore")
        return results
