"""The self-tuning classifier, with scikit-learn's conventions."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from kerode._base.checks import Array, listed_rows, require_number
from kerode._base.deadline import Deadline
from kerode._base.native import serial_blas
from kerode.data import arrays
from kerode.data.inputs import Levels
from kerode.data.runs import Runs
from kerode.errors import TooLarge
from kerode.estimators import intake
from kerode.estimators.base import TableEstimator
from kerode.tuning.regimes.gates import fit_gate
from kerode.tuning.settings import require_few_columns

MAX_CLASSES = 100


class KerODEClassifier(ClassifierMixin, TableEstimator):
    """A tree of boundaries, each a kernel flow of one layer with its posterior.

    The tree, the length scales, any bends and rotation, the kernel and the noise are
    chosen by their evidence. Classes that are boxes get cuts along the axes instead.

    Args:
        noise: 0 if the inputs settle the class, as a simulator's do. "auto" finds out
            whether classes overlap or some labels are wrong.
        max_time: seconds, after which tuning stops and the fit is finished as it is.

    Attributes:
        classes_: the labels, sorted.
        gate_: the boundaries, and the class on each side.
        categories_, data_min_, data_median_, data_max_: as for ``KerODERegressor``.
    """

    def __init__(
        self, *, noise: float | str = "auto", max_time: float | None = None
    ) -> None:
        self.noise = noise
        self.max_time = max_time

    def fit(self, X: ArrayLike | Runs, y: ArrayLike | None = None) -> Self:
        """X is as for ``KerODERegressor``; y holds text, booleans or integers."""
        if not (np.isscalar(self.noise) and self.noise in ("auto", 0)):
            raise ValueError(f"noise must be 'auto' or 0, got {self.noise!r}.")
        if self.max_time is not None:
            require_number("max_time, unless None,", self.max_time)
        deadline, (runs, classes) = Deadline.after(self.max_time), labelled_runs(X, y)
        encoding = intake.encoding_of(runs.schema)
        require_few_columns(encoding.width)
        x, labels = encoding(runs.x), runs.values[:, 0].astype(int)
        with serial_blas:
            gate, _ = fit_gate(x, labels, deadline, is_exact=self.noise != "auto")
        self._check_columns(runs, X, reset=True)
        self._describe(runs)
        self.gate_, self.classes_ = gate.reading(encoding), classes
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        """(n, n_classes), in the order of ``classes_``."""
        x = self.coded(X)
        return self.gate_.probabilities(x)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The likeliest class."""
        chances = self.predict_proba(X)
        return self.classes_[chances.argmax(axis=1)]

    def predict_proba_gradient(self, X: ArrayLike) -> Array:
        """Of each probability in each input, (n, n_classes, d)."""
        x = self.coded(X)
        return self.gate_.gradients(x)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "gate_")


def labelled_runs(X: Any, y: Any) -> tuple[Runs, np.ndarray]:
    """The runs that have a class, with its number for their value; and the classes."""
    if isinstance(X, Runs):
        if y is not None:
            raise ValueError("Runs hold their own results. Pass them alone.")
        runs = X.take(X.is_fine & ~X.has_failed)
        runs = replace(runs, schema=replace(runs.schema, fidelity=None), ranks=None)
        y = runs.y.infer_objects()
    elif y is None:
        raise ValueError("fit requires y to be passed, but the target y is None.")
    labels = column_or_1d(y, warn=True)
    if (missing := np.flatnonzero(pd.isna(labels))).size:
        raise ValueError(
            f"y is NaN or None in {listed_rows(missing)}. Leave those out."
        )
    check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if not isinstance(X, Runs):
        named = pd.Series(codes, y.index, name=y.name) if hasattr(y, "name") else codes
        runs = arrays.runs_of(X, named)
    if len(classes) < 2:
        raise ValueError(
            f"y has one class only, {classes.tolist()}. A classifier needs two."
        )
    if len(classes) > MAX_CLASSES:
        raise TooLarge(
            f"y has {len(classes):,} classes, and the limit is {MAX_CLASSES}. Merge "
            "some, or use KerODERegressor if y is a quantity."
        )
    schema = replace(runs.schema, classes=Levels(tuple(classes.tolist())))
    runs = replace(runs, schema=schema, values=codes[:, None].astype(float))
    return runs.with_known_levels(), classes
