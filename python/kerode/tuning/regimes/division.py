"""For each output, whether and how its rows are divided among regimes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from kerode._base.deadline import Deadline
from kerode.tuning.axes import Axes
from kerode.tuning.data import standardisation
from kerode.tuning.observations import Observations
from kerode.tuning.policy import Policy
from kerode.tuning.regimes.boundaries import between_rows, drawn
from kerode.tuning.regimes.fit import Division, earlier_labels
from kerode.tuning.regimes.gates import fit_gate
from kerode.tuning.regimes.partition import Partition
from kerode.tuning.regimes.policy import POLICY
from kerode.tuning.regimes.search import forced, merged, searched
from kerode.tuning.regimes.sides import Sample
from kerode.tuning.screening import with_copies_restored
from kerode.tuning.settings import Settings
from kerode.tuning.tuned import Tuned


@dataclass(frozen=True, eq=False)
class _Output:
    seen: Observations
    whole: Sample
    rows: np.ndarray  # For the search: distinct, sorted and not too many.

    @classmethod
    def of(cls, seen: Observations, settings: Settings) -> Self | None:
        axes, (shift, scale) = Axes.of(seen.x), standardisation(seen.y)
        if not (scale and len(axes.varying)):
            return None
        u = axes.as_designed(seen.x, settings.logarithmic).apply(axes.unit(seen.x))
        weights = seen.weights / np.median(seen.weights)
        whole = Sample(u, (seen.y - shift) / scale, weights.clip(1e-6, 1e2))
        # A near copy foretells its original, which would make any step seem sharp.
        x, y = with_copies_restored(seen.x, seen.y, Policy())
        rows = np.lexsort((y, *x.T[::-1]))
        steps = np.diff(np.column_stack([x, y])[rows], axis=0, prepend=np.inf)
        rows = rows[steps.any(axis=1)]
        given = np.zeros(len(u)) if seen.regimes is None else _numbered(seen.regimes)[0]
        if not len(rows := rows[given[rows] >= 0]):
            return None
        return cls(seen, whole, rows[drawn(given[rows], POLICY.search_rows)])

    @property
    def sample(self) -> Sample:
        return self.whole.take(self.rows)

    def partition(self, labels: np.ndarray) -> Partition:
        return Partition.of(
            self.sample, np.unique(labels[self.rows], return_inverse=True)[1]
        )

    def labels(self, partition: Partition) -> np.ndarray:
        labels = np.full(len(self.seen.y), -1)
        labels[self.rows] = partition.labels
        rest = np.flatnonzero(labels < 0)
        for part in np.array_split(rest, len(rest) // 8192 + 1) if rest.size else ():
            labels[part] = partition.assigned(self.whole.take(part))
        return labels


def divided(
    observations: Sequence[Observations],
    settings: Settings,
    earlier: Sequence[Tuned | None],
    deadline: Deadline,
) -> list[Division | None]:
    """None for an output that stays whole. Outputs that jump together share a gate."""
    divisions: list[Division | None] = [None] * len(observations)
    found = {}
    for index, (seen, start) in enumerate(zip(observations, earlier, strict=True)):
        if not _may_split(seen, settings) or not (output := _Output.of(seen, settings)):
            continue
        if seen.regimes is not None:
            divisions[index] = _as_given(
                output, *_numbered(seen.regimes), divisions, deadline
            )
            continue
        labels = earlier_labels(start, seen)
        starts = [] if labels is None else [labels[output.rows]]
        partition = searched(output.sample, starts, deadline)
        if settings.n_regimes:
            partition = forced(partition, settings.n_regimes, deadline)
        found[index] = output, partition
    # The output whose jump is plainest draws the boundary for the others.
    leaders: list[tuple[Observations, Division]] = []
    for index in sorted(found, key=lambda index: -found[index][1].sharpness):
        output, partition = found[index]
        shared = (_shared(output, partition, *leader) for leader in leaders)
        divisions[index] = next(filter(None, shared), None)
        if not divisions[index] and len(partition.sides) > 1:
            own = _as_found(
                output, partition, deadline, is_asked=bool(settings.n_regimes)
            )
            divisions[index] = own
            leaders += [(output.seen, own)] if own else []
    return divisions


def _may_split(seen: Observations, settings: Settings) -> bool:
    """Options that describe one model ask for one, unless regimes are asked for too."""
    if seen.regimes is not None or settings.n_regimes:
        return settings.n_regimes != 1
    form = settings.input_map, settings.readout_scale, settings.ridge, settings.n_layers
    is_free = all(option is None for option in form) and not settings.retrains
    return is_free and not seen.has_fidelities


def _numbered(regimes: np.ndarray) -> tuple[np.ndarray, list[Any]]:
    """Each row's number among the labels, or -1, and those as a file can hold them."""
    numbers, labels = pd.factorize(regimes)
    plain = (x.item() if isinstance(x, np.generic) else x for x in labels)
    return numbers, [x if isinstance(x, str | int | float) else str(x) for x in plain]


def _as_given(
    output: _Output,
    given: np.ndarray,
    names: list[Any],
    others: Sequence[Division | None],
    deadline: Deadline,
) -> Division | None:
    """Unless this output is plainly smooth across them, or one has only coarse rows."""
    seen, known = output.seen, np.unique(given[output.rows])
    fine = given[seen.x[:, -1] == 0] if seen.has_fidelities else given
    if len(known) < 2 or not np.isin(known, fine).all():
        return None
    partition, whole = output.partition(given), output.partition(0 * given)
    if sum(side.misfit for side in partition.sides) > whole.surprise + POLICY.hopeless:
        return None
    if not (is_known := np.isin(given, known)).all():
        given = np.where(is_known, given, known[output.labels(partition)])
    labels, order = _by_size(given)
    own_names = tuple(names[k] for k in order)
    for other in others:
        if other and other.names == own_names and np.array_equal(other.labels, labels):
            return other
    return Division(fit_gate(seen.x, labels, deadline)[0], labels, own_names)


def _as_found(
    output: _Output, partition: Partition, deadline: Deadline, *, is_asked: bool
) -> Division | None:
    """Unless the regimes overlap, as the values of a noisy count or grade do."""
    x, (labels, _) = output.seen.x, _by_size(output.labels(partition))
    gate, _ = fit_gate(x, labels, deadline)
    if is_asked:
        return Division(gate, labels)
    is_plain = gate.n_classes <= POLICY.usual_regimes
    is_plain &= all(boundary.is_exact for boundary in gate.boundaries)
    doubt = np.mean(1 - gate.probabilities(between_rows(x)).max(axis=1))
    if doubt > (POLICY.most_doubt if is_plain else POLICY.most_overlap):
        return None
    # The few wrong labels lie where the sides agree, and say nothing of other places.
    sure = tuple(replace(own, floor=0.0, ceiling=1.0) for own in gate.boundaries)
    is_blunt = partition.sharpness < POLICY.beyond_doubt
    return Division(replace(gate, boundaries=sure), labels, may_be_front=is_blunt)


def _shared(
    output: _Output, own: Partition, seen: Observations, division: Division
) -> Division | None:
    """Another output's regimes, if this one jumps between them all and nowhere else."""
    known = {x.tobytes(): k for x, k in zip(seen.x, division.labels, strict=True)}
    guessed = division.gate.probabilities(output.seen.x).argmax(axis=1)
    labels = np.array(
        [known.get(x.tobytes(), k) for x, k in zip(output.seen.x, guessed, strict=True)]
    )
    theirs = output.partition(labels)
    is_whole = len(merged(theirs).sides) == division.gate.n_classes
    if is_whole and theirs.surprise_of_values < own.surprise:
        return division._replace(labels=labels)
    return None


def _by_size(labels: np.ndarray) -> tuple[np.ndarray, tuple[int, ...]]:
    """The labels numbered from the commonest, and the old number of each."""
    old, back, counts = np.unique(labels, return_inverse=True, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return np.argsort(order)[back], tuple(old[order].tolist())
