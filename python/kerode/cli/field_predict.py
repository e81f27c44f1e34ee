"""What `predict` and `plot` do for a field."""

import re
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kerode._base.checks import Array, require_memory
from kerode._base.files import atomic_write
from kerode.cli.terminal import note
from kerode.data.fitted import as_queries, trusted_range
from kerode.tables import MAX_COLUMNS, TableOptions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from kerode.estimators.field import FieldRegressor
    from kerode.tables.reader import Table

_FLOATS_A_CELL = 16  # On a value's way to text.


def is_array_output(output: Path | None) -> bool:
    return output is not None and output.suffix.lower() in (".npy", ".npz")


class FieldColumns:
    """A field on one mesh, as an estimator with a named output for each cell."""

    def __init__(
        self, field: "FieldRegressor", mesh: Path | None, reading: TableOptions
    ) -> None:
        from kerode.tables.positions import read_coordinates

        self.field = field
        axes = field.coordinate_names_ or ()
        self._points = (
            read_coordinates(mesh, reading, None, note, axes) if mesh else None
        )
        self.target_names_ = _cell_names(field, self._points)
        self.n_outputs_ = len(self.target_names_)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.field, name)

    def predict(self, x: Any, return_std: bool, include_noise: bool) -> Any:
        if not include_noise:
            raise ValueError("--no-noise does not go with a field, which has no noise.")
        remedy = "Write an array with -o NAME.npy, or predict fewer runs."
        if self.n_outputs_ > MAX_COLUMNS:
            raise ValueError(f"A table holds at most {MAX_COLUMNS:,} cells. {remedy}")
        require_memory(_FLOATS_A_CELL * len(x) * self.n_outputs_, "This table", remedy)
        return self.field.predict(x, return_std, coordinates=self._points)

    def predict_interval(self, x: Any, level: float, **_: bool) -> tuple[Array, Array]:
        return self.field.predict_interval(x, level, coordinates=self._points)

    def predict_gradient(self, x: Any) -> Array:
        return self.field.predict_gradient(x, coordinates=self._points)

    def is_own_array(self, path: Path) -> bool:
        """A .npy file has no room for a mark, so one of a prediction's form passes."""
        with suppress(ValueError):
            found = np.lib.format.open_memmap(path, mode="r")
            is_seen = len(found) == self.field.n_samples_  # The training snapshots.
            return found.shape[1:] == (self.n_outputs_,) and not is_seen
        return False

    def write_arrays(
        self,
        output: Path,
        x: Array,
        *,
        std: bool,
        level: float | None,
        gradient: bool,
    ) -> None:
        """A .npy holds the mean, and a .npz whatever else was asked too."""
        is_single = output.suffix.lower() == ".npy"
        if is_single and (std or level or gradient):
            raise ValueError("A .npy file holds only the mean. Name a .npz for more.")
        queries = as_queries(self.field, x)
        found: Any = self.field.predict(queries, std, coordinates=self._points)
        arrays = {"mean": found[0], "std": found[1]} if std else {"mean": found}
        if level:
            arrays["low"], arrays["high"] = self.predict_interval(queries, level)
        if gradient:
            arrays["gradient"] = self.predict_gradient(queries)
        with atomic_write(output) as temporary, temporary.open("wb") as file:
            np.save(file, found) if is_single else np.savez(file, **arrays)


def all_inputs(field: Any, table: "Table", columns: dict[int, Any]) -> Array:
    from kerode.tables.runs import inputs_in

    (rows,) = table.chunks(whole=True)
    x, (low, high) = inputs_in(table, rows, columns), trusted_range(field)
    if n_outside := ((x < low) | (x > high)).any(axis=1).sum():
        note(f"{n_outside:,} of {len(x):,} rows lie outside the training range.")
    return x


def _cell_names(field: "FieldRegressor", points: Array | None) -> list[str]:
    own = field.target_names_
    if own and points is None:
        return list(own)
    stem = re.split(r"[-+_ (\[=]|\d*[.,]\d|\d+$", own[0])[0] if own else ""
    points = field.coordinates_ if points is None else points
    places = [] if points is None else points.tolist()
    labels = ["_".join(f"{value:.10g}" for value in place) for place in places]
    if not labels or len({*labels}) < len(labels):
        labels = [str(i + 1) for i in range(len(labels) or len(field.seen_cells_))]
    return [f"{stem or field.field_name_ or 'field'}_{label}" for label in labels]


def picture(
    field: "FieldRegressor",
    path: Path | None,
    reading: TableOptions,
    inputs: list[str] | None,
    snapshots: Path | None,
    files: str | None,
) -> "Figure":
    """With the true field: from the table's columns, ``snapshots`` or ``files``."""
    from kerode.plots import field as draw
    from kerode.tables.fields import read_field_runs, read_snapshots
    from kerode.tables.for_model import read_tested_runs

    if path is None:
        if snapshots or files:
            raise ValueError("--field and --files need a table, after the model.")
        return draw(field)
    if files:
        found = read_field_runs(
            path,
            str(snapshots or field.field_name_),
            files=files,
            coordinates=field.coordinate_names_,
            inputs=inputs or field.schema_.names,
            **asdict(reading),
            notify=note,
        )
        found = found.take(~found.inputs.has_failed)
        X = found.X.set_axis(field.schema_.names, axis=1)
        return draw(field, X, found.y, coordinates=found.coordinates)
    schema = replace(field.schema_, outputs=[]) if snapshots else field.schema_
    runs = read_tested_runs(
        path, reading, replace(schema, failure_codes=()), inputs, note
    )
    truth = read_snapshots(snapshots, path, len(runs)) if snapshots else runs.values
    if not truth.size:
        note("Showing predictions alone. --field NAME.npy or --files adds the truth.")
    return draw(field, as_queries(field, runs.x), truth if truth.size else None)
