import sys
import time
from pathlib import Path
from typing import Annotated

import typer

import kerode
from kerode._base.files import is_replaced
from kerode.cli import classes, field_fit
from kerode.cli import options as o
from kerode.cli.outputs import holds, require_output
from kerode.cli.terminal import note, shows_progress
from kerode.cli.trust import print_assessment, summary


def fit(
    context: typer.Context,
    table: o.TablePath,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The model file, such as wing.npz.")
    ],
    target: o.Targets = None,
    field: o.Field = None,
    files: o.Files = None,
    coordinates: o.Coordinates = None,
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
    without_cv: Annotated[
        bool, typer.Option("--no-cv", help="Skip the held-out error and coverage.")
    ] = False,
    force: o.Force = False,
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
    """Fit a model to runs, check it and save it. Ctrl-C keeps the best so far."""
    from kerode.validation import assess

    sources = (Path(file) for file in (table, field, coordinates) if file)
    require_output(output, holds("manifest"), force, *sources)
    if field_fit.is_asked(context):
        return field_fit.fit(context, output)
    runs, estimator = o.runs_from(context), o.estimator_from(context)
    note(f"Fitting {summary(runs)}.")
    if runs.schema.classes:
        return classes.fit(context, runs, output)
    start = time.perf_counter()
    try:
        try:
            estimator.set_params(progress=shows_progress()).fit(runs)
        finally:
            estimator.set_params(progress=False)
        if is_replaced(output):  # The model must outlive a job that ends in the check.
            kerode.save(estimator, output)
        seconds = time.perf_counter() - start
        assess(
            estimator,
            runs,
            cv=not without_cv,
            max_time=max_time and max_time - seconds,
            seconds_a_fit=seconds,
            random_state=seed,
            progress=shows_progress(),
        )
    except KeyboardInterrupt:
        if estimator.__sklearn_is_fitted__():
            kerode.save(estimator, output)
            note(f"Interrupted. The best model so far is saved in {output}.")
        else:
            note(f"Interrupted before there was a model. {output} was not written.")
        raise typer.Exit(130) from None
    print_assessment(estimator, sys.stderr)
    kerode.save(estimator, output)
    note(f"Saved {output} after {time.perf_counter() - start:.1f} s.")
