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
from kerode.data.names import is_position_name, matched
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

    def spelled(name: str) -> str:
        if (found := matched(name, known)) is None:
            raise ValueError(
                f"No run has given an array {name!r}; they have {known or 'none'}. A "
                "simulator names its arrays, as in {'t': times, 'voltage': values}."
            )
        return found

    field, axes = spelled(field), None
    values = [own.get(field) for own in kept]
    if coordinates is None:
        found = [name for name in known if name != field and is_position_name(name)]
        if len(found) > 1:
            raise ValueError(
                f"Say which of {found} holds the positions, as coordinates."
            )
        coordinates = found[0] if found else None
    if isinstance(coordinates, str):
        name = spelled(coordinates)
        coordinates = [own.get(name) for own in kept]
        axes = [name] if all(p is None or p.ndim == 1 for p in coordinates) else None
    else:
        shape = next(own.shape for own in values if own is not None)
        values = [np.full(shape, np.nan) if own is None else own for own in values]
    given = field_runs_of(runs.x, values, coordinates)
    return FieldRuns.of(runs, given.y, given.coordinates, Labels(field, axes))
