"""The scalar tuner, for the numbers that a field is made of: amplitudes and ends."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from kerode._base.checks import Array
from kerode._base.deadline import Deadline
from kerode.data.names import numbered_outputs
from kerode.data.runs import Runs
from kerode.estimators.regressor import KerODERegressor

Fitter = Callable[[Runs, Array], KerODERegressor]


def fit_scalars(
    runs: Runs, values: Array, *, deadline: Deadline, **options: Any
) -> KerODERegressor:
    """A model of ``values``, (n, q). After Ctrl-C it is the best so far."""
    seconds = max(deadline.seconds_left, 1e-3)
    model = KerODERegressor(
        failure_codes=(), max_time=seconds if np.isfinite(seconds) else None, **options
    )
    outputs = numbered_outputs(values.shape[1])
    schema = replace(runs.schema, outputs=outputs, names_outputs=False)
    with warnings.catch_warnings(action="ignore"):  # They would speak of these as y.
        try:
            model.fit(Runs(schema, runs.x, values, runs.rows))
        except KeyboardInterrupt:
            if deadline.interruption.is_set() or not model.__sklearn_is_fitted__():
                raise
            deadline.interrupt()
    return model
