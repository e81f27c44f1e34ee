"""The output's distribution when the inputs are uncertain."""

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kerode._base.checks import Array, as_floats
from kerode.analysis.inputs import Correlation, Inputs, normal_points
from kerode.analysis.question import N_JOINT_POINTS, Question, interval_ends
from kerode.estimators.regressor import KerODERegressor

_N_SAMPLES = 2**16
_PERCENTILES = 1, 5, 25, 50, 75, 95, 99


@dataclass(frozen=True, eq=False)
class Distribution:
    """Of the prediction. Intervals hold what the model does not know of the simulator.

    Attributes:
        samples: the expected results at 65,536 draws of the inputs, but for the share
            ``failed`` on which the simulator crashes.
        outside: the share of those draws that lie outside the training range.
    """

    target: str
    mean: float
    std: float
    confidence: float
    outside: float
    failed: float
    samples: Array = field(repr=False)
    _functions: Array = field(repr=False)  # Posterior draws at the first samples.
    is_logarithmic: bool = field(repr=False)

    def quantiles(self, probabilities: ArrayLike) -> pd.DataFrame:
        """For each probability, the quantile's "value", "low" and "high"."""
        p = as_floats("probabilities", probabilities).ravel()
        if not ((p >= 0) & (p <= 1)).all():
            raise ValueError(f"probabilities must lie from 0 to 1, got {p.tolist()}.")
        return self._with_intervals(lambda values: np.quantile(values, p, axis=0), p)

    def summary(self) -> pd.DataFrame:
        """The mean, the std and some percentiles, each with "low" and "high"."""
        moments = self._with_intervals(_moments, ["mean", "std"])
        percentiles = self.quantiles(np.divide(_PERCENTILES, 100))
        return pd.concat(
            [moments, percentiles.set_axis([f"{p}%" for p in _PERCENTILES])]
        )

    def _with_intervals(
        self, statistics: Callable[[Array], Array], index: ArrayLike
    ) -> pd.DataFrame:
        """The functions are known at few points, so only their changes are used."""
        value = statistics(self.samples)
        of_few = statistics(self.samples[: len(self._functions)])
        ends = np.quantile(
            statistics(self._functions), interval_ends(self.confidence), axis=1
        )
        if self.is_logarithmic:
            ends *= value / np.where(of_few != 0, of_few, np.inf)
        else:
            ends += value - of_few
        low, high = np.minimum(ends[0], value), np.maximum(ends[1], value)
        return pd.DataFrame({"value": value, "low": low, "high": high}, np.array(index))


def distribution(
    estimator: KerODERegressor,
    inputs: Inputs,
    *,
    output: str | int | None = None,
    correlation: Correlation | None = None,
    confidence: float = 0.95,
    extrapolate: bool = False,
    random_state: int | None = 0,
) -> Distribution:
    """The output's distribution under uncertain inputs.

    Args:
        inputs: for each name, (low, high), a SciPy distribution, or a fixed number.
            For a categorical input, a list of levels or the probability of each.
        output: the name or place of the output, if there are several.
        correlation: for pairs of inputs, as {("a", "b"): 0.8}, or a DataFrame.
        confidence: of the intervals.
        extrapolate: answer even if that rests on draws beyond the runs.
    """
    question = Question.checked(
        estimator, inputs, output, random_state, extrapolate, correlation
    )
    interval_ends(confidence)
    x = question.at(normal_points(_N_SAMPLES, question.dimension, question.rng))
    question.require_inside(x)
    if (crashes := question.crashes(x)).all():
        raise ValueError("The simulator crashes on all of these inputs.")
    x, predictor = x[~crashes], question.predictor
    samples, functions = predictor.mean(x), question.functions(x[:N_JOINT_POINTS])
    is_log = predictor.is_logarithmic
    if is_log and not isinstance(estimator.noise, Real):
        # The prediction is a median, and noise in the logarithm puts the mean above it.
        factors = np.exp((predictor.noise_std_at(x) / samples) ** 2 / 2)
        samples, functions = (
            samples * factors,
            functions * factors[:N_JOINT_POINTS, None],
        )
    mean, std = _moments(samples).tolist()
    shares = question.outside(x), float(crashes.mean())
    return Distribution(
        question.target, mean, std, confidence, *shares, samples, functions, is_log
    )


def _moments(values: Array) -> Array:
    unit = np.abs(values).max() or 1.0  # A variance overflows long before y does.
    return unit * np.array([np.mean(values / unit, 0), np.std(values / unit, 0)])
