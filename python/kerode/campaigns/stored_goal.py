"""A campaign's goal, as its settings file holds it."""

import math
from dataclasses import fields
from typing import Any

from kerode.campaigns.choosing.goals import Accuracy, Goal, Threshold
from kerode.campaigns.choosing.optimum import Maximize, Minimize, Pareto
from kerode.campaigns.fields import FieldAccuracy
from kerode.data.limits import as_limits

_GOALS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (Accuracy, Threshold, Minimize, Maximize, Pareto, FieldAccuracy)
}


def stored_goal(goal: Any) -> dict[str, Any] | None:
    """JSON cannot hold a user's own kind of goal, or a threshold's distributions."""
    if type(goal) not in _GOALS.values():
        return None
    stored = {"kind": type(goal).__name__}
    for name in (field.name for field in fields(goal) if field.name != "inputs"):
        stored[name] = _plain(name, getattr(goal, name))
    return stored


def goal_from(stored: dict[str, Any]) -> Goal:
    try:
        return _GOALS[stored["kind"]](
            **{k: v for k, v in stored.items() if k != "kind"}
        )
    except (LookupError, TypeError) as error:
        raise ValueError(f"The campaign's saved goal is damaged ({error!r}).") from None


def _plain(name: str, value: Any) -> Any:
    if name == "constraints":
        return {
            output: [end if math.isfinite(end) else None for end in ends]
            for output, ends in as_limits(name, value).items()
        }
    if name == "level":
        return float(value)
    return value if isinstance(value, str | None) else list(value)
