"""A gate whose boundaries all lie along the axes, for classes that are boxes."""

import numpy as np

from kerode._base.checks import Array
from kerode.predictors.gate import Cut, Gate
from kerode.tuning.regimes.policy import POLICY

_MOST_LEAVES = 32


def cut_gate(x: Array, labels: np.ndarray) -> tuple[Gate, float] | None:
    """A gate that makes no mistake on the rows, and its surprise, if a few cuts do."""
    from sklearn.tree import DecisionTreeClassifier  # Slow to import.

    # The tree works in single precision, which ranks survive.
    ranks = np.column_stack([np.unique(c, return_inverse=True)[1] for c in x.T])
    learner = DecisionTreeClassifier(
        criterion="entropy", max_leaf_nodes=_MOST_LEAVES, random_state=0
    )
    if (learner.fit(ranks, labels).predict(ranks) != labels).any():
        return None
    tree = learner.tree_
    forks = np.flatnonzero(tree.children_left >= 0)
    paths = np.zeros((tree.node_count, len(forks)), int)
    for index, node in enumerate(forks):  # A parent comes before its children.
        children = [tree.children_left[node], tree.children_right[node]]
        paths[children] = paths[node]
        paths[children, index] = -1, 1
    is_leaf, columns = tree.children_left < 0, tree.feature[forks]
    paths, classes = paths[is_leaf], tree.value[is_leaf, 0].argmax(axis=1)
    sides = np.where(ranks[:, columns] > tree.threshold[forks], 1, -1)
    gaps = _gaps(x[:, columns], sides, labels, paths, classes)
    paths, columns, gaps = _shared(paths, columns, gaps)
    cuts = tuple(
        Cut(int(column), (low + high) / 2, (high - low) / np.sqrt(12))
        for column, (low, high) in zip(columns, gaps.tolist(), strict=True)
    )
    # Each cut has a column and a place to be guessed, and each leaf a class.
    places = np.log(x.shape[1] * np.ptp(x, axis=0)[columns] / np.diff(gaps)[:, 0])
    return Gate(cuts, paths, classes), float(places.sum() + POLICY.price * len(paths))


def _gaps(
    values: Array,
    sides: np.ndarray,
    labels: np.ndarray,
    paths: np.ndarray,
    classes: np.ndarray,
) -> Array:
    """For each cut, the span in which it can move without a mistake, (cuts, 2)."""
    gaps = np.zeros((paths.shape[1], 2))
    for index, column in enumerate(values.T):
        low, high = column[sides[:, index] < 0].max(), column[sides[:, index] > 0].min()
        crossed = sides * np.where(np.arange(len(gaps)) == index, -1, 1)
        leaves = (crossed @ paths.T == np.abs(paths).sum(axis=1)).argmax(axis=1)
        binds = classes[leaves] != labels
        below, above = (column[binds & (sides[:, index] == s)] for s in (-1, 1))
        gaps[index] = (
            below.max() if below.size else low,
            above.min() if above.size else high,
        )
        sides[:, index] = np.where(column > gaps[index].mean(), 1, -1)
    return gaps


def _shared(
    paths: np.ndarray, columns: np.ndarray, gaps: Array
) -> tuple[np.ndarray, np.ndarray, Array]:
    """Cuts in different branches that could be at one place are taken to be one."""
    kept: list[int] = []
    for index in range(len(columns)):
        for other in kept:
            low, high = np.sort(gaps[[index, other]], axis=0)[[1, 0], [0, 1]]
            is_apart = not (paths[:, index] * paths[:, other]).any()
            if columns[index] == columns[other] and low < high and is_apart:
                paths[:, other] += paths[:, index]
                gaps[other] = low, high
                break
        else:
            kept.append(index)
    return paths[:, kept], columns[kept], gaps[kept]
