"""The classifier beside a tuned SVC and scikit-learn's Gaussian process classifier."""

import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Memory
from scipy.special import expit
from sklearn import datasets
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import kerode
import regime_problems as problems
from measure import one_cpu, summary
from regressors import Array

N_TEST = 4000
Split = tuple[Array, Array, Array, Array]


def regime_map(name: str, seed: int) -> Split:
    problem = problems.PROBLEMS[name]
    x, new = problem.design(seed), problem.probes()
    return x, new, problem.regimes(x), problem.regimes(new)


def moons(seed: int, n: int = 200, noise: float = 0.25) -> Split:
    x, labels = datasets.make_moons(n + N_TEST, noise=noise, random_state=seed)
    return x[:n], x[n:], labels[:n], labels[n:]


def spirals(seed: int, arms: int = 2, n: int = 300) -> Split:
    rng = np.random.default_rng(seed)
    radius, labels = (
        np.sqrt(rng.random(n + N_TEST)),
        rng.integers(arms, size=n + N_TEST),
    )
    angle = 2 * np.pi * (3 * radius + labels) / arms
    x = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    x += rng.normal(0, 0.05, x.shape)
    return x[:n], x[n:], labels[:n], labels[n:]


def flipped(seed: int, share: float = 0.1, n: int = 300) -> Split:
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (n + N_TEST, 3))
    labels = (x[:, 1] > 0.5 * np.sin(3 * x[:, 0])) ^ (rng.random(len(x)) < share)
    return x[:n], x[n:], labels[:n], labels[n:]


def logistic(seed: int, n: int = 300) -> Split:
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n + N_TEST, 4))
    labels = rng.random(len(x)) < expit(2 * x[:, 0] - x[:, 1] + x[:, 2] ** 2 - 1)
    return x[:n], x[n:], labels[:n], labels[n:]


def bundled(load: Callable[..., Any], seed: int) -> Split:
    x, labels = load(return_X_y=True)
    return train_test_split(
        x, labels, test_size=0.5, stratify=labels, random_state=seed
    )


NOISY: dict[str, Callable[[int], Split]] = {
    "moons": moons,
    "moons, nearly apart": partial(moons, noise=0.12),
    "two spirals": spirals,
    "three spirals": partial(spirals, arms=3),
    "a tenth of the labels wrong": flipped,
    "a quarter wrong": partial(flipped, share=0.25),
    "logistic": logistic,
    "iris": partial(bundled, datasets.load_iris),
    "wine": partial(bundled, datasets.load_wine),
    "breast cancer": partial(bundled, datasets.load_breast_cancer),
}


def svc_labels(x: Array, labels: Array, new: Array) -> tuple[Array, float]:
    grid = {"C": np.logspace(0, 6, 7), "gamma": np.logspace(-3, 0.5, 8)}
    model = make_pipeline(StandardScaler(), GridSearchCV(SVC(), grid))
    seconds = _seconds(model, x, labels)
    return model.predict(new), seconds


def process_probabilities(x: Array, labels: Array, new: Array) -> tuple[Array, float]:
    """With one length scale or one for each input, whichever has more evidence."""
    shapes = RBF(1.0), RBF(np.ones(x.shape[1]))
    processes = [
        GaussianProcessClassifier(ConstantKernel() * shape) for shape in shapes
    ]
    models = [make_pipeline(StandardScaler(), process) for process in processes]
    seconds = sum(_seconds(model, x, labels) for model in models)
    best = max(models, key=lambda model: model[-1].log_marginal_likelihood_value_)
    return best.predict_proba(new), seconds


def mistakes(split: Split, cached: Any) -> list[float]:
    (x, new, labels, truth), ours = split, kerode.KerODEClassifier()
    seconds, (theirs, their_seconds) = (
        _seconds(ours, x, labels),
        cached(svc_labels)(x, labels, new),
    )
    return [
        np.mean(ours.predict(new) != truth),
        np.mean(theirs != truth),
        their_seconds / seconds,
    ]


def losses(split: Split, cached: Any) -> list[float]:
    (x, new, labels, truth), ours = split, kerode.KerODEClassifier()
    seconds = _seconds(ours, x, labels)
    theirs, their_seconds = cached(process_probabilities)(x, labels, new)
    return [
        log_loss(truth, ours.predict_proba(new)),
        log_loss(truth, theirs),
        their_seconds / seconds,
    ]


def compared(title: str, found: dict[str, list[list[float]]], measure: str) -> str:
    """For each case and seed: our figure, the peer's, and the peer's time over ours."""
    means = {name: np.mean(rows, axis=0) for name, rows in found.items()}
    rows = {n: [ours, theirs / ours, time] for n, (ours, theirs, time) in means.items()}
    return summary([measure, "Peer's / ours", "Peer's time / ours"], {title: rows})


def run(quick: bool = False, cache: Path | None = None) -> str:
    seeds, cached = range(1 if quick else 3), Memory(cache, verbose=0).cache
    maps = [*problems.DEVELOPMENT, *problems.HELD_OUT][: 1 if quick else None]
    with one_cpu(), warnings.catch_warnings(action="ignore"):
        exact = {n: [mistakes(regime_map(n, s), cached) for s in seeds] for n in maps}
        noisy = {
            name: [losses(case(seed), cached) for seed in seeds]
            for name, case in [*NOISY.items()][: 1 if quick else None]
        }
    return "\n\n".join(
        [
            compared("Regime maps", exact, "Share of mistakes"),
            compared("Noisy classes", noisy, "Log loss"),
        ]
    )


def _seconds(model: Any, x: Array, labels: Array) -> float:
    start = time.process_time()
    model.fit(x, labels)
    return time.process_time() - start
