import platform
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import kerode
from kerode._base import native
from kerode.cli import classes, field_fit
from kerode.cli.terminal import as_text, print_table
from kerode.cli.trust import print_assessment
from kerode.data.fitted import input_names, target_names


def info(
    model: Annotated[Path | None, typer.Argument(help="A saved model.")] = None,
) -> None:
    """Describe a saved model, or else the instruction set and threads in use."""
    if model is None:
        _describe_installation()
    elif isinstance(loaded := kerode.load(model), kerode.Model):
        rows = {
            "inputs": loaded.n_features,
            "layers": loaded.n_layers,
            "kernel": loaded.flow.kernel,
            "head": loaded.head,
        }
        print_table(None, rows.items())
    elif isinstance(loaded, kerode.FieldRegressor):
        field_fit.describe(loaded)
    elif isinstance(loaded, kerode.KerODEClassifier):
        _describe_inputs(loaded)
        classes.describe(loaded)
    else:
        _describe_inputs(loaded)
        _describe_estimator(loaded)
        if loaded.assessment_:
            print()
            print_assessment(loaded, sys.stdout)


def _describe_installation() -> None:
    from kerode.sweeps.run import cpu_name

    rows = {
        "kerode": kerode.__version__,
        "Python": platform.python_version(),
        "CPU": cpu_name(),
        "instruction set": native.INSTRUCTION_SET,
        "available": ", ".join(native.instruction_sets()),
        "threads": native.core.max_threads(),
    }
    print_table(None, rows.items())


def _describe_inputs(estimator: Any) -> None:
    print(f"Fitted on {estimator.n_samples_:,} rows.\n")
    print_table(["input", "min", "median", "max"], _input_ranges(estimator))
    for remark in _remarks(estimator):
        print(as_text(remark))
    print()


def _describe_estimator(estimator: Any) -> None:
    targets = target_names(estimator)
    rows = {"noise std": np.atleast_1d(estimator.noise_std_).tolist()}
    for key in estimator.tuning_[0]:
        if key != "input_map":  # A matrix, to be read from Python.
            rows[key] = [tuning[key] for tuning in estimator.tuning_]
    print_table(["target", *targets], [[key, *values] for key, values in rows.items()])
    models = zip(targets, estimator.models_, strict=True)
    if logarithmic := ", ".join(name for name, model in models if model.log_output):
        print(f"\nThe logarithm was fitted for {as_text(logarithmic)}.", end=" ")
        print("readout_scale and ridge describe it.")
        if np.array_equal(estimator.noise, "auto"):
            print("Its noise grows with the prediction; the std is a typical row's.")
    print(f"\nLeast layer determinant: {as_text(estimator.min_determinant_)}", end=" ")
    print("(no folds)." if estimator.min_determinant_ > 0 else "(the warp folds).")


def _input_ranges(estimator: Any) -> Iterator[list[Any]]:
    ranges = estimator.data_min_, estimator.data_median_, estimator.data_max_
    for column, name in enumerate(input_names(estimator)):
        if column not in estimator.categories_:
            yield [name, *(values[column] for values in ranges)]


def _remarks(estimator: Any) -> Iterator[str]:
    schema = estimator.schema_
    for column, levels in schema.categories.items():
        yield f"{schema.names[column]} has the levels {str(levels)[1:-1]}."
    if getattr(estimator, "crash_map_", None):
        yield "Runs fail in a region of the inputs, which predict marks."
    if schema.fidelity:
        levels = str(estimator.fidelities_)[1:-1]
        yield f"The fidelities are {levels}, of which the last is predicted."
    if schema.noise or np.ndim(estimator.noise) or estimator.noise == "varying":
        yield "The noise varies with the inputs; its std below is a typical row's."
