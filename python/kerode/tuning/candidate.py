"""A choice of hyperparameters, and the trained model that it led to."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from kerode._checks import Array
from kerode.heads import PaddedReadout
from kerode.input_map import InputMap
from kerode.kernels import Kernel
from kerode.model import Model
from kerode.posterior import Posterior
from kerode.problems import ControlProblem
from kerode.tuning.probes import Probes
from kerode.tuning.sample import Sample


@dataclass(frozen=True, eq=False)
class Recipe:
    """Particles start at input_map(x); the head reads s times the padded axis."""

    kernel: Kernel
    input_map: InputMap
    readout_scale: float  # s
    n_layers: int

    @classmethod
    def of(cls, model: Model) -> Self:
        assert isinstance(model.head, PaddedReadout)
        return cls(model.flow.kernel, model.input_map, model.head.scale, model.n_layers)

    def problem(self, sample: Sample, ridge: float) -> ControlProblem:
        return ControlProblem(
            self.input_map(sample.x)[:, :-1],
            sample.y,
            kernel=self.kernel,
            head=PaddedReadout(self.readout_scale),
            gamma=ridge * self.readout_scale**2 / sample.weights.sum(),
            n_layers=self.n_layers,
            weights=sample.weights,
            pad=1,
        )

    def in_user_units(self, model: Model, sample: Sample) -> Model:
        return replace(
            model,
            input_map=self.input_map,
            output_shift=sample.shift,
            output_scale=sample.scale,
        )


@dataclass(frozen=True, eq=False)
class Candidate:
    recipe: Recipe
    posterior: Posterior
    probes: Probes
    n_rows: int
    evidence: float  # Minus its logarithm, for each observation.
    leave_one_out: float  # Root mean square, in standard deviations of y.
    cut_short: bool = False  # By max_iter.
    n_refinements: int = 0  # Parameters of the input map beyond its length scales.

    @property
    def model(self) -> Model:
        return self.posterior.model

    @property
    def ridge(self) -> float:
        return ridge_of(self.posterior)

    @cached_property
    def score(self) -> float:
        """Less is better. Three logarithms of an error, each blind to another fault.

        The evidence rewards a warp for crushing flat regions, whatever happens at the
        front. Leave-one-out forgets that the warp has seen the row. The predicted std
        alone notices gaps and edges that no row tests.
        """
        doubt = self.leave_one_out  # A table that needs landmarks has few gaps.
        if self.posterior.information is None:
            std = self.posterior.std(self.probes.nearby, include_noise=True)
            doubt = root_mean_square(std / self.model.output_scale)
        score = self.evidence / 2 + np.log(max(self.leave_one_out * doubt, 1e-300))
        return float(score) if np.isfinite(score) else np.inf

    @cached_property
    def min_determinant(self) -> float:
        return self.probes.min_determinant(self.model)


def ridge_of(posterior: Posterior) -> float:
    return posterior.penalty / Recipe.of(posterior.model).readout_scale ** 2


def root_mean_square(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))
