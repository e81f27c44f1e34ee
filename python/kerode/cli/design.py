from typing import Annotated, Any

import typer

from kerode._base.text import printable
from kerode.cli import analyze as a
from kerode.cli import campaign_options as c
from kerode.cli import options as o
from kerode.cli.saved import load_estimator
from kerode.cli.terminal import print_table
from kerode.data.fitted import input_names, target_names

Limits = Annotated[
    list[str],
    typer.Option(
        "--limit",
        "--constraint",
        metavar="NAME=LOW:HIGH",
        help="On an output. One end may be empty.",
    ),
]
Objective = Annotated[str | None, typer.Option(metavar="OUTPUT", help="The objective.")]


def compliance(
    model: o.ModelPath,
    limits: Limits,
    inputs: a.Variations = None,
    correlation: a.Correlations = None,
    confidence: a.Confidence = 0.95,
    extrapolate: a.Extrapolate = False,
    seed: o.Seed = 0,
) -> None:
    """With uncertain inputs: the probability that all limits hold at once."""
    from kerode import analysis

    estimator = load_estimator(model)
    found = analysis.compliance(
        estimator,
        _limits(estimator, limits),
        a.described_inputs(estimator, inputs or []),
        correlation=a.parsed_correlations(estimator, correlation),
        confidence=confidence,
        extrapolate=extrapolate,
        random_state=seed,
    )
    _print(found)


def robust_design(
    model: o.ModelPath,
    limits: Limits,
    minimize: Objective = None,
    maximize: Objective = None,
    tolerance: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=HOW", help="A std, a share such as 3%, or -0.1:0.1."
        ),
    ] = None,
    probability: Annotated[
        float, typer.Option(callback=o.probability, help="That all limits hold.")
    ] = 0.99,
    inputs: c.Bounds = None,
    correlation: a.Correlations = None,
    confidence: a.Confidence = 0.95,
    extrapolate: a.Extrapolate = False,
    seed: o.Seed = 0,
) -> None:
    """The best design whose builds meet their limits, in spite of tolerances."""
    from kerode import analysis, goals
    from kerode.data.grammar import from_texts

    if bool(minimize) == bool(maximize):
        raise ValueError("Name the objective, with either --minimize or --maximize.")
    estimator = load_estimator(model)
    names, texts = input_names(estimator), tolerance or []
    objective = a.spelled(
        "The objective", minimize or maximize or "", target_names(estimator)
    )
    tolerances = from_texts(
        "--tolerance", [t for t in texts if not t.endswith("%")], names
    )
    for name, _, share in (t.rpartition("=") for t in texts if t.endswith("%")):
        tolerances[a.spelled("--tolerance", name, names)] = share
    kind = goals.Minimize if minimize else goals.Maximize
    found = analysis.robust_design(
        estimator,
        kind(objective, _limits(estimator, limits)),
        a.described_inputs(estimator, inputs or [], "Searching {} from {}."),
        tolerances,
        probability,
        correlation=a.parsed_correlations(estimator, correlation),
        confidence=confidence,
        extrapolate=extrapolate,
        random_state=seed,
    )
    exact = {
        n: f"{x:.7g}" if isinstance(x, float) else x for n, x in found.inputs.items()
    }
    print_table(["input", "design"], exact.items())
    print()
    print_table(["output", "predicted"], found.outputs.items())
    print()
    _print(found.compliance)


def _limits(estimator: Any, texts: list[str]) -> dict[str, Any]:
    limits, outputs = c.parsed_constraints(texts, "--limit"), target_names(estimator)
    return {a.spelled("--limit", name, outputs): ends for name, ends in limits.items()}


def _print(found: Any) -> None:
    print_table(["output", "breaks its limits"], found.violations.items())
    print(printable(f"\n{found}."))
