"""The arguments that several commands share."""

import math
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Context, Option

import kerode
from kerode.cli.terminal import note
from kerode.tables import TableOptions

if TYPE_CHECKING:
    from kerode.data.runs import Runs
    from kerode.estimators.regressor import KerODERegressor


class Transform(StrEnum):
    AUTO = "auto"
    LOG = "log"
    NONE = "none"


def _noise(text: str) -> float | str:
    try:
        if text in ("auto", "varying"):
            return text
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise BadParameter(
        f"it takes varying, auto, 0 or a std such as 0.01; got {text!r}. For a "
        "column of stds, use --noise-column."
    )


def _codes(text: str) -> Any:
    try:
        codes = () if text.lower() == "none" else text.split(",")
        return text if text == "auto" else tuple(map(float, codes))
    except ValueError:
        raise BadParameter(f"it takes auto, none or numbers; got {text!r}.") from None


def _knowing(*names: str, help: str, **more: Any) -> Any:
    return Option(*names, help=help, rich_help_panel="What else is known", **more)


def probability(value: float | None) -> float | None:
    if value is not None and not 0 < value < 1:
        raise BadParameter(f"it takes a probability such as 0.9; got {value:g}.")
    return value


def _reading(*names: str, help: str) -> Any:
    return Option(*names, help=help, rich_help_panel="Reading the table")


def _fitting(*names: str, help: str, **limits: Any) -> Any:
    return Option(*names, help=help, rich_help_panel="Instead of tuning", **limits)


TablePath = Annotated[Path, Argument(help="Text, Excel or Parquet; - is stdin.")]
ModelPath = Annotated[Path, Argument(help="A model saved by kerode fit.")]
Targets = Annotated[
    list[str] | None,
    Option("--target", "-t", help="The column to predict, or several: a,b or 'p_*'."),
]
Field = Annotated[
    str | None,
    Option(
        help="In place of --target, a field: its columns, as 'rho_*', a .npy file, or "
        "its name in --files."
    ),
]
Files = Annotated[
    str | None,
    Option(metavar="COLUMN", help="It names each run's mesh file or table."),
]
Coordinates = Annotated[
    Path | None,
    Option(
        help="A table or .npy file with the position of each cell of a field. With "
        "--files, the columns that hold it."
    ),
]
Inputs = Annotated[
    list[str] | None,
    Option(help="The input columns, as a,b. By default, all others but notes."),
]
RenamedInputs = Annotated[
    list[str] | None,
    Option(help="Columns for the model's inputs, in its order, if the names differ."),
]
Ignore = Annotated[list[str] | None, Option(help="Columns to leave out, as a,b.")]

Force = Annotated[
    bool, Option("--force", help="Replace a file that this command did not write.")
]

Categorical = Annotated[
    list[str] | None,
    _knowing(help="Inputs that hold levels, such as a mesh's type: a,b."),
]
Gradients = Annotated[
    bool,
    _knowing(
        "--gradients",
        help="Learn from the columns d_TARGET_d_INPUT. It is implied without --inputs.",
    ),
]
Fidelity = Annotated[
    str | None,
    _knowing(
        metavar="COLUMN",
        help="Its highest level is predicted. To give the order: mesh=coarse,fine.",
    ),
]
NoiseColumn = Annotated[
    list[str] | None,
    _knowing(help="The column of each run's std, or one for each target: a,b."),
]
FailureCodes = Annotated[
    Any,
    _knowing(
        parser=_codes,
        metavar="auto|none|A,B",
        help="The values that mark a failed run.",
    ),
]

Sep = Annotated[str | None, _reading(help="The separator: a character, tab or space.")]
Decimal = Annotated[str | None, _reading(help="The decimal mark: . or ,")]
HeaderRow = Annotated[
    int | None, _reading(help="The header's row; 0 calls the columns x1, x2, ...")
]
Encoding = Annotated[str | None, _reading(help="Such as cp1250 or shift_jis.")]
Sheet = Annotated[
    str | None, _reading(help="A workbook's sheet. By default, the first.")
]

Noise = Annotated[
    Any,
    Option(
        parser=_noise,
        metavar="auto|varying|STD",
        help="0 for a deterministic simulator, or a std in the target's units.",
    ),
]
TargetTransform = Annotated[
    Transform,
    Option(case_sensitive=False, help="log keeps predictions and intervals positive."),
]

Regime = Annotated[
    str | None, Option(metavar="COLUMN", help="It names each run's regime.")
]
Regimes = Annotated[
    int | None, _fitting(help="How many regimes; 1 never splits at a jump.", min=1)
]
Kernel = Annotated[str, _fitting(help="gaussian or matern52.")]
Layers = Annotated[
    int | None, _fitting(help="The flow's depth; 1 is a Gaussian process.", min=1)
]
Landmarks = Annotated[
    int | None, _fitting(help="How many rows carry the kernels.", min=1)
]
SolverName = Annotated[str, _fitting(help="The training algorithm.")]
MaxTime = Annotated[
    float | None, Option(help="Seconds for a fit, after which the best model is kept.")
]
Seed = Annotated[int, Option(help="Seeds every random choice.", min=0, max=2**32 - 1)]

Jobs = Annotated[
    int | None,
    Option("--jobs", "-j", min=1, help="Processes. By default, one for each core."),
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]


_READING = "sep", "decimal", "header_row", "encoding", "sheet"
_ROLES = "target", "inputs", "ignore", "categorical", "gradients", "fidelity"
_MORE_ROLES = "noise_column", "regime", "failure_codes"


def reading(context: Context) -> TableOptions:
    return TableOptions(*(context.params[name] for name in _READING))


def runs_from(context: Context, **instead: Any) -> "Runs":
    """The table, by whichever of ``read_runs``'s options the command has."""
    given = context.params
    if given.get("noise_column") and given["noise"] != "auto":
        raise ValueError("Pass --noise or --noise-column, not both.")
    options = {n: given[n] for n in _READING + _ROLES + _MORE_ROLES if n in given}
    return kerode.read_runs(given["table"], **options | instead, notify=note)


def estimator_from(context: Context) -> "KerODERegressor":
    given = context.params
    transform = Transform(given["target_transform"])
    return kerode.KerODERegressor(
        noise=given["noise"],
        target_transform=None if transform is Transform.NONE else transform.value,
        n_regimes=given["regimes"] or "auto",
        kernel=given["kernel"],
        n_layers=given["layers"] or "auto",
        n_landmarks=given["landmarks"] or "auto",
        solver=given["solver"],
        max_time=given["max_time"],
        random_state=given["seed"],
    )
