"""From lazy training to feature learning, as the output's scale shrinks."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.kernel_approximation import RBFSampler
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from kerode._base.checks import Array
from kerode.datasets import Dataset, load_front
from kerode.kernels import Gaussian
from kerode.model.heads import PaddedReadout
from kerode.plots import fitted_order
from kerode.problems import ControlProblem
from kerode.solvers.driver import solve
from kerode.studies.base import Claim, Findings, Jobs, Study, listing, panels

_RATE, _RIDGE = 5.0, 1e-3


def _error(data: Dataset, predicted: Array) -> float:
    return float(np.linalg.norm(predicted - data.y_test) / np.linalg.norm(data.y_test))


def _flow(data: Dataset, scale: float) -> dict[str, float]:
    """γ grows as scale², so that every run has the same lazy limit."""
    kernel = Gaussian(_RATE)
    problem = ControlProblem(
        data.x, data.y, kernel=kernel, head=PaddedReadout(scale), pad=1,
        gamma=_RIDGE * scale**2 / len(data.x), n_layers=6,
    )  # fmt: skip
    model = solve(problem, "gauss-newton", max_iter=100).model
    before, after = kernel.gram(data.x), model.tangent_kernel(data.x) / scale**2
    return {
        "scale": scale,
        "test_error": _error(data, model.predict(data.x_test)),
        "kernel_drift": float(np.linalg.norm(after - before) / np.linalg.norm(before)),
    }


def _baselines(data: Dataset) -> dict[str, float]:
    features = RBFSampler(gamma=_RATE, n_components=500, random_state=0)
    models = {
        "kernel ridge": KernelRidge(alpha=_RIDGE, kernel="rbf", gamma=_RATE),
        "500 random Fourier features": make_pipeline(features, Ridge(alpha=_RIDGE)),
    }
    mean = data.y.mean()
    return {
        name: _error(data, model.fit(data.x, data.y - mean).predict(data.x_test) + mean)
        for name, model in models.items()
    }


def _jobs(quick: bool) -> Jobs:
    data = load_front("wave", n_train=30 if quick else 200)
    scales = np.logspace(0, 4, 3 if quick else 9).tolist()
    jobs: Jobs = {scale: partial(_flow, data, scale) for scale in scales}
    jobs["baselines"] = partial(_baselines, data)
    return jobs


def _conclude(outcomes: dict[Any, dict[str, float]]) -> Findings:
    baselines = outcomes.pop("baselines")
    table = pd.DataFrame(outcomes.values())
    figure, [[left, right]] = panels(1, 2)
    left.loglog(table.scale, table.test_error, "o-", label="flow")
    for index, (name, error) in enumerate(baselines.items(), start=1):
        left.axhline(error, color=f"C{index}", linestyle="--", label=name)
    left.set(xlabel="output scale", ylabel="test error")
    left.legend(fontsize="small")
    right.loglog(table.scale, table.kernel_drift, "o-")
    right.set(xlabel="output scale", ylabel="relative drift of the tangent kernel")

    lazy, best = table.iloc[-1], table.sort_values("test_error").iloc[0]
    order = fitted_order(table.scale[-2:], table.kernel_drift[-2:])
    claims = [
        Claim(
            "Lazy limit",
            "At a large scale the tangent kernel is still; the flow is kernel ridge.",
            f"drift {lazy.kernel_drift:.0e}, falling with order {order:.2f}; error "
            f"{lazy.test_error:.2e} against {baselines['kernel ridge']:.2e}",
            lazy.kernel_drift < 1e-2
            and abs(lazy.test_error / baselines["kernel ridge"] - 1) < 0.05,
        ),
        Claim(
            "Feature learning",
            "At a small scale the kernel moves, and the flow beats fixed features.",
            f"error {best.test_error:.1e} at scale {best.scale:.3g}, with drift "
            f"{best.kernel_drift:.2g}; {listing(baselines)}",
            best.kernel_drift > 0.1 and 2 * best.test_error < min(baselines.values()),
        ),
    ]
    return Findings(claims, {"lazy": table.assign(**baselines)}, {"lazy": figure})


STUDY = Study(
    "Lazy training and feature learning",
    "This study is not in the thesis. A padded flow of 6 layers fits a curved front on "
    "200 points in 2-D. All models have r = 5 and the ridge 1e-3.",
    _jobs,
    _conclude,
)
