"""What a person has changed in the table, as events for the journal."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from kerode.campaigns.space import Space
from kerode.campaigns.store.journal import Book, Event, Run, State, new_id
from kerode.campaigns.store.view import as_records, as_runs
from kerode.data.runs import Runs

# A run that was rounded on its way through a spreadsheet or a deck is the same run
# within this share of its ranges.
_ROUNDING = 0.01


def paired(space: Space, told: list[dict[str, Any]], runs: list[Run]) -> dict[int, Run]:
    """For the inputs that are a run's, that run. The nearest pairs are made first."""
    if not (told and runs):
        return {}
    a, b = (space.unit(pd.DataFrame(x)) for x in (told, [run.inputs for run in runs]))
    close = KDTree(a).sparse_distance_matrix(
        KDTree(b), _ROUNDING, np.inf, output_type="ndarray"
    )
    found, used = dict[int, Run](), set[int]()
    for i, j, _ in np.sort(close, order=["v", "i", "j"]).tolist():
        if i not in found and j not in used:
            found[i] = runs[j]
            used.add(j)
    return found


def edits(
    book: Book, space: Space, table: Runs, spelled: Callable[[Any], str]
) -> list[Event]:
    """New rows, changed rows and deleted ones, since the table was last written."""
    rows, ended = as_records(table), book.having(State.ENDED)
    shown = [run for run in ended if run.line <= book.shown]
    views = as_records(as_runs(table.schema, shown))
    as_shown = dict(zip((run.id for run in shown), views, strict=True))
    pairs = paired(space, [row["inputs"] for row in rows], ended + book.pending)
    events: list[Event] = []
    for i, row in enumerate(rows):
        run = pairs.get(i)
        if run is None:
            events.append({"id": new_id(), "state": State.ENDED} | row)
        elif run.id in as_shown:
            if changes := _changes(run, as_shown.pop(run.id), row, spelled):
                events.append({"id": run.id} | changes)
        elif run.state != State.ENDED and (
            run.line <= book.shown or not table.has_failed[i]
        ):
            events.append({"id": run.id, "state": State.ENDED} | row)
    return events + [{"id": id, "state": State.FORGOTTEN} for id in as_shown]


def _changes(
    run: Run, shown: dict[str, Any], row: dict[str, Any], spelled: Callable[[Any], str]
) -> Event:
    """A cell that was only rounded keeps the journal's digits."""
    changes: Event = {}
    for part, own in {"inputs": run.inputs, "values": run.values}.items():
        cells = {name: row[part].get(name) for name in {**shown[part], **row[part]}}
        if new := {
            n: v
            for n, v in cells.items()
            if not _is_same(shown[part].get(n), v, spelled)
        }:
            changes[part] = {n: v for n, v in (own | new).items() if v is not None}
    if row["status"] != shown["status"]:
        changes["status"] = row["status"]
    return changes


def _is_same(value: Any, cell: Any, spelled: Callable[[Any], str]) -> bool:
    if not (isinstance(value, float) and isinstance(cell, float)):
        return spelled(value) == spelled(cell)
    place = 10.0 ** int(Decimal(repr(cell)).normalize().as_tuple().exponent)
    allowed = min(0.51 * place, _ROUNDING * abs(value) if place > 1e-2 else np.inf)
    return abs(value - cell) <= max(allowed, 1e-14 * abs(value))
