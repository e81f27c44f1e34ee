from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import kerode
from kerode._base.checks import Array
from kerode.cli import field_predict
from kerode.cli import options as o
from kerode.cli.outputs import require_picture, save_picture
from kerode.cli.saved import load_fitted
from kerode.cli.terminal import NO_MATPLOTLIB, can_plot, note
from kerode.data.fitted import as_queries, target_names
from kerode.tables import TableOptions

if TYPE_CHECKING:
    pass


class Kind(StrEnum):
    ALL = "all"
    PARITY = "parity"
    SLICES = "slices"
    WARP = "warp"


def plot(
    model: Annotated[
        Path, typer.Argument(help="A saved model, or a sweep's .jsonl results.")
    ],
    table: Annotated[
        Path | None,
        typer.Argument(help="Runs with their targets, for the parity plot."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="A .png, .pdf or .svg. By default, MODEL as .png."
        ),
    ] = None,
    kind: Annotated[Kind, typer.Option(help="Which plot of a model.")] = Kind.ALL,
    target: Annotated[
        str | None, typer.Option("--target", "-t", help="Which of several targets.")
    ] = None,
    field: Annotated[
        Path | None, typer.Option(help="A .npy file with the table's true snapshots.")
    ] = None,
    files: o.Files = None,
    force: o.Force = False,
    inputs: o.RenamedInputs = None,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    header_row: o.HeaderRow = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Draw a model's parity plot, slices and warp, a field, or a sweep's progress."""
    if not can_plot():
        raise ImportError(NO_MATPLOTLIB)
    from kerode.plots import surrogate, sweeps

    output = output or Path(model.name).with_suffix(".png")
    require_picture(output, force, model, table)
    if model.suffix == ".jsonl":
        if table or field or target or kind is not Kind.ALL:
            raise ValueError(
                "A table, --field, --kind and --target go with a model, not a sweep."
            )
        save_picture(sweeps.time_to_accuracy(model), output)
        return
    estimator = load_fitted(model)
    reading = TableOptions(sep, decimal, header_row, encoding, sheet)
    if isinstance(estimator, kerode.FieldRegressor):
        if target or kind is not Kind.ALL:
            raise ValueError("--kind and --target do not go with a field.")
        figure = field_predict.picture(estimator, table, reading, inputs, field, files)
        return save_picture(figure, output)
    if field or files:
        raise ValueError(
            f"--field or --files goes with a field, and {model} holds none."
        )
    if isinstance(estimator, kerode.KerODEClassifier):
        if target or kind is not Kind.ALL:
            raise ValueError("--kind and --target do not go with a classifier.")
        return save_picture(_class_map(estimator, table, reading, inputs), output)
    index = _target_index(target_names(estimator), target)
    x = y = None
    if table is not None:
        x, y = _read_runs(estimator, index, table, reading, inputs)
    if kind is Kind.ALL:
        figure = surrogate.overview(estimator, x, y, output=index)
    elif kind is Kind.SLICES:
        figure = surrogate.slices(estimator, output=index)
    elif kind is Kind.WARP:
        figure = surrogate.warp_map(estimator, output=index)
    elif x is None or y is None:
        raise ValueError("A parity plot needs a table of runs after the model.")
    else:
        figure = surrogate.parity(estimator, x, y, output=index)
    save_picture(figure, output)


def _class_map(
    classifier: Any, table: Path | None, reading: TableOptions, inputs: list[str] | None
) -> Any:
    from kerode.plots.regimes import class_map
    from kerode.tables.for_model import read_tested_runs

    if table is None:
        return class_map(classifier)
    runs = read_tested_runs(table, reading, classifier.schema_, inputs, note)
    return class_map(classifier, as_queries(classifier, runs.x), runs.y)


def _target_index(names: list[str], target: str | None) -> int:
    if target is None:
        if len(names) > 1:
            note(f"Showing {names[0]}. --target chooses among {', '.join(names)}.")
        return 0
    folded = [name.casefold() for name in names]
    if target.casefold() not in folded:
        raise ValueError(f"--target must be one of {', '.join(names)}; got {target!r}.")
    return names.index(target) if target in names else folded.index(target.casefold())


def _read_runs(
    estimator: Any,
    index: int,
    path: Path,
    reading: TableOptions,
    inputs: list[str] | None,
) -> tuple[Any, Array]:
    from kerode.tables.for_model import read_tested_runs

    target = target_names(estimator)[index]
    schema = replace(estimator.schema_, outputs=[target], failure_codes=None)
    runs = read_tested_runs(path, reading, schema, inputs, note)
    if runs.has_failed.all():
        raise ValueError(f"{path}: column {target!r} has no value in any row.")
    runs = runs.take(~runs.has_failed)
    return as_queries(estimator, runs.x), runs.values[:, 0]
