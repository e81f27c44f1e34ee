"""Opening a saved model for a command."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import kerode

if TYPE_CHECKING:
    from kerode.estimators.regressor import KerODERegressor
    from kerode.io import Estimator


def load_estimator(path: Path, of_field: str | None = None) -> "KerODERegressor":
    """``of_field`` says which number to take, if the model is a field."""
    return as_regressor(load_fitted(path), path, of_field)


def as_regressor(
    loaded: "Estimator", path: Path, of_field: str | None = None
) -> "KerODERegressor":
    if isinstance(loaded, kerode.FieldRegressor):
        if of_field is None:
            raise ValueError(
                f"{path} holds a field, and this needs one number of it. kerode "
                "analyze takes --target max, min, mean or a position."
            )
        with suppress(ValueError):
            return loaded.scalar([float(part) for part in of_field.split(",")])
        return loaded.scalar(of_field)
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
