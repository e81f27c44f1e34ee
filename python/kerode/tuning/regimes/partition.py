"""Rows shared out among regimes, and the evidence for that."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from kerode._base.checks import Array
from kerode._base.deadline import Deadline
from kerode.tuning.axes import Axes
from kerode.tuning.regimes.policy import POLICY
from kerode.tuning.regimes.sides import Sample, Side, log_density
from kerode.tuning.regimes.signs import SignFit

_LEAST_CHANCE = 0.01  # The fences come from labels that may be wrong.


class Contact(NamedTuple):
    """Where two regimes touch: pairs of near rows, one of each.

    Each side, carried over to the other's row, misses it by the jump. Across a kink the
    two misses have opposite signs, and within a smooth front a side misses its own row
    as much.
    """

    jumps: Array  # Squared, as the lesser of those two misses if they agree.
    errors: Array  # The mean square of each side's miss of its own row, left out.

    @property
    def sharpness(self) -> float:
        """The jump over the errors: the geometric mean of the overall and the usual."""
        overall = np.sqrt(self.jumps.sum() / self.errors.sum())
        return float(np.sqrt(overall * self.usual_sharpness))

    @property
    def usual_sharpness(self) -> float:
        """A median, which a few wrong labels or a jump within a side do not lower.

        Pairs count by their jump, since beyond a boundary's end they have none.
        """
        order = np.argsort(ratios := self.jumps / self.errors)
        running = np.cumsum(np.sqrt(self.jumps[order]))
        return float(np.sqrt(ratios[order[np.searchsorted(running, running[-1] / 2)]]))


@dataclass(frozen=True, eq=False)
class Partition:
    """Each regime has a process for its values, and a fence against all other rows."""

    labels: np.ndarray
    sides: tuple[Side, ...]
    earlier_fences: tuple[
        SignFit, ...
    ] = ()  # Of nearly the same labels, to go on from.

    @classmethod
    def of(
        cls, sample: Sample, labels: np.ndarray, known: tuple[Side, ...] = ()
    ) -> Self:
        """``known`` sides are reused if they have the right rows."""
        masks = [labels == k for k in range(labels.max() + 1)]
        same = {side.own.tobytes(): side for side in known}
        sides = [same.get(own.tobytes()) or Side.fitted(sample, own) for own in masks]
        return cls(labels, tuple(sides))

    @property
    def sample(self) -> Sample:
        return self.sides[0].sample

    @property
    def surprise_of_values(self) -> float:
        return sum(side.misfit + side.price for side in self.sides)

    @property
    def surprise(self) -> float:
        times_fenced = 2 if len(self._fences) > 1 else 1  # As is every boundary.
        fences = sum(fence.surprise for fence in self._fences) / times_fenced
        return self.surprise_of_values + fences

    @property
    def sharpness(self) -> float:
        return min(
            (contact.sharpness for contact in self.contacts.values()), default=0.0
        )

    @property
    def doubt(self) -> float:
        """The share of the inputs' box that the fences expect to misjudge."""
        u = self.sample.u
        probes = np.random.default_rng(0).uniform(u.min(0), u.max(0), (512, u.shape[1]))
        chances = np.exp(
            _log_chances([f.surface().margin(probes) for f in self._fences])
        )
        return float(np.mean(1 - chances.max(axis=0) / chances.sum(axis=0)))

    def settled(self, deadline: Deadline) -> Self:
        """Rows move, a few at a time, to the regime that foretells them best."""
        best, now, rows = self, self, np.arange(len(self.labels))
        least = self.sample.least_rows
        for _ in range(POLICY.settling_rounds * (len(self.sides) > 1)):
            scores = now._scores()
            gains = scores.max(axis=0) - scores[now.labels, rows]
            moved = np.argsort(-gains)[: min(len(rows) // 15 + 1, (gains > 0).sum())]
            labels = now.labels.copy()
            labels[moved] = scores[:, moved].argmax(axis=0)
            counts = np.bincount(labels, minlength=len(self.sides))
            is_spent = (counts < np.minimum(least, np.bincount(now.labels))).any()
            if not moved.size or is_spent or deadline.seconds_left < 0:
                break
            before, now = now, now._relabelled(labels)
            if now.surprise < best.surprise:
                best = now
            elif before is not best:
                break
        # The fences' scales were chosen for the first labels.
        return best if best is self else replace(best, earlier_fences=())

    def tidied(self, deadline: Deadline) -> Self:
        """Without islands, if that is likelier.

        Where the sides nearly agree, a few rows in the wrong regime vouch for each
        other. Fences that allow for wrong labels see past them, and all move at once.
        """
        lenient = (SignFit.lenient(f.x, f.signs, f.metric.axes) for f in self._fences)
        chances = _log_chances([fence.margins for fence in lenient])
        is_astray = chances[self.labels, np.arange(len(self.labels))] < np.log(0.1)
        labels = np.where(is_astray, chances.argmax(axis=0), self.labels)
        if not is_astray.any() or len(np.unique(labels)) < len(self.sides):
            return self
        tidy = self.of(self.sample, labels, self.sides).settled(deadline)
        return tidy if tidy.surprise < self.surprise else self

    def joined(self, a: int, b: int) -> Self:
        labels = np.where(self.labels == b, a, self.labels)
        return self.of(self.sample, labels - (labels > b), self.sides)

    def is_like(self, other: "Partition") -> bool:
        """Whether it is the same, but for the numbers of the regimes."""
        n_pairs = len(np.unique(self.labels * len(other.sides) + other.labels))
        return n_pairs == len(self.sides) == len(other.sides)

    def assigned(self, new: Sample) -> np.ndarray:
        """The likeliest regime of each of these rows."""
        densities = [log_density(*side.forecast_for(new)) for side in self.sides]
        margins = [fence.surface().margin(new.u) for fence in self._fences]
        return (densities + _log_chances(margins)).argmax(axis=0)

    def contact(self, a: int, b: int) -> Contact:
        """Regimes that do not touch have nothing against them."""
        return self.contacts.get((a, b), Contact(np.full(1, np.inf), np.ones(1)))

    @cached_property
    def contacts(self) -> dict[tuple[int, int], Contact]:
        distances = cdist(self.sample.u, self.sample.u)
        distances[self.labels[:, None] == self.labels] = np.inf
        nearest = distances.argmin(axis=1)
        starts = np.unique(nearest)
        pairs, found = np.column_stack([starts, nearest[starts]]), {}
        for a, b in combinations(range(len(self.sides)), 2):
            ours = pairs[(np.sort(self.labels[pairs]) == (a, b)).all(axis=1)]
            i, j = np.where(self.labels[ours[:, :1]] == a, ours, ours[:, ::-1]).T
            if len(i):
                (of_a, std_a), (of_b, std_b) = (self.sides[k].forecast for k in (a, b))
                errors = (of_a[i] ** 2 + of_b[j] ** 2) / 2 + 1e-12
                # On a grid a side may know its own rows by heart, and nothing beyond.
                errors += np.minimum(std_a[j], std_b[i]) ** 2 / 6
                lesser = np.minimum(of_a[j] ** 2, of_b[i] ** 2)
                found[a, b] = Contact(lesser * (of_a[j] * of_b[i] < 0), errors)
        return found

    @cached_property
    def _fences(self) -> tuple[SignFit, ...]:
        """Of two regimes only the first's, and of one none."""
        fenced = self.sides if len(self.sides) > 2 else self.sides[:-1]
        signs, u = [2.0 * side.own - 1 for side in fenced], self.sample.u
        if self.earlier_fences:
            return tuple(map(SignFit.with_signs, self.earlier_fences, signs))
        return tuple(SignFit.guess(u, own, Axes.of(u)).at_best_scale() for own in signs)

    def _scores(self) -> Array:
        """The log probability of each row in each regime, given the other rows."""
        densities = [log_density(*side.forecast) for side in self.sides]
        return densities + _log_chances([fence.margins for fence in self._fences])

    def _relabelled(self, labels: np.ndarray) -> Self:
        sides = list(self.sides)
        for k, side in enumerate(self.sides):
            if not np.array_equal(labels == k, side.own):
                sides[k] = Side.fitted(self.sample, labels == k, side.parameters)
        return type(self)(labels, tuple(sides), self._fences)


def _log_chances(margins: list[Array]) -> Array:
    both = margins if len(margins) > 1 else [margins[0], -margins[0]]
    return np.log(ndtr(both).clip(_LEAST_CHANCE))
