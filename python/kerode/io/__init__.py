"""Save and load models and estimators; docs/model-format.md describes the file."""

import os
import tokenize
import zipfile
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

from kerode.errors import TooLarge
from kerode.io import format1, format2
from kerode.io.archive import VERSION, Entry, Reader, Writer
from kerode.io.models import read_model, write_model
from kerode.model import Model
from kerode.solvers.result import Result

if TYPE_CHECKING:
    from kerode.estimators.classifier import KerODEClassifier
    from kerode.estimators.field import FieldRegressor
    from kerode.estimators.regressor import KerODERegressor

    Estimator = KerODERegressor | KerODEClassifier | FieldRegressor

__all__ = ["load", "save"]

# Each turns the manifest of its version into that of the next.
_UPGRADES = {1: format1.upgraded, 2: format2.upgraded}

# What the zip, NumPy and JSON readers raise on bytes that are not what they expect.
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, tokenize.TokenError, EOFError, OSError,
    RuntimeError, SyntaxError, LookupError, TypeError, AttributeError, OverflowError,
    ZeroDivisionError,
)  # fmt: skip


def save(
    fitted: "Estimator | Model | Result",
    path: str | os.PathLike[str],
) -> None:
    """Write a fitted estimator, a model, or a result's model, to exactly ``path``.

    An earlier file there is replaced only once the new one is complete.
    """
    out = Writer()
    fitted = fitted.model if isinstance(fitted, Result) else fitted
    if isinstance(fitted, Model):
        if hasattr(fitted, "sides"):
            raise TypeError(
                "This model has regimes. Save its estimator, or one of its sides."
            )
        out.write(Path(path), {"model": write_model(fitted, out, "model")})
        return
    from kerode.estimators.classifier import KerODEClassifier
    from kerode.estimators.field import FieldRegressor
    from kerode.estimators.regressor import (
        KerODERegressor,  # A plain model needs no scikit-learn.
    )
    from kerode.io.classifier import write_classifier
    from kerode.io.estimator import write_estimator
    from kerode.io.fields import write_field

    if not isinstance(fitted, KerODERegressor | KerODEClassifier | FieldRegressor):
        raise TypeError(
            "save takes a KerODERegressor, a KerODEClassifier, a FieldRegressor, a "
            f"Model or a Result, and then a path; got {type(fitted).__name__}."
        )
    if not fitted.__sklearn_is_fitted__():
        raise ValueError("This estimator is not fitted. Call fit before save.")
    if isinstance(fitted, FieldRegressor):
        out.write(Path(path), {"field": write_field(fitted, out)})
    elif isinstance(fitted, KerODEClassifier):
        out.write(Path(path), {"classifier": write_classifier(fitted, out)})
    else:
        out.write(Path(path), {"estimator": write_estimator(fitted, out)})


def load(path: str | os.PathLike[str]) -> "Estimator | Model":
    """Read what ``save`` wrote. No code in the file is ever run."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                source = Reader(archive, os.fstat(file.fileno()).st_size)
                manifest = _in_present_format(source)
                if "model" in manifest:
                    return read_model(manifest["model"], source)
                from kerode.io.classifier import read_classifier
                from kerode.io.estimator import read_estimator
                from kerode.io.fields import read_field

                if "classifier" in manifest:
                    return read_classifier(manifest["classifier"], source)
                if "field" in manifest:
                    return read_field(manifest["field"], source)
                return read_estimator(manifest["estimator"], source)
        except TooLarge:
            raise
        except ValueError as error:
            raise ValueError(
                f"Cannot load {path}: {str(error).rstrip('.')}."
            ) from error
        except _DAMAGE as error:
            raise ValueError(
                f"Cannot load {path}: it is damaged, cut short or not a kerode model "
                f"({type(error).__name__}: {error})."
            ) from error


def _in_present_format(source: Reader) -> Entry:
    manifest = source.manifest
    for version in range(manifest["version"], VERSION):
        manifest = _UPGRADES[version](manifest, source)
    return manifest
