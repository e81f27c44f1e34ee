"""A choice of hyperparameters, and the control problem that it poses."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kerode.kernels import Kernel
from kerode.model import Model
from kerode.model.heads import PaddedReadout
from kerode.model.input_map import InputMap
from kerode.problems import ControlProblem
from kerode.tuning.data import Data


@dataclass(frozen=True, eq=False)
class Recipe:
    """Particles start at input_map(x); the head reads s times the padded axis."""

    kernel: Kernel
    input_map: InputMap
    readout_scale: float  # s
    n_layers: int
    noise_ratio: float = 1.0  # λ / s², which the estimator's options call ridge.

    @classmethod
    def of(cls, model: Model, noise_ratio: float) -> Self:
        flow, slope = model.flow, model.head.fixed_slope(1, 1)
        assert slope is not None
        return cls(
            flow.kernel,
            replace(model.input_map, encoding=None),
            slope.item(),
            model.n_layers,
            noise_ratio,
        )

    def finer(self, factor: float) -> Self:
        """With length scales that are shorter by this factor."""
        inputs = replace(self.input_map, matrix=factor * self.input_map.matrix)
        return replace(self, input_map=inputs)

    def problem(self, data: Data) -> ControlProblem:
        particles = self.input_map(data.particles)[:, :-1]
        problem = ControlProblem(
            particles,
            np.resize(data.y, len(particles)),
            kernel=self.kernel,
            head=PaddedReadout(self.readout_scale),
            gamma=self.gamma(self.noise_ratio, data),
            n_layers=self.n_layers,
            weights=np.resize(data.weights, len(particles)),
            pad=1,
        )
        if data.differences is None:
            return problem
        y = np.concatenate([data.y, data.differences.y])
        return problem.with_differences(y, data.all_weights)

    def gamma(self, noise_ratio: float, data: Data) -> float:
        return noise_ratio * self.readout_scale**2 / data.total_weight

    def at_rest(self, data: Data) -> Model:
        """A flow that moves nothing, on one row: all that a prior's kernel needs."""
        problem = self.problem(data.take(np.arange(1)))
        model = problem.model(problem.sweep(problem.zero_weights()))
        return self.in_user_units(
            replace(model, coefficients=0 * model.coefficients), data
        )

    def in_user_units(self, model: Model, data: Data) -> Model:
        return replace(
            model,
            input_map=self.input_map,
            output_shift=data.shift,
            output_scale=data.scale,
        )
