"""The answer to a goal with objectives: the best run or the front, with margins."""

import math
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from kerode.campaigns.campaign import Campaign
from kerode.campaigns.choosing.optimum import Optimum, Pareto
from kerode.data.inputs import Interval, LogInterval
from kerode.data.limits import as_limits
from kerode.data.schema import Schema
from kerode.plots.campaigns import draw_front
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
)

DIGITS = 7  # Of a design's inputs, as a campaign chooses them.


def designs(campaign: Campaign, goal: Optimum) -> Blocks:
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
        rows.append([name, shown(run[name], DIGITS) + edge, searched(kind)])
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
            *(shown(run[name], DIGITS) for name in inputs),
        ]
        for row, run in zip(front.index, front.to_dict("records"), strict=True)
    ]
    return Table(["Run", *objectives, *margins, *inputs], rows)


def _limits(low: float, high: float) -> str:
    if math.isinf(low):
        return f"at most {shown(high, DIGITS)}"
    ends = shown(low, DIGITS), shown(high, DIGITS)
    return f"at least {ends[0]}" if math.isinf(high) else " to ".join(ends)


def _margin(value: float, ends: tuple[float, float]) -> str:
    """To the nearer limit, and as a share of that."""
    margin, limit = min((value - ends[0], ends[0]), (ends[1] - value, ends[1]))
    share = f" ({percent(abs(margin / limit))})" if limit else ""
    return "misses by " * int(margin < 0) + shown(abs(margin), 3) + share


def searched(kind: Any) -> str:
    if not isinstance(kind, Interval):
        return listed([*map(str, kind.levels)])
    scale = ", logarithmic" if isinstance(kind, LogInterval) else ""
    return _limits(kind.low, kind.high) + scale
