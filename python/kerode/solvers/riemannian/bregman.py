"""The accelerated flows of the Bregman Lagrangian (Wibisono, Wilson and Jordan, 2016).

With h(u) = 2^(p-2) ‖u‖^p / p, Nesterov's estimate sequence discretises the flow of
order p. From y = z = x₀ and A = 0, a step of size ε is

    a^p = ε (A + a)^(p-1),    x = y + (z - y) a / (A + a),    A ← A + a
    y ← the minimiser of Φ's Taylor polynomial of degree p - 1 at x, + ‖y - x‖^p / pε
    ∇h(z - x₀) ← ∇h(z - x₀) - a grad Φ(y)

If Φ is convex and every step has ⟨grad Φ(y), x - y⟩ >= (1 - 1/p) (ε ‖grad Φ(y)‖^p)^q,
with q = 1 / (p - 1), then Φ(y) - Φ* <= h(x* - x₀) / A, and A >= ε (k / p)^p.

Departure: the paper fixes ε from a Lipschitz constant, and a as a polynomial in k. Here
the line search tests the inequality itself, and a follows whatever ε it finds.
Departure: the paper's space is flat. Here a vector is a weight on each particle, which
the particle carries along, and the inner product is that of the newest layer.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from math import inf, sqrt
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import brentq

from kerode._base.checks import Array, require_count, require_flag
from kerode._base.native import core
from kerode.errors import Stall
from kerode.model import Model
from kerode.model.flow import Field
from kerode.problems import Problem
from kerode.solvers.result import Iterate
from kerode.solvers.riemannian.cubic import cubic_step
from kerode.solvers.riemannian.fit import Fit
from kerode.solvers.riemannian.network import AdaptiveSolver, Network, squared_norm


class _Estimate(NamedTuple):
    """What the sequence remembers, as weights on the particles."""

    total: float  # A
    travel: Array  # y - x₀
    pull: Array  # ∇h(z - x₀)

    @classmethod
    def fresh(cls, points: Array) -> Self:
        return cls(0.0, np.zeros_like(points), np.zeros_like(points))

    def lead(self, order: int, velocity_of: Callable[[Array], Array]) -> Array:
        """z - y."""
        if order == 2 or self.total == 0:
            return self.pull - self.travel
        size = sqrt(squared_norm(self.pull, velocity_of(self.pull)))
        return self.pull / np.sqrt(2 * size) - self.travel

    def gain(self, order: int, step: float) -> float:
        """a, found as its share of A + a."""
        ratio = self.total / step
        share = brentq(lambda t: ratio * t**order + t - 1, 0, 1, xtol=1e-15)
        return float(step / share ** (order - 1))


class _Move(NamedTuple):
    weights: Array
    fit: Fit
    estimate: _Estimate


@dataclass(frozen=True, kw_only=True)
class BregmanAcceleration(AdaptiveSolver):
    """The residual is the RKHS norm of the loss's gradient.

    ``order`` 2 accelerates the gradient step, and 3 the cubically regularised Newton
    step. With ``restart``, the sequence starts again whenever the loss would rise.

    An iteration is about 7 kernel sums at order 2, and up to 130 at order 3: O(N² d)
    time and O(N d) memory.
    """

    name = "bregman"
    default_max_iter = 500

    order: int = 2
    restart: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.order not in (2, 3):
            raise ValueError(
                "order must be 2, for gradient steps, or 3, for Newton steps; got "
                f"{self.order!r}."
            )
        require_count("order", self.order)
        require_flag("restart", self.restart)

    def _grow(self, problem: Problem, start: Model | None) -> Iterator[Iterate]:
        network, kind = Network(problem, start), "start"
        estimate = fresh = _Estimate.fresh(problem.particles)
        step = None
        while True:
            fit = network.fit
            yield network.report(network.steepest_descent(fit)[2], kind)

            kind = "restart"
            if estimate is not fresh:
                with suppress(Stall):
                    found, move = self._advance(network, estimate, step)
                    if move.fit.loss < fit.loss or not self.restart:
                        kind = self.name
            if kind == "restart":
                found, move = self._advance(network, fresh, step)
            step, estimate = found, move.estimate
            network.append(1.0, Field(fit.points, move.weights), move.fit)

    def _advance(
        self, network: Network, estimate: _Estimate, last_step: float | None
    ) -> tuple[float, _Move]:
        """One step of the sequence, with the first ε that passes its test."""
        p, z = self.order, network.fit.points
        velocity_of = partial(core.velocity, network.kernel, z, z)
        lead = estimate.lead(p, velocity_of)
        drift = velocity_of(lead)

        def trial(step: float) -> tuple[float, _Move]:
            gain = estimate.gain(p, step)
            total = estimate.total + gain
            ahead = network.fit_head(z + gain / total * drift)
            if p == 2:
                correction = step * ahead.downhill
            else:
                fit = network.problem.fit_head(ahead.points)
                correction = cubic_step(fit, velocity_of, step)
            moved = network.fit_head(ahead.points + velocity_of(correction))

            downhill = velocity_of(moved.downhill)
            slope = np.sqrt(squared_norm(moved.downhill, downhill))
            needed = (1 - 1 / p) * (step * slope**p) ** (1 / (p - 1))
            passes = np.vdot(downhill, correction) >= needed
            weights = gain / total * lead + correction
            after = _Estimate(
                total, estimate.travel + weights, estimate.pull + gain * moved.downhill
            )
            change = moved.loss - ahead.loss if passes else inf
            return change, _Move(weights, moved, after)

        return self.line_search.search(
            trial, merit=0.0, slope=0.0, first_step=self.next_step(last_step)
        )
