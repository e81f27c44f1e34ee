"""What the layer-by-layer solvers share: a network that grows, and a descent step."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import inf, sqrt

import numpy as np

from kerode._base.checks import Array, require_flag
from kerode._base.native import core
from kerode.errors import Stall
from kerode.model import Model
from kerode.model.flow import Field, Flow, Layer
from kerode.problems import Problem
from kerode.solvers.base import Solver
from kerode.solvers.linesearch import Backtracking
from kerode.solvers.result import Iterate
from kerode.solvers.riemannian.fit import Fit, fitter


@dataclass(frozen=True, kw_only=True)
class LayerwiseSolver(Solver):
    """Its residual is ‖grad Φ‖, the RKHS norm of the gradient on all rows."""

    problem_type = Problem

    line_search: Backtracking = Backtracking()  # noqa: RUF009

    def __post_init__(self) -> None:
        if not isinstance(self.line_search, Backtracking):
            raise TypeError(
                "line_search must be a Backtracking, such as "
                f"Backtracking(first_step=2.0); got {self.line_search!r}."
            )

    def iterates(self, problem: Problem, start: Model | None) -> Iterator[Iterate]:
        iterates = self._grow(problem, start)
        first = next(iterates)
        misfit = not problem.is_negligible(first.objective)
        # The tolerance is near the rounding error of the norm, hence the margin.
        if start is None and misfit and first.residual <= 100 * first.tolerance:
            yield first._replace(tolerance=-inf)  # Nothing has been learnt.
            raise Stall(
                "no field of this kernel lowers the loss; raise the kernel's rate or "
                "degree, since its fields are too smooth to add anything to the head"
            )
        yield first
        yield from iterates

    @abstractmethod
    def _grow(self, problem: Problem, start: Model | None) -> Iterator[Iterate]:
        """Yield the starting point, then the network after each iteration."""

    def descend(
        self,
        fit_head: Callable[[Array], Fit],
        fit: Fit,
        velocity: Array,
        slope: float,
    ) -> tuple[float, Fit]:
        """Armijo's step (3.34) from ``fit`` along ``velocity``, and the fit there."""

        def trial(step: float) -> tuple[float, Fit]:
            moved = fit_head(fit.points + (velocity if step == 1 else step * velocity))
            return moved.loss, moved

        return self.line_search.search(trial, merit=fit.loss, slope=slope)


@dataclass(frozen=True, kw_only=True)
class AdaptiveSolver(LayerwiseSolver):
    """Each search starts from the last step, lengthened once if ``adaptive``."""

    adaptive: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_flag("adaptive", self.adaptive)

    def next_step(self, last: float | None) -> float:
        if last is None:
            return self.line_search.first_step
        return last / self.line_search.shrink if self.adaptive else last


class Network:
    """The layers so far, the head at each depth, and where the particles are now.

    Validation rows move along with the particles (3.35), so no call but the building of
    a model costs more as the network deepens.
    """

    def __init__(self, problem: Problem, start: Model | None) -> None:
        self.problem, self.kernel = problem, problem.native_kernel
        self.fit_head = fitter(problem, problem.y, problem.row_weights)
        self.fit = self.fit_head(problem.particles)
        self._layers: list[Layer] = []
        self._coefficients = [self.fit.coefficients]
        self._held_out = None
        if problem.validation is not None:
            self._held_out = problem.input_map(problem.validation[0])
        self._negligible = problem.negligible_objective
        # With √Φ, this has the gradient's units.
        spread = np.ptp(problem.particles, axis=0).max() or 1.0
        self._scale = sqrt(abs(self.fit.loss)) / float(spread)
        if start is not None:
            self._replay(start)

    def steepest_descent(self, fit: Fit) -> tuple[Array, Array, float]:
        """The weights β = -∇Φ, the velocity Kβ at the points, and ‖grad‖² = βᵀKβ."""
        weights = fit.downhill
        velocity = core.velocity(self.kernel, fit.points, fit.points, weights)
        return weights, velocity, squared_norm(weights, velocity)

    def append(self, step: float, field: Field, fit: Fit) -> None:
        """Add the layer z + step u(z), which takes the particles to ``fit.points``."""
        if (held_out := self._held_out) is not None:
            motion = field.native().velocity(self.kernel, held_out)
            self._held_out = held_out + step * motion
        self._record(Layer(step, (field,)), fit)

    def report(self, norm_sq: float, kind: str) -> Iterate:
        loss, residual = self.fit.loss, sqrt(norm_sq)
        solved = abs(loss) <= self._negligible
        return Iterate(
            partial(self._model, len(self._layers)),
            loss,
            residual,
            residual if solved else 1e-8 * self._scale * sqrt(abs(loss)),
            kind,
            self._validation_loss(),
        )

    def _record(self, layer: Layer, fit: Fit) -> None:
        self.fit = fit
        self._layers.append(layer)
        self._coefficients.append(fit.coefficients)

    def _model(self, depth: int) -> Model:
        return self.problem.assemble(
            self._layers[:depth], self._coefficients[: depth + 1]
        )

    def _validation_loss(self) -> float | None:
        """(3.36), as a mean of the loss so that it compares with Φ."""
        if self._held_out is None or self.problem.validation is None:
            return None
        values = self.problem.head.values(self._held_out, self.fit.coefficients)
        losses = self.problem.loss.value(values, self.problem.validation[1])
        return float(losses.sum()) / len(losses)

    def _replay(self, start: Model) -> None:
        """Take over the layers of ``start``, and refit the head after each."""
        problem = self.problem
        for layer in start.flow.layers:
            flow = Flow(problem.kernel, problem.dimension, (layer,)).native
            if self._held_out is not None:
                self._held_out = flow.forward(self._held_out)
            self._record(layer, self.fit_head(flow.forward(self.fit.points)))
        # Comparing the warps also recognises an equal kernel that was read from a file.
        if start.n_features != problem.x.shape[1] or not np.allclose(
            start.warp(problem.x), self.fit.points, rtol=1e-9, atol=0, equal_nan=True
        ):
            raise ValueError(
                "New layers are added to those of start, so it needs the problem's "
                f"kernel and unscaled inputs. It has {start.flow.kernel!r}, and the "
                f"problem has {problem.kernel!r}."
            )


def squared_norm(weights: Array, velocity: Array) -> float:
    """βᵀKβ, which rounding can push below zero. NaN stays NaN."""
    return max(float(weights.ravel().dot(velocity.ravel())), 0.0)
