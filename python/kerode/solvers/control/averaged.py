"""Stochastic gradient descent with a constant step and Polyak-Ruppert averaging."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kerode._base.checks import (
    Array,
    require_count,
    require_flag,
    require_memory,
    require_number,
)
from kerode._base.native import core
from kerode.errors import Diverged
from kerode.model import Model
from kerode.problems import ControlProblem
from kerode.solvers.base import Solver, require_continuous_kernel, require_euler
from kerode.solvers.control.subspace import Evaluation, Subspace, starting_fields
from kerode.solvers.result import Iterate

_MAX_HALVINGS = 20


@dataclass(frozen=True, kw_only=True)
class AveragedStochasticGradient(Solver):
    """Mini-batch steps on the weights of ``n_centers`` fixed centers and on the head.

    An iteration is an epoch, and reports the average of the steps so far. ``step`` is
    relative to the loss's curvature at the start; it is halved if an epoch blows up.
    ``richardson`` runs a second chain at twice the step, and extrapolates to step zero.

    The residual is the RKHS norm of the gradient among fields on those centers. With M
    centers and B rows in a batch, a step costs O(L M (M + B) d) whatever N. Memory is
    O(L M² + N d).
    """

    name = "asgd"
    default_max_iter = 200

    n_centers: int = 128
    batch_size: int = 32
    step: float = 1.0
    richardson: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        require_count("n_centers", self.n_centers)
        require_count("batch_size", self.batch_size)
        require_number("step", self.step)
        require_flag("richardson", self.richardson)
        require_count("seed", self.seed, minimum=0)

    def iterates(
        self, problem: ControlProblem, start: Model | None
    ) -> Iterator[Iterate]:
        require_euler(self, problem)
        require_continuous_kernel(self, problem)
        n, count = problem.n_points, min(self.n_centers, problem.n_points)
        size = count * (1 if problem.kernel.is_scalar else problem.dimension)
        require_memory(
            problem.n_layers * (5 * size**2 + 3 * min(n, 4096) * problem.dimension),
            f"The solver 'asgd', with {problem.n_layers:,} × {count:,} centers,",
            "Lower n_centers, or use fewer layers.",
        )
        rng = np.random.default_rng(self.seed)
        rows = np.sort(rng.choice(n, count, replace=False))
        centers, weights = starting_fields(problem, rows, start)
        space = Subspace(problem, centers)
        best = space.evaluate(weights)
        yield space.report(best, "start")

        batch, shares = (
            min(self.batch_size, n),
            problem.row_weights / problem.total_weight,
        )
        for step in self.step * 0.5 ** np.arange(_MAX_HALVINGS):
            steps = [step, 2 * step] if self.richardson else [step]
            chains = [_Chain(space, best, each, batch) for each in steps]
            while True:
                batches = rng.choice(n, (-(-n // batch), batch), p=shares)
                means = [chain.run(batches) for chain in chains]
                # The average's bias is linear in the step.
                here = space.evaluate(2 * means[0] - means[-1])
                if not here.objective - best.objective <= abs(best.objective):
                    break
                best = min(best, here, key=lambda each: each.objective)
                yield space.report(here, self.name)
        yield space.report(best, "restored")
        raise Diverged(f"epochs blow up even at step={step:.1e}; lower step")


class _Chain:
    """The iterates of one step size, and their running average."""

    def __init__(
        self, space: Subspace, start: Evaluation, step: float, batch_size: int
    ) -> None:
        problem, fit = space.problem, start.fit
        self.space, self.count = space, 0
        self.weights, self.mean = start.weights, start.weights.copy()
        self.coefficients = fit.coefficients
        self.rate = step / _curvature(space, start)
        # In an orthonormal basis of the head, a row's curvature is its leverage.
        self.ridge = fit.ridge / problem.total_weight
        shares = problem.row_weights[:, None] / problem.total_weight
        moments = fit.basis.T @ (shares * fit.basis)
        moments += self.ridge * np.eye(len(moments))
        inverse = np.linalg.pinv(moments, 1e-10, hermitian=True)
        leverage = np.sum((fit.basis @ inverse) * fit.basis, axis=1).max()
        self.head_rate = min(step / 2, 1.0) * inverse / (1 + leverage / batch_size)

    def run(self, batches: NDArray[np.int_]) -> Array:
        for rows in batches:
            self._step(rows)
            # Departure: step k has weight k, which keeps the rate 1/n of the plain mean
            # and forgets the start sooner.
            self.count += 1
            self.mean += 2 / (self.count + 1) * (self.weights - self.mean)
        return self.mean

    def _step(self, rows: NDArray[np.int_]) -> None:
        problem, head, c = (
            self.space.problem,
            self.space.problem.head,
            self.coefficients,
        )
        paths = self.space.paths(self.weights, problem.particles[rows])
        values = head.values(paths[-1], c)
        loads = problem.loss.slope(values, problem.y[rows]) / len(rows)
        slopes = np.einsum("ndq,nq->nd", head.slopes(paths[-1], c), loads)
        descent = self.rate * self.space.gradient(self.weights, paths, slopes)
        # The penalty's step is implicit, so that no γ is too large for it.
        self.weights = (self.weights - descent) / (1 + self.rate * problem.gamma)
        head_gradient = head.basis(paths[-1]).T @ loads + self.ridge * c
        self.coefficients = c - self.head_rate @ head_gradient


def _curvature(space: Subspace, start: Evaluation) -> float:
    """The mean of Θ(x, x) on the centers: how far a step moves a row's own output."""
    problem = space.problem
    paths = space.paths(start.weights, space.centers[0])
    slopes = problem.head.slopes(paths[-1], start.fit.coefficients).transpose(2, 0, 1)
    kernel, steps = problem.native_kernel, problem.steps
    pulled = core.pull_back(kernel, steps, space.centers, start.weights, paths, slopes)
    theta = core.tangent_diagonal(kernel, steps, paths, pulled).sum() / paths.shape[1]
    # A head that starts flat will need about this slope.
    needed = problem.y.var(axis=0).sum() / (problem.particles.var(axis=0).sum() or 1.0)
    return float(max(theta, space.kernel_scale * needed)) or 1.0
