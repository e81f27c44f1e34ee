"""Choosing among candidates, by their marks alone."""

from collections.abc import Sequence
from math import inf
from typing import Protocol, TypeVar

from kerode.tuning.policy import Policy
from kerode.tuning.score import Marks, score


class Marked(Protocol):
    @property
    def marks(self) -> Marks: ...

    @property
    def min_determinant(self) -> float: ...


C = TypeVar("C", bound=Marked)


def folds(candidate: Marked, policy: Policy) -> bool:
    return (
        candidate.marks.is_warp and not candidate.min_determinant > policy.fold_margin
    )


def ranked(
    candidates: Sequence[C], policy: Policy, n_layers: int | None = None
) -> list[C]:
    """The last round under the better transform, best first."""
    return by_transform(candidates, policy, n_layers)[0]


def by_transform(
    candidates: Sequence[C], policy: Policy, n_layers: int | None = None
) -> list[list[C]]:
    """The last round, ranked within each transform, and the better transform first.

    Scores on different rows, or of different targets, cannot be compared. So the
    transform is chosen by its leader's error in the user's units.
    """
    last = candidates[-1].marks
    groups: dict[bool, list[C]] = {}
    for candidate in candidates:
        marks = candidate.marks
        if (marks.n_rows, marks.on_landmarks) == (last.n_rows, last.on_landmarks):
            groups.setdefault(marks.is_log, []).append(candidate)

    def merit(order: list[C]) -> tuple[bool, float]:
        marks = order[0].marks
        error = marks.user_error * (policy.log_margin if marks.is_log else 1)
        return n_layers not in (None, marks.n_layers), error if error < inf else inf

    return sorted((_sorted(g, policy, n_layers) for g in groups.values()), key=merit)


def select(candidates: Sequence[C], policy: Policy, n_layers: int | None = None) -> C:
    """The best of the asked depth that does not fold, unless all of them do."""
    order = ranked(candidates, policy, n_layers)
    suited = (c for c in order if n_layers in (None, c.marks.n_layers))
    return next((c for c in suited if not folds(c, policy)), order[0])


def _sorted(rivals: list[C], policy: Policy, n_layers: int | None) -> list[C]:
    """Anything but a plain process must beat the plain ones' leave-one-out error."""
    bar = min((c.marks.leave_one_out for c in rivals if _plain(c.marks)), default=inf)

    def key(candidate: C) -> tuple[bool, bool, float]:
        marks = candidate.marks
        error = marks.leave_one_out * _optimism(marks, policy)
        is_vetoed = not _plain(marks) and error > bar
        return n_layers not in (None, marks.n_layers), is_vetoed, score(marks, policy)

    return sorted(rivals, key=key)


def _plain(marks: Marks) -> bool:
    return not (marks.is_warp or marks.n_refinements)


def _optimism(marks: Marks, policy: Policy) -> float:
    """Leave-one-out flatters a map or a warp that was fitted to every row.

    On landmarks a warp has few parameters, which its error already counts.
    """
    factor = 1 + policy.optimism_per_parameter * marks.n_refinements / marks.n_rows
    if marks.is_warp and not marks.on_landmarks:
        factor += policy.optimism_of_a_warp / marks.n_rows**0.5
    return factor
