import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer

import kerode
from kerode._base.checks import Array
from kerode._base.progress import Advance, progress_bar
from kerode.cli import classes
from kerode.cli import options as o
from kerode.cli.field_predict import FieldColumns, all_inputs, is_array_output
from kerode.cli.mesh_predict import write_meshes
from kerode.cli.outputs import holds, is_prediction, require_output
from kerode.cli.saved import load_fitted
from kerode.cli.terminal import note, shows_progress, stdout_as_file
from kerode.data.fitted import as_queries, input_names, target_names, trusted_range
from kerode.data.names import name_key
from kerode.tables import Rows, TableOptions

if TYPE_CHECKING:
    import pandas as pd

    from kerode.estimators.regressor import KerODERegressor
    from kerode.tables.reader import Table

Piece = tuple[Rows | str, dict[str, Array]]  # Some rows, and their new columns.


def predict(
    model: o.ModelPath,
    table: o.TablePath,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="A .csv, .tsv, .xlsx or .parquet file; for a field also .npy or .npz.",
        ),
    ] = None,
    std: Annotated[
        bool, typer.Option("--std", help="Add a new run's standard deviation.")
    ] = False,
    interval: Annotated[
        float | None,
        typer.Option(
            callback=o.probability,
            metavar="LEVEL",
            help="Add the ends that hold a new run with this probability, such as 0.9.",
        ),
    ] = None,
    without_noise: Annotated[
        bool,
        typer.Option("--no-noise", help="Leave the noise out of --std and --interval."),
    ] = False,
    gradient: Annotated[
        bool, typer.Option("--gradient", help="Add the derivative in each input.")
    ] = False,
    keep_format: Annotated[
        bool,
        typer.Option("--keep-format", help="Write the table's separator and decimals."),
    ] = False,
    force: o.Force = False,
    coordinates: o.Coordinates = None,
    mesh: Annotated[
        Path | None,
        typer.Option(help="Write a field onto this mesh, as -o 'out_{row}.vtu'."),
    ] = None,
    inputs: o.RenamedInputs = None,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    header_row: o.HeaderRow = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Write a table again, with a prediction added to each row."""
    from kerode.tables import plain, writer
    from kerode.tables.for_model import as_in
    from kerode.tables.reader import open_table

    if without_noise and not (std or interval):
        raise ValueError("--no-noise changes --std and --interval. Pass one of them.")
    reading = TableOptions(sep, decimal, header_row, encoding, sheet)
    estimator: Any = load_fitted(model)
    if isinstance(estimator, kerode.FieldRegressor):
        estimator = FieldColumns(estimator, coordinates, reading)
    elif coordinates or mesh:
        raise ValueError(f"--coordinates and --mesh need a field; {model} holds none.")
    if mesh:
        if coordinates:
            raise ValueError("Pass --mesh or --coordinates, not both.")
    elif output and isinstance(estimator, FieldColumns) and is_array_output(output):
        is_own = holds("mean") if output.suffix == ".npz" else estimator.is_own_array
        require_output(output, is_own, force, model, table, coordinates)
    elif output:
        writer.require_table_name(output)
        require_output(output, is_prediction, force, model, table, coordinates)
    added = partial(
        _predictions,
        estimator,
        std=std,
        level=interval,
        noise=not without_noise,
        gradient=gradient,
    )
    if isinstance(estimator, kerode.KerODEClassifier):
        if std or interval:
            raise ValueError(
                f"{model} holds classes, which have no --std or --interval."
            )
        added = partial(classes.predictions, estimator, gradient=gradient)
    is_typed = output is not None and output.suffix.lower() in writer.TYPED_FORMATS
    keep_format &= not is_typed
    shown = shows_progress() and (output is not None or not sys.stdout.isatty())
    with (
        open_table(table, reading, inputs or input_names(estimator), note) as source,
        progress_bar("predicting", None, shown=shown) as advance,
    ):
        kinds = as_in(source, estimator.schema_, inputs).inputs
        columns = {source.find(name): kind for name, kind in kinds.items()}
        if isinstance(estimator, FieldColumns) and (mesh or is_array_output(output)):
            x = all_inputs(estimator, source, columns)
            more: dict[str, Any] = {"level": interval, "gradient": gradient}
            if mesh:
                return write_meshes(
                    estimator.field, x, mesh, output, force=force, **more
                )
            assert output is not None
            return estimator.write_arrays(output, x, std=std, **more)
        is_copied = not is_typed and (output is not None or not sys.stdout.isatty())
        inputs_of = plain.pieces(source, columns, as_text=is_copied)
        pieces = _pieces(source, inputs_of, estimator, added, advance)
        if output and is_typed and source.typed is not None:
            return writer.write_frame(output, _typed(source, pieces))
        separator = source.separator if keep_format else writer.separator_for(output)
        rows = _extended(source, columns, pieces, separator, keep_format)
        if output is None:
            with stdout_as_file() as file:
                writer.write_rows(file, rows, separator)
        else:
            writer.write_table(output, rows, separator)


def _pieces(
    table: "Table",
    inputs: Iterator[tuple[Rows | str, Array]],
    estimator: "KerODERegressor",
    predictions: Callable[[Array], dict[str, Array]],
    advance: Advance,
) -> Iterator[Piece]:
    from kerode.tables.reader import CHUNK_CELLS

    n_rows, n_outside, n_failing, names = 0, 0, 0, list[str]()
    (low, high), is_marked = trusted_range(estimator), False
    for rows, x in inputs:
        added = predictions(x)
        if crashes := getattr(estimator, "crash_map_", None):
            added["failure_probability"] = chances = crashes.probability(x)
            n_failing += int(np.sum(chances > 0.5))
        outside = ((x < low) | (x > high)).any(axis=1)
        n_outside += int(outside.sum())
        if not n_rows:  # The header cannot wait for the later pieces.
            is_marked = n_outside > 0 or len(x) * len(table.columns) >= CHUNK_CELLS
        if is_marked:
            added["outside"] = outside.astype(int)
        names = names or _distinct(list(added), table.columns)
        yield rows, dict(zip(names, added.values(), strict=True))
        n_rows += len(x)
        advance(f"{n_rows:,} rows")
    if n_failing:
        note(
            f"{n_failing:,} of {n_rows:,} rows lie where runs have failed: see the "
            "column failure_probability."
        )
    if n_outside:
        note(
            f"{n_outside:,} of {n_rows:,} rows lie outside the training range: see the "
            "column outside."
        )


def _extended(
    table: "Table",
    columns: dict[int, Any],
    pieces: Iterator[Piece],
    separator: str,
    keep_format: bool,
) -> Iterator[list[str] | str]:
    """The header and then each row, with the new cells at its end."""
    from kerode.tables.writer import with_columns

    numbers = [
        column for column, kind in columns.items() if not hasattr(kind, "levels")
    ]
    for index, (rows, added) in enumerate(pieces):
        if index == 0:
            yield table.columns + list(added)
        if isinstance(rows, str):
            text = rows.replace(table.separator, separator)
            yield with_columns(text, added.values(), separator)
            continue
        own_mark = table.numbers.mark or ("," if table.separator == ";" else ".")
        mark = own_mark if keep_format else "."
        values = zip(*(column.tolist() for column in added.values()), strict=True)
        for cells, new in zip(rows.values(), values, strict=True):
            for column in () if keep_format else numbers:
                cells[column] = table.numbers.respell(cells[column])
            yield cells + [
                value if isinstance(value, str) else str(value).replace(".", mark)
                for value in new
            ]


def _typed(table: "Table", pieces: Iterator[Piece]) -> "pd.DataFrame":
    """The same for a format with types, which the carried columns keep."""
    import pandas as pd

    added = pd.concat(pd.DataFrame(new, [*rows]) for rows, new in pieces)
    assert table.typed is not None
    carried = table.typed.iloc[:, : len(table.columns)].set_axis(table.columns, axis=1)
    return pd.concat([carried.loc[added.index], added], axis=1)


def _predictions(
    estimator: "KerODERegressor",
    x: Array,
    std: bool,
    level: float | None,
    noise: bool,
    gradient: bool,
) -> dict[str, Array]:
    queries, shape = as_queries(estimator, x), (len(x), estimator.n_outputs_, -1)
    moments = estimator.predict(queries, return_std=std, include_noise=noise)
    parts: list[Any] = list(moments) if std else [moments]
    patterns = [("", "_pred"), ("", "_std")][: len(parts)]
    if level:
        parts += estimator.predict_interval(queries, level, include_noise=noise)
        patterns += [("", "_low"), ("", "_high")]
    if gradient:
        names, levels = input_names(estimator), getattr(estimator, "categories_", {})
        numbers = [j for j in range(len(names)) if j not in levels]
        parts.append(estimator.predict_gradient(queries)[..., numbers])
        patterns += [("d_", f"_d_{names[j]}") for j in numbers]
    values = np.concatenate([np.reshape(part, shape) for part in parts], axis=2)
    return {
        before + target + after: values[:, i, j]
        for i, target in enumerate(target_names(estimator))
        for j, (before, after) in enumerate(patterns)
    }


def _distinct(names: list[str], carried: list[str]) -> list[str]:
    """Number the new columns where the table has their names from an earlier run."""
    taken, suffix, n = set(map(name_key, carried)), "", 1
    while any(name_key(name + suffix) in taken for name in names):
        n += 1
        suffix = f"_{n}"
    if suffix:
        note(f"The new columns end in {suffix}, because the table has their names.")
    return [name + suffix for name in names]
