"""Training one flow over inputs and position, in rounds that each draw new pairs."""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from kerode._base.checks import Array
from kerode._base.deadline import Deadline
from kerode.data.schema import Schema
from kerode.estimators.field.guards import Guards
from kerode.estimators.field.pairs import Pairs
from kerode.estimators.field.policy import Policy
from kerode.estimators.intake import encoding_of
from kerode.kernels import Gaussian
from kerode.model import Model
from kerode.model.encoding import Encoding
from kerode.model.heads import PaddedReadout
from kerode.model.input_map import InputMap
from kerode.problems import ControlProblem
from kerode.solvers.gauss_newton import ExactSystem, LandmarkSystem, descend
from kerode.tuning.axes import Axes
from kerode.tuning.train_landmarks import least_explained
from kerode.tuning.warp_inputs import steepness

S = TypeVar("S", ExactSystem, LandmarkSystem)
_LEAST_RATE = 1.6e-3
_IDLE_RATE = 1e-6  # Of a constant column, which only has to stay invertible.


@dataclass(frozen=True, eq=False)
class Trainer:
    pairs: Pairs
    schema: Schema
    policy: Policy
    deadline: Deadline
    rng: np.random.Generator

    @property
    def encoding(self) -> Encoding:
        """Of the inputs and the position together."""
        own = encoding_of(self.schema).n_levels
        return Encoding(own + (0,) * (self.pairs.rows.shape[1] - len(own)))

    @property
    def plain(self) -> Array:
        """The metric that knows nothing of the field."""
        is_input = self.encoding.sources < len(self.schema.inputs)
        return np.diag(np.where(is_input, self.policy.input_rate, 1.0))

    def first(self, metric: Array) -> Model:
        """A rough flow on a few pairs. ``metric`` maps the standardised columns."""
        pairs, policy, inputs = self.pairs, self.policy, self._input_map(metric)
        shift, scale = map(float, _moments(pairs.values, pairs.counts))
        rows, values, _ = pairs.drawn(
            policy.first_pairs, pairs.roughness, policy, self.rng
        )
        problem = self._problem(inputs(rows), (values - shift) / scale, None)
        system = ExactSystem.at(problem)
        for ridge in policy.first_ridges:
            system = self._descended(system, ridge, len(rows), least_gain=0.05)
        model = problem.model(system.trajectory)
        return replace(model, input_map=inputs, output_shift=shift, output_scale=scale)

    def refined(
        self, model: Model, ridge: float, guards: Guards | None = None
    ) -> Model:
        """One round: new pairs where ``model`` misses, new landmarks, a few steps."""
        pairs, policy, inputs = self.pairs, self.policy, model.input_map
        self.deadline.check()
        misses = np.abs(model.predict(pairs.rows) - pairs.values)
        rows, values, weights = pairs.drawn(policy.pairs, misses, policy, self.rng)
        order, _ = least_explained(model, rows[: 3 * policy.landmarks], 0.0)
        landmarks = inputs(rows[order[: policy.landmarks]])[:, :-1]
        if guards:
            between, bounded = guards.active(model, policy, self.rng)
            rows, values = np.vstack([rows, between]), np.append(values, bounded)
            weights = np.append(weights, np.full(len(bounded), policy.guard_weight))
        shift, scale = model.output_shift, model.output_scale
        problem = self._problem(inputs(rows), (values - shift) / scale, weights)
        system = LandmarkSystem.at(problem, landmarks, model, self.deadline)
        model = self._descended(system, ridge, len(rows), least_gain=0.01).model()
        return replace(model, input_map=inputs, output_shift=shift, output_scale=scale)

    def aligned(self, model: Model) -> Array:
        """A metric that stretches each direction by how steep ``model`` is along it.

        It is a power of Σ g gᵀ over the gradients g at rough pairs. Each is cut to a
        typical length, or one steep corner would decide.
        """
        pairs, policy = self.pairs, self.policy
        rows = pairs.drawn(policy.pairs, pairs.roughness, policy, self.rng)[0]
        inputs, rows = replace(model.input_map, encoding=None), self.encoding(rows)
        per_x = replace(inputs, matrix=np.eye(inputs.n_columns)).chain(
            np.ones((len(rows), 1, inputs.n_columns)), rows
        )
        slopes = replace(model, input_map=inputs).predict_gradient(rows) / per_x[:, 0]
        lengths = np.linalg.norm(slopes, axis=1, keepdims=True)
        slopes /= np.maximum(lengths, max(np.median(lengths), 1e-300))
        rates, directions = steepness(slopes, policy.alignment)
        return (directions * rates.clip(_LEAST_RATE)) @ directions.T

    def _input_map(self, metric: Array) -> InputMap:
        """Standardised columns, on a logarithmic scale where the runs' design is."""
        pairs, encoding = self.pairs, self.encoding
        columns, typical = encoding(pairs.rows), encoding(pairs.typical(1000))
        center, spread = _moments(columns, pairs.counts)
        varies, bend = np.ptp(columns, axis=0) > 0, np.zeros(len(center))
        declared = {
            int(encoding.sources.searchsorted(column)): is_log
            for column, is_log in self.schema.logarithmic.items()
        }
        axes = Axes.of(columns).as_designed(typical, declared)
        for j in axes.varying[axes.curvatures > 0]:
            # asinh(b t) / b is log x over its std, up to a constant, once b t is large.
            bend[j] = _moments(np.log(columns[:, j]), pairs.counts)[1]
            center[j], spread[j] = 0, 1e-3 * bend[j] * columns[:, j].min()
        matrix = np.where(np.outer(varies, varies), metric, 0)
        matrix /= np.linalg.norm(matrix) * self.policy.length
        matrix += np.diag(_IDLE_RATE * ~varies)
        kept = None if encoding.is_plain else encoding
        return InputMap(center, spread, bend, matrix, pad=1, encoding=kept)

    def _problem(self, z: Array, y: Array, weights: Array | None) -> ControlProblem:
        return ControlProblem(
            z[:, :-1],
            y,
            kernel=Gaussian(0.5),
            head=PaddedReadout(self.policy.readout_scale),
            gamma=1.0,  # Each step is given its own.
            n_layers=self.policy.n_layers,
            weights=weights,
            pad=1,
        )

    def _descended(self, system: S, ridge: float, n_rows: int, least_gain: float) -> S:
        gamma = ridge * self.policy.readout_scale**2 / n_rows
        most = self.policy.steps_per_round
        self.deadline.check()
        steps = descend(system, gamma, max_steps=most, least_gain=least_gain)
        for system in steps:  # noqa: B007
            self.deadline.check()
        return system


def _moments(values: Array, counts: Array) -> tuple[Array, Array]:
    """The weighted mean and std of each column; the std of a constant counts as 1."""
    mean = np.average(values, axis=0, weights=counts)
    std = np.sqrt(np.average((values - mean) ** 2, axis=0, weights=counts))
    return mean, np.where(np.ptp(values, axis=0) > 0, std, 1.0)
