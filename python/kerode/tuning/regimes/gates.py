"""From labelled rows to a gate: which classes to part first, and by what."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from kerode._base.checks import Array
from kerode._base.deadline import Deadline
from kerode.predictors.gate import Gate
from kerode.tuning.axes import Axes
from kerode.tuning.regimes.boundaries import finished, sketched
from kerode.tuning.regimes.cuts import cut_gate
from kerode.tuning.regimes.signs import SignFit

_MOST_ENUMERATED = 4  # Classes, for which every tree is tried.


class _Fork(NamedTuple):
    positive: tuple[int, ...]
    negative: tuple[int, ...]
    fit: SignFit
    surprise: float  # On all its rows, where the fit has seen only some.


def fit_gate(
    x: Array, labels: np.ndarray, deadline: Deadline, *, is_exact: bool = False
) -> tuple[Gate, float]:
    """The gate, and minus its log evidence. Labels are 0, 1, ..., with none unused."""
    order = np.lexsort((labels, *x.T))  # So that the rows' order changes nothing.
    x, labels = x[order], labels[order]
    classes = np.arange(labels.max() + 1)
    if not len(Axes.of(x).varying):
        raise ValueError("Every row has the same inputs, so nothing parts the classes.")
    forks = _Trees(x, labels, deadline, is_exact).best(tuple(classes.tolist()))
    paths, surfaces, surprise = np.zeros((len(classes), len(forks)), int), [], 0.0
    for index, (positive, negative, fit, own) in enumerate(forks):
        paths[list(positive), index], paths[list(negative), index] = 1, -1
        signs = paths[labels, index].astype(float)
        final = finished(fit, x[signs != 0], signs[signs != 0], deadline)
        surfaces.append(final.surface())
        # Exact signs: the rows left out add nothing. Noisy ones: each adds as much.
        surprise += own if len(final.log_noise) else final.surprise
    if (boxes := cut_gate(x, labels)) and boxes[1] < surprise:
        return boxes
    return Gate(tuple(surfaces), paths, classes), surprise


class _Trees:
    def __init__(
        self, x: Array, labels: np.ndarray, deadline: Deadline, is_exact: bool
    ) -> None:
        self._x, self._labels, self._deadline = x, labels, deadline
        self._axes = Axes.of(x).as_designed(x, {})
        self._is_exact = is_exact
        self._known: dict[tuple[int, ...], list[_Fork]] = {}

    def best(self, classes: tuple[int, ...]) -> list[_Fork]:
        """The forks of the tree over these classes that has the most evidence."""
        if len(classes) > 1 and classes not in self._known:
            trees = (
                [self._fork(a, b), *self.best(a), *self.best(b)]
                for a, b in self._halves(classes)
            )
            self._known[classes] = min(trees, key=lambda t: sum(f.surprise for f in t))
        return self._known.get(classes, [])

    def _halves(
        self, classes: tuple[int, ...]
    ) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
        if self._labels.max() < _MOST_ENUMERATED:
            sizes = range(1, len(classes))
            halves = [half for n in sizes for half in combinations(classes[1:], n)]
        else:  # Classes whose centers are near stay together.
            u = self._axes.apply(self._axes.unit(self._x))
            centers = [u[self._labels == k].mean(axis=0) for k in classes]
            groups = fcluster(linkage(centers, "ward"), 2, "maxclust")
            halves = [tuple(np.compress(groups == 2, classes).tolist()) or classes[1:]]
        for half in halves:
            yield half, tuple(k for k in classes if k not in half)

    def _fork(self, positive: tuple[int, ...], negative: tuple[int, ...]) -> _Fork:
        rows = np.isin(self._labels, positive + negative)
        signs = np.where(np.isin(self._labels[rows], positive), 1.0, -1.0)
        fit = sketched(
            self._x[rows], signs, self._axes, self._deadline, is_exact=self._is_exact
        )
        return _Fork(positive, negative, fit, fit.surprise * len(signs) / len(fit.x))
