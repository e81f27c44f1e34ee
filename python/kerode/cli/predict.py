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
from kerode.cli import options as o
from kerode.cli import richer
from kerode.cli.field_predict import FieldColumns, is_array_output
from kerode.cli.saved import input_columns, load_fitted
from kerode.cli.terminal import note, require_output, shows_progress, stdout_as_file
from kerode.data.columns import as_queries, input_names, target_names
from kerode.tables import TableOptions
from kerode.tables.layout import name_key

if TYPE_CHECKING:
    from kerode.estimators.regressor import KerODERegressor
    from kerode.tables.reader import Table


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
    coordinates: o.Coordinates = None,
    inputs: o.RenamedInputs = None,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    header_row: o.HeaderRow = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Write a table again, with a prediction added to each row."""
    from kerode.tables.reader import open_table
    from kerode.tables.writer import write_rows, write_table

    if without_noise and not (std or interval):
        raise ValueError("--no-noise changes --std and --interval. Pass one of them.")
    if output is not None:
        require_output(output, model, table, coordinates)
    reading = TableOptions(sep, decimal, header_row, encoding, sheet)
    estimator: Any = load_fitted(model)
    if isinstance(estimator, kerode.FieldRegressor):
        estimator = FieldColumns(estimator, coordinates, reading)
    elif coordinates:
        raise ValueError(f"--coordinates goes with a field, and {model} holds none.")
    added = partial(
        _predictions,
        estimator,
        std=std,
        level=interval,
        noise=not without_noise,
        gradient=gradient,
    )
    suffixes = [suffix.lower() for suffix in output.suffixes] if output else []
    keep_format &= not {".xlsx", ".parquet"} & set(suffixes[-1:])
    shown = shows_progress() and (output is not None or not sys.stdout.isatty())
    with (
        open_table(table, reading, inputs or input_names(estimator), note) as source,
        progress_bar("predicting", None, shown=shown) as advance,
    ):
        columns = input_columns(estimator, source, inputs)
        if output and isinstance(estimator, FieldColumns) and is_array_output(output):
            return estimator.write_arrays(
                output, source, columns, std=std, level=interval, gradient=gradient
            )
        rows = _extended(source, columns, estimator, added, keep_format, advance)
        separator = "\t" if ".tsv" in suffixes[-2:] else ","
        separator = source.separator if keep_format else separator
        if output is None:
            with stdout_as_file() as file:
                write_rows(file, rows, separator)
        else:
            write_table(output, rows, separator)


def _extended(
    table: "Table",
    columns: list[int],
    estimator: "KerODERegressor",
    predictions: Callable[[Array], dict[str, Array]],
    keep_format: bool,
    advance: Advance,
) -> Iterator[list[str]]:
    """The header and then each row, with the new cells at its end."""
    from kerode.tables.levels import coded

    n_rows = n_outside = 0
    levels = richer.levels_by_column(estimator, columns)
    numbers = [column for column in columns if column not in levels]
    for rows in table.chunks():
        x = table.read(coded(table, rows, levels), columns)
        added = predictions(x)
        if n_rows == 0:
            yield table.columns + _distinct(list(added), table.columns)
        own_mark = table.numbers.mark or ("," if table.separator == ";" else ".")
        mark = own_mark if keep_format else "."
        values = np.column_stack(list(added.values())).tolist()
        for cells, new in zip(rows.values(), values, strict=True):
            for column in () if keep_format else numbers:
                cells[column] = table.numbers.respell(cells[column])
            yield cells + [repr(value).replace(".", mark) for value in new]
        n_rows += len(x)
        outside = (x < estimator.data_min_) | (x > estimator.data_max_)
        n_outside += int(outside.any(axis=1).sum())
        advance(f"{n_rows:,} rows")
    if n_outside:
        note(f"{n_outside:,} of {n_rows:,} rows lie outside the training range.")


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
