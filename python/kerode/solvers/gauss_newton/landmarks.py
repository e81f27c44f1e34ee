"""Gauss-Newton with the layers centered on M landmarks, streamed over the rows.

The new field is sought among the landmarks' tangent functions and the current field;
the latter keeps every step a descent step. A pass costs O(L N M d + N M²) time and
O(M² + N d) memory.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from kerode._base.algebra import LANDMARK_JITTER, factor_with_jitter
from kerode._base.checks import Array
from kerode._base.deadline import Deadline
from kerode._base.native import core
from kerode.model import Model
from kerode.problems.control import ControlProblem, Trajectory
from kerode.solvers.gauss_newton.exact import ExactSystem
from kerode.solvers.linesearch import Backtracking

_LINE_SEARCH = Backtracking(max_trials=16)
_CHUNK_FLOATS = 2**20


class Rows(NamedTuple):
    particles: Array
    y: Array
    weights: Array
    deadline: Deadline

    def chunks(self, n_landmarks: int) -> Iterator[tuple[Array, Array, Array]]:
        size = max(_CHUNK_FLOATS // n_landmarks, 512)
        for start in range(0, len(self.y), size):
            self.deadline.check()
            rows = slice(start, start + size)
            yield self.particles[rows], self.y[rows], self.weights[rows]


class Solution(NamedTuple):
    misfit: float  # Σ w e²
    norm: float  # Of the field, squared.
    n_used: float  # The effective number of parameters.
    log_determinant: float


class LandmarkSystem:
    """``problem`` holds the landmarks alone, and ``trajectory`` their paths."""

    def __init__(
        self,
        problem: ControlProblem,
        trajectory: Trajectory,
        rows: Rows,
        step: float = 1.0,
    ) -> None:
        self.problem, self.trajectory, self.rows, self._last_step = (
            problem,
            trajectory,
            rows,
            step,
        )
        self.total_weight = float(rows.weights.sum())
        self._slope = problem.head.slopes(problem.particles[:1], np.zeros((1, 1)))[
            0, :, 0
        ]
        self.marks = ExactSystem(problem, trajectory)
        self._factor = factor_with_jitter(
            self.marks.theta, LANDMARK_JITTER * self.marks.theta.diagonal()
        )
        # The current field's coordinates along the orthonormal tangent functions.
        self._inside = self._factor.whiten(self.marks.ju[:, None])[:, 0]
        rest = trajectory.energy - float(self._inside @ self._inside)
        self._rest_norm = np.sqrt(max(rest, 1e-8 * trajectory.energy, 1e-100))
        self._assemble()

    @classmethod
    def at(
        cls, problem: ControlProblem, landmarks: Array, start: Model, deadline: Deadline
    ) -> Self:
        """Around an imitation of ``start``, with kernels on the points ``landmarks``.

        The problem must have one output, read by a PaddedReadout.
        """
        marks = ControlProblem(
            landmarks,
            np.zeros(len(landmarks)),
            kernel=problem.kernel,
            head=problem.head,
            gamma=problem.gamma,
            times=problem.times,
            pad=problem.input_map.pad,
        )
        rows = Rows(problem.particles, problem.y[:, 0], problem.row_weights, deadline)
        return cls(marks, ExactSystem.at(marks, start).trajectory, rows)

    def model(self) -> Model:
        layers = self.problem.layers(*self.trajectory[:2])
        return self.problem.assemble(layers, [np.array([[self.bias]])])

    def _assemble(self) -> None:
        problem, (centers, weights, _, _), m = (
            self.problem,
            self.trajectory,
            self.problem.n_points,
        )
        flow = problem.native_kernel, problem.steps, centers, weights
        self.information, border = np.zeros((m, m)), np.zeros((m + 3, 3))
        residuals = []
        for z, y, w in self.rows.chunks(m):
            root, states = np.sqrt(w), core.transport(*flow, z)
            covectors = core.pull_back(*flow, states, np.outer(root, self._slope)[None])
            cross = core.tangent_gram(
                *flow[:2], centers, self.marks.covectors, states, covectors, False
            )
            psi = self._factor.whiten(cross)
            ju = np.einsum("lnd,lnd->n", covectors, np.diff(states, axis=0))
            residuals.append(states[-1] @ self._slope - y)
            others = np.array(
                [
                    (ju - self._inside @ psi) / self._rest_norm,
                    root,
                    ju - root * residuals[-1],
                ]
            )
            self.information += core.product_transposed(psi, psi)
            border += np.vstack([psi @ others.T, others @ others.T])
        # The Gram matrix of [ψ, the rest of the field, 1, the target J u - e].
        self._gram = np.block([[self.information, border[:m]], [border.T]])
        self.bias, self.misfit = self._centered(np.concatenate(residuals))

    def _centered(self, residuals: Array) -> tuple[float, float]:
        mean = np.average(residuals, weights=self.rows.weights)
        return -float(mean), float(self.rows.weights @ (residuals - mean) ** 2)

    def objective(self, gamma: float) -> float:
        return (self.misfit / self.total_weight + gamma * self.trajectory.energy) / 2

    def solve(self, gamma: float) -> Solution:
        """The linearised optimum."""
        penalty = gamma * self.total_weight
        gram, right = self._gram[:-1, :-1], self._gram[:-1, -1]
        shift = self._shift(penalty)
        factor = factor_with_jitter(gram, shift)
        # The coefficients of the M tangent functions, the rest of the field, and 1.
        c = factor.solve(right[:, None])[:, 0]
        norm = float(c[:-1] @ c[:-1])
        misfit = max(
            self._gram[-1, -1] - c @ right - penalty * norm, 1e-14 * self._gram[-1, -1]
        )
        n_used = len(c) - float(shift @ factor.inverse_diagonal())
        return Solution(
            misfit,
            norm,
            n_used,
            factor.log_determinant() - (len(c) - 1) * np.log(penalty),
        )

    def step(self, gamma: float) -> "LandmarkSystem":
        """Move towards the linearised optimum, damped as by Levenberg and Marquardt.

        What overshoots is the directions that the rows hardly fix. Shortening the whole
        step for their sake would hold back those that the rows fix well.
        """
        problem, (centers, weights, energy, _) = self.problem, self.trajectory
        gram, right = self._gram[:-1, :-1], self._gram[:-1, -1]
        here = np.append(self._inside, [self._rest_norm, 0.0])
        penalty = gamma * self.total_weight
        merit = self.misfit + penalty * energy

        def trial(t: float) -> tuple[float, Array]:
            damping = penalty * (t**-3 - 1)
            factor = factor_with_jitter(gram, self._shift(penalty + damping))
            c = factor.solve((right + damping * here)[:, None])[:, 0]
            keep = c[-2] / self._rest_norm
            added = c[:-2] - keep * self._inside
            moved = keep * weights + self.marks.spread(
                self._factor.unwhiten(added[:, None])[:, 0]
            )
            flow = problem.native_kernel, problem.steps, centers, moved
            residuals = [
                core.transport(*flow, z)[-1] @ self._slope - y
                for z, y, _ in self.rows.chunks(64)
            ]
            norm = keep**2 * energy + added @ (2 * keep * self._inside + added)
            value = self._centered(np.concatenate(residuals))[1] + penalty * norm
            promised = self._gram[-1, -1] + c @ (gram @ c - 2 * right) + penalty * norm
            # A trial passes if it gains half of what was promised.
            return value + max(merit - promised, 0.0) / 2, moved

        t, moved = _LINE_SEARCH.search(
            trial, merit=merit, slope=0.0, first_step=min(1.0, 2 * self._last_step)
        )
        return LandmarkSystem(problem, self.marks.recentered(moved), self.rows, t)

    def _shift(self, penalty: float) -> Array:
        """The constant, which comes last, is free."""
        return np.append(np.full(len(self._gram) - 2, penalty), 0.0)
