"""The JSON file beside a campaign's table, which says what its columns are."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from kerode._base.files import atomic_write
from kerode.data.grammar import described, fidelities_with_costs
from kerode.data.inputs import Fidelities, Input, Levels
from kerode.data.schema import Schema

# Version 2 adds keys, and has a journal that an older kerode would ignore.
FORMAT, VERSION = "kerode campaign", 2
_OPTIONS = "noise", "failure_codes"

History = dict[str, dict[int, float]]  # For each measure, its estimates by run count.


class Settings(NamedTuple):
    bounds: dict[str, Any]
    fidelities: dict[Any, float] | None
    outputs: list[str]
    history: History
    unseen: list[str]  # The outputs that no run has given, which may be misspelled.
    rules: list[str] | None  # Inequalities on the inputs; None for a function.
    goal: dict[str, Any] | None  # The last that was stated, for a report.
    options: dict[str, Any]  # The noise and failure_codes that came with it.

    @property
    def given(self) -> list[str]:
        return [name for name in self.outputs if name not in self.unseen]

    @property
    def schema(self) -> Schema:
        inputs = {name: described(name, given) for name, given in self.bounds.items()}
        costs = self.fidelities and fidelities_with_costs(self.fidelities)
        return campaign_schema(inputs, self.outputs, costs or None)


def campaign_schema(
    inputs: Mapping[str, Input], outputs: list[str], fidelity: Fidelities | None
) -> Schema:
    """Levels are numbered in the order of their names, as in any other table."""
    kinds = {
        name: Levels(tuple(sorted(kind.levels))) if isinstance(kind, Levels) else kind
        for name, kind in inputs.items()
    }
    return Schema(kinds, outputs, fidelity)


def settings_path(table: Path) -> Path:
    return table.with_name(f"{table.name}.json")


def read_settings(table: Path) -> Settings | None:
    """Without their table, settings are stale."""
    if not (
        table.name and table.exists() and (source := settings_path(table)).exists()
    ):
        return None
    try:
        stored = json.loads(source.read_bytes())
        if stored["format"] != FORMAT:
            raise ValueError(f"its format is {stored['format']!r}")
        if stored["version"] <= VERSION:
            settings = Settings(
                stored["bounds"],
                dict(stored.get("fidelities", [])) or None,
                [str(name) for name in stored["outputs"]],
                {
                    measure: {int(n): float(error) for n, error in estimates}
                    for measure, estimates in stored["history"].items()
                },
                list(stored.get("unseen", [])),
                stored.get("rules", []),
                stored.get("goal"),
                {k: v for k, v in stored.get("options", {}).items() if k in _OPTIONS},
            )
            return settings if settings.schema.inputs else None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            f"{source} does not hold a campaign's settings ({error!r}). Move it away; "
            f"the runs are in {table}."
        ) from None
    raise ValueError(
        f"{source} has version {stored['version']}, and this kerode reads up to "
        f"{VERSION}. Upgrade kerode."
    )


def saved_schema(table: Path) -> Schema | None:
    """For any table, beside which another program's file may have that name."""
    source = settings_path(table) if table.name else table
    if not source.is_file() or FORMAT.encode() not in source.read_bytes():
        return None
    settings = read_settings(table)
    return settings.schema if settings else None


def write_settings(table: Path, settings: Settings) -> None:
    history = {name: sorted(found.items()) for name, found in settings.history.items()}
    stored = {"format": FORMAT, "version": VERSION, "bounds": settings.bounds}
    stored |= {
        "outputs": settings.outputs,
        "history": history,
        "unseen": settings.unseen,
        "rules": settings.rules,
        "goal": settings.goal,
        "options": settings.options,
    }
    if settings.fidelities:
        stored["fidelities"] = list(settings.fidelities.items())
    with atomic_write(settings_path(table)) as temporary:
        temporary.write_text(json.dumps(stored) + "\n")
