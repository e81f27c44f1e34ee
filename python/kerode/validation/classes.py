"""Held-out mistakes and log loss of a classifier, beside its peers."""

import time
import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kerode._base.checks import require_memory
from kerode._base.progress import progress_bar
from kerode.data.runs import Runs
from kerode.estimators.classifier import KerODEClassifier
from kerode.estimators.intake import encoding_of
from kerode.validation.folds import split_into_folds


def cross_validate_classes(
    classifier: KerODEClassifier,
    runs: Runs,
    *,
    n_folds: int = 5,
    compare: bool = False,
    random_state: int = 0,
    progress: bool = False,
) -> pd.DataFrame:
    """A row for each model, as ``kerode cv`` prints them.

    ``compare`` adds scikit-learn's Gaussian process and boosting.
    """
    runs = runs.take(runs.is_fine & ~runs.has_failed)
    models: dict[str, Any] = {"kerode": classifier}
    if compare:
        job = f"A Gaussian process on {len(runs):,} rows"
        require_memory(8 * len(runs) ** 2, job, "Do not compare, or use fewer rows.")
        process = GaussianProcessClassifier(ConstantKernel() * RBF())
        models["Gaussian process"] = make_pipeline(StandardScaler(), process)
        models["boosting"] = HistGradientBoostingClassifier(min_samples_leaf=5)
    folds, rows = split_into_folds(runs, n_folds, random_state), []
    with (
        progress_bar("cross-validating", None, shown=progress) as advance,
        warnings.catch_warnings(action="ignore"),
    ):
        for name, model in models.items():
            start, found = time.perf_counter(), []
            for train, test in folds:
                found.append(_tested(clone(model), runs.take(train), runs.take(test)))
                advance(name)
            is_wrong, chances = np.hstack(found)
            rows.append(
                {
                    "target": runs.schema.outputs[0],
                    "model": name,
                    "held-out rows": len(chances),
                    "share of mistakes": is_wrong.mean(),
                    "log loss": -np.log(chances.clip(1e-15)).mean(),
                    "seconds a fit": (time.perf_counter() - start) / len(folds),
                }
            )
    return pd.DataFrame(rows)


def _tested(model: Any, train: Runs, test: Runs) -> np.ndarray:
    """For each tested run: whether it is misjudged, and its own class's chance."""
    if isinstance(model, KerODEClassifier):
        chances = model.fit(train).predict_proba(test.schema.queries(test.x))
    else:
        encoding = encoding_of(train.schema)
        chances = model.fit(encoding(train.x), train.y).predict_proba(encoding(test.x))
    is_own = test.y.to_numpy()[:, None] == model.classes_
    is_right = is_own[np.arange(len(test)), chances.argmax(axis=1)]
    return np.array([~is_right, np.sum(chances * is_own, axis=1)])
