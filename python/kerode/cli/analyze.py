import math
from pathlib import Path
from typing import Annotated, Any

import typer

from kerode._base.text import printable
from kerode.cli import options as o
from kerode.cli.plot import require_picture, save_picture
from kerode.cli.saved import load_estimator
from kerode.cli.terminal import NO_MATPLOTLIB, can_plot, note, print_table
from kerode.data.columns import input_names, target_names
from kerode.tables.layout import name_key

_FORMS = (
    "0:8, 1e5:1e7:log, 2:6:int, 300, normal:MEAN:STD, lognormal:MEAN:STD or "
    "SCIPY_NAME:PARAMETERS"
)


def analyze(
    model: o.ModelPath,
    inputs: Annotated[
        list[str] | None,
        typer.Option(
            "--input",
            "-i",
            metavar="NAME=HOW",
            help=f"How an input varies: {_FORMS}; or levels, as a,b. "
            "By default, over its training range.",
        ),
    ] = None,
    above: Annotated[
        float | None, typer.Option(help="Add the probability of passing this level.")
    ] = None,
    below: Annotated[
        float | None, typer.Option(help="Add the probability of falling under it.")
    ] = None,
    target: Annotated[
        str | None, typer.Option("--target", "-t", help="Which of several targets.")
    ] = None,
    confidence: Annotated[
        float, typer.Option(callback=o.probability, help="Of the intervals.")
    ] = 0.95,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Draw the answers: a .png, .pdf or .svg."),
    ] = None,
    seed: o.Seed = 0,
) -> None:
    """With uncertain inputs: the output's spread, what matters, and the risk."""
    from kerode import analysis

    if output is not None:
        if not can_plot():
            raise ImportError(NO_MATPLOTLIB)
        require_picture(output, model)
    estimator = load_estimator(model)
    targets = target_names(estimator)
    if target is None and len(targets) > 1:
        raise ValueError(f"Choose one of {', '.join(targets)} with --target.")
    name = targets[0] if target is None else _matched("--target", target, targets)
    given = _described(estimator, inputs or [])
    common: dict[str, Any] = {"output": name, "random_state": seed}
    risks = [
        analysis.exceedance(
            estimator, level, given, below=is_below, confidence=confidence, **common
        )
        for level, is_below in ((above, False), (below, True))
        if level is not None
    ]
    spread = analysis.distribution(estimator, given, confidence=confidence, **common)
    indices = analysis.sobol_indices(estimator, given, **common)

    print_table([name, "value", "low", "high"], spread.summary().itertuples())
    print()
    print_table(["input", "first", "total"], indices.round(3).itertuples())
    for risk in risks:
        print(printable(f"\n{risk}."))
    shares = {"the inputs' draws": spread.outside}
    for what, share in (shares | {f"P({r.event})": r.outside for r in risks}).items():
        if share >= 0.01:
            note(f"Warning: {share:.0%} of {what} is outside the training range.")
    if output is not None:
        from kerode.plots.analysis import page

        save_picture(page(spread, indices, *risks), output)


def _matched(option: str, name: str, names: list[str]) -> str:
    """The name that is spelled just so, or else up to letter case."""
    alike = (
        [name] if name in names else [n for n in names if name_key(n) == name_key(name)]
    )
    if len(alike) != 1:
        raise ValueError(f"{option} must name one of {', '.join(names)}; got {name!r}.")
    return alike[0]


def _described(estimator: Any, texts: list[str]) -> dict[str, Any]:
    names, given = input_names(estimator), dict[str, Any]()
    for text in texts:
        # A name may hold an equals sign, and so may a level.
        spelled = max(
            (n for n in names if text.startswith(f"{n}=")),
            key=len,
            default=text.partition("=")[0],
        )
        how = text[len(spelled) + 1 :]
        if not how:
            raise ValueError(
                f"--input takes NAME=HOW, such as alpha=0:8; got {text!r}."
            )
        if (name := _matched("--input", spelled, names)) in given:
            raise ValueError(f"--input describes {name!r} twice.")
        if levels := estimator.categories_.get(names.index(name)):
            known = {str(level): level for level in levels}
            chosen = [how] if how in known else how.split(",")
            given[name] = [
                known[_matched(f"--input {name}", c, [*known])] for c in chosen
            ]
            continue
        try:
            given[name] = _variation(*how.split(":"))
        except (TypeError, ValueError):
            raise ValueError(f"--input {text}: after =, write {_FORMS}.") from None
    ranges = zip(names, estimator.data_min_, estimator.data_max_, strict=True)
    for i, (name, low, high) in enumerate(ranges):
        if name not in given and i in estimator.categories_:
            given[name] = estimator.categories_[i]
            note(f"Taking each level of {name} as equally likely.")
        elif name not in given:
            given[name] = low, high
            note(f"Taking {name} as uniform from {low:.4g} to {high:.4g}.")
    return given


def _variation(first: str, *rest: str) -> Any:
    from scipy import stats

    if rest[1:] in (("log",), ("int",)):
        return float(first), float(rest[0]), rest[1]
    numbers = [float(text) for text in rest]
    if first == "normal":
        mean, std = numbers
        return stats.norm(mean, std)
    if first == "lognormal":
        mean, std = numbers
        if not (mean > 0 and std > 0):
            raise ValueError
        ratio = math.hypot(1, std / mean)  # Of the mean to the median.
        return stats.lognorm(math.sqrt(2 * math.log(ratio)), scale=mean / ratio)
    if first == "uniform":  # SciPy's takes a width, where anyone would write an end.
        low, high = numbers
        return low, high
    family = getattr(stats, first, None)
    if isinstance(family, stats.rv_continuous | stats.rv_discrete):
        return family(*numbers)
    return (float(first), *numbers) if numbers else float(first)
