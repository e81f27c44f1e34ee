"""What both formats can express, and the refusal of everything else."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kerode._checks import Array
from kerode._columns import input_names, target_names
from kerode.estimator import KerODERegressor
from kerode.flow import Field, Flow, Layer
from kerode.heads import PaddedReadout
from kerode.input_map import InputMap
from kerode.kernels import Gaussian, Matern52
from kerode.model import Model

_TOLERANCE = 1e-6  # Of the output's spread.
_N_PROBES = 64


class Network(NamedTuple):
    """z = input_map(x), then z += Σ_j k(z, c_j) w_j for each layer.

    The output is ``offset + slope`` times z's last coordinate, or its exponential.
    """

    input_map: InputMap
    kernel: Gaussian | Matern52
    layers: list[Field]  # Their weights include the step.
    offset: float
    slope: float
    is_logarithmic: bool

    def model(self) -> Model:
        layers = tuple(Layer(1.0, (field,)) for field in self.layers)
        flow = Flow(self.kernel, self.input_map.n_features + 1, layers)
        scaling = self.offset, self.slope, self.is_logarithmic
        return Model(
            self.input_map, flow, PaddedReadout(), np.zeros((1, 1, 1)), True, *scaling
        )


class Plan(NamedTuple):
    inputs: list[str]
    ranges: Array  # (d, 2), of the training rows.
    outputs: list[str]
    is_flat: bool  # Whether a prediction is (n,) rather than (n, 1).
    networks: list[Network]


def plan_of(estimator: Any) -> Plan:
    if not isinstance(estimator, KerODERegressor):
        raise TypeError(
            f"export takes a KerODERegressor, got {type(estimator).__name__}. Export "
            "a pipeline's last step, and apply the others in your own code."
        )
    if not estimator.__sklearn_is_fitted__():
        raise ValueError("This estimator is not fitted. Call fit before export.")
    ranges = np.column_stack([estimator.data_min_, estimator.data_max_])
    shares = np.random.default_rng(0).random((_N_PROBES, len(ranges)))
    probes = ranges[:, 0] + shares * (ranges[:, 1] - ranges[:, 0])
    targets, networks = target_names(estimator), []
    for target, output in zip(targets, estimator.outputs_, strict=True):
        networks.append(_network(output.predictor.model, target))
        _require_same(networks[-1], output.predictor.mean, probes, target)
    return Plan(
        input_names(estimator), ranges, targets, estimator.flat_output_, networks
    )


def _refusal(target: str, reason: str) -> ValueError:
    return ValueError(f"Cannot export the model of {target!r}: {reason}.")


def _network(model: Model, target: str) -> Network:
    kernel, head, given = model.flow.kernel, model.head, model.input_map
    if not isinstance(kernel, Gaussian | Matern52):
        raise _refusal(
            target,
            f"its kernel is {kernel!r}, and only a Gaussian or a Matérn 5/2 kernel "
            "can be exported. Fit with kernel='auto'",
        )
    fields = [field for layer in model.flow.layers for field in layer.stages]
    if len(fields) != model.n_layers or any(f.moments is not None for f in fields):
        raise _refusal(
            target,
            "its layers are not Euler steps of plain kernel sums. Fit with "
            "solver='gauss-newton'",
        )
    if not isinstance(head, PaddedReadout) or given.pad != 1:
        raise _refusal(target, f"its head is {head!r}, not one padded coordinate")
    return Network(
        InputMap(given.shift, given.scale, given.bend, given.matrix, 1, given.ramps),
        kernel,
        [
            Field(field.centers, step * field.weights)
            for step, field in zip(model.flow.steps, fields, strict=True)
        ],
        model.output_shift + model.output_scale * model.coefficients[-1].item(),
        model.output_scale * head.scale,
        model.log_output,
    )


def _require_same(
    network: Network, predict: Callable[[Array], Array], probes: Array, target: str
) -> None:
    """Catches any part of a predictor that ``Network`` has no place for."""
    expected = predict(probes)
    # One row at a time, the core adds in another order, which shows its rounding.
    singly = np.concatenate([predict(row[None]) for row in probes])
    rounding = np.abs(singly - expected).max() + 1e-15 * np.abs(expected).max()
    spread, error = np.ptp(expected), np.abs(network.model().predict(probes) - expected)
    if not error.max() <= max(_TOLERANCE * spread, 100 * rounding):
        raise _refusal(
            target, "its prediction is more than an input map, a flow and a readout"
        )
    if 0 < _TOLERANCE * spread < rounding:
        warnings.warn(
            f"Rounding moves the prediction of {target!r} by {rounding / spread:.0e} "
            "of its range, so the exported model agrees with predict only that far. "
            "A larger ridge would lessen it.",
            RuntimeWarning,
            stacklevel=4,
        )
