"""`predict --mesh`: a field's mean and std, written onto a solver's mesh."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kerode._base.checks import Array
from kerode.cli.outputs import require_output
from kerode.cli.terminal import note
from kerode.data.fitted import as_queries, input_names
from kerode.data.names import gradient_name, name_key
from kerode.tables.meshes import AXES, WRITTEN, MeshFile, varying_axes

if TYPE_CHECKING:
    from kerode.estimators.field import FieldRegressor

_ROW = "{row}"


def write_meshes(
    field: "FieldRegressor",
    x: Array,
    template: Path,
    output: Path | None,
    *,
    level: float | None,
    gradient: bool,
    force: bool,
) -> None:
    """One for each row of ``x``, counted from 1."""
    if output is None or output.suffix.lower() not in WRITTEN:
        raise ValueError("--mesh needs an --output that ends in .vtu or .vtk.")
    if len(x) > 1 and _ROW not in str(output):
        example = output.with_stem(f"{output.stem}_{_ROW}")
        raise ValueError(f"Each of the {len(x):,} rows needs a file: -o '{example}'.")
    paths = [Path(str(output).replace(_ROW, str(i + 1))) for i in range(len(x))]
    for path in paths:
        require_output(path, _is_prediction, force, template)
    mesh, on_cells = MeshFile(template), field.labels_.on_cells
    places, name = mesh.places(on_cells), field.field_name_ or "field"
    points = places[:, [*map(AXES.index, _axes(field, places, template))]]
    _note_outside(field, points, template)
    for row, path in zip(x[:, None], paths, strict=True):
        queries = as_queries(field, row)
        mean, std = field.predict(queries, True, coordinates=points)
        added = {f"{name}_pred": mean[0], f"{name}_std": std[0]}
        if level:
            low, high = field.predict_interval(queries, level, coordinates=points)
            added |= {f"{name}_low": low[0], f"{name}_high": high[0]}
        if gradient:
            slopes = field.predict_gradient(queries, coordinates=points)[0]
            for j, own in enumerate(input_names(field)):
                if j not in field.categories_:
                    added[gradient_name(name, own)] = slopes[:, j]
        mesh.write(path, added, on_cells)
    note(f"Saved {paths[0]}{f' to {paths[-1]}' * (len(paths) > 1)}, with {name}_pred.")


def _axes(field: "FieldRegressor", places: Array, template: Path) -> list[str]:
    dimension, varying = field.at().points.shape[1], varying_axes(places)
    axes = [name_key(name) for name in field.coordinate_names_ or ()]
    if not (axes and {*axes} <= {*AXES}):
        axes = varying if len(varying) == dimension else AXES[:dimension]
    if not {*varying} <= {*axes}:
        raise ValueError(
            f"{template} extends along {', '.join(varying)}, but the model knows "
            f"{', '.join(axes) or 'no positions'}. Pass a mesh like those of its runs."
        )
    return axes


def _note_outside(field: "FieldRegressor", points: Array, template: Path) -> None:
    known = field.at().points
    low, high, margin = known.min(0), known.max(0), 0.1 * np.ptp(known, axis=0).max()
    if share := ((points < low - margin) | (points > high + margin)).any(1).mean():
        note(
            f"{share:.0%} of {template} lies outside the runs' meshes. Check its units."
        )


def _is_prediction(path: Path) -> bool:
    with suppress(ValueError):
        return any(name.endswith("_pred") for name in MeshFile(path).names)
    return False
