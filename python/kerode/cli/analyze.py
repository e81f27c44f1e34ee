from collections.abc import Container
from pathlib import Path
from typing import Annotated, Any

import typer

from kerode._base.text import printable
from kerode.cli import options as o
from kerode.cli.outputs import require_picture, save_picture
from kerode.cli.saved import load_estimator
from kerode.cli.terminal import note, print_table
from kerode.data.fitted import input_names, target_names
from kerode.data.names import matched

Variations = Annotated[
    list[str] | None,
    typer.Option(
        "--input",
        "-i",
        metavar="NAME=HOW",
        help="How an input varies: 0:8, 1e5:1e7:log, 2:6:int, 300, normal:MEAN:STD, "
        "SCIPY_NAME:PARAMETERS or levels, as a,b. By default, over its training range.",
    ),
]
Correlations = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B=R", help="Of two inputs, as in E,rho=0.8."),
]
Confidence = Annotated[
    float, typer.Option(callback=o.probability, help="Of the intervals.")
]
Extrapolate = Annotated[
    bool, typer.Option("--extrapolate", help="Allow draws beyond the runs.")
]


def analyze(
    model: o.ModelPath,
    inputs: Variations = None,
    correlation: Correlations = None,
    above: Annotated[
        float | None, typer.Option(help="Add the probability of passing this level.")
    ] = None,
    below: Annotated[
        float | None, typer.Option(help="Add the probability of falling under it.")
    ] = None,
    target: Annotated[
        str | None,
        typer.Option(
            "--target",
            "-t",
            help="Which target; of a field, max, min, mean or a position.",
        ),
    ] = None,
    confidence: Confidence = 0.95,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Draw the answers: a .png, .pdf or .svg."),
    ] = None,
    extrapolate: Extrapolate = False,
    force: o.Force = False,
    seed: o.Seed = 0,
) -> None:
    """With uncertain inputs: the output's spread, what matters, and the risk."""
    from kerode import analysis
    from kerode.estimators.field.quantity import FieldScalar

    if output is not None:
        require_picture(output, force, model)
    estimator = load_estimator(model, target)
    targets = target_names(estimator)
    if target is None and len(targets) > 1:
        raise ValueError(f"Choose one of {', '.join(targets)} with --target.")
    is_settled = target is None or isinstance(estimator, FieldScalar)
    name = targets[0] if is_settled else spelled("--target", str(target), targets)
    given = described_inputs(estimator, inputs or [])
    common: dict[str, Any] = {"output": name, "random_state": seed}
    common |= {"confidence": confidence, "extrapolate": extrapolate}
    common["correlation"] = parsed_correlations(estimator, correlation)
    risks = [
        analysis.exceedance(estimator, level, given, below=is_below, **common)
        for level, is_below in ((above, False), (below, True))
        if level is not None
    ]
    spread = analysis.distribution(estimator, given, **common)
    answers: list[Any] = [spread]
    print_table([name, "value", "low", "high"], spread.summary().itertuples())
    if spread.failed:
        print(f"That leaves out the {spread.failed:.1%} of draws on which it crashes.")
    try:
        answers.append(indices := analysis.sobol_indices(estimator, given, **common))
    except ValueError as error:  # The other answers stand without them.
        note(f"No Sobol indices. {error}")
    else:
        print()
        print_table(["input", *indices.columns], indices.round(3).itertuples())
    for risk in risks:
        print(printable(f"\n{risk}."))
    if output is not None:
        from kerode.plots.analysis import page

        save_picture(page(*answers, *risks), output)


def spelled(option: str, name: str, names: list[str]) -> str:
    if (found := matched(name, names)) is None:
        raise ValueError(f"{option} must name one of {', '.join(names)}; got {name!r}.")
    return found


def described_inputs(
    estimator: Any,
    texts: list[str],
    default: str = "Taking {} as uniform from {}.",
    known: Container[str] = (),
) -> dict[str, Any]:
    from kerode.data.grammar import from_texts

    names, levels = input_names(estimator), estimator.schema_.categories
    given = from_texts("--input", texts, names, [names[j] for j in levels])
    for name, how in given.items():
        if own := levels.get(names.index(spelled("--input", name, names))):
            by_text = {str(level): level for level in own}
            chosen = [",".join(how)] if ",".join(how) in by_text else how
            given[name] = [
                by_text[spelled(f"--input {name}", c, [*by_text])] for c in chosen
            ]
    ranges = zip(names, estimator.data_min_, estimator.data_max_, strict=True)
    for i, (name, low, high) in enumerate(ranges):
        if name in given or name in known:
            continue
        if i in levels:
            given[name] = levels[i]
            note(f"Taking each level of {name} as equally likely.")
        else:
            kind = (estimator.schema_.inputs[name].stored() or [])[2:]
            given[name] = low, high, *kind
            scale = " in its logarithm" * (kind == ["log"])
            note(default.format(name, f"{low:.4g} to {high:.4g}{scale}"))
    return given


def parsed_correlations(estimator: Any, texts: list[str] | None) -> Any:
    found, names = {}, input_names(estimator)
    for text in texts or ():
        pair, _, number = text.rpartition("=")
        try:
            (a, b), r = pair.split(","), float(number)
        except ValueError:
            raise ValueError(
                f"--correlation must look like a,b=0.8; got {text!r}."
            ) from None
        found[
            spelled("--correlation", a, names), spelled("--correlation", b, names)
        ] = r
    return found or None
