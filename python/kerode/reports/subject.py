"""What a report is about: a campaign with its model, or a model with any runs."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from kerode._base.checks import Array
from kerode.analysis.sensitivity import variance_shares
from kerode.campaigns.campaign import Campaign
from kerode.campaigns.choosing.optimum import Optimum, Pareto
from kerode.campaigns.fields import FieldAccuracy
from kerode.data.arrays import runs_of
from kerode.data.fitted import as_queries, target_names
from kerode.data.runs import Runs
from kerode.data.screening import as_failure_codes
from kerode.estimators.classifier import KerODEClassifier, labelled_runs
from kerode.estimators.field import FieldRegressor
from kerode.estimators.field.posterior import View
from kerode.estimators.regressor import KerODERegressor
from kerode.plots._canvas import mesh, scattered
from kerode.plots.regimes import SIZE
from kerode.reports.blocks import MOST_OUTPUTS, counted, listed
from kerode.validation import assess

_N_DRAWS = 1024


@dataclass(frozen=True)
class Subject:
    model: Any  # None until a campaign has runs enough.
    runs: Runs | None
    campaign: Campaign | None = None

    @classmethod
    def of(cls, given: Any, X: Any, y: Any) -> Self:
        if not isinstance(
            given, Campaign | KerODERegressor | KerODEClassifier | FieldRegressor
        ):
            raise TypeError(
                "report takes a Campaign, a KerODERegressor, a KerODEClassifier or a "
                f"FieldRegressor, got {type(given).__name__}."
            )
        if X is not None and isinstance(given, Campaign | FieldRegressor):
            raise ValueError(f"The report of a {type(given).__name__} takes no runs.")
        if isinstance(given, Campaign):
            if not len(runs := given.data):
                raise ValueError("The campaign has no runs to report yet.")
            has_model = any(runs.truths.count() > len(runs.schema.inputs))
            if has_model and isinstance(goal := given.goal, FieldAccuracy):
                return cls(given.field(goal.field, goal.coordinates), runs, given)
            model = given.surrogate if has_model else None
            return cls(model and _assessed(model, runs), runs, given)
        if not given.__sklearn_is_fitted__():
            raise ValueError("This estimator is not fitted. Call fit before report.")
        if (X is None or isinstance(X, Runs)) != (y is None):
            raise ValueError("Pass both X and y, or read_runs's result alone.")
        if X is None:
            return cls(given, None)
        runs = _own_runs(given, X, y)
        return cls(_assessed(given, runs), runs)

    @property
    def outputs(self) -> list[str]:
        """The model's. A classifier and a field count as one."""
        if isinstance(self.model, FieldRegressor):
            return [self.model.field_name_ or "the field"]
        if isinstance(self.model, KerODEClassifier):
            return list(self.model.target_names_ or ["the class"])
        return target_names(self.model)

    @property
    def pictured(self) -> list[int]:
        """The places of the outputs that get pictures, with the goal's first."""
        names = self.outputs
        first = []
        if campaign := self.campaign:
            first = campaign.goal.outputs(campaign.data.schema.outputs)
        ordered = dict.fromkeys(name for name in first + names if name in names)
        return [names.index(name) for name in ordered][:MOST_OUTPUTS]

    @cached_property
    def best(self) -> Array | None:
        """The inputs of a campaign's best run, as its model takes them."""
        goal = self.campaign and self.campaign.goal
        if self.campaign and isinstance(goal, Optimum) and not isinstance(goal, Pareto):
            return next(iter(self.model.schema_.coded(self.campaign.front)), None)
        return None

    @cached_property
    def shares(self) -> Array:
        """Each input's total Sobol index over the runs' ranges, (outputs, inputs)."""
        model = self.model
        if assessment := getattr(model, "assessment_", None):
            return np.array(assessment.effects)
        a, b = np.split(scattered(model, 2 * _N_DRAWS), 2)
        if isinstance(model, FieldRegressor):
            a, b, view = a[:256], b[:256], few_cells(model)

        def predict(x: Array) -> Array:
            if isinstance(model, FieldRegressor):
                return np.nan_to_num(view.mean(x, clipped=True))
            return getattr(model, "predict_proba", model.predict)(as_queries(model, x))

        _, totals = variance_shares(predict, a, b)
        if isinstance(model, KerODERegressor):
            return totals
        # Cells and classes count by how much each varies.
        return np.average(totals, 0, predict(a).var(axis=0) + 1e-300)[None]

    def strongest(self, output: int, n: int) -> list[int]:
        """The inputs that vary and matter most, from the first."""
        varies = self.model.data_max_ > self.model.data_min_
        order = np.argsort(-self.shares[output], kind="stable")
        return order[varies[order]][:n].tolist()

    def shows_crashes(self, columns: list[int]) -> bool:
        """Whether the picture over these inputs has a hatched area."""
        crashes = self.model.crash_map_
        x = mesh(self.model, columns, SIZE)
        return bool(crashes and crashes.probability(x).max() > 0.5)

    @property
    def title(self) -> str:
        if self.campaign:
            names = self.outputs if self.model else ["a simulator"]
            return f"A campaign on {listed(names, 3)}"
        return f"A model of {listed(self.outputs, 3)}"

    @property
    def summary(self) -> str:
        if not (self.campaign and self.runs):
            return f"Fitted to {counted(self.model.n_samples_, 'run')}."
        n_pending, runs = len(self.campaign.pending), self.runs
        text = f"{counted(len(runs), 'run')} of the simulator"
        text += f", of which {runs.n_failed:,} failed" * bool(runs.n_failed)
        return text + f"; {n_pending:,} more under way" * bool(n_pending) + "."


def few_cells(field: FieldRegressor) -> View:
    """A sample of them, since a flow costs as much for each cell as for a run."""
    points = field.coordinates_
    return field.at(None if points is None else points[:: len(points) // 200 + 1])


def _assessed(model: Any, runs: Runs) -> Any:
    """A regressor with its held-out errors: a copy, if it had none."""
    if not isinstance(model, KerODERegressor):
        return model
    if not (model.assessment_ and any(model.assessment_.errors)):
        assess(model := copy.copy(model), runs.of_outputs(model.schema_.outputs))
    return model


def _own_runs(model: Any, X: Any, y: Any) -> Runs:
    """Others would be tested in the model's place."""
    if isinstance(model, KerODEClassifier):
        runs = labelled_runs(X, y)[0]
    else:
        runs = X if isinstance(X, Runs) else runs_of(X, y)
        if runs.schema.failure_codes is None:
            codes = as_failure_codes(model.failure_codes)
            runs = replace(runs, schema=replace(runs.schema, failure_codes=codes))
        runs = runs.screened(lambda _: None).with_known_levels()
    x, own = runs.x[~runs.has_failed], model.schema_
    is_whole = own.fidelity or (
        x.shape == (model.n_samples_, len(own.inputs))
        and np.allclose(x.max(axis=0), model.data_max_, 1e-9, 0)
    )
    if not is_whole or len(runs.schema.outputs) != len(own.outputs):
        raise ValueError(
            f"These are not the {model.n_samples_:,} runs that the model was fitted "
            "to. Pass those, or none. To test it on other runs, draw its parity plot."
        )
    return replace(
        runs,
        schema=replace(
            runs.schema,
            inputs=own.inputs,
            outputs=own.outputs,
            names_inputs=own.names_inputs,
        ),
    )
