"""A report's first section: what the goal asked for, or what a model does."""

import numpy as np

from kerode.analysis import exceedance
from kerode.campaigns.choosing.goals import Threshold
from kerode.campaigns.choosing.optimum import Optimum
from kerode.data.schema import Schema
from kerode.estimators.classifier import KerODEClassifier
from kerode.estimators.field import FieldRegressor
from kerode.plots.fields import draw_typical
from kerode.plots.regimes import draw_classes
from kerode.plots.surrogate import draw_map, draw_slices
from kerode.reports.blocks import (
    Blocks,
    Picture,
    Table,
    Text,
    listed,
    panel,
    percent,
    shown,
    spanned,
)
from kerode.reports.designs import DIGITS, designs, searched
from kerode.reports.subject import Subject


def answer(about: Subject) -> Blocks:
    campaign = about.campaign
    if campaign and campaign.data.truths.isna().all(axis=None):
        level = " at the highest fidelity" * bool(campaign.data.schema.fidelity)
        yield Text(f"There is none yet: no run has succeeded{level}.", "alert")
    elif campaign and isinstance(goal := campaign.goal, Optimum):
        yield from designs(campaign, goal)
    elif not about.model:
        yield Text("There is none yet: too few runs have succeeded.", "alert")
    elif campaign and isinstance(campaign.goal, Threshold):
        yield from _crossing(about, campaign.data.schema, campaign.goal)
    else:
        yield from _model(about)


def _crossing(about: Subject, schema: Schema, goal: Threshold) -> Blocks:
    (name,), model = goal.outputs(schema.outputs), about.model
    if name not in about.outputs:
        yield Text(f"There is none yet: no run has given {name}.", "alert")
        return
    inputs = {n: kind.stored() for n, kind in model.schema_.inputs.items()}
    found = exceedance(
        model, goal.level, inputs | {**goal.inputs}, output=name, extrapolate=True
    )
    where = "of the inputs' likely values" if goal.inputs else "of the region searched"
    crashes = f", or runs fail ({percent(found.failed)})," if found.failed else ""
    yield Text(
        f"{name} is above {shown(goal.level, DIGITS)}{crashes} in "
        f"{percent(found.probability)} {where}. With 95% confidence, that share lies "
        f"between {percent(found.low)} and {percent(found.high)}.",
        "lead",
    )
    yield from _map(about, about.outputs.index(name), goal.level)
    yield Table(
        ["Input", "Searched"], [[n, searched(k)] for n, k in schema.inputs.items()]
    )


def _model(about: Subject) -> Blocks:
    model, names = about.model, about.model.schema_.names
    yield Text(
        f"The model predicts {listed(about.outputs)} from {listed(names)}, without a "
        "run of the simulator. It holds within the ranges below.",
        "lead",
    )
    levels = model.schema_.categories
    ranges = [
        listed([*map(str, levels[j])]) if j in levels else spanned(low, high)
        for j, (low, high) in enumerate(
            zip(model.data_min_, model.data_max_, strict=True)
        )
    ]
    yield Table(["Input", "Range of the runs"], zip(names, ranges, strict=True))
    if isinstance(model, KerODEClassifier):
        draw_classes(axes := panel(), model, np.empty((0, len(names))), np.empty(0))
        yield Picture.of(axes, "Where each class lies. Pale areas are in doubt.")
    elif isinstance(model, FieldRegressor):
        draw_typical(axes := panel(), model, int(about.shares[0].argmax()))
        yield Picture.of(axes, "Inputs that are not named are at their medians.")
    else:
        for output in about.pictured:
            yield from _map(about, output)


def _map(about: Subject, output: int, level: float | None = None) -> Blocks:
    """Over the one or two inputs that matter most."""
    model, axes, pair = about.model, panel(), sorted(about.strongest(output, 2))
    caption = f"The prediction of {about.outputs[output]}"
    caption += ", with the other inputs at their medians" * (model.n_features_in_ > 2)
    if len(pair) == 2:
        u, v, heights = draw_map(axes, model, output, pair)
        if level is not None and heights.min() < level < heights.max():
            axes.contour(u, v, heights, [level], colors="black", linestyles="solid")
            caption += f". The black line is at {shown(level, DIGITS)}"
    elif pair:
        draw_slices([axes], model, output, pair)
        if level is not None:
            axes.axhline(level, color="black")
    if pair:
        hatching = " Runs fail in the hatched area." * about.shows_crashes(pair)
        yield Picture.of(axes, f"{caption}.{hatching}")
