"""What `fit`, `cv` and `info` do for a field."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np
import typer

import kerode
from kerode.cli import options as o
from kerode.cli.terminal import note, print_table, shows_progress
from kerode.data.fitted import input_names

if TYPE_CHECKING:
    from kerode.estimators.field import FieldRegressor
    from kerode.tables.fields import FieldRuns

_READING = "sep", "decimal", "header_row", "encoding", "sheet"
_FOR_FIELDS = {
    *("table", "field", "coordinates", "inputs", "ignore", "max_time", "seed"),
    *(
        "failure_codes",
        "output",
        "force",
        "without_cv",
        "folds",
        "compare",
        "jobs",
        *_READING,
    ),
}


def is_asked(context: typer.Context) -> bool:
    """Whether a command's options describe a field. Refuses a mixture."""
    given = context.params
    if given["field"] is None:
        if not given["target"]:
            context.fail("Name what to predict, with --target or --field.")
        if given["coordinates"]:
            raise ValueError("--coordinates goes with --field, not with --target.")
        return False
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name not in _FOR_FIELDS and source and source.name == "COMMANDLINE":
            raise ValueError(f"{option.opts[0]} does not go with --field.")
    return True


def fit(context: typer.Context, output: Path) -> None:
    runs, field = prepared(context, "Fitting")
    start, interrupted = time.perf_counter(), False
    try:
        field.set_params(progress=shows_progress()).fit(runs.x, runs.y)
    except KeyboardInterrupt:
        interrupted = True
    if not field.__sklearn_is_fitted__():
        note(f"Interrupted before there was a model. {output} was not written.")
        raise typer.Exit(130)
    field.set_params(progress=False)
    kerode.save(field, output)
    _print_choice(field, sys.stderr)
    if interrupted:
        note(f"Interrupted. The best model so far is saved in {output}.")
        raise typer.Exit(130)
    note(f"Saved {output} after {time.perf_counter() - start:.1f} s.")


def describe(field: "FieldRegressor") -> None:
    print(f"Fitted on {field.n_samples_:,} runs of {len(field.seen_cells_):,} cells.\n")
    ranges = field.data_min_, field.data_median_, field.data_max_
    rows: list[Any] = list(zip(input_names(field), *ranges, strict=True))
    axes = () if field.coordinates_ is None else field.coordinates_.T
    for number, axis in enumerate(axes, 1):
        rows.append([f"(coordinate {number})", *np.quantile(axis, [0, 0.5, 1])])
    print_table(["input", "min", "median", "max"], rows)
    print()
    _print_choice(field, sys.stdout)


def prepared(context: typer.Context, verb: str) -> tuple["FieldRuns", Any]:
    from kerode.tables.fields import read_field_runs

    given = context.params
    runs = read_field_runs(
        Path(given["table"]),
        o.reading(context),
        field=given["field"],
        coordinates=given["coordinates"] and Path(given["coordinates"]),
        inputs=list(given["inputs"] or ()),
        ignore=list(given["ignore"] or ()),
        notify=note,
    )
    n_runs, n_cells = runs.y.shape
    note(f"{verb} {n_cells:,} cells from {', '.join(runs.x.columns)}: {n_runs:,} runs.")
    return runs, kerode.FieldRegressor(
        runs.coordinates,
        failure_codes=given["failure_codes"],
        max_time=given["max_time"],
        random_state=given["seed"],
    )


def _print_choice(field: "FieldRegressor", file: TextIO) -> None:
    parts = [f"a flow of {field.front_.model.n_layers} layers"] if field.front_ else []
    if field.modes_:
        count = len(field.modes_.shapes)
        parts.append(f"{count} mode{'s' * (count > 1)} with Gaussian processes")
    print(f"The model is {' plus '.join(parts)}.", file=file)
    if field.held_out_errors_:
        print_table(["method", "held-out RMSE"], field.held_out_errors_.items(), file)
    else:
        print("No runs were held out; kerode cv measures the error.", file=file)
