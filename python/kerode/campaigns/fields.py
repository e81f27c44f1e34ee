"""A campaign's curves and fields: among the arrays it keeps, and as its goal."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kerode._base.checks import Array
from kerode.campaigns.choosing.belief import Belief
from kerode.campaigns.choosing.goals import Beliefs, Goal, Lesson, safe_weights
from kerode.campaigns.choosing.learning import most_informative
from kerode.campaigns.choosing.situation import Situation
from kerode.data.fields import FieldRuns, Labels
from kerode.data.names import is_axis_name, is_position_name, matched, name_key
from kerode.data.runs import Runs
from kerode.estimators.field.intake import field_runs_of, screened, snapshots_of
from kerode.estimators.field.modes import completed

Arrays = list[dict[str, Array]]
_N_MODES, _N_PROBES = 5, 1024


@dataclass(frozen=True)
class FieldAccuracy(Goal):
    """Lower the error of a curve or a field, all over the bounds.

    Args:
        field: the name of the array that holds its values.
        coordinates: that of its positions; by default one such as "t" or "x".
    """

    field: str
    coordinates: str | None = None
    measure = "relative error of the modes"

    def __post_init__(self) -> None:
        if not isinstance(self.field, str) or not isinstance(
            self.coordinates, str | None
        ):
            raise ValueError(
                "field and coordinates are the names of arrays that the simulator "
                f"returns, as in FieldAccuracy('voltage', 't'); got {self!r:.200}."
            )

    def outputs(self, names: list[str]) -> list[str]:
        return names

    def lesson(self, runs: Runs, arrays: Callable[[], Arrays]) -> Lesson:
        """The amplitudes of the leading modes: a flow is too slow to refit each run."""
        if runs.has_failed.all():
            return Lesson(runs)
        found = field_runs(runs, arrays(), self.field, self.coordinates)
        with warnings.catch_warnings(action="ignore"):  # A fit gives its own.
            found = screened(found, "auto")
            snapshots = completed(snapshots_of(found)[0].matrix())
        u, sizes, shapes = np.linalg.svd(snapshots - snapshots.mean(axis=0), False)
        # A sign that stays from run to run lets the last fit be taken up.
        signs = np.sign(shapes[np.arange(len(shapes)), np.abs(shapes).argmax(axis=1)])
        count = int(np.clip(np.sum(sizes > 1e-5 * sizes[0]), 1, _N_MODES))
        values = np.full((len(runs), count), np.nan)
        values[~found.inputs.has_failed] = (u * sizes * signs)[:, :count]
        names = [f"mode {k + 1} of {self.field}" for k in range(count)]
        schema = replace(runs.schema, outputs=names, failure_codes=(), regime=None)
        rest = np.linalg.norm(sizes[count:]) / (np.linalg.norm(sizes) or 1)
        modes = Runs(schema, runs.x, values, runs.rows, ranks=runs.ranks)
        return Lesson(modes, float(rest))

    def choose(self, situation: Situation, beliefs: Beliefs, n: int) -> Array:
        largest = max(belief.scale for belief in beliefs.values())

        def by_size(belief: Belief, points: Array) -> Array:
            return np.full(len(points), (belief.scale / largest) ** 2)

        return most_informative(situation, beliefs, n, by_size, gap_period=4)

    def error(self, situation: Situation, beliefs: Beliefs) -> float:
        points = situation.space.design(_N_PROBES, situation.rng)
        weights, doubt, spread = safe_weights(situation, points), 0.0, 0.0
        for belief in beliefs.values():
            mean, std = belief.scale * np.array(belief.moments(points))
            doubt += weights @ std**2
            spread += weights @ (std**2 + (mean - weights @ mean) ** 2)
        return float(np.sqrt(doubt / spread))


def field_runs(runs: Runs, arrays: Arrays, field: str, coordinates: Any) -> FieldRuns:
    """``coordinates`` is an array's name, one mesh for all runs, or None to find it."""
    kept = [
        {} if failed else own
        for own, failed in zip(arrays, runs.has_failed, strict=True)
    ]
    known = [*dict.fromkeys(name for own in kept for name in own)]

    def arrays_called(name: str) -> list[Array | None]:
        if not any(matched(name, own) for own in kept):
            raise ValueError(
                f"No run has given an array {name!r}; they have {known or 'none'}. A "
                "simulator names its arrays, as in {'t': times, 'voltage': values}."
            )
        return [own.get(matched(name, own) or name) for own in kept]

    # One run that blew up must not stop the campaign, and every later start of it.
    values = [
        None if own is None else np.where(np.isinf(own), np.nan, own).ravel()
        for own in arrays_called(field)
    ]
    axes = None
    if coordinates is None or isinstance(coordinates, str):
        axes = [coordinates] if coordinates else _position_names(known, field)
        coordinates = None
    if axes:
        parts = zip(*map(arrays_called, axes), strict=True)
        coordinates = [*map(_points, values, parts)]
        values = _placed(values, coordinates, field, axes)
    elif coordinates is None and len({v.size for v in values if v is not None}) > 1:
        raise ValueError(
            f"{field!r} differs in length from run to run. Say which of {known} holds "
            "its positions, as coordinates."
        )
    given = field_runs_of(runs.x, values, coordinates)
    is_named = axes and all(p is None or p.shape[1] == len(axes) for p in coordinates)
    labels = Labels(field, axes if is_named else None)
    return FieldRuns.of(runs, given.y, given.coordinates, labels)


def _position_names(known: list[str], field: str) -> list[str]:
    found = [n for n in known if is_position_name(n) and not matched(n, [field])]
    if len(found) > 1 and not all(map(is_axis_name, found)):
        raise ValueError(f"Say which of {found} holds the positions, as coordinates.")
    return sorted(found, key=name_key)


def _points(values: Array | None, parts: tuple[Any, ...]) -> Array | None:
    """A row for each value, if the arrays give that."""
    if values is None or any(part is None for part in parts):
        return None
    columns = [p.ravel() if p.size == values.size else p for p in parts]
    if {len(column) for column in columns} != {values.size} or not values.size:
        return None
    points = np.column_stack(columns)
    return points if np.isfinite(points[~np.isnan(values)]).all() else None


def _placed(
    values: list[Array | None], points: list[Any], field: str, axes: list[str]
) -> list[Array | None]:
    """Without the runs whose values have no positions."""
    problem = f"{field!r} does not have one position in {axes} for each of its values"
    if all(own is None for own in points):
        raise ValueError(f"{problem}. Return arrays of one size.")
    pairs = [*zip(values, points, strict=True)]
    if count := sum(p is None and v is not None and v.size > 0 for v, p in pairs):
        warnings.warn(f"{problem} in {count} runs, which are left out.", stacklevel=4)
    return [None if p is None else v for v, p in pairs]
