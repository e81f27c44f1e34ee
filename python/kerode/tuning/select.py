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
    """By score, with two corrections that compare each with the plain processes.

    Without a clear lead in evidence, it must beat their leave-one-out error. And a warp
    that beats their score gets that lead again, up to a limit: the response is then
    uneven, and a process's bends and rotation only imitate a warp near the rows.
    """
    marks = [candidate.marks for candidate in rivals]
    plain = [m for m in marks if not (m.is_warp or m.n_refinements)]
    bar = min((m.leave_one_out for m in plain), default=inf)
    clear = min((m.surprise for m in plain), default=inf) - policy.veto_lead
    warps = [score(m, policy) for m in marks if m.is_warp]
    lead = min(score(m, policy) for m in plain) - min(warps) if plain and warps else 0.0
    bonus = min(lead, policy.warp_bonus) if lead > 0 else 0.0

    def key(candidate: C) -> tuple[bool, bool, float]:
        own = candidate.marks
        is_vetoed = (
            own not in plain and own.leave_one_out > bar and own.surprise > clear
        )
        value = score(own, policy) - bonus * own.is_warp
        return n_layers not in (None, own.n_layers), is_vetoed, value

    return sorted(rivals, key=key)
