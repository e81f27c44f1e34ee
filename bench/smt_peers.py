"""SMT's kriging with gradients, fidelities and categories, on inputs in [-1, 1]."""

import warnings
from typing import Any

import numpy as np
from smt.applications import MFK
from smt.design_space import CategoricalVariable, DesignSpace, FloatVariable
from smt.surrogate_models import GEKPLS, KRG, MixIntKernelType

from regressors import Array

_COMMON = {"print_global": False, "n_start": 3, "seed": 0}


def gradient_enhanced(
    x: Array, y: Array, gradients: Array, queries: Array, step: float
) -> Array:
    """Every derivative is used, as an extra point ``step`` of the range away."""
    d = x.shape[1]
    model = GEKPLS(
        design_space=DesignSpace(np.tile([-1.0, 1.0], (d, 1))),
        n_comp=d,
        extra_points=d,
        delta_x=step,
        theta0=[1.0] * d,
        theta_bounds=[1e-4, 200.0],
        **_COMMON,
    )
    model.set_training_values(x, y)
    for column in range(d):
        model.set_training_derivatives(x, gradients[:, [column]], column)
    try:
        return _trained(model, queries)
    except ValueError:  # Its later components fit rounding alone, which may be 0 / 0.
        return np.full(len(queries), np.nan)


def extra_points(
    x: Array, y: Array, gradients: Array, queries: Array, step: float
) -> Array:
    """Plain kriging on the same extra points, with no partial least squares."""
    d, h = x.shape[1], 2 * step
    model = KRG(theta0=[1.0] * d, theta_bounds=[1e-4, 200.0], **_COMMON)
    model.set_training_values(
        np.vstack([x, *(x + h * axis for axis in np.eye(d))]),
        np.concatenate([y, *(y + h * slopes for slopes in gradients.T)]),
    )
    return _trained(model, queries)


def multi_fidelity(
    coarse: tuple[Array, Array], fine: tuple[Array, Array], queries: Array, corr: str
) -> Array:
    """It needs nested designs: ``coarse`` must end with the fine runs' inputs."""
    model = MFK(corr=corr, theta0=[1.0] * queries.shape[1], **_COMMON)
    model.set_training_values(*coarse, name=0)
    model.set_training_values(*fine)
    return _trained(model, queries)


def mixed(x: Array, y: Array, queries: Array, kernel: str) -> Array:
    """The last column holds the number of a level."""
    levels = [str(level) for level in range(int(x[:, -1].max()) + 1)]
    numbers = [FloatVariable(-1, 1) for _ in range(x.shape[1] - 1)]
    model = KRG(
        design_space=DesignSpace([*numbers, CategoricalVariable(levels)]),
        categorical_kernel=MixIntKernelType[kernel],
        corr="matern52" if kernel == "HOMO_HSPHERE" else "squar_exp",  # As allowed.
        hyper_opt="Cobyla",
        **_COMMON,
    )
    model.set_training_values(x, y)
    return _trained(model, queries)


def _trained(model: Any, queries: Array) -> Array:
    with warnings.catch_warnings(action="ignore"):
        model.train()
        return model.predict_values(queries).ravel()
