"""Finding regimes from the values alone: split while the evidence grows, then merge."""

from collections.abc import Sequence

import numpy as np

from kerode._base.deadline import Deadline
from kerode.tuning.regimes.guesses import guesses
from kerode.tuning.regimes.partition import Partition
from kerode.tuning.regimes.policy import POLICY
from kerode.tuning.regimes.sides import Sample


def searched(
    sample: Sample, starts: Sequence[np.ndarray], deadline: Deadline
) -> Partition:
    """Regimes that jumps part, or a single one. ``starts`` are labels worth a try."""
    whole = Partition.of(sample, np.zeros(len(sample.y), int))
    levels = np.unique(sample.y, return_inverse=True)[1]
    most = min(2 * POLICY.most_regimes, len(levels) / sample.least_rows / 2)
    if 0 < levels.max() < most:
        # A few values are regimes if the inputs tell them apart, and else noisy grades.
        steps = Partition.of(sample, levels)
        if steps.surprise > whole.surprise:
            return whole
        # Its fences are rough, so this only saves fitting a gate that would be refused.
        return steps if steps.doubt < 2 * POLICY.most_doubt else whole
    found = [_grown(whole, deadline)]
    for start in starts:
        labels = np.unique(start, return_inverse=True)[1]
        if 0 < labels.max() < POLICY.most_regimes:
            partition = Partition.of(sample, labels, found[0].sides).settled(deadline)
            if not any(partition.is_like(other) for other in found):
                found.append(_grown(merged(partition), deadline))
    best = min([whole, *found], key=_surprise)
    return merged(best.tidied(deadline)) if len(best.sides) > 1 else best


def forced(now: Partition, n_regimes: int, deadline: Deadline) -> Partition:
    """That many regimes, as far as the rows allow, whether or not jumps part them."""
    while len(now.sides) < n_regimes:
        tries = [split for k in range(len(now.sides)) for split in _splits(now, k, 0.0)]
        if not tries:
            break
        tries.sort(key=_surprise)
        now = min((split.settled(deadline) for split in tries[:3]), key=_surprise)
    while len(now.sides) > n_regimes:
        now = min((now.joined(*pair) for pair in now.contacts), key=_surprise)
    return now


def merged(now: Partition) -> Partition:
    """With no two regimes that touch without a jump."""
    while contacts := now.contacts:
        pair = min(contacts, key=lambda pair: contacts[pair].sharpness)
        if contacts[pair].sharpness > POLICY.sharpness:
            break
        now = now.joined(*pair)
    return now


def _grown(now: Partition, deadline: Deadline) -> Partition:
    """A jump within a side blunts the one around it, so a blunt split may stand."""
    waiting, sharp, n_blunt = list(range(len(now.sides))), [now], 0
    while waiting and len(now.sides) < POLICY.most_regimes:
        if deadline.seconds_left < 0 or n_blunt > POLICY.blunt_splits:
            break
        index, new = waiting.pop(0), len(now.sides)
        if split := _best_split(now, index, deadline):
            now, waiting = split, [*waiting, index, new]
            is_blunt = now.contact(index, new).sharpness < POLICY.sharpness
            n_blunt = n_blunt + 1 if is_blunt else 0
            sharp += [now] * (now.sharpness > POLICY.sharpness)
    if now is not sharp[-1]:
        sharp.append(merged(merged(now).settled(deadline)))
    return min(sharp, key=_surprise)


def _best_split(now: Partition, index: int, deadline: Deadline) -> Partition | None:
    """With this regime in two, if that seems a jump, and the evidence grows."""

    def sharpness(split: Partition) -> float:
        return split.contact(index, len(now.sides)).usual_sharpness

    bar = now.surprise_of_values + POLICY.hopeless
    splits = [
        s for s in _splits(now, index, POLICY.least_share) if s.surprise_of_values < bar
    ]
    splits = [s for s in splits if sharpness(s) > POLICY.first_sharpness]
    # A blunt guess gets one try, since most are at no jump at all.
    n_tries = 2 if any(sharpness(s) > POLICY.sharpness for s in splits) else 1
    splits = sorted(splits, key=lambda split: split.surprise_of_values)[
        : 2 * n_tries - 1
    ]
    splits = [s.settled(deadline) for s in sorted(splits, key=_surprise)[:n_tries]]
    splits = [s for s in splits if sharpness(s) > 1.5 * POLICY.first_sharpness]
    best = min([now, *splits], key=_surprise)
    return None if best is now else best


def _splits(now: Partition, index: int, least_share: float) -> list[Partition]:
    """Guesses at this regime in two."""
    side, splits = now.sides[index], []
    for mask in guesses(side, least_share):
        labels = now.labels.copy()
        labels[np.flatnonzero(side.own)[mask]] = len(now.sides)
        splits.append(Partition.of(now.sample, labels, now.sides))
    return splits


def _surprise(partition: Partition) -> float:
    return partition.surprise
