"""Stochastic Riemannian gradient descent (Algorithm 3.1.5): a layer for each batch."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kerode._base.checks import require_count
from kerode._base.native import core
from kerode.errors import Stall
from kerode.model import Model
from kerode.model.flow import Field
from kerode.problems import Problem
from kerode.solvers.result import Iterate
from kerode.solvers.riemannian.fit import fitter
from kerode.solvers.riemannian.network import LayerwiseSolver, Network


@dataclass(frozen=True, kw_only=True)
class StochasticRiemannianGradient(LayerwiseSolver):
    """The residual is the RKHS norm of the loss's gradient on all rows.

    An iteration is an epoch, which adds ⌈N / batch_size⌉ layers, in O(N² d) time and
    O(N d) memory. Each step lowers its batch's loss, so the whole loss may rise.
    By default a batch has 8 rows for each function of the head, and at least 32.
    """

    name = "srgd"
    default_max_iter = 200

    batch_size: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.batch_size is not None:
            require_count("batch_size", self.batch_size)
        require_count("seed", self.seed, minimum=0)

    def _grow(self, problem: Problem, start: Model | None) -> Iterator[Iterate]:
        n, size = problem.n_points, self._size(problem)
        network, kind = Network(problem, start), "start"
        rng = np.random.default_rng(self.seed)
        while True:
            before = network.fit
            yield network.report(network.steepest_descent(before)[2], kind)

            # Departure: a short last batch is filled up from the epoch's first rows.
            for batch in np.resize(rng.permutation(n), (-(-n // size), size)):
                with suppress(Stall):  # The head may already fit this batch.
                    self._step(network, batch)
            if network.fit is before:
                raise Stall("no batch of an epoch could be improved")
            kind = self.name

    def _size(self, problem: Problem) -> int:
        n, m = problem.n_points, problem.head.basis(problem.particles[:1]).shape[1]
        size = min(self.batch_size or max(32, 8 * m), n)
        if size <= m and size < n and problem.head.ridge == 0:
            raise ValueError(
                f"batch_size={size} is too small for a head of {m} functions, which "
                "fits so few rows exactly and leaves no gradient. Use "
                f"batch_size={m + 1} or more, or a smaller head."
            )
        return size

    def _step(self, network: Network, batch: NDArray[np.int64]) -> None:
        problem, z = network.problem, network.fit.points
        # The batch stands for all rows, so the head's ridge keeps its strength.
        shares = problem.row_weights[batch]
        shares *= problem.total_weight / shares.sum()
        fit_head = fitter(problem, problem.y[batch], shares)
        fit = fit_head(z[batch])
        weights, velocity, norm_sq = network.steepest_descent(fit)
        step, _ = self.descend(fit_head, fit, velocity, -norm_sq)
        motion = core.velocity(network.kernel, z, fit.points, weights)
        network.append(
            step, Field(fit.points, weights), network.fit_head(z + step * motion)
        )
