"""`predict --mesh`: a field's mean and std, written onto a solver's mesh."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from statistics import NormalDist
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
    from kerode.estimators.field.posterior import View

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
    """One for each row of ``x``, counted from 1, as may be the template."""
    if output is None or output.suffix.lower() not in WRITTEN:
        raise ValueError("--mesh needs an --output that ends in .vtu or .vtk.")
    if len(x) > 1 and _ROW not in str(output):
        example = output.with_stem(f"{output.stem}_{_ROW}")
        raise ValueError(f"Each of the {len(x):,} rows needs a file: -o '{example}'.")
    paths, sources = (
        [Path(str(own).replace(_ROW, str(i + 1))) for i in range(len(x))]
        for own in (output, template)
    )
    for path, source in zip(paths, sources, strict=True):
        require_output(path, _is_prediction, force, source)
    on_cells, name = field.labels_.on_cells, field.field_name_ or "field"

    @lru_cache(1)
    def prepared(source: Path) -> tuple[MeshFile, "View"]:
        places = (mesh := MeshFile(source)).places(on_cells)
        points = places[:, [*map(AXES.index, _axes(field, places, source))]]
        _note_outside(field, points, source)
        return mesh, field.at(points)

    coded = field.coded(as_queries(field, x))
    for row, path, source in zip(coded[:, None], paths, sources, strict=True):
        mesh, view = prepared(source)
        mean, std = view.mean(row)[0], view.std(row)[0]
        added = {f"{name}_pred": mean, f"{name}_std": std}
        if level:
            reach = NormalDist().inv_cdf((1 + level) / 2) * std
            added |= {f"{name}_low": mean - reach, f"{name}_high": mean + reach}
        if gradient:
            slopes = view.gradient(row)[0]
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
