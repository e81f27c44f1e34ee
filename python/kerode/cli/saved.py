"""Opening a saved model for a command."""

from pathlib import Path
from typing import TYPE_CHECKING

import kerode

if TYPE_CHECKING:
    from kerode.estimators.regressor import KerODERegressor
    from kerode.io import Estimator


def load_estimator(path: Path) -> "KerODERegressor":
    if isinstance(loaded := load_fitted(path), kerode.FieldRegressor):
        raise ValueError(
            f"{path} holds a field, which this command does not take. Fit the "
            "quantity that you need with --target."
        )
    if isinstance(loaded, kerode.KerODEClassifier):
        raise ValueError(
            f"{path} holds a classifier, and this command needs a model of a quantity."
        )
    return loaded


def load_fitted(path: Path) -> "Estimator":
    loaded = kerode.load(path)
    if isinstance(loaded, kerode.Model):
        raise ValueError(
            f"{path} holds a solver's bare Model, with no column names or error bars. "
            "Use it from Python, or save a KerODERegressor."
        )
    return loaded
