"""The tuner's outer loop: a fit for each regime, put together behind their gate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from kerode._base.checks import Array
from kerode.model.encoding import Encoding
from kerode.predictors import Encoded
from kerode.predictors.gate import Gate
from kerode.predictors.regimes import Regimes
from kerode.tuning.data import standardisation
from kerode.tuning.fidelities import with_all_fidelities
from kerode.tuning.learner import Learner
from kerode.tuning.observations import Observations
from kerode.tuning.regimes.boundaries import between_rows
from kerode.tuning.regimes.policy import POLICY
from kerode.tuning.tuned import Tuned


class Division(NamedTuple):
    """One output's rows by regime, from the largest regime to the smallest."""

    gate: Gate
    labels: np.ndarray
    names: tuple[Any, ...] = ()  # If the user named the regimes.
    may_be_front: bool = False  # Whether a steep but smooth rise would look the same.


@dataclass(frozen=True, eq=False, kw_only=True)
class TunedRegimes(Tuned):
    predictor: Regimes
    sides: tuple[Tuned, ...]
    names: tuple[Any, ...]

    @classmethod
    def of(
        cls,
        gate: Gate,
        sides: Sequence[Tuned],
        limits: tuple[float, float],
        names: tuple[Any, ...],
    ) -> Self:
        return cls(
            predictor=Regimes(gate, tuple(side.predictor for side in sides), limits),
            noise_ratio=sides[0].noise_ratio,
            min_determinant=min(side.min_determinant for side in sides),
            n_iter=sum(side.n_iter for side in sides),
            tuned_rows=0,
            sides=tuple(sides),
            names=names,
        )

    @property
    def warnings(self) -> list[str]:
        return [warning for side in self.sides for warning in side.warnings]

    def outdated(self) -> Self:
        return replace(self, sides=tuple(side.outdated() for side in self.sides))

    def regimes(self, x: Array) -> np.ndarray:
        numbers = self.predictor.gate.probabilities(x).argmax(axis=1)
        return pd.Index(self.names).to_numpy()[numbers] if self.names else numbers

    def summary(self) -> dict[str, Any]:
        """No one value of the other options would suit every regime."""
        free = dict.fromkeys(self.sides[0].summary(), "auto")
        return free | {"n_regimes": len(self.sides)}


def with_its_regimes(
    learner: Learner,
    seen: Observations,
    division: Division | None,
    encoding: Encoding,
    earlier: Tuned | None,
    whole: Tuned | None = None,
) -> Tuned:
    """``whole`` is the fit without regimes, if that has been made already."""

    def fitted(learner: Learner, own: Observations, start: Tuned | None) -> Tuned:
        tuned = with_all_fidelities(learner, own, start)
        if encoding.is_plain:
            return tuned
        return replace(tuned, predictor=Encoded(tuned.predictor, encoding))

    unsplit = None if isinstance(earlier, TunedRegimes) else earlier
    if division is None:
        return whole or fitted(learner, seen, unsplit)
    gate, labels, names, may_be_front = division
    # While a warm start goes on with its regimes, that question stays settled.
    if isinstance(earlier, TunedRegimes):
        may_be_front &= not any(side.tuned_rows for side in earlier.sides)
    sides = []
    for k in range(gate.n_classes):
        own = seen.take(labels == k)
        share = learner.within(gate.n_classes - k + may_be_front)
        sides.append(fitted(share, own, _same_regime(earlier, own)))
    reach = POLICY.reach * (np.ptp(seen.y) or 1.0)
    limits = float(seen.y.min() - reach), float(seen.y.max() + reach)
    split = TunedRegimes.of(gate.reading(encoding), sides, limits, names)
    if may_be_front:
        whole = whole or fitted(learner, seen, unsplit)
        if _is_far_better(whole, split, seen, encoding):
            return whole
    return split


def _is_far_better(
    whole: Tuned, split: Tuned, seen: Observations, encoding: Encoding
) -> bool:
    """From a few runs within a front, a warp can place it better than any gate.

    It needs a wide lead, since at a true jump it is too sure of itself.
    """
    probes, scale = encoding.invert(between_rows(seen.x)), standardisation(seen.y)[1]
    stds = (own.predictor.spread(probes, include_noise=True) for own in (whole, split))
    ours, theirs = (np.sqrt(np.mean((std / scale) ** 2)) for std in stds)
    return bool(POLICY.warp_lead * max(ours, whole.error) < theirs)


def earlier_labels(earlier: Tuned | None, seen: Observations) -> np.ndarray | None:
    """For each row, the earlier fit's regime that best explains it."""
    if not isinstance(earlier, TunedRegimes):
        return None
    predictor, encoding = earlier.predictor, earlier.predictor.gate.encoding
    if seen.x.shape[1] != predictor.model.input_map.n_columns:
        return None
    x = encoding.invert(seen.x) if encoding else seen.x
    misses = [side.mean(x).clip(*predictor.limits) - seen.y for side in predictor.sides]
    return np.argmin(
        np.abs(misses) / predictor.gate.probabilities(x).T.clip(0.1), axis=0
    )


def _same_regime(earlier: Tuned | None, own: Observations) -> Tuned | None:
    labels = earlier_labels(earlier, own)
    if labels is None or not isinstance(earlier, TunedRegimes):
        return None
    return earlier.sides[np.bincount(labels).argmax()]
