"""The probability that all limits hold at once."""

import math
from dataclasses import dataclass, field

import pandas as pd

from kerode.analysis.events import Event, Limit, spelled
from kerode.analysis.inputs import Correlation, Inputs
from kerode.analysis.question import Question
from kerode.data.limits import Limits, as_limits
from kerode.estimators.regressor import KerODERegressor


@dataclass(frozen=True, eq=False)
class Compliance:
    """The share of builds that meet every limit.

    Attributes:
        low, high: hold the simulator's own share with ``confidence``.
        binding: the output whose limits are broken most often, or None.
        violations: for each output, the probability that it breaks its limits.
        failed: the share of the draws on which the simulator crashes. None complies.
    """

    probability: float
    low: float
    high: float
    confidence: float
    binding: str | None
    failed: float
    violations: "pd.Series[float]" = field(repr=False)

    def __str__(self) -> str:
        figures = map(spelled, (self.probability, self.low, self.high))
        text = "P(all limits hold) = {}, with a {:g}% interval from {} to {}".format(
            next(figures), 100 * self.confidence, *figures
        )
        text += f"; {self.binding} binds" * (self.binding is not None)
        return text + f"; the simulator crashes on {self.failed:.3g}" * (
            self.failed > 0
        )


def compliance(
    estimator: KerODERegressor,
    limits: Limits,
    inputs: Inputs,
    *,
    correlation: Correlation | None = None,
    confidence: float = 0.95,
    extrapolate: bool = False,
    random_state: int | None = 0,
) -> Compliance:
    """The probability that each output keeps to its (low, high), all at once.

    The other arguments are those of ``exceedance``.
    """
    question = Question.checked(
        estimator, inputs, ..., random_state, extrapolate, correlation
    )
    named = limits_of(question, limits)
    if not named:
        raise ValueError(f"limits must give some output a finite end; got {limits!r}.")
    found = Event(question, [limit for _, limit in named]).estimate(
        confidence, "break a limit"
    )
    violations = pd.Series(found.by_limit, [name for name, _ in named])
    violations = violations.groupby(level=0, sort=False).sum().rename("violations")
    return Compliance(
        1 - found.probability,
        1 - found.high,
        1 - found.low,
        confidence,
        str(violations.idxmax()) if violations.any() else None,
        found.failed,
        violations,
    )


def limits_of(question: Question, limits: Limits) -> list[tuple[str, Limit]]:
    return [
        (name, Limit(question.predictor_of(name), level, sign))
        for name, ends in as_limits("limits", limits).items()
        for level, sign in zip(ends, (-1, 1), strict=True)
        if math.isfinite(level)
    ]
