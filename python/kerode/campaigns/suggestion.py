"""The next runs for a table that no campaign keeps."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kerode.campaigns.campaign import Campaign
from kerode.campaigns.choosing.goals import Goal
from kerode.data.inputs import Levels
from kerode.data.names import FIDELITY
from kerode.data.runs import Runs


def suggested(
    runs: Runs,
    goal: Goal,
    n: int,
    pending: pd.DataFrame | None,
    notify: Callable[[str], None],
    **options: Any,
) -> pd.DataFrame:
    """A constant input stays so."""
    schema, campaign = runs.schema, campaign_of(runs, goal, notify, **options)
    if pending is not None:
        campaign.pending = pending
    if runs.n_failed:
        notify(
            f"{runs.n_failed} of {len(runs)} runs have no result, and count as failed."
        )
    chosen = campaign.ask(n)
    if campaign.history.size:
        notify(
            f"Estimated {goal.measure} after {len(runs)} runs: {campaign.error:.2g}."
        )
    constants = {
        name: runs.table[name][0] for name in schema.names if name not in chosen
    }
    return chosen.assign(**constants)[schema.names + [FIDELITY] * bool(schema.fidelity)]


def campaign_of(
    runs: Runs, goal: Goal, notify: Callable[[str], None], **options: Any
) -> Campaign:
    """Of the inputs that vary. One without bounds keeps to its range so far."""
    schema, axis = runs.schema, runs.schema.fidelity
    bounds: dict[str, Any] = {}
    for (name, kind), values in zip(schema.inputs.items(), runs.x.T, strict=True):
        if isinstance(kind, Levels):
            bounds |= {name: [*map(str, kind.levels)]} if kind.levels[1:] else {}
        elif own := kind.stored() or _range_so_far(name, values, notify):
            bounds[name] = own
    if not bounds:
        raise ValueError("No input varies. Give one bounds: --input NAME=LOW:HIGH.")
    campaign = Campaign(
        bounds,
        goal,
        outputs=schema.outputs,
        fidelities=axis.cost_of if axis else None,
        failure_codes=(),
        **options,
    )
    campaign.tell(replace(runs, notes={}))
    return campaign


def _range_so_far(
    name: str, values: np.ndarray, notify: Callable[[str], None]
) -> list[Any]:
    if len(values) < 2:
        raise ValueError(
            f"With so few runs, {name!r} needs bounds: --input {name}=LOW:HIGH. If it "
            "is no input, pass --ignore."
        )
    if (low := values.min()) == (high := values.max()):
        return []
    advice = "--input sets other bounds"
    if (values % 1 == 0).all():
        advice = f"for whole numbers, pass --input {name}={low:g}:{high:g}:int"
    notify(f"Keeping {name} within {low:g}:{high:g}; {advice}.")
    return [low, high]
