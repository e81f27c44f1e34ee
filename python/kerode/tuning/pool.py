"""The candidates trained on one set of rows, and the rule that picks among them."""

from dataclasses import dataclass, field
from typing import Self

from kerode.tuning.candidate import Candidate

# Probes can miss the worst point, so a determinant must clear zero by this much.
_FOLD_MARGIN = 0.02


@dataclass
class Pool:
    n_layers: int | None  # The depth that the user asked for.
    candidates: list[Candidate] = field(default_factory=list)
    floor: Candidate | None = (
        None  # A process from fewer rows, until there is one here.
    )
    was_cut_short: bool = False

    def add(self, candidate: Candidate) -> None:
        _ = candidate.score  # Now, while the factor that it needs is at hand.
        candidate.posterior.release()
        self.candidates.append(candidate)
        self.was_cut_short |= candidate.cut_short

    def succeeded_by(self, candidate: Candidate) -> Self:
        """A pool for more rows. Scores on different rows cannot be compared."""
        pool = type(self)(self.n_layers, [], self.best_process(), self.was_cut_short)
        pool.add(candidate)
        return pool

    @staticmethod
    def folds(candidate: Candidate) -> bool:
        return (
            candidate.recipe.n_layers > 1
            and not candidate.min_determinant > _FOLD_MARGIN
        )

    def best_process(self) -> Candidate | None:
        return next((c for c in self.ranked() if c.recipe.n_layers == 1), self.floor)

    def best_warp(self) -> Candidate | None:
        return next((c for c in self.ranked() if c.recipe.n_layers > 1), None)

    def ranked(self) -> list[Candidate]:
        """Best first. Anything else must beat a plain process's leave-one-out error."""
        plain = [
            c for c in self.candidates if c.recipe.n_layers == 1 and not c.n_refinements
        ]
        bar = min((c.leave_one_out for c in plain), default=float("inf"))

        def falls_short(c: Candidate) -> bool:
            # Leave-one-out flatters a map or a warp that was fitted to every row.
            # On landmarks a warp has few parameters, which its error already counts.
            optimism = 1 + 4 * c.n_refinements / c.n_rows
            if c.recipe.n_layers > 1 and c.posterior.information is None:
                optimism += 3 / c.n_rows**0.5
            return c not in plain and c.leave_one_out * optimism > bar

        return sorted(
            self.candidates,
            key=lambda c: (
                self.n_layers not in (None, c.recipe.n_layers),
                falls_short(c),
                c.score,
            ),
        )

    def best(self) -> Candidate:
        """The best of the asked depth that does not fold, unless all of them do."""
        ranked = self.ranked()
        suited = (c for c in ranked if self.n_layers in (None, c.recipe.n_layers))
        return next((c for c in suited if not self.folds(c)), ranked[0])
