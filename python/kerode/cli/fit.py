import time
from pathlib import Path
from typing import Annotated

import typer

import kerode
from kerode.cli import options as o
from kerode.cli.terminal import note, require_output, shows_progress
from kerode.tables import TableOptions


def fit(
    table: o.TablePath,
    target: o.Targets,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The model file, such as wing.npz.")
    ],
    inputs: o.Inputs = None,
    ignore: o.Ignore = None,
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
    """Fit a model to a table of runs, and save it. Ctrl-C keeps the best so far."""
    from kerode.tables.training import read_training_table

    require_output(output, table)
    x, y = read_training_table(
        table,
        TableOptions(sep, decimal, header_row, encoding, sheet),
        targets=target,
        inputs=inputs or [],
        ignore=ignore or [],
        notify=note,
    )
    estimator = o.new_estimator(kernel, layers, landmarks, solver, max_time, seed)
    estimator.set_params(progress=shows_progress())
    start = time.perf_counter()
    try:
        note(
            f"Fitting {', '.join(y.columns)} from {', '.join(x.columns)}: "
            f"{len(x):,} rows."
        )
        estimator.fit(x, y.iloc[:, 0] if y.shape[1] == 1 else y)
    except KeyboardInterrupt:
        if hasattr(estimator, "models_"):
            kerode.save(estimator.set_params(progress=False), output)
            note(f"Interrupted. The best model so far is saved in {output}.")
        else:
            note(f"Interrupted before there was a model. {output} was not written.")
        raise typer.Exit(130) from None
    kerode.save(estimator.set_params(progress=False), output)
    note(f"Saved {output} after {time.perf_counter() - start:.1f} s.")
