import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import numpy as np
import typer

from kerode._checks import Array
from kerode._columns import as_queries, input_names, target_names
from kerode._files import atomic_write
from kerode._progress import progress_bar
from kerode.cli import options as o
from kerode.cli.saved import input_columns, load_estimator
from kerode.cli.terminal import note, require_output, shows_progress
from kerode.tables.layout import TableOptions, name_key
from kerode.tables.writer import escape_formula, write_rows

if TYPE_CHECKING:
    from kerode.estimator import KerODERegressor


def predict(
    model: o.ModelPath,
    table: o.TablePath,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .csv or .tsv file, instead of stdout."),
    ] = None,
    std: Annotated[
        bool, typer.Option("--std", help="Add a new run's standard deviation.")
    ] = False,
    without_noise: Annotated[
        bool, typer.Option("--no-noise", help="Leave the noise out of --std.")
    ] = False,
    gradient: Annotated[
        bool, typer.Option("--gradient", help="Add the derivative in each input.")
    ] = False,
    keep_format: Annotated[
        bool,
        typer.Option("--keep-format", help="Write the table's separator and decimals."),
    ] = False,
    inputs: o.RenamedInputs = None,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    header_row: o.HeaderRow = None,
    encoding: o.Encoding = o.UTF_8,
) -> None:
    """Write a table again, with a prediction added to each row."""
    from kerode.tables.reader import open_table

    if without_noise and not std:
        raise ValueError("--no-noise changes --std. Pass both.")
    if output is not None:
        require_output(output, model, table)
    estimator = load_estimator(model)
    reading = TableOptions(sep, decimal, header_row, encoding)
    n_rows = n_outside = 0
    with (
        open_table(table, reading, inputs or input_names(estimator), note) as source,
        _destination(output) as file,
        progress_bar(
            "predicting", None, shown=shows_progress() and not file.isatty()
        ) as advance,
    ):
        columns = input_columns(estimator, source, inputs)
        separator = "\t" if output and output.suffix.lower() == ".tsv" else ","
        if keep_format:
            separator = source.separator
        for chunk in source.chunks():
            x, respelled = source.read_numbers(chunk, columns)
            added = _predictions(estimator, x, std, not without_noise, gradient)
            if n_rows == 0:
                header = source.columns + _distinct(list(added), source.columns)
                write_rows(file, [list(map(escape_formula, header))], separator)
            mark = source.numbers.written_mark if keep_format else "."
            cells = [
                respelled[i]
                if i in respelled and not keep_format
                else list(map(escape_formula, chunk[i].tolist()))
                for i in range(len(source.columns))
            ]
            cells += [
                [repr(value).replace(".", mark) for value in values.tolist()]
                for values in added.values()
            ]
            write_rows(file, zip(*cells, strict=True), separator)
            n_rows += len(x)
            outside = (x < estimator.data_min_) | (x > estimator.data_max_)
            n_outside += int(outside.any(axis=1).sum())
            advance(f"{n_rows:,} rows")
    if n_outside:
        note(f"{n_outside:,} of {n_rows:,} rows lie outside the training range.")


@contextmanager
def _destination(output: Path | None) -> Iterator[TextIO]:
    if output is None:
        yield sys.stdout
        sys.stdout.flush()
        return
    with (
        atomic_write(output) as temporary,
        temporary.open("w", encoding="utf-8", newline="") as file,
    ):
        yield file


def _predictions(
    estimator: "KerODERegressor", x: Array, std: bool, noise: bool, gradient: bool
) -> dict[str, Array]:
    queries, shape = as_queries(estimator, x), (len(x), estimator.n_outputs_, -1)
    moments = estimator.predict(queries, return_std=std, include_noise=noise)
    parts = list(moments) if std else [moments]
    patterns = [("", "_pred"), ("", "_std")][: len(parts)]
    if gradient:
        parts.append(estimator.predict_gradient(queries))
        patterns += [("d_", f"_d_{name}") for name in input_names(estimator)]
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
