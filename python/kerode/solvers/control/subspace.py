"""The control problem restricted to fields on a few fixed centers."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kerode._base.checks import Array
from kerode._base.native import core
from kerode.model import Model
from kerode.problems import ControlProblem
from kerode.problems.head_fit import HeadFit
from kerode.problems.warm_start import initial_weights
from kerode.solvers.result import Iterate

_CHUNK_ROWS = 4096


class Evaluation(NamedTuple):
    """Weights, judged on all rows with the head refitted."""

    weights: Array
    fit: HeadFit
    objective: float


class Subspace:
    """u_l = Σ_j K(·, c_lj) w_lj. The objective is the problem's own."""

    def __init__(self, problem: ControlProblem, centers: Array) -> None:
        self.problem, self.centers = problem, centers  # (L, M, d)
        kernel = problem.native_kernel
        self._grams = np.array([core.gram(kernel, c, c, False) for c in centers])
        self._inverses = np.linalg.pinv(self._grams, 1e-10, hermitian=True)
        self.kernel_scale = float(self._grams.diagonal(0, 1, 2).mean())

    def paths(self, weights: Array, points: Array) -> Array:
        kernel, steps = self.problem.native_kernel, self.problem.steps
        return core.transport(kernel, steps, self.centers, weights, points)

    def gradient(self, weights: Array, paths: Array, slopes: Array) -> Array:
        """The weights of the RKHS gradient of Σ_i slopes_i · z_i."""
        kernel, steps = self.problem.native_kernel, self.problem.steps
        pulled = core.pull_back(
            kernel, steps, self.centers, weights, paths, slopes[None]
        )
        sums = [
            core.velocity(kernel, *layer)
            for layer in zip(self.centers, paths, pulled, strict=False)
        ]
        return self._apply(self._inverses, np.array(sums))

    def evaluate(self, weights: Array) -> Evaluation:
        ends = [
            self.paths(weights, x)[-1].copy() for x in _chunks(self.problem.particles)
        ]
        fit = self.problem.fit_head(np.concatenate(ends))
        penalty = self.problem.gamma * self._squared_norm(weights) / 2
        return Evaluation(weights, fit, fit.loss + penalty)

    def report(self, here: Evaluation, kind: str) -> Iterate:
        problem, (weights, fit, objective) = self.problem, here
        gradient = problem.gamma * weights
        for x, slopes in zip(
            _chunks(problem.particles), _chunks(fit.gradient()), strict=True
        ):
            gradient += self.gradient(weights, self.paths(weights, x), slopes)
        residual = float(np.sqrt(self._squared_norm(gradient)))
        tolerance = problem.tolerance(objective, residual, digits=6)
        layers = partial(problem.layers, self.centers, weights)
        return Iterate(
            lambda: problem.assemble(layers(), [fit.coefficients]),
            objective, residual, tolerance, kind,
        )  # fmt: skip

    def _squared_norm(self, weights: Array) -> float:
        values = self._apply(self._grams, weights)
        return max(
            float(np.einsum("l,lmd,lmd", self.problem.steps, values, weights)), 0
        )

    @staticmethod
    def _apply(matrices: Array, weights: Array) -> Array:
        return (matrices @ weights.reshape(*matrices.shape[:2], -1)).reshape(
            weights.shape
        )


def _chunks(rows: Array) -> list[Array]:
    return np.split(rows, range(_CHUNK_ROWS, len(rows), _CHUNK_ROWS))


def starting_fields(
    problem: ControlProblem, rows: NDArray[np.int_], start: Model | None
) -> tuple[Array, Array]:
    """Centers and weights: the sampled rows, on the paths that ``start`` gives them."""
    if start is not None and _has_fixed_centers(problem, start, len(rows)):
        fields = [layer.stages[0] for layer in start.flow.layers]
        return np.array([f.centers for f in fields]), np.array(
            [f.weights for f in fields]
        )
    sample = ControlProblem(
        problem.x[rows], problem.y[rows], kernel=problem.kernel, head=problem.head,
        gamma=problem.gamma, times=problem.times, pad=problem.input_map.pad,
    )  # fmt: skip
    weights = initial_weights(sample, start)
    return sample.sweep(weights).states[:-1], weights


def _has_fixed_centers(problem: ControlProblem, model: Model, count: int) -> bool:
    flow = model.flow
    return (
        flow.kernel == problem.kernel
        and np.array_equal(flow.steps, problem.steps)
        and all(
            len(stages) == 1
            and stages[0].moments is None
            and len(stages[0].centers) == count
            for _, stages, _ in flow.layers
        )
    )
