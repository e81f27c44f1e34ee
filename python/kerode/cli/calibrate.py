import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import kerode
from kerode.cli import analyze as a
from kerode.cli import options as o
from kerode.cli import outputs
from kerode.cli.saved import as_regressor, load_fitted
from kerode.cli.terminal import note, shows_progress

if TYPE_CHECKING:
    from kerode.analysis import Calibration

_LAST_COLUMN = "log_likelihood"


def calibrate(
    context: typer.Context,
    model: o.ModelPath,
    measured: Annotated[
        Path,
        typer.Argument(
            help="A row for each experiment, with its outputs and any known inputs. "
            "For a field: a row for each point, or a mesh file."
        ),
    ],
    inputs: a.Variations = None,
    noise: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[OUTPUT=]STD",
            help="The measurement's std, or a share such as 2%. By default, estimated.",
        ),
    ] = None,
    noise_column: Annotated[
        list[str] | None,
        typer.Option(help="The column of each value's std, or one for each output."),
    ] = None,
    field: Annotated[
        str | None, typer.Option(help="The column of a field's measured value.")
    ] = None,
    coordinates: Annotated[
        str | None, typer.Option(help="The columns of its position, as x,y.")
    ] = None,
    correlation: a.Correlations = None,
    confidence: a.Confidence = 0.9,
    output: Annotated[
        list[Path] | None,
        typer.Option(
            "--output", "-o", help="A picture, or a table of the samples. Repeatable."
        ),
    ] = None,
    samples: Annotated[
        int | None, typer.Option(help="How many to draw; by default 4,000.", min=2)
    ] = None,
    max_time: Annotated[
        float | None, typer.Option(help="Seconds, after which sampling stops.")
    ] = None,
    force: o.Force = False,
    seed: o.Seed = 0,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    header_row: o.HeaderRow = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """The inputs that match a measurement, and how well it settles them."""
    from kerode.data.grammar import from_texts
    from kerode.tables.measured import Wanted, read_measured

    if noise and noise_column:
        raise ValueError("Pass --noise or --noise-column, not both.")
    for path in output or ():
        _require_output(path, force, model, measured)
    fitted: Any = load_fitted(model)
    if not isinstance(fitted, kerode.FieldRegressor):
        fitted = as_regressor(fitted, model)  # Refuses a classifier.
    schema, texts = fitted.schema_, inputs or []
    levels = [schema.names[j] for j in schema.categories]
    described = from_texts("--input", texts, schema.names, levels)
    wanted = Wanted(schema, described, noise_column or [])
    if (mesh := getattr(fitted, "coordinates_", None)) is not None:
        names = (
            coordinates.split(",") if coordinates else fitted.coordinate_names_ or ()
        )
        value = field or fitted.field_name_
        wanted = replace(wanted, value=value, axes=names, dimension=mesh.shape[1])
    data = read_measured(measured, o.reading(context), wanted, note)
    # They are part of the answer, and are printed with it.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        found = kerode.analysis.calibrate(
            fitted,
            data.values,
            a.described_inputs(fitted, texts, known=data.known),
            data.noise if noise_column else _noise(noise or [], data.values),
            known=data.known,
            coordinates=data.coordinates,
            correlation=a.parsed_correlations(fitted, correlation),
            confidence=confidence,
            n_samples=samples,
            max_time=max_time,
            random_state=seed,
            progress=shows_progress(),
        )
    print(found)
    for path in output or ():
        _save(found, path)


def _noise(texts: list[str], values: Any) -> Any:
    names, stds = list(getattr(values, "columns", [])), dict[str, Any]()
    for name, _, std in (text.rpartition("=") for text in texts):
        key = a.spelled("--noise", name, names) if name and names else ""
        if key in stds:
            raise ValueError("Pass one --noise for all, or OUTPUT=STD once for each.")
        stds[key] = std.strip()
    rest = stds.pop("", "auto")
    return dict.fromkeys(names, rest) | stds if stds else rest


def _require_output(path: Path, force: bool, *sources: Path) -> None:
    from kerode.tables.writer import require_table_name

    if outputs.is_picture(path):
        return outputs.require_picture(path, force, *sources)
    require_table_name(path)
    is_own = outputs.has_header(lambda names: names[-1] == _LAST_COLUMN)
    return outputs.require_output(path, is_own, force, *sources)


def _save(found: "Calibration", path: Path) -> None:
    from kerode.tables.writer import separator_for, write_table

    if outputs.is_picture(path):
        return outputs.save_picture(kerode.plots.calibration(found), path)
    pairs = zip(
        found.samples.itertuples(index=False), found.log_likelihood, strict=True
    )
    rows = [[*map(str, row), f"{log:.3f}"] for row, log in pairs]
    write_table(
        path, [[*found.samples.columns, _LAST_COLUMN], *rows], separator_for(path)
    )
    return note(f"Saved {path}.")
