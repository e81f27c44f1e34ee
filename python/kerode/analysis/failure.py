"""The probability that the output passes a level, and how well the model knows it."""

import math
from dataclasses import dataclass, field
from numbers import Real

import numpy as np
import pandas as pd
from scipy.special import ndtr

from kerode._base.checks import Array, require_flag
from kerode.analysis.importance import Mixture, blend, broad, draw, search
from kerode.analysis.inputs import Inputs, normal_points
from kerode.analysis.question import (
    N_FUNCTIONS,
    N_JOINT_POINTS,
    Question,
    interval_ends,
)
from kerode.estimators.regressor import KerODERegressor

_BATCH = 2**14
_N_BATCHES = 8  # Independent ones, whose scatter gives the sampling error.
_N_EXAMPLES = 500
_DOUBTFUL_STDS = 2.5


@dataclass(frozen=True, eq=False)
class Exceedance:
    """The probability that ``target`` is above ``level``, or ``below`` it.

    Attributes:
        probability: by the model's prediction. A draw on which the simulator crashes
            counts as a failure.
        failed: the share of the draws on which it crashes.
        low, high: hold the simulator's own probability with ``confidence``. They
            include the model's uncertainty and the sampling error.
        outside: the share of ``probability`` that lies outside the training range.
        examples: typical inputs at which the level is passed.
        ordinary: typical inputs, to compare them with.
        draws: the probability under each of 1,000 functions that the model allows.
    """

    target: str
    level: float
    below: bool
    probability: float
    low: float
    high: float
    confidence: float
    outside: float
    failed: float
    examples: pd.DataFrame = field(repr=False)
    ordinary: pd.DataFrame = field(repr=False)
    draws: Array = field(repr=False)

    @property
    def event(self) -> str:
        return f"{self.target} {'<' if self.below else '>'} {self.level:.10g}"

    def __str__(self) -> str:
        figures = map(_spelled, (self.probability, self.low, self.high))
        text = "P({}) = {}, with a {:g}% interval from {} to {}".format(
            self.event, next(figures), 100 * self.confidence, *figures
        )
        crashes = f"; it includes {self.failed:.3g} where the simulator crashes"
        return text + crashes * (self.failed > 0)


def exceedance(
    estimator: KerODERegressor,
    level: float,
    inputs: Inputs,
    *,
    below: bool = False,
    output: str | int | None = None,
    confidence: float = 0.95,
    extrapolate: bool = False,
    random_state: int | None = 0,
) -> Exceedance:
    """The probability that the output is above ``level``, under independent inputs.

    Args:
        inputs: for each name, (low, high), a SciPy distribution, or a fixed number.
            For a categorical input, a list of levels or the probability of each.
        below: ask for the probability that it is under ``level``.
        output: the name or place of the output, if there are several.
        confidence: of the interval.
        extrapolate: answer even if that rests on draws beyond the runs.
    """
    question = Question.checked(estimator, inputs, output, random_state, extrapolate)
    if not (isinstance(level, Real) and math.isfinite(level)):
        raise ValueError(f"level must be a finite number, got {level!r}.")
    require_flag("below", below)
    ends, rng = interval_ends(confidence), question.rng
    event = _Event(question, float(level), -1 if below else 1)
    ordinary = question.at(normal_points(N_JOINT_POINTS, question.dimension, rng))
    question.require_inside(ordinary)
    # Sampling is aimed at the rarer side, so that 1 - 1e-5 is as sharp as 1e-5.
    is_likely = event.fails(ordinary).mean() > 0.5
    mixture, bound = _proposal(
        question, level, -event.sign if is_likely else event.sign
    )

    batches = [draw(mixture, _BATCH, rng) for _ in range(_N_BATCHES)]
    x = np.vstack([question.at(u) for u, _ in batches])
    weights = np.concatenate([weights for _, weights in batches])
    happens = event.fails(x)
    rarer = (weights * (happens != is_likely)).reshape(_N_BATCHES, -1).sum(axis=1)
    probability = 1 - rarer.mean() if is_likely else rarer.mean()
    sampling = rarer.std(ddof=1) / math.sqrt(_N_BATCHES)
    draws = probability + sampling * rng.standard_t(_N_BATCHES - 1, N_FUNCTIONS)
    first, own = x[:_BATCH], weights[:_BATCH]
    draws += event.changes(first, own * ~question.crashes(first))
    draws = (draws + event.shifts_of_the_crashes(first, own)).clip(0, 1)
    low, high = np.quantile(draws, ends)
    if not rarer.any():  # Never seen is not impossible.
        low, high = (min(low, 1 - bound), 1) if is_likely else (0, max(high, bound))

    shares = weights * happens / (weights @ happens or 1)
    picks = rng.choice(len(x), _N_EXAMPLES, p=shares) if shares.any() else slice(0)
    question.require_inside(x[picks], f"the draws that pass {level:g}", most=0.5)
    failed = min(np.average(question.crashes(x), weights=weights), probability)
    return Exceedance(
        target=question.target,
        level=float(level),
        below=bool(below),
        probability=float(probability),
        low=float(min(low, probability)),
        high=float(max(high, probability)),
        confidence=confidence,
        outside=question.outside(x, shares) if shares.any() else 0.0,
        failed=float(failed),
        examples=question.table(x[picks]),
        ordinary=question.table(ordinary),
        draws=draws,
    )


def _proposal(question: Question, level: float, sign: int) -> tuple[Mixture, float]:
    """Where the model passes the level and where it might, and a bound on the first."""
    predictor, d, rng = question.predictor, question.dimension, question.rng

    def predicted(u: Array) -> Array:
        return sign * predictor.mean(question.at(u))

    def possible(u: Array) -> Array:
        ends = predictor.interval(question.at(u), _DOUBTFUL_STDS, include_noise=False)
        return sign * ends[sign > 0]

    doubtful = search(possible, sign * level, d, _BATCH // 4, rng)
    found = search(predicted, sign * level, d, _BATCH, rng)
    parts = (0.6, found.mixture), (0.25, doubtful.mixture), (0.15, broad(d))
    return blend(*parts), found.bound


@dataclass(frozen=True)
class _Event:
    question: Question
    level: float
    sign: int

    def happens(self, values: Array) -> np.ndarray:
        return self.sign * values > self.sign * self.level

    def fails(self, x: Array) -> np.ndarray:
        return self.happens(self.question.predictor.mean(x)) | self.question.crashes(x)

    def shifts_of_the_crashes(self, x: Array, weights: Array) -> Array:
        """For each draw, what moving the whole border of the crashes would change."""
        weights = weights * ~self.happens(self.question.predictor.mean(x))
        chances = [0.02, 0.16, 0.5, 0.84, 0.98]
        masses = np.array([weights @ self.question.crashes(x, p) for p in chances])
        draws = self.question.rng.random(N_FUNCTIONS)
        return np.interp(draws, chances, masses) - masses[2]

    def changes(self, x: Array, weights: Array) -> Array:
        """How far each posterior function's probability is from the prediction's.

        The functions are drawn at a weighted subsample of the points in doubt.
        """
        predictor, rng = self.question.predictor, self.question.rng
        mean = predictor.mean(x)
        low, high = predictor.interval(x, 1.0, include_noise=False)
        std = np.where(mean < self.level, high - mean, mean - low)
        gap = np.abs(self.level - mean)
        if predictor.model.log_output and (self.level * mean > 0).all():
            std, gap = np.abs(np.log([high / mean, self.level / mean]))
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            doubt = weights * np.sqrt(np.nan_to_num(ndtr(-gap / std)))
        if not doubt.any():
            return np.zeros(N_FUNCTIONS)
        # Systematic sampling: each pick stands for an equal part of all the doubt.
        marks = (np.arange(N_JOINT_POINTS) + rng.random()) / N_JOINT_POINTS
        running = np.cumsum(doubt)
        picks, counts = np.unique(
            np.searchsorted(running / running[-1], marks), return_counts=True
        )
        mass = weights[picks] * (counts * running[-1] / doubt[picks]) / N_JOINT_POINTS
        drawn = self.happens(self.question.functions(x[picks]))
        return mass @ (drawn.astype(float) - self.happens(mean[picks])[:, None])


def _spelled(probability: float) -> str:
    is_nearly_sure = 0.999 < probability < 1
    return f"1 - {1 - probability:.3g}" if is_nearly_sure else f"{probability:.3g}"
