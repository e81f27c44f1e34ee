"""Layers of n kernel units whose centers move as well as their weights.

    u(x) = α Σ_j K(x, c_j) w_j,    α = 1 / n (mean field) or 1 / √n (lazy)

With g(x) = -Σ_i K(x, z_i) ∇_iΦ, the steepest field of the whole RKHS, gradient descent
moves each unit by what it finds at its own center:

    dw_j/dt = g(c_j) / nα,    dc_j/dt = Dg(c_j)ᵀ w_j / nα

Time is scaled by 1 / nα², so that u changes at the same rate for any n and either α. A
unit then travels O(1) in the mean field, and O(1 / √n) when lazy.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from kerode._base.checks import Array, require_count, require_memory
from kerode._base.native import core
from kerode.errors import Stall
from kerode.model import Model
from kerode.model.flow import Field
from kerode.problems import Problem
from kerode.solvers.result import Iterate
from kerode.solvers.riemannian.fit import Fit
from kerode.solvers.riemannian.network import AdaptiveSolver, Network

_EXPONENTS = {"mean-field": 1.0, "lazy": 0.5}
# Centers start this share of the spread away from a point, so that no two pairs meet.
_SCATTER = 0.1


class Units(NamedTuple):
    centers: Array
    weights: Array

    def downhill(self, kernel: "core.Kernel", z: Array, downhill: Array) -> "Units":
        """-∂Φ/∂c and -∂Φ/∂w, over α, for a layer at z that leads to -∇Φ = downhill."""
        return Units(
            core.velocity_pullback(kernel, self.centers, z, downhill, self.weights),
            core.velocity(kernel, self.centers, z, downhill),
        )


def draw_units(problem: Problem, z: Array, n: int, rng: np.random.Generator) -> Units:
    """Pairs with one center and opposite weights, so the layer starts as the identity.

    Departure: independent weights would start a lazy layer as a random warp of size 1.
    """
    spread, pairs = z.std(axis=0), n // 2
    shares = problem.row_weights / problem.total_weight
    centers = rng.choice(z, n - pairs, p=shares)
    centers += _SCATTER * spread * rng.normal(size=centers.shape)
    weights = np.sqrt(np.mean(spread**2)) * rng.normal(size=centers.shape)
    weights[pairs:] = 0  # An odd unit has no partner.
    return Units(
        np.concatenate([centers, centers[:pairs]]),
        np.concatenate([weights, -weights[:pairs]]),
    )


@dataclass(frozen=True, kw_only=True)
class ParticleDescent(AdaptiveSolver):
    """The residual is the RKHS norm of the loss's gradient.

    An iteration draws a layer of ``n_units`` and trains it for ``n_steps``, in
    O(n_steps n_units N d) time. The residual takes O(N² d), and memory is O(N d).
    """

    name = "particles"
    default_max_iter = 200

    n_units: int = 64
    n_steps: int = 20
    scaling: Literal["mean-field", "lazy"] = "mean-field"
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("n_units", self.n_units)
        require_count("n_steps", self.n_steps)
        require_count("seed", self.seed, minimum=0)
        if not isinstance(self.scaling, str) or self.scaling not in _EXPONENTS:
            raise ValueError(
                "scaling must be 'mean-field', for 1/n, or 'lazy', for 1/√n; got "
                f"{self.scaling!r}."
            )

    @property
    def _alpha(self) -> float:
        return float(self.n_units ** -_EXPONENTS[self.scaling])

    def _grow(self, problem: Problem, start: Model | None) -> Iterator[Iterate]:
        require_memory(
            10 * self.n_units * problem.dimension,
            f"A layer of {self.n_units:,} units",
            "Lower n_units.",
        )
        network, kind = Network(problem, start), "start"
        rng, step = np.random.default_rng(self.seed), None
        while True:
            fit = network.fit
            yield network.report(network.steepest_descent(fit)[2], kind)

            units = draw_units(problem, fit.points, self.n_units, rng)
            for _ in range(self.n_steps):
                try:
                    step, (units, fit) = self._step(network, units, fit, step)
                except Stall:
                    if fit is network.fit:
                        raise
                    break
            network.append(1.0, Field(units.centers, self._alpha * units.weights), fit)
            kind = self.name

    def _step(
        self, network: Network, units: Units, fit: Fit, last_step: float | None
    ) -> tuple[float, tuple[Units, Fit]]:
        z, alpha, n = network.fit.points, self._alpha, self.n_units
        velocity_of = partial(core.velocity, network.kernel, z)
        force = units.downhill(network.kernel, z, fit.downhill)

        def trial(step: float) -> tuple[float, tuple[Units, Fit]]:
            rate = step / (n * alpha)
            centers = units.centers + rate * force.centers
            weights = units.weights + rate * force.weights
            moved = network.fit_head(z + velocity_of(centers, alpha * weights))
            return moved.loss, (Units(centers, weights), moved)

        slope = -sum(float(np.vdot(part, part)) for part in force) / n
        return self.line_search.search(
            trial, merit=fit.loss, slope=slope, first_step=self.next_step(last_step)
        )
