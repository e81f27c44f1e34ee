"""Which inputs matter: Sobol's shares of the output's variance."""

from collections.abc import Callable
from itertools import chain

import numpy as np
import pandas as pd

from kerode._base.checks import Array, require_count, require_memory
from kerode.analysis.inputs import Correlation, Inputs, normal_points
from kerode.analysis.question import ALLOWING, Question, interval_ends
from kerode.estimators.regressor import KerODERegressor

_N_RESAMPLES, _N_GROUPS = 1000, 256
_N_PROBES = 2048  # For the model's own doubt.
_ROWS_TO_SEE = 30  # For each input. With fewer, an effect can pass for noise.
_MOST_CRASHES = 0.05


def sobol_indices(
    estimator: KerODERegressor,
    inputs: Inputs,
    *,
    output: str | int | None = None,
    n_samples: int = 8192,
    correlation: Correlation | None = None,
    confidence: float = 0.95,
    extrapolate: bool = False,
    random_state: int | None = 0,
) -> pd.DataFrame:
    """For each input, its share of the prediction's variance.

    "first" is the share that it causes alone, and "total" adds its interactions. Each
    has a "_low" and a "_high", which hold the sampling's doubt and the model's.

    Args:
        inputs: for each name, (low, high), a SciPy distribution, or a fixed number.
            For a categorical input, a list of levels or the probability of each.
        output: the name or place of the output, if there are several.
        n_samples: rounded up to a power of two. Each takes d + 2 predictions.
        confidence: of the intervals.
        extrapolate: answer even if that rests on draws beyond the runs.
    """
    question = Question.checked(estimator, inputs, output, random_state, extrapolate)
    if correlation is not None:
        raise ValueError(
            "Sobol indices have no meaning for correlated inputs, whose shares of the "
            "variance cannot be told apart. Leave out the correlation."
        )
    require_count("n_samples", n_samples, minimum=2)
    d, n = question.dimension, 2 ** (int(n_samples) - 1).bit_length()
    require_memory(12 * d * n, f"Sobol indices from {n:,} samples", "Lower n_samples.")
    u = normal_points(n, 2 * d, question.rng)
    a, b = question.at(u[:, :d]), question.at(u[:, d:])
    question.require_inside(a)
    if (share := question.crashes(a).mean()) > _MOST_CRASHES and not extrapolate:
        raise ValueError(
            f"The simulator crashes on {share:.0%} of the draws, where the output has "
            f"no variance to share. Narrow the inputs. {ALLOWING}"
        )
    values, unit = _scaled_values(question.predictor.mean, a, b)
    terms = _terms(values)[..., 0, :].reshape(4, d, min(n, _N_GROUPS), -1).mean(axis=3)
    resampled = question.rng.dirichlet(np.full(terms.shape[2], 0.5), _N_RESAMPLES)
    doubt = _doubt(question, a[:_N_PROBES], unit.item()) / (values[:2].var() or np.inf)
    varies = np.ptp(a, axis=0) > 0
    columns, ends = {}, interval_ends(confidence)
    for name, found, drawn in zip(
        ("first", "total"),
        _shares(terms.mean(axis=2)),
        _shares(terms @ resampled.T),
        strict=True,
    ):
        # What the model misses may belong to any input, and go with its effect or not.
        low, high = np.quantile(drawn, ends, axis=1)
        low = (low - np.sqrt(low * doubt)) / (1 + doubt)
        high = (high + np.sqrt(high * doubt) + doubt) / (1 + doubt)
        columns[name] = found
        columns[f"{name}_low"] = low.clip(0, found)
        columns[f"{name}_high"] = high.clip(found, 1) * varies
    indices = pd.DataFrame(columns, pd.Index(list(question.marginals), name="input"))
    indices = indices[sorted(columns, key=lambda name: "_" in name)]
    indices.attrs["target"] = question.target
    return indices


def variance_shares(
    predict: Callable[[Array], Array], a: Array, b: Array
) -> tuple[Array, Array]:
    """First-order and total indices, each (q, d), from two samples of the inputs."""
    first, total = _shares(_terms(_scaled_values(predict, a, b)[0]).mean(axis=3))
    return first.T, total.T


def _scaled_values(
    predict: Callable[[Array], Array], a: Array, b: Array
) -> tuple[Array, Array]:
    """At a, at b, and at a with each column from b, (d + 2, q, n); and their units."""
    n, d = a.shape
    mixed = (np.where(is_redrawn, b, a) for is_redrawn in np.eye(d, dtype=bool))
    values = np.array([np.reshape(predict(x), (n, -1)).T for x in chain([a, b], mixed)])
    # Squares could overflow, or lose their digits beside an offset.
    values -= values[0, :, :1].copy()
    units = np.abs(values).max(axis=(0, 2))
    values /= np.where(units > 0, units, 1)[:, None]
    return values - values[:2].mean(axis=(0, 2))[:, None], units


def _terms(values: Array) -> Array:
    """Whose means make the indices, (4, d, q, n)."""
    a, b, mixed = values[0], values[1], values[2:]
    pairs = [part for f in (a, b) for part in ((f - mixed) ** 2, f**2 + mixed**2)]
    return np.array(pairs)


def _shares(means: Array) -> tuple[Array, Array]:
    """Each pair of samples is set against its own variance, so that one huge value
    cannot take an index out of [0, 1]."""
    with np.errstate(invalid="ignore", divide="ignore"):
        total, others = (means[i] / means[i + 1] for i in (0, 2))
    total = np.nan_to_num(total).clip(0, 1)
    return np.minimum(np.nan_to_num(1 - others).clip(0, 1), total), total


def _doubt(question: Question, x: Array, unit: float) -> float:
    """The variance that the model may have missed, over ``unit`` squared."""
    predictor, estimator = question.predictor, question.estimator
    hidden = min(_ROWS_TO_SEE * x.shape[1] / estimator.n_samples_, 1)
    hidden *= isinstance(estimator.noise, str)  # A stated noise hides nothing.
    std, noise = np.array([predictor.std(x), predictor.noise_std_at(x)]) / (unit or 1)
    return float(np.mean(std**2 + hidden * noise**2))
