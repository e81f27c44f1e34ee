"""An estimator as networks and their sum, checked against its own prediction."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from kerode._base.checks import Array
from kerode.data.fitted import as_queries, input_names, target_names, trusted_range
from kerode.estimators.classifier import KerODEClassifier
from kerode.estimators.field import FieldRegressor
from kerode.estimators.regressor import KerODERegressor
from kerode.io.export.fields import FIELD, Cells, Curve, scalars_of
from kerode.io.export.mixing import Mixing
from kerode.io.export.network import Network, refusal

_TOLERANCE = 1e-6  # Of the output's range.
_AXES = (), ("position",), ("x", "y"), ("x", "y", "z")


class Plan(NamedTuple):
    """Networks give scalars, alone or mixed. Those are the outputs, or make a field."""

    inputs: list[str]
    ranges: Array  # (d, 2), of the training rows.
    trusted: Array  # The same, with the margin that still counts as inside.
    medians: Array
    levels: dict[int, list[Any]]  # Of the categorical inputs, by their place.
    outputs: list[str]
    is_flat: bool  # Whether a prediction is (n,) rather than (n, 1).
    networks: list[Network]
    mixing: Mixing | None
    field: Cells | Curve | None = None
    positions: dict[str, Array] | None = None  # Each coordinate, of a field's outputs.

    @property
    def n_scalars(self) -> int:
        return self.mixing.n_outputs if self.mixing else len(self.networks)

    def places(self) -> Iterator[str]:
        """For each output, where it lies, if it does."""
        names, columns = [*(self.positions or {})], (self.positions or {}).values()
        for _, *point in zip(self.outputs, *(c.tolist() for c in columns), strict=True):
            yield ", ".join(f"{n} = {x!r}" for n, x in zip(names, point, strict=True))

    def predict(self, x: Array) -> Array:
        values = [network.predict(x) for network in self.networks]
        y = np.reshape(values, (-1, len(x))).T
        y = self.mixing.mixed(x, y) if self.mixing else y
        return self.field.values(x, y) if self.field else y


def plan_of(estimator: Any, *, takes_position: bool = False) -> Plan:
    """With ``takes_position``, a curve has one more input and a single output."""
    if not isinstance(estimator, KerODERegressor | KerODEClassifier | FieldRegressor):
        raise TypeError(
            "export takes a KerODERegressor, a KerODEClassifier or a FieldRegressor, "
            f"got {type(estimator).__name__}. Of a pipeline, export the last step, and "
            "apply the others in your own code."
        )
    if not estimator.__sklearn_is_fitted__():
        raise ValueError("This estimator is not fitted. Call fit before export.")
    ranges = np.column_stack([estimator.data_min_, estimator.data_max_])
    levels = estimator.categories_
    trusted = np.column_stack(trusted_range(estimator))
    trusted[list(levels)] = ranges[list(levels)]
    inputs = input_names(estimator), ranges, trusted, estimator.data_median_, levels
    if isinstance(estimator, FieldRegressor):
        models = scalars_of(estimator)
        parts = Mixing.of_models(models, [FIELD] * len(models))
        plan = Plan(*inputs, [], estimator.flat_output_, *parts)
        return _with_field(plan, estimator, takes_position)
    if isinstance(estimator, KerODEClassifier):
        names = [f"{estimator.schema_.outputs[0]}_p_{k}" for k in estimator.classes_]
        mixing = Mixing.of_gate(estimator.gate_, len(ranges))
        plan = Plan(*inputs, names, False, [], mixing)
    else:
        names = target_names(estimator)
        parts = Mixing.of_models(estimator.models_, [*map(repr, names)])
        plan = Plan(*inputs, names, estimator.flat_output_, *parts)
    _require_same(plan, estimator)
    return plan


def _with_field(plan: Plan, field: FieldRegressor, takes_position: bool) -> Plan:
    points, name = field.at().points, field.field_name_ or "y"
    axes = field.coordinate_names_ or _AXES[points.shape[1]]
    takes_position &= points.shape[1] == 1 and bool(np.ptp(points))
    is_curve = takes_position or field.span_
    plan = plan._replace(
        outputs=field.target_names_ or [f"{name}_{i}" for i in range(len(points))],
        field=Curve.of(field, _probes(plan, 64)) if is_curve else Cells.of(field),
        positions=dict(zip(axes, points.T, strict=True)),
    )
    _require_same(plan, field)
    if not (takes_position and isinstance(plan.field, Curve)):
        return plan
    ends = points.min(), points.max()
    reach = (-np.inf, np.inf) if field.span_ else ends  # Its own ends decide.
    return plan._replace(
        inputs=[*plan.inputs, *axes],
        ranges=np.vstack([plan.ranges, ends]),
        trusted=np.vstack([plan.trusted, reach]),
        medians=np.r_[plan.medians, _first_place(field)],
        outputs=[name],
        field=plan.field._replace(points=None),
        positions=None,
    )


def _first_place(field: FieldRegressor) -> float:
    """Where the curve of the median inputs begins."""
    view = field.at()
    has_value = ~np.isnan(view.mean(field.data_median_[None])[0])
    return view.points[has_value].min(initial=view.points.max())


def _probes(plan: Plan, n: int) -> Array:
    low, high = plan.ranges.T
    x = np.random.default_rng(0).uniform(low, high, (n, len(low)))
    x[:, list(plan.levels)] = x[:, list(plan.levels)].round()
    return x


def _require_same(plan: Plan, estimator: Any) -> None:
    """Catches any part of an estimator that a plan has no place for."""
    x = _probes(plan, 3 if plan.field else 64)

    def predict(rows: Array) -> Array:
        answer = getattr(estimator, "predict_proba", estimator.predict)
        return answer(as_queries(estimator, rows)).reshape(len(rows), -1)

    # One row at a time, the core adds in another order, which shows its rounding.
    values = np.array(
        [predict(x), np.vstack([predict(r[None]) for r in x]), plan.predict(x)]
    )
    names = [repr(name) for name in plan.outputs]
    if plan.field:
        names, values = [FIELD], values[:, ~np.isnan(values).any(axis=0), None]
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
