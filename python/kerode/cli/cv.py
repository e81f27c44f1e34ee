from typing import Annotated, Any

import typer

from kerode._base.checks import require_memory
from kerode.cli import field_fit, richer
from kerode.cli import options as o
from kerode.cli.targets import check_targets
from kerode.cli.terminal import note, print_table, shows_progress
from kerode.tables import TableOptions


def cv(
    context: typer.Context,
    table: o.TablePath,
    target: o.Targets = None,
    field: o.Field = None,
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
    categorical: richer.Categorical = None,
    gradients: richer.Gradients = False,
    fidelity: richer.Fidelity = None,
    noise_column: richer.NoiseColumn = None,
    jobs: o.Jobs = None,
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
    """Cross-validate: errors on unseen rows, and how often the intervals hold."""
    from kerode.tables.richer import Roles, read_richer_table
    from kerode.validation import comparison, peers

    if field_fit.is_asked(context):
        return field_fit.cv(context, folds, compare, jobs)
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
    regressors: dict[str, Any] = {"kerode": estimator}
    if compare:
        require_memory(
            8 * len(x) ** 2,
            f"A Gaussian process on {len(x):,} rows",
            "Leave out --compare, or use fewer rows.",
        )
        regressors["Gaussian process"] = peers.GaussianProcess()
        regressors["boosting"] = peers.Boosting()
        if known.fidelity is not None or known.gradients is not None:
            note("The other models get only the values of the highest fidelity.")
    note(
        f"Predicting {', '.join(y.columns)} from {', '.join(x.columns)}: "
        f"{len(x):,} rows, {folds} folds."
    )
    held_out = comparison.cross_validate(
        regressors,
        x.to_numpy(),
        y.to_numpy(),
        n_folds=folds,
        seed=seed,
        n_jobs=jobs,
        progress=shows_progress(),
        known=known,
    )
    richer.note_untested(y, known, held_out)
    rows = [
        {"target": y.columns[i], "model": name} | found.scores(y.to_numpy()[:, i])
        for (i, name), found in held_out.items()
    ]
    print_table(list(rows[0]), [list(row.values()) for row in rows])
