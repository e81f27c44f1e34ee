"""Optuna's GPSampler and BoTorch, as their manuals set them up."""

import time
import warnings

import numpy as np
from scipy.stats import qmc

from design_problems import Array, task

BUDGET = 60


def run_peer(peer: str, name: str, seed: int) -> tuple[Array, float]:
    """Every run's objectives, and the CPU seconds for each choice."""
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(seed)
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        values = {"Optuna": _optuna, "BoTorch": _botorch}[peer](name, seed)
    return values, (time.process_time() - start) / BUDGET


def _optuna(name: str, seed: int) -> Array:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    d, objectives, reference, _ = task(name)
    study = optuna.create_study(
        directions=["minimize"] * (len(reference) or 1),
        sampler=optuna.samplers.GPSampler(seed=seed, deterministic_objective=True),
    )
    study.optimize(
        lambda trial: objectives(
            np.array([trial.suggest_float(f"x{j}", 0, 1) for j in range(d)])
        ),
        n_trials=BUDGET,
    )
    return np.array([trial.values for trial in study.trials])


def _botorch(name: str, seed: int) -> Array:
    import torch
    from botorch.acquisition import LogExpectedImprovement
    from botorch.acquisition.multi_objective import ExpectedHypervolumeImprovement
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.optim import optimize_acqf
    from botorch.utils.multi_objective.box_decompositions import (
        FastNondominatedPartitioning,
    )
    from gpytorch.mlls import ExactMarginalLogLikelihood

    d, objectives, reference, _ = task(name)
    x = qmc.Sobol(d, rng=seed).random(2 * d + 4)
    y = np.array([objectives(u) for u in x])
    while len(x) < BUDGET:
        gains = -torch.tensor(y)
        model = SingleTaskGP(torch.tensor(x), gains)
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        if reference:  # It is told the point by which it is judged.
            corner = -torch.tensor(reference, dtype=torch.float64)
            boxes = FastNondominatedPartitioning(corner, gains)
            merit = ExpectedHypervolumeImprovement(model, corner.tolist(), boxes)
        else:
            merit = LogExpectedImprovement(model, gains.max())
        bounds = torch.tensor([[0.0] * d, [1.0] * d], dtype=torch.float64)
        chosen = optimize_acqf(merit, bounds, 1, num_restarts=10, raw_samples=512)[0][
            0
        ].numpy()
        x, y = np.vstack([x, chosen]), np.vstack([y, objectives(chosen)])
    return y
