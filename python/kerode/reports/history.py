"""A report's sections on the runs: which failed, and how the campaign has gone."""

import math
import re
from collections import defaultdict

import numpy as np
from scipy.stats import ks_2samp

from kerode.campaigns.choosing.optimum import Optimum
from kerode.data.runs import Runs
from kerode.estimators.regressor import KerODERegressor
from kerode.plots.campaigns import draw_best, draw_error, draw_runs
from kerode.plots.regimes import deciding_columns
from kerode.plots.surrogate import draw_map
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

_MOST_REASONS = 10
_MEANINGS = {
    "relative error": "The model puts its own error at {} of the outputs' spread.",
    "relative error of the modes": "The model puts its own error at {} of the spread.",
    "share in doubt": "The side of the level is in doubt for {} of the smaller part.",
    "expected improvement": "One more run is expected to improve the best by {}.",
    "expected gain in hypervolume": "One more run should add {} to the hypervolume.",
}


def failures(about: Subject) -> Blocks:
    runs, crashes = about.runs, getattr(about.model, "crash_map_", None)
    if runs and runs.n_failed:
        columns, names = _telling_columns(runs), runs.schema.names
        text = f"{runs.n_failed:,} of {counted(len(runs), 'run')} failed."
        if about.model:
            text += " They form a region." if crashes else " They form no clear region."
        yield Text(text, "lead")
        yield _reasons(runs)
        numbers = [j for j in columns if j not in runs.schema.categories]
        if crashes and numbers:
            parts = runs.x[runs.has_failed], runs.x[~runs.has_failed]
            yield Table(
                ["Input", "In the failed runs", "In the others"],
                [
                    [names[j], *(spanned(x[:, j].min(), x[:, j].max()) for x in parts)]
                    for j in numbers
                ],
            )
        draw_runs(axes := panel(), runs, columns)
        yield Picture.of(axes, "The runs. A red cross is one that failed.")
    elif crashes:
        pair = deciding_columns(about.model, crashes.gate)
        yield Text(
            "Runs fail in a region of the inputs, which predictions mark.", "lead"
        )
        is_mapped = len(pair) == 2 and isinstance(about.model, KerODERegressor)
        if is_mapped and about.shows_crashes(pair):
            draw_map(axes := panel(), about.model, 0, pair)
            yield Picture.of(
                axes, "It is hatched. Any other inputs are at their medians."
            )
    elif about.campaign:
        yield Text("No run failed.")
    if runs:
        gaps = np.isnan(runs.values[~runs.has_failed]).sum(axis=0)
        for name, n in zip(runs.schema.outputs, gaps.tolist(), strict=True):
            if n:
                yield Text(
                    f"{name} is missing from {counted(n, 'run')} that gave other "
                    "results."
                )


def _reasons(runs: Runs) -> Table:
    """Messages that differ only in their numbers count as one."""
    groups = defaultdict[str, list[int]](list)
    statuses = runs.status
    for row in np.flatnonzero(runs.has_failed).tolist():
        groups[re.sub(r"-?\d[\d.e+-]*", "0", statuses[row])].append(row)
    ranked = sorted(groups.values(), key=len, reverse=True)
    rows = [
        (len(own), statuses[own[0]].removeprefix("failed: "), [r + 1 for r in own])
        for own in ranked[:_MOST_REASONS]
    ]
    if rest := sorted(row + 1 for own in ranked[_MOST_REASONS:] for row in own):
        rows.append((len(rest), "other messages", rest))
    return Table(
        ["Failed", "The first such message", "Runs"],
        [[n, message, listed([*map(str, own)])] for n, message, own in rows],
    )


def _telling_columns(runs: Runs) -> list[int]:
    """The two inputs in which the failed runs differ most from the others."""
    failed, others = runs.x[runs.has_failed], runs.x[~runs.has_failed]
    if not len(others):
        return [*range(runs.x.shape[1])][:2]
    gaps = ks_2samp(failed, others, method="asymp").statistic
    return sorted(np.argsort(-gaps)[:2].tolist())


def progress(about: Subject) -> Blocks:
    if not (campaign := about.campaign) or not about.model:
        return
    goal, runs, error = campaign.goal, campaign.data, campaign.error
    is_optimum = isinstance(goal, Optimum)
    if math.isnan(error):
        yield Text("The first runs only spread over the region, and they are not done.")
    elif math.isfinite(error) and goal.measure in _MEANINGS:
        figure = shown(error, 2) if is_optimum else percent(error)
        yield Text(_MEANINGS[goal.measure].format(figure), "lead")
    if isinstance(goal, Optimum) and len(campaign.front):
        for name in goal.senses(runs.schema.outputs):
            draw_best(axes := panel(), runs, goal, name)
            yield Picture.of(
                axes,
                f"{name}, run by run"
                + ", where the limits are met" * bool(goal.constraints)
                + ".",
            )
    if len(campaign.history) > 1:
        draw_error(axes := panel(), campaign)
        yield Picture.of(axes, "What the model thought was left to gain, on the way.")
