"""A report's first section: what the goal asked for, or what a model does."""

import math
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from kerode.analysis import exceedance
from kerode.campaigns.campaign import Campaign
from kerode.campaigns.choosing.goals import Threshold
from kerode.campaigns.choosing.optimum import Optimum, Pareto
from kerode.data.inputs import Interval, LogInterval
from kerode.data.limits import as_limits
from kerode.data.schema import Schema
from kerode.estimators.classifier import KerODEClassifier
from kerode.estimators.field import FieldRegressor
from kerode.plots.campaigns import draw_front
from kerode.plots.fields import draw_typical
from kerode.plots.regimes import draw_classes
from kerode.plots.surrogate import draw_map, draw_slices
from kerode.reports.blocks import (
    Blocks,
    Picture,
    Table,
    Text,
    counted,
    listed,
    panel,
    percent,
    shown,
    spanned,
)
from kerode.reports.subject import Subject

_DIGITS = 7  # Of a design's inputs, as a campaign chooses them.


def answer(about: Subject) -> Blocks:
    campaign = about.campaign
    if campaign and campaign.data.truths.isna().all(axis=None):
        level = " at the highest fidelity" * bool(campaign.data.schema.fidelity)
        yield Text(f"There is none yet: no run has succeeded{level}.", "alert")
    elif campaign and isinstance(goal := campaign.goal, Optimum):
        yield from _optimum(campaign, goal)
    elif not about.model:
        yield Text("There is none yet: too few runs have succeeded.", "alert")
    elif campaign and isinstance(campaign.goal, Threshold):
        yield from _crossing(about, campaign.data.schema, campaign.goal)
    else:
        yield from _model(about)


def _optimum(campaign: Campaign, goal: Optimum) -> Blocks:
    runs, front = campaign.data, campaign.front
    senses, limits = goal.senses(runs.schema.outputs), as_limits("", goal.constraints)
    within = " that meet the limits" * bool(limits)
    aims = [f"{'least' if s > 0 else 'greatest'} {name}" for name, s in senses.items()]
    if front.empty:
        results = runs.truths.dropna(subset=[*senses, *limits])
        lack = "meets the limits" if len(results) else "has given every output needed"
        yield Text(f"No run {lack}.", "alert")
        if len(results):
            misses = sum(
                (results[n] - results[n].clip(*ends)).abs() / (results[n].std() or 1)
                for n, ends in limits.items()
            )
            row = results.index[int(np.argmin(np.nan_to_num(misses)))]
            yield Text(f"The nearest is run {row + 1}.")
            yield from _design(runs.schema, runs.table.loc[row], limits)
        return
    if isinstance(goal, Pareto):
        yield Text(
            f"The trade-off between the {listed(aims)} has "
            f"{counted(len(front), 'design')}. Among the runs{within}, none beats one "
            "of these in every respect.",
            "lead",
        )
        for pair in combinations(senses, 2):
            draw_front(axes := panel(), runs, goal, front, pair)
            axes.legend(fontsize="small")
            yield Picture.of(axes, f"The runs, by {listed(pair)}.")
        yield _front_table(front, [*senses], limits, runs.schema.names)
    else:
        (name,), best = senses, front.iloc[0]
        yield Text(
            f"Among the runs{within}, the {aims[0]} is {shown(best[name])}, in run "
            f"{front.index[0] + 1}.",
            "lead",
        )
        yield from _design(runs.schema, best, limits)
    measured = runs.truths.loc[front.index]
    if noisy := [n for n in runs.schema.outputs if not front[n].equals(measured[n])]:
        yield Text(
            f"The runs are noisy, so the values of {listed(noisy)} are the model's "
            "estimates. The best single result would be partly luck."
        )


def _design(schema: Schema, run: Any, limits: dict[str, tuple[float, float]]) -> Blocks:
    rows = []
    for name, kind in schema.inputs.items():
        ends = (kind.low, kind.high) if isinstance(kind, Interval) else ()
        edge = " (at its bound)" * (run[name] in ends)
        rows.append([name, shown(run[name], _DIGITS) + edge, _range(kind)])
    yield Table(["Input", "Value", "Searched"], rows)
    header = ["Output", "Value", "Limits", "Margin"][: 4 if limits else 2]
    cells = {n: [_limits(*ends), _margin(run[n], ends)] for n, ends in limits.items()}
    rows = [[n, run[n], *cells.get(n, ["", ""])][: len(header)] for n in schema.outputs]
    yield Table(header, rows)


def _front_table(
    front: pd.DataFrame,
    objectives: list[str],
    limits: dict[str, tuple[float, float]],
    inputs: list[str],
) -> Table:
    margins = [f"Margin of {n}, {_limits(*ends)}" for n, ends in limits.items()]
    rows = [
        [
            int(row) + 1,
            *(run[name] for name in objectives),
            *(_margin(run[name], ends) for name, ends in limits.items()),
            *(shown(run[name], _DIGITS) for name in inputs),
        ]
        for row, run in zip(front.index, front.to_dict("records"), strict=True)
    ]
    return Table(["Run", *objectives, *margins, *inputs], rows)


def _limits(low: float, high: float) -> str:
    if math.isinf(low):
        return f"at most {shown(high, _DIGITS)}"
    ends = shown(low, _DIGITS), shown(high, _DIGITS)
    return f"at least {ends[0]}" if math.isinf(high) else " to ".join(ends)


def _margin(value: float, ends: tuple[float, float]) -> str:
    """To the nearer limit, and as a share of that."""
    margin, limit = min((value - ends[0], ends[0]), (ends[1] - value, ends[1]))
    share = f" ({percent(abs(margin / limit))})" if limit else ""
    return "misses by " * int(margin < 0) + shown(abs(margin), 3) + share


def _range(kind: Any) -> str:
    if not isinstance(kind, Interval):
        return listed([*map(str, kind.levels)])
    return _limits(kind.low, kind.high) + ", logarithmic" * isinstance(
        kind, LogInterval
    )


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
    crashes = f", or the simulator fails ({percent(found.failed)})," * (
        found.failed > 0
    )
    yield Text(
        f"{name} is above {shown(goal.level, _DIGITS)}{crashes} in "
        f"{percent(found.probability)} {where}. With 95% confidence, that share lies "
        f"between {percent(found.low)} and {percent(found.high)}.",
        "lead",
    )
    yield from _map(about, about.outputs.index(name), goal.level)
    yield Table(
        ["Input", "Searched"], [[n, _range(k)] for n, k in schema.inputs.items()]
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
            caption += f". The black line is at {shown(level, _DIGITS)}"
    elif pair:
        draw_slices([axes], model, output, pair)
        if level is not None:
            axes.axhline(level, color="black")
    if pair:
        hatching = " Runs fail in the hatched area." * about.shows_crashes(pair)
        yield Picture.of(axes, f"{caption}.{hatching}")
