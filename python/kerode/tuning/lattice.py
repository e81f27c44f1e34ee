"""The second stage of tuning: a walk over warps around a Gaussian process."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf

import numpy as np

from kerode.tuning.candidate import Recipe
from kerode.tuning.gaussian_process import Process
from kerode.tuning.metric import FixedMetric, Metric
from kerode.tuning.settings import Settings

# Node (i, j) stretches the process's length scales by 2.5^i and reads out 6 / 4^j.
Node = tuple[int, int]
_FIRST_NODES = [(2, 2), (1, 0)]  # A strong warp for fronts, and a mild one.
_MOVES = [(0, -1), (1, 0), (-1, 0), (0, 1)]
_SCOUT_LAYERS = 6
_WORTH_A_MOVE = 0.02
_LEAST_RATE = 5e-5  # A smaller coordinate would drown in the rounding of the inverse.


def _stretched(metric: Metric | FixedMetric, factor: float) -> Metric | FixedMetric:
    if isinstance(metric, FixedMetric):
        return metric
    log_rates = np.maximum(metric.log_rates - np.log(factor), np.log(_LEAST_RATE))
    return replace(metric, log_rates=log_rates)


def walk(
    processes: Sequence[Process],
    bar: float,
    settings: Settings,
    score: Callable[[Recipe], float],
) -> None:
    """Climb around the first process, then try the other ones at the best node.

    The walk is given up at once unless a first node scores below ``bar``.
    """
    scores: dict[Node, float] = {}

    def recipe(process: Process, node: Node) -> Recipe:
        return Recipe(
            process.kernel,
            _stretched(process.metric, 2.5 ** node[0]).input_map(),
            settings.readout_scale or 6 / 4.0 ** node[1],
            settings.n_layers or _SCOUT_LAYERS,
        )

    def visit(node: Node) -> float:
        i, j = node
        node = (
            i if settings.input_map is None else 0,
            j if settings.readout_scale is None else 0,
        )
        if node not in scores and 0 <= i <= 4 and -2 <= j <= 3:
            scores[node] = score(recipe(processes[0], node))
        return scores.get(node, inf)

    here: Node | None = min(_FIRST_NODES, key=visit)
    if settings.n_layers is None and min(scores.values()) > bar:
        return
    while here is not None:
        wanted, (i, j) = visit(here) - _WORTH_A_MOVE, here
        neighbours = ((i + di, j + dj) for di, dj in _MOVES)
        here = next((node for node in neighbours if visit(node) < wanted), None)

    i, j = min(scores, key=scores.__getitem__)
    for process in processes[1:]:
        if not process.n_refinements:
            score(recipe(process, (i, j)))
        elif process.kernel is processes[0].kernel:
            # Its map has done part of the warp's work, so a milder warp suits it.
            score(recipe(process, (min(i, 1), min(j, 1))))
