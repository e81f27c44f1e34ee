"""Finding jumps along the axes: cuts whose cells have a level each, on one trend."""

from typing import NamedTuple

import numpy as np

from kerode._base.checks import Array
from kerode._base.deadline import Deadline
from kerode.model.input_map import Ramp

_ROWS_PER_CUT = 12  # With fewer, cells fit anything.
_MARGIN = 0.15  # Other cells' rows lie along a ramp, and distort a full one.
_FIRST_HEIGHT = 0.3
_PATIENCE = 3  # A box gains little until it has several faces.


class _Cut(NamedTuple):
    column: int
    place: float


def find_cuts(
    columns: Array, y: Array, most: int, bar: float, deadline: Deadline
) -> tuple[Ramp, ...]:
    """A ramp at each cut, if the cells predict new rows to within ``bar``."""
    table, cuts = _Table(columns, y), list[_Cut]()
    best, least = list[_Cut](), table.error([])
    while len(cuts) < min(most, len(y) // _ROWS_PER_CUT, len(best) + _PATIENCE):
        deadline.check()
        residuals, cells = table.residuals(cuts), table.cells(cuts)
        scans = [table.scan(j, residuals, cells) for j in range(columns.shape[1])]
        column = int(np.argmax([gains.max() for gains in scans]))
        cuts.append(table.cut(column, int(scans[column].argmax())))
        if (error := table.error(cuts)) < 0.95 * least:
            best, least = list(cuts), error
    if not least < 2 * bar:  # Moving the cuts would not make up for that.
        return ()
    for _ in range(2):
        for cut in list(best):
            deadline.check()
            others = [other for other in best if other is not cut]
            is_needed = table.error(others) > 1.05 * table.error(best) + 1e-9
            best = [*others, table.moved(cut, others)] if is_needed else others
    if not table.error(best) < bar:
        return ()
    return tuple(table.ramp(cut, [c for c in best if c is not cut]) for cut in best)


class _Table:
    def __init__(self, columns: Array, y: Array) -> None:
        self.columns, self.y, self.orders = columns, y, columns.argsort(axis=0).T
        self.sorted = np.sort(columns, axis=0).T
        degree = int(np.clip(len(y) // (_ROWS_PER_CUT * columns.shape[1]), 1, 3))
        self.basis = np.hstack([columns**power for power in range(1, degree + 1)])

    def cells(self, cuts: list[_Cut]) -> np.ndarray:
        codes = np.zeros(len(self.y), dtype=int)
        for column, place in cuts:
            codes = 2 * codes + (self.columns[:, column] > place)
        return np.unique(codes, return_inverse=True)[1]

    def residuals(self, cuts: list[_Cut]) -> Array:
        """y less the trend that suits these cells, whose levels are still in it."""
        cells = self.cells(cuts)
        basis, y = _centered(self.basis, cells), _centered(self.y[:, None], cells)
        gram = basis.T @ basis
        gram += 1e-12 * len(y) * np.eye(len(gram))
        return self.y - self.basis @ np.linalg.solve(gram, basis.T @ y)[:, 0]

    def error(self, cuts: list[_Cut]) -> float:
        """The root mean square when each row is left out of its cell."""
        cells, residuals = self.cells(cuts), self.residuals(cuts)
        sizes, inner = np.bincount(cells)[cells], _centered(residuals[:, None], cells)
        alone = residuals - residuals.mean()
        left = np.where(sizes > 1, inner[:, 0] * sizes / (sizes - 1).clip(1), alone)
        used = self.basis.shape[1] + 2 * len(cuts)
        return float(np.sqrt(np.mean(left**2)) / max(1 - used / len(left), 1e-9))

    def scan(self, column: int, residuals: Array, cells: np.ndarray) -> Array:
        """The fall in Σe² from a cut after each row, in the column's order."""
        order = self.orders[column]
        by_cell = np.argsort(cells[order], kind="stable")
        rows = order[by_cell]
        sizes = np.bincount(cells)
        size = sizes[cells[rows]]
        rank = np.arange(1, len(rows) + 1) - (np.cumsum(sizes) - sizes)[cells[rows]]
        # A cell's centered values sum to zero, so one running sum serves all cells.
        below = np.cumsum(_centered(residuals[:, None], cells)[rows, 0])
        own = below**2 * size / (rank * (size - rank)).clip(1) * (rank < size)
        changes = np.empty(len(rows))
        changes[by_cell] = np.diff(own, prepend=0.0)
        return np.where(np.diff(self.sorted[column]) > 0, changes.cumsum()[:-1], -1.0)

    def cut(self, column: int, after: int) -> _Cut:
        return _Cut(column, float(self.sorted[column, after : after + 2].mean()))

    def ramp(self, cut: _Cut, others: list[_Cut]) -> Ramp:
        """Over the stretch of best places, which the rows cannot tell apart."""
        residuals = self.residuals([*others, cut])
        gains = self.scan(cut.column, residuals, self.cells(others))
        slack = 2 * self.error([*others, cut]) ** 2 + 1e-6
        first = last = int(gains.argmax())
        level = (gains >= gains[first] - slack) | (gains < 0)  # Ties have no place.
        while first > 0 and level[first - 1]:
            first -= 1
        while last + 1 < len(gains) and level[last + 1]:
            last += 1
        values = self.sorted[cut.column]
        start, end = float(values[first]), float(values[last + 1])
        margin = _MARGIN * (end - start)
        return Ramp(cut.column, start + margin, end - margin, _FIRST_HEIGHT)

    def moved(self, cut: _Cut, others: list[_Cut]) -> _Cut:
        column, start, end, _ = self.ramp(cut, others)
        return _Cut(column, (start + end) / 2)


def _centered(values: Array, cells: np.ndarray) -> Array:
    sums = np.zeros((cells.max() + 1, values.shape[1]))
    np.add.at(sums, cells, values)
    return values - (sums / np.bincount(cells)[:, None])[cells]
