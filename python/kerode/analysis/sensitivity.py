"""Which inputs matter: Sobol's shares of the output's variance."""

from collections.abc import Callable
from itertools import chain

import numpy as np
import pandas as pd
from scipy import stats

from kerode._base.checks import Array, require_count, require_memory
from kerode.analysis.inputs import Inputs, normal_points
from kerode.analysis.question import Question
from kerode.estimators.regressor import KerODERegressor


def sobol_indices(
    estimator: KerODERegressor,
    inputs: Inputs,
    *,
    output: str | int | None = None,
    n_samples: int = 8192,
    random_state: int | None = 0,
) -> pd.DataFrame:
    """For each input, its share of the prediction's variance.

    "first" is the share that it causes alone, and "total" adds its interactions.

    Args:
        inputs: for each name, (low, high), a SciPy distribution, or a fixed number.
            For a categorical input, a list of levels or the probability of each.
        output: the name or place of the output, if there are several.
        n_samples: rounded up to a power of two. Each takes d + 2 predictions.
    """
    question = Question.checked(estimator, inputs, output, random_state)
    require_count("n_samples", n_samples, minimum=2)
    d, n = question.dimension, 2 ** (int(n_samples) - 1).bit_length()
    require_memory(12 * d * n, f"Sobol indices from {n:,} samples", "Lower n_samples.")
    u = normal_points(n, 2 * d, question.rng)
    a, b = question.at(u[:, :d]), question.at(u[:, d:])
    first, total = variance_shares(question.predictor.mean, a, b)
    names = pd.Index(list(question.marginals), name="input")
    indices = pd.DataFrame({"first": first[0], "total": total[0]}, names)
    indices.attrs["target"] = question.target
    return indices


def variance_shares(
    predict: Callable[[Array], Array], a: Array, b: Array
) -> tuple[Array, Array]:
    """First-order and total indices, each (q, d), from two samples of 2ᵏ rows."""
    n, d = a.shape
    mixed = (np.where(is_redrawn, b, a) for is_redrawn in np.eye(d, dtype=bool))
    values = np.array([np.reshape(predict(x), (n, -1)).T for x in chain([a, b], mixed)])
    # SciPy squares the values, which could overflow, or lose them beside an offset.
    values -= values[0, :, :1].copy()
    sizes = np.abs(values).max(axis=(0, 2))
    if d == 1:  # SciPy needs two inputs.
        whole = (sizes > 0).astype(float)[:, None]
        return whole, whole
    values /= np.where(sizes > 0, sizes, 1)[:, None]
    with np.errstate(invalid="ignore"):  # A constant has no variance to share.
        found = stats.sobol_indices(
            func={"f_A": values[0], "f_B": values[1], "f_AB": values[2:]}, n=n
        )
    both = np.reshape([found.first_order, found.total_order], (2, -1, d))
    first, total = np.nan_to_num(both).clip(0, 1)
    return np.minimum(first, total), total
