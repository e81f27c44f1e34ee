"""A report's section on the model's errors, on runs that it had not seen."""

import numpy as np

from kerode.campaigns.choosing.optimum import Optimum
from kerode.data.fitted import as_queries
from kerode.estimators.classifier import KerODEClassifier
from kerode.estimators.field import FieldRegressor
from kerode.plots._canvas import scattered
from kerode.plots.surrogate import draw_parity
from kerode.reports.blocks import Blocks, Picture, Table, Text, panel, percent, shown
from kerode.reports.subject import Subject, few_cells
from kerode.validation import cross_validate_classes

_METHOD = "The test: the model was fitted again without some runs, and predicted those."
_UNTESTED = (
    "This model has not been tested. To test it, make the report with the runs that it "
    "was fitted to."
)


def trust(about: Subject) -> Blocks:
    if about.campaign and isinstance(about.campaign.goal, Optimum) and about.model:
        yield Text(
            "Only designs that have been simulated count as answers. The model guided "
            "the search, and the next section rests on it."
        )
    if isinstance(about.model, KerODEClassifier):
        yield from _classes(about)
    elif isinstance(about.model, FieldRegressor):
        yield from _field(about.model)
    elif about.model:
        yield from _quantities(about)


def _quantities(about: Subject) -> Blocks:
    assessment = about.model.assessment_
    if not (assessment and any(assessment.errors)):
        why = assessment and assessment.why_untested
        yield Text(
            f"The model could not be tested. {why}" if why else _UNTESTED, "alert"
        )
        yield from _own_estimate(about)
        return
    tested = {k: errors for k, errors in enumerate(assessment.errors) if errors}
    names = about.outputs
    shares = {k: e.rmse / e.spread if e.spread else 0.0 for k, e in tested.items()}
    worst = max(shares, key=shares.__getitem__)
    yield Text(
        f"A prediction of {names[worst]} is typically off by "
        f"{shown(tested[worst].rmse, 2)}, which is {percent(shares[worst])} of its "
        "spread over the runs." + " No other output does worse." * (len(tested) > 1),
        "lead",
    )
    for k, errors in tested.items():
        yield from (
            Text(f"For {names[k]}, {doubt}.", "alert") for doubt in errors.doubts()
        )
    yield Table(
        [
            "Output",
            "Typical error",
            "Share of spread",
            "Worst error",
            "Inside the error bars",
        ],
        [
            [
                names[k],
                shown(e.rmse, 2),
                percent(shares[k]),
                shown(e.max_error, 2),
                f"{e.coverage:.0%}",
            ]
            for k, e in tested.items()
        ],
    )
    yield Text(
        f"{_METHOD} The typical error is the root mean square over "
        f"{tested[worst].n_rows:,} runs, and includes any noise. The spread is a "
        "standard deviation. About 95% should lie inside the error bars."
    )
    for k in about.pictured:
        if k in tested and tested[k].points:
            draw_parity(axes := panel(), about.model, k, np.array(tested[k].points).T)
            yield Picture.of(
                axes, f"The test of {names[k]}. A perfect one lies on the line."
            )


def _own_estimate(about: Subject) -> Blocks:
    x = as_queries(about.model, scattered(about.model, 500))
    mean, std = np.reshape(about.model.predict(x, return_std=True), (2, len(x), -1))
    errors = np.sqrt(np.mean(std**2, axis=0))
    spreads = np.hypot(mean.std(axis=0), errors)  # The mean is flat where in doubt.
    yield Text("In place of a test, here is its own estimate, over the runs' ranges.")
    yield Table(
        ["Output", "Typical error, untested", "Share of spread"],
        [
            [name, shown(error, 2), percent(error / (spread or 1))]
            for name, error, spread in zip(about.outputs, errors, spreads, strict=True)
        ],
    )


def _field(model: FieldRegressor) -> Blocks:
    x, view = scattered(model, 50), few_cells(model)
    doubt = np.sqrt(np.nanmean(view.std(x) ** 2))
    error = model.held_out_errors_.get(model.method_, doubt)
    spread = np.hypot(
        np.sqrt(np.nanmean(view.mean(x, clipped=True).var(axis=0))), error
    )
    figures = (
        f"a value is typically off by {shown(error, 2)}, which is "
        f"{percent(error / (spread or 1))} of its spread over the inputs' ranges."
    )
    if model.method_ in model.held_out_errors_:
        yield Text(f"On runs that were left out of a fit, {figures}", "lead")
    else:
        yield Text(
            f"No runs were held out. By the model's own estimate, {figures}", "alert"
        )


def _classes(about: Subject) -> Blocks:
    if about.runs is None:
        yield Text(_UNTESTED, "alert")
        return
    try:
        found = cross_validate_classes(about.model, about.runs).iloc[0]
    except ValueError as error:  # Too few rows, in all or of a class.
        yield Text(f"The model could not be tested. {error}", "alert")
        return
    guess = 1 - about.runs.y.value_counts(normalize=True).max()
    yield Text(
        f"The class is wrong for {percent(found['share of mistakes'])} of "
        f"{found['held-out rows']:,} runs. Always naming the commonest class would be "
        f"wrong for {percent(guess)}.",
        "lead",
    )
    yield Text(_METHOD)
