"""The probability that the output passes a level, and how well the model knows it."""

import math
from dataclasses import dataclass, field
from numbers import Real

import pandas as pd

from kerode._base.checks import Array, require_flag
from kerode.analysis.events import Event, Limit, spelled
from kerode.analysis.inputs import Correlation, Inputs
from kerode.analysis.question import (
    Question,
)
from kerode.estimators.regressor import KerODERegressor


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
        figures = map(spelled, (self.probability, self.low, self.high))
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
    correlation: Correlation | None = None,
    confidence: float = 0.95,
    extrapolate: bool = False,
    random_state: int | None = 0,
) -> Exceedance:
    """The probability that the output is above ``level``.

    Args:
        inputs: for each name, (low, high), a SciPy distribution, or a fixed number.
            For a categorical input, a list of levels or the probability of each.
        below: ask for the probability that it is under ``level``.
        output: the name or place of the output, if there are several.
        correlation: for pairs of inputs, as {("a", "b"): 0.8}, or a DataFrame.
        confidence: of the interval.
        extrapolate: answer even if that rests on draws beyond the runs.
    """
    question = Question.checked(
        estimator, inputs, output, random_state, extrapolate, correlation
    )
    if not (isinstance(level, Real) and math.isfinite(level)):
        raise ValueError(f"level must be a finite number, got {level!r}.")
    require_flag("below", below)
    limit = Limit(question.predictor, float(level), -1 if below else 1)
    found = Event(question, [limit]).estimate(confidence, f"pass {level:g}")
    return Exceedance(
        target=question.target,
        level=float(level),
        below=bool(below),
        probability=found.probability,
        low=found.low,
        high=found.high,
        confidence=confidence,
        outside=found.outside,
        failed=found.failed,
        examples=question.table(found.examples),
        ordinary=question.table(found.ordinary),
        draws=found.draws,
    )
