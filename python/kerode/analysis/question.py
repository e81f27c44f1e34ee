"""One output of a surrogate, under uncertain inputs: where every analysis starts."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from kerode._base.checks import Array, require_count, require_flag, require_number
from kerode.analysis.inputs import Inputs, correlation_root, marginals
from kerode.data.fitted import target_names, trusted_range
from kerode.data.inputs import Variation
from kerode.estimators.field import FieldRegressor
from kerode.estimators.regressor import KerODERegressor
from kerode.predictors import Predictor

N_FUNCTIONS = 1000  # Drawn from the posterior, for an interval.
N_JOINT_POINTS = 1024  # At which they are drawn. The cost is its cube.

ALLOWING = "To answer all the same, pass extrapolate=True or --extrapolate."
_MOST_OUTSIDE = 0.05  # Of the draws. Any distribution with tails has a few there.


@dataclass(frozen=True, eq=False)
class Question:
    target: str
    predictor: Predictor
    marginals: dict[str, Variation]
    estimator: KerODERegressor
    extrapolates: bool
    root: Array | None  # Of the inputs' correlation.
    rng: np.random.Generator

    @classmethod
    def checked(
        cls,
        estimator: Any,
        inputs: Inputs,
        output: Any,
        random_state: int | None,
        extrapolate: bool,
        correlation: Any = None,
    ) -> Self:
        """An ``output`` of ... is any: the caller names its own."""
        if isinstance(estimator, FieldRegressor):
            estimator, output = estimator.scalar(output), None
        if not isinstance(estimator, KerODERegressor):
            raise TypeError(
                f"estimator must be a KerODERegressor, got {type(estimator).__name__}."
            )
        if not estimator.__sklearn_is_fitted__():
            raise ValueError("This estimator is not fitted. Call fit first.")
        if random_state is not None:
            require_count("random_state, unless None,", random_state, minimum=0)
        require_flag("extrapolate", extrapolate)
        targets = target_names(estimator)
        index = _output_index(targets, output)
        kinds = marginals(estimator, inputs)
        return cls(
            targets[index],
            estimator.outputs_[index].predictor,
            kinds,
            estimator,
            extrapolate,
            None if correlation is None else correlation_root(correlation, [*kinds]),
            np.random.default_rng(random_state),
        )

    @property
    def dimension(self) -> int:
        return len(self.marginals)

    def predictor_of(self, output: str) -> Predictor:
        index = _output_index(target_names(self.estimator), output)
        return self.estimator.outputs_[index].predictor

    def correlated(self, u: Array) -> Array:
        return u if self.root is None else u @ self.root.T

    def at(self, u: Array) -> Array:
        """The inputs that standard normal points stand for."""
        pairs = zip(self.marginals.values(), self.correlated(u).T, strict=True)
        return np.column_stack([kind.from_normal(column) for kind, column in pairs])

    def functions(self, x: Array) -> Array:
        """What the simulator might give at x, (len(x), N_FUNCTIONS)."""
        return self.predictor.sample(x, N_FUNCTIONS, self.rng, include_noise=False)

    def outside(self, x: Array, shares: Array | None = None) -> float:
        """The share of these draws that lie beyond the runs."""
        return float(np.average(self._is_outside(x).any(axis=1), weights=shares))

    def require_inside(
        self, x: Array, what: str = "the draws", most: float = _MOST_OUTSIDE
    ) -> None:
        if self.extrapolates or not len(x) or (share := self.outside(x)) <= most:
            return
        j, model = int(self._is_outside(x).sum(axis=0).argmax()), self.estimator
        raise ValueError(
            f"{share:.0%} of {what} lie outside the runs, where "
            f"{[*self.marginals][j]!r} goes from {model.data_min_[j]:.4g} to "
            f"{model.data_max_[j]:.4g}. Add runs there, or narrow that input. "
            f"{ALLOWING}"
        )

    def crashes(self, x: Array, chance: float = 0.5) -> np.ndarray:
        """Where the simulator gives no result, with more than this chance."""
        region = self.estimator.crash_map_
        return region.probability(x) > chance if region else np.zeros(len(x), bool)

    def _is_outside(self, x: Array) -> np.ndarray:
        low, high = trusted_range(self.estimator)
        # The range is that of the runs that succeeded. Where they crash is known too.
        return ((x < low) | (x > high)) & ~self.crashes(x)[:, None]

    def table(self, x: Array) -> pd.DataFrame:
        return self.estimator.schema_.frame(x).set_axis([*self.marginals], axis=1)


def interval_ends(confidence: float) -> list[float]:
    require_number("confidence, a probability such as 0.95,", confidence, below=1)
    return [(1 - confidence) / 2, (1 + confidence) / 2]


def _output_index(targets: list[str], output: Any) -> int:
    if output is ... or (output is None and len(targets) == 1):
        return 0
    if isinstance(output, str) and output in targets:
        return targets.index(output)
    if isinstance(output, Integral) and 0 <= int(output) < len(targets):
        return int(output)
    raise ValueError(
        f"output must be one of {', '.join(targets)}, or its place counted from 0; "
        f"got {output!r}."
    )
