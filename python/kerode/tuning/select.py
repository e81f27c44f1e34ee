"""Choosing among candidates, by their marks alone."""

from collections.abc import Sequence
from math import inf
from typing import Protocol, TypeVar

from kerode.tuning.policy import Policy
from kerode.tuning.score import Marks, score


class Marked(Protocol):
    @property
    def marks(self) -> Marks: ...


C = TypeVar("C", bound=Marked)


def folds(marks: Marks, policy: Policy) -> bool:
    return marks.is_warp and not marks.min_determinant > policy.fold_margin


def last_round(candidates: Sequence[C]) -> list[C]:
    """Those trained like the latest. Scores on different rows cannot be compared."""

    def basis(candidate: C) -> tuple[int, bool]:
        return candidate.marks.n_rows, candidate.marks.on_landmarks

    return [c for c in candidates if basis(c) == basis(candidates[-1])]


def ranked(
    candidates: Sequence[C], policy: Policy, n_layers: int | None = None
) -> list[C]:
    """The last round, best first, with the depth that was asked for ahead of all.

    Anything but a plain process must beat the plain ones' leave-one-out error.
    """
    rivals = last_round(candidates)
    bar = min((c.marks.leave_one_out for c in rivals if _plain(c.marks)), default=inf)

    def key(candidate: C) -> tuple[bool, bool, float]:
        marks = candidate.marks
        error = marks.leave_one_out * _optimism(marks, policy)
        is_vetoed = not _plain(marks) and error > bar
        return n_layers not in (None, marks.n_layers), is_vetoed, score(marks)

    return sorted(rivals, key=key)


def select(candidates: Sequence[C], policy: Policy, n_layers: int | None = None) -> C:
    """The best of the asked depth that does not fold, unless all of them do."""
    order = ranked(candidates, policy, n_layers)
    suited = (c for c in order if n_layers in (None, c.marks.n_layers))
    return next((c for c in suited if not folds(c.marks, policy)), order[0])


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
