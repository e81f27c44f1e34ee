"""The output's distribution when the inputs are uncertain."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kerode._base.checks import Array, as_floats
from kerode.analysis.inputs import Inputs, normal_points
from kerode.analysis.question import N_JOINT_POINTS, Question, interval_ends
from kerode.estimators.regressor import KerODERegressor

_N_SAMPLES = 2**16
_PERCENTILES = 1, 5, 25, 50, 75, 95, 99


@dataclass(frozen=True, eq=False)
class Distribution:
    """Of the prediction. Intervals hold what the model does not know of the simulator.

    Attributes:
        samples: the predictions at 65,536 draws of the inputs.
        outside: the share of those draws that lie outside the training range.
    """

    target: str
    mean: float
    std: float
    confidence: float
    outside: float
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
    confidence: float = 0.95,
    random_state: int | None = 0,
) -> Distribution:
    """The output's distribution under independent, uncertain inputs.

    Args:
        inputs: for each name, (low, high), a SciPy distribution, or a fixed number.
            For a categorical input, a list of levels or the probability of each.
        output: the name or place of the output, if there are several.
        confidence: of the intervals.
    """
    question = Question.checked(estimator, inputs, output, random_state)
    interval_ends(confidence)
    x = question.at(normal_points(_N_SAMPLES, question.dimension, question.rng))
    samples = question.predictor.mean(x)
    mean, std = _moments(samples).tolist()
    outside = float(question.is_outside(x).mean())
    functions = question.functions(x[:N_JOINT_POINTS])
    is_log = question.predictor.model.log_output
    return Distribution(
        question.target, mean, std, confidence, outside, samples, functions, is_log
    )


def _moments(values: Array) -> Array:
    unit = np.abs(values).max() or 1.0  # A variance overflows long before y does.
    return unit * np.array([np.mean(values / unit, 0), np.std(values / unit, 0)])
