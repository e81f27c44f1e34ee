"""An estimator as networks and their sum, checked against its own prediction."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from kerode._base.checks import Array
from kerode.data.fitted import as_queries, input_names, target_names, trusted_range
from kerode.estimators.classifier import KerODEClassifier
from kerode.estimators.field import FieldRegressor
from kerode.estimators.field.mesh import paired
from kerode.estimators.regressor import KerODERegressor
from kerode.io.export.mixing import Mixing
from kerode.io.export.network import Network, refusal

_TOLERANCE = 1e-6  # Of the output's range.
_FIELD = "the field"


class Cells(NamedTuple):
    """A field: center + (the plan's networks) @ shapes + front(x, point)."""

    center: Array  # (n_cells,)
    shapes: Array  # (n_networks, n_cells)
    points: Array  # (n_cells, dimension), which is 0 without a front.
    front: Network | None


class Plan(NamedTuple):
    inputs: list[str]
    ranges: Array  # (d, 2), of the training rows.
    trusted: Array  # The same, with the margin that still counts as inside.
    medians: Array
    levels: dict[int, list[Any]]  # Of the categorical inputs, by their place.
    outputs: list[str]  # None are named in a field.
    is_flat: bool  # Whether a prediction is (n,) rather than (n, 1).
    networks: list[Network]
    cells: Cells | None = None
    mixing: Mixing | None = None

    @property
    def n_outputs(self) -> int:
        return len(self.cells.center) if self.cells else len(self.outputs)

    def predict(self, x: Array) -> Array:
        values = [network.predict(x) for network in self.networks]
        y = np.reshape(values, (-1, len(x))).T
        if self.mixing:
            return self.mixing.mixed(x, y)
        if self.cells:
            center, shapes, points, front = self.cells
            y = center + y @ shapes
            if front:
                y += front.predict(paired(x, points)).reshape(y.shape)
        return y


def plan_of(estimator: Any) -> Plan:
    if not isinstance(estimator, KerODERegressor | KerODEClassifier | FieldRegressor):
        raise TypeError(
            "export takes a KerODERegressor, a KerODEClassifier or a FieldRegressor, "
            f"got {type(estimator).__name__}. Of a pipeline, export the last step, and "
            "apply the others in your own code."
        )
    if not estimator.__sklearn_is_fitted__():
        raise ValueError("This estimator is not fitted. Call fit before export.")
    ranges = np.column_stack([estimator.data_min_, estimator.data_max_])
    levels = getattr(estimator, "categories_", {})
    trusted = np.column_stack(trusted_range(estimator))
    trusted[list(levels)] = ranges[list(levels)]
    inputs = input_names(estimator), ranges, trusted, estimator.data_median_, levels
    if isinstance(estimator, FieldRegressor):
        plan = Plan(*inputs, [], estimator.flat_output_, *_parts_of_field(estimator))
    elif isinstance(estimator, KerODEClassifier):
        names = [f"{estimator.schema_.outputs[0]}_p_{k}" for k in estimator.classes_]
        plan = Plan(
            *inputs,
            names,
            False,
            [],
            None,
            Mixing.of_gate(estimator.gate_, len(ranges)),
        )
    else:
        targets = target_names(estimator)
        networks, mixing = Mixing.of_models(estimator.models_, targets)
        plan = Plan(*inputs, targets, estimator.flat_output_, networks, None, mixing)
    _require_same(plan, estimator)
    return plan


def _parts_of_field(field: FieldRegressor) -> tuple[list[Network], Cells]:
    if field.span_:
        raise refusal(_FIELD, "its curves start or end at places of their own")
    modes, view, points = field.modes_, field.at(), field.coordinates_
    networks, rows = [], np.zeros((1, len(view.points)))
    if modes:
        networks = [Network.of(model, _FIELD) for model in modes.amplitudes.models_]
        rows = np.delete(view.patterns, 1, axis=0)
    if field.front_ and points is not None:
        front = Network.of(field.front_.model, _FIELD)
        return networks, Cells(rows[0], rows[1:], points, front)
    return networks, Cells(rows[0], rows[1:], np.empty((len(view.points), 0)), None)


def _require_same(plan: Plan, estimator: Any) -> None:
    """Catches any part of an estimator that a plan has no place for."""
    low, high = plan.ranges.T
    x = np.random.default_rng(0).uniform(low, high, (3 if plan.cells else 64, len(low)))
    x[:, list(plan.levels)] = x[:, list(plan.levels)].round()

    def predict(rows: Array) -> Array:
        answer = getattr(estimator, "predict_proba", estimator.predict)
        return answer(as_queries(estimator, rows)).reshape(len(rows), -1)

    # One row at a time, the core adds in another order, which shows its rounding.
    values = np.array(
        [predict(x), np.vstack([predict(r[None]) for r in x]), plan.predict(x)]
    )
    if plan.cells:
        values = values[:, ~np.isnan(values[0]), None]
    names = [repr(name) for name in plan.outputs] or [_FIELD]
    for name, (expected, singly, found) in zip(
        names, values.transpose(2, 0, 1), strict=True
    ):
        rounding, spread = np.abs(singly - expected).max(), np.ptp(expected)
        slack = _TOLERANCE * spread + 100 * rounding + 1e-13 * np.abs(expected).max()
        if not np.abs(found - expected).max() <= slack:
            raise refusal(name, "it is more than an input map, a flow and a readout")
        if 0 < _TOLERANCE * spread < rounding:
            warnings.warn(
                f"Rounding moves the prediction of {name} by {rounding / spread:.0e} "
                "of its range, so the exported model agrees with predict only that "
                "far. A larger ridge would lessen it.",
                RuntimeWarning,
                stacklevel=4,
            )
