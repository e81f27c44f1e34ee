import sys
from typing import Annotated, Any

import typer

from kerode.cli import classes, field_fit
from kerode.cli import options as o
from kerode.cli.terminal import note, print_table, shows_progress
from kerode.cli.trust import summary


def cv(
    context: typer.Context,
    table: o.TablePath,
    target: o.Targets = None,
    field: o.Field = None,
    files: o.Files = None,
    coordinates: o.Coordinates = None,
    folds: Annotated[int, typer.Option(min=2, help="The number of folds.")] = 5,
    compare: Annotated[
        bool,
        typer.Option("--compare", help="Also try a Gaussian process and boosting."),
    ] = False,
    inputs: o.Inputs = None,
    ignore: o.Ignore = None,
    noise: o.Noise = "auto",
    target_transform: o.TargetTransform = o.Transform.AUTO,
    categorical: o.Categorical = None,
    gradients: o.Gradients = False,
    fidelity: o.Fidelity = None,
    noise_column: o.NoiseColumn = None,
    regime: o.Regime = None,
    failure_codes: o.FailureCodes = "auto",
    jobs: o.Jobs = None,
    max_time: o.MaxTime = None,
    seed: o.Seed = 0,
    regimes: o.Regimes = None,
    kernel: o.Kernel = "auto",
    layers: o.Layers = None,
    landmarks: o.Landmarks = None,
    solver: o.SolverName = "gauss-newton",
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    header_row: o.HeaderRow = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Cross-validate: errors on unseen rows, and how often the intervals hold."""
    from kerode.validation import cross_validate, cross_validate_field

    runs: Any
    options: dict[str, Any] = {"n_folds": folds, "compare": compare, "n_jobs": jobs}
    options |= {"random_state": seed, "progress": shows_progress()}
    if field_fit.is_asked(context):
        runs, model = field_fit.prepared(context, "Predicting")
        found = cross_validate_field(model, runs, **options)
    else:
        runs = o.runs_from(context)
        note(f"Predicting {summary(runs)}, {folds} folds.")
        if runs.schema.classes:
            return classes.cv(context, runs, sys.stdout)
        found = cross_validate(o.estimator_from(context), runs, **options)
    print_table(list(found.columns), found.itertuples(index=False))
