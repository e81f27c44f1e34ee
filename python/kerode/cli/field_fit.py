"""What `fit`, `cv` and `info` do for a field."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np
import typer

import kerode
from kerode.cli.terminal import note, print_table, shows_progress
from kerode.data.fitted import input_names

if TYPE_CHECKING:
    from kerode.data.fields import FieldRuns
    from kerode.estimators.field import FieldRegressor

_READING = "sep", "decimal", "header_row", "encoding", "sheet"
_COLUMNS = "files", "coordinates", "inputs", "ignore", "categorical"
_FOR_FIELDS = {
    *("table", "field", "max_time", "seed", "failure_codes", "output", "force"),
    *("without_cv", "folds", "compare", "jobs", *_COLUMNS, *_READING),
}


def is_asked(context: typer.Context) -> bool:
    """Whether a command's options describe a field. Refuses a mixture."""
    given = context.params
    if given["field"] is None:
        if not given["target"]:
            context.fail("Name what to predict, with --target or --field.")
        if own := [name for name in ("coordinates", "files") if given[name]]:
            raise ValueError(f"--{own[0]} goes with --field, not with --target.")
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
        field.set_params(progress=shows_progress()).fit(runs)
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
    n_runs, n_cells = field.n_samples_, len(field.seen_cells_)
    is_own = field.field_.mesh.degree is not None
    cells = "on points of their own" if is_own else f"of {n_cells:,} cells"
    print(f"Fitted on {n_runs:,} runs {cells}.\n")
    ranges = field.data_min_, field.data_median_, field.data_max_
    rows: list[Any] = list(zip(input_names(field), *ranges, strict=True))
    for j, levels in field.categories_.items():
        rows[j] = [rows[j][0], "", ", ".join(map(str, levels)), ""]
    axes = () if field.coordinates_ is None else field.coordinates_.T
    for number, axis in enumerate(axes, 1):
        name = (field.coordinate_names_ or [""] * 3)[number - 1]
        rows.append(
            [f"({name or f'coordinate {number}'})", *np.quantile(axis, [0, 0.5, 1])]
        )
    print_table(["input", "min", "median", "max"], rows)
    print()
    _print_choice(field, sys.stdout)


def prepared(context: typer.Context, verb: str) -> tuple["FieldRuns", Any]:
    given = context.params
    options = {name: given[name] for name in (*_COLUMNS, *_READING)}
    runs = kerode.read_field_runs(
        given["table"], given["field"], **options, notify=note
    )
    sizes = [len(own) for own in runs.take(~runs.inputs.has_failed).y]
    cells = " to ".join(f"{size:,}" for size in sorted({min(sizes), max(sizes)}))
    names = ", ".join(runs.inputs.schema.names)
    note(f"{verb} {cells} cells from {names}: {len(sizes):,} runs.")
    return runs, kerode.FieldRegressor(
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
    if field.span_ and not field.span_.is_fixed:
        print("It has learned where each run's curve starts and ends.", file=file)
    if field.held_out_errors_:
        print_table(["method", "held-out RMSE"], field.held_out_errors_.items(), file)
    else:
        print("No runs were held out; kerode cv measures the error.", file=file)
