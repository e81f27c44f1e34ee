import math
import sys
import time
import warnings
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import kerode
from kerode._base.checks import Array
from kerode._base.files import is_replaced
from kerode._base.progress import progress_bar
from kerode.cli import field_fit, richer
from kerode.cli import options as o
from kerode.cli.targets import check_targets
from kerode.cli.terminal import note, require_output, shows_progress
from kerode.cli.trust import print_assessment
from kerode.data.known import Known
from kerode.tables import TableOptions


def fit(
    context: typer.Context,
    table: o.TablePath,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The model file, such as wing.npz.")
    ],
    target: o.Targets = None,
    field: o.Field = None,
    coordinates: o.Coordinates = None,
    inputs: o.Inputs = None,
    ignore: o.Ignore = None,
    noise: o.Noise = "auto",
    target_transform: o.TargetTransform = o.Transform.AUTO,
    categorical: richer.Categorical = None,
    gradients: richer.Gradients = False,
    fidelity: richer.Fidelity = None,
    noise_column: richer.NoiseColumn = None,
    without_cv: Annotated[
        bool, typer.Option("--no-cv", help="Skip the held-out error and coverage.")
    ] = False,
    max_time: o.MaxTime = None,
    seed: o.Seed = 0,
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
    from kerode.tables.richer import Roles, read_richer_table

    if field_fit.is_asked(context):
        return field_fit.fit(context, output)
    require_output(output, table)
    richer.require_one_noise(noise, noise_column)
    named = target, inputs, ignore, categorical, noise_column
    x, y, known = read_richer_table(
        table,
        TableOptions(sep, decimal, header_row, encoding, sheet),
        Roles(*named, fidelity, gradients),
        note,
        richer.campaign_plan(table),
    )
    estimator = o.new_estimator(
        kernel,
        layers,
        landmarks,
        solver,
        max_time,
        seed,
        noise=noise,
        transform=target_transform,
    )
    check_targets(y, estimator, known.ranks(len(y)))
    note(
        f"Fitting {', '.join(y.columns)} from {', '.join(x.columns)}: {len(x):,} rows."
    )
    start = time.perf_counter()
    try:
        _fit(estimator, x, y, known)
        if is_replaced(output):  # The model must outlive a job that ends in the check.
            kerode.save(estimator, output)
        seconds = time.perf_counter() - start
        _assess(
            estimator, x.to_numpy(), y.to_numpy(), known, seconds, cv=not without_cv
        )
    except KeyboardInterrupt:
        if hasattr(estimator, "models_"):
            kerode.save(estimator, output)
            note(f"Interrupted. The best model so far is saved in {output}.")
        else:
            note(f"Interrupted before there was a model. {output} was not written.")
        raise typer.Exit(130) from None
    kerode.save(estimator, output)
    note(f"Saved {output} after {time.perf_counter() - start:.1f} s.")


def _fit(estimator: Any, x: Any, y: Any, known: Known) -> None:
    targets = np.ma.masked_invalid(y.to_numpy())
    estimator.set_params(progress=shows_progress())
    try:
        known.fit(
            estimator, x.to_numpy(), targets[:, 0] if y.shape[1] == 1 else targets
        )
    finally:
        estimator.set_params(progress=False)
        estimator.target_names_ = list(y.columns)  # A masked array has none.


def _assess(
    estimator: Any, x: Array, y: Array, known: Known, seconds: float, *, cv: bool
) -> None:
    from kerode.validation import assessment

    start, seed = time.perf_counter(), estimator.random_state
    effects = assessment.effects(estimator, x, seed)
    left = (estimator.max_time or math.inf) - seconds - (time.perf_counter() - start)
    unchecked: list[Any] = [None] * y.shape[1]
    errors = _cross_validated(estimator, x, y, known, seconds, left) if cv else None
    found = assessment.Assessment(
        effects, errors or unchecked, getattr(known.fidelity, "name", None)
    )
    estimator._assessment = found.stored()
    print_assessment(estimator, found, sys.stderr)


def _cross_validated(
    estimator: Any,
    x: Array,
    y: Array,
    known: Known,
    seconds_a_fit: float,
    seconds_left: float,
) -> list[Any] | None:
    from kerode.validation import assessment
    from kerode.validation.comparison import TooFewRows

    title = "cross-validating (--no-cv skips this)"
    try:
        with (
            progress_bar(title, None, shown=shows_progress()) as advance,
            warnings.catch_warnings(action="ignore"),  # The fit itself has given them.
        ):
            errors = assessment.held_out_errors(
                estimator,
                x,
                y,
                seed=estimator.random_state,
                seconds_left=seconds_left,
                seconds_a_fit=seconds_a_fit,
                advance=advance,
                known=known,
            )
    except TooFewRows:
        reason = f"It needs {assessment.N_FOLDS} rows with distinct inputs."
        reason += " Only the highest fidelity counts." * (known.fidelity is not None)
    except ValueError as error:  # Such as more --landmarks than a fold has rows.
        reason = f"A fold could not be fitted: {error}"
    else:
        if any(errors):
            return errors
        reason = "--max-time leaves no time for it; kerode cv gives one."
    note(f"No held-out error. {reason}")
    return None
