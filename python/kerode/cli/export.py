from pathlib import Path
from typing import Annotated

import typer

import kerode
from kerode.cli import options as o
from kerode.cli.outputs import require_output
from kerode.cli.terminal import note


def export(
    model: o.ModelPath,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="wing.c, wing.fmu or wing.onnx.")
    ],
    force: o.Force = False,
) -> None:
    """Write a model as C99 with a header, an FMU or ONNX, for use without Python."""
    require_output(output, lambda _: True, force, model)  # The export checks its own.
    loaded = kerode.load(model)
    if isinstance(loaded, kerode.Model):
        raise ValueError(
            f"{model} holds a solver's bare Model. Export an estimator instead."
        )
    note(f"Saved {' and '.join(map(str, kerode.export(loaded, output, force=force)))}.")
    note("Whoever gets an export can recover the runs' inputs and results from it.")
