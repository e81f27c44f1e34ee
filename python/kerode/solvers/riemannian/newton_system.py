"""The damped Newton system (3.42) at one layer, for any damping ω."""

import numpy as np

from kerode._checks import Array
from kerode._native import core
from kerode.flow import Field
from kerode.problems import Problem
from kerode.problems.head_fit import HeadFit


class NewtonSystem:
    """(K′ + K H + ω I) v = -K p, with p = ∇Φ and H = ∇²Φ = blockdiag(blocks) - C Cᵀ."""

    def __init__(
        self, problem: Problem, fit: HeadFit, p: Array, downhill: Array
    ) -> None:
        self.problem, self.z, self.p, self.downhill = problem, fit.points, p, downhill
        self.blocks, self.coupling = fit.hessian_parts()
        n, d = self.z.shape
        kernel = problem.native_kernel
        gram = core.block_gram(kernel, self.z, self.z)
        self.matrix = core.k_prime(kernel, self.z, p) + gram @ fit.hessian()

    def hessian_times(self, v: Array) -> Array:
        low_rank = self.coupling @ (v.ravel() @ self.coupling)
        return np.einsum("nab,nb->na", self.blocks, v) - low_rank.reshape(v.shape)

    def field(self, damping: float) -> Field:
        a = self.matrix + damping * np.eye(len(self.matrix))
        v = core.solve_linear(a, self.downhill.reshape(-1, 1)).reshape(self.z.shape)
        weights = -(self.p + self.hessian_times(v)) / damping
        return Field(self.z, weights, self.p, -v / damping)
