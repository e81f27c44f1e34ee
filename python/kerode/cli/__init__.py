"""The ``kerode`` command. Data go to stdout; progress, notes and errors to stderr."""

import io
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

import kerode
from kerode.cli import (
    analyze,
    calibrate,
    cv,
    demo,
    design,
    explore,
    export,
    fit,
    info,
    plot,
    predict,
    report,
    research,
    suggest,
)
from kerode.cli.terminal import note
from kerode.errors import CampaignStopped

__all__ = ["main"]

_ENGINES = "calamine|xlsxwriter|pyarrow"

_app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    demo.demo,
    fit.fit,
    predict.predict,
    cv.cv,
    suggest.suggest,
    explore.explore,
    info.info,
    plot.plot,
    analyze.analyze,
    design.compliance,
    design.robust_design,
    calibrate.calibrate,
    report.report,
    export.export,
    research.sweep,
    research.reproduce,
):
    _app.command()(_command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"kerode {kerode.__version__}")
        raise typer.Exit


@_app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, help="Print the version."),
    ] = False,
) -> None:
    """Kernel Neural ODEs: from a table of runs to predictions with error bars."""


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A locale may lack a name's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
        try:
            _app(arguments, prog_name="kerode")
        except (
            ValueError,
            OSError,
            ImportError,
            MemoryError,
            CampaignStopped,
        ) as error:
            note(f"Error: {_explained(error)}")
            for remark in getattr(error, "__notes__", []):
                note(remark)
            sys.exit(1)


def _explained(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer rows, or fewer --landmarks."
    if isinstance(error, ImportError) and re.search(_ENGINES, str(error)):
        return (
            "Excel and Parquet files need the tables extra: "
            "pip install python-calamine xlsxwriter pyarrow."
        )
    return str(error)
