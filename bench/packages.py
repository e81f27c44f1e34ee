"""The packages that engineers fit surrogates with, as peers on one thread."""

import os
import time
import warnings
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import torch
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.models.transforms.input import Warp
from egobox import CorrelationSpec, Gpx
from gpboost import GPModel
from gpytorch.mlls import ExactMarginalLogLikelihood
from gpytorch.priors import LogNormalPrior
from lightgbm import LGBMRegressor
from smt.surrogate_models import KRG

from kerode import datasets
from regressors import Array, Moments, Prediction

os.environ["RAYON_NUM_THREADS"] = "1"  # egobox reads it at its first fit.
torch.set_num_threads(1)


def _botorch(x: Array, y: Array, queries: Array, *, warp: bool = False) -> Moments:
    torch.manual_seed(0)
    d, transform = x.shape[1], None
    if warp:  # The priors hold the warp near the identity.
        transform = Warp(
            d,
            list(range(d)),
            concentration1_prior=LogNormalPrior(0.0, 0.75**0.5),
            concentration0_prior=LogNormalPrior(0.0, 0.75**0.5),
            bounds=torch.tensor([[0.0] * d, [1.0] * d], dtype=torch.float64),
        )
    model = SingleTaskGP(
        torch.tensor(x), torch.tensor(y[:, None]), input_transform=transform
    )
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    with torch.no_grad():
        posterior = model.posterior(torch.tensor(queries), observation_noise=True)
        return posterior.mean.numpy().ravel(), posterior.variance.sqrt().numpy().ravel()


def _egobox(x: Array, y: Array, queries: Array) -> Moments:
    model = Gpx.builder(corr_spec=CorrelationSpec.MATERN52, seed=0).fit(x, y)
    variance = model.predict_var(queries).ravel()
    return model.predict(queries).ravel(), variance.clip(0) ** 0.5


def _gpboost(x: Array, y: Array, queries: Array) -> Moments:
    model = GPModel(
        gp_coords=x,
        cov_function="matern_ard",
        cov_fct_shape=2.5,
        num_parallel_threads=1,
    ).fit(y)
    found = model.predict(gp_coords_pred=queries, predict_var=True)
    return found["mu"], found["var"].clip(0) ** 0.5


def _smt(x: Array, y: Array, queries: Array) -> Moments:
    model = KRG(corr="matern52", print_global=False)
    model.set_training_values(x, y)
    model.train()
    variance = model.predict_variances(queries).ravel()
    return model.predict_values(queries).ravel(), variance**0.5


def _lightgbm(x: Array, y: Array, queries: Array) -> Moments:
    model = LGBMRegressor(
        n_estimators=400, learning_rate=0.05, min_child_samples=3, n_jobs=1, verbose=-1
    )
    return model.fit(x, y).predict(queries), None


PACKAGES: dict[str, Callable[[Array, Array, Array], Moments]] = {
    "BoTorch": _botorch,
    "BoTorch, warped": partial(_botorch, warp=True),
    "egobox": _egobox,
    "GPBoost": _gpboost,
    "SMT": _smt,
    "LightGBM": _lightgbm,
}


def run_package(name: str, x: Array, y: Array, queries: Array) -> Prediction:
    """Fit in the unit box on a standardised output; predict in the original units."""
    low, span = x.min(axis=0), np.ptp(x, axis=0)
    with warnings.catch_warnings(action="ignore"):
        _warm_up(name)
        start = time.process_time()
        mean, std = PACKAGES[name](
            (x - low) / span, (y - y.mean()) / y.std(), (queries - low) / span
        )
    return Prediction(
        y.mean() + y.std() * mean,
        None if std is None else y.std() * std,
        time.process_time() - start,
    )


@cache
def _warm_up(name: str) -> None:
    """No fit pays for the imports that a package puts off until its first."""
    x, y = datasets.load_front("franke", n_train=15)[:2]
    PACKAGES[name]((x + 1) / 2, y, (x + 1) / 2)
