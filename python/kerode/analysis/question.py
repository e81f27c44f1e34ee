"""One output of a surrogate, under uncertain inputs: where every analysis starts."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from kerode._base.checks import Array, require_count, require_number
from kerode.analysis.inputs import Inputs, marginals
from kerode.data.fitted import target_names
from kerode.data.inputs import Variation
from kerode.estimators.regressor import KerODERegressor
from kerode.predictors import Predictor

N_FUNCTIONS = 1000  # Drawn from the posterior, for an interval.
N_JOINT_POINTS = 1024  # At which they are drawn. The cost is its cube.


@dataclass(frozen=True, eq=False)
class Question:
    target: str
    predictor: Predictor
    marginals: dict[str, Variation]
    levels: dict[int, list[Any]]  # Of the categorical inputs, by their place.
    training_range: tuple[Array, Array, Array]  # The least, the median and the most.
    rng: np.random.Generator

    @classmethod
    def checked(
        cls, estimator: Any, inputs: Inputs, output: Any, random_state: int | None
    ) -> Self:
        if not isinstance(estimator, KerODERegressor):
            raise TypeError(
                f"estimator must be a KerODERegressor, got {type(estimator).__name__}."
            )
        if not estimator.__sklearn_is_fitted__():
            raise ValueError("This estimator is not fitted. Call fit first.")
        if random_state is not None:
            require_count("random_state, unless None,", random_state, minimum=0)
        targets = target_names(estimator)
        index = _output_index(targets, output)
        return cls(
            targets[index],
            estimator.outputs_[index].predictor,
            marginals(estimator, inputs),
            estimator.categories_,
            (estimator.data_min_, estimator.data_median_, estimator.data_max_),
            np.random.default_rng(random_state),
        )

    @property
    def dimension(self) -> int:
        return len(self.marginals)

    def at(self, u: Array) -> Array:
        """The inputs that standard normal points stand for."""
        pairs = zip(self.marginals.values(), u.T, strict=True)
        return np.column_stack([kind.from_normal(column) for kind, column in pairs])

    def functions(self, x: Array) -> Array:
        """What the simulator might give at x, (len(x), N_FUNCTIONS)."""
        return self.predictor.sample(x, N_FUNCTIONS, self.rng, include_noise=False)

    def is_outside(self, x: Array) -> Array:
        """1 beyond the training range, by more than a design leaves at its edge."""
        low, median, high = self.training_range
        # Runs that crowd at one end, as on a logarithmic scale, leave less there.
        slack = np.minimum(0.05 * (high - low), 0.2 * abs(median - [low, high]))
        return ((x < low - slack[0]) | (x > high + slack[1])).any(axis=1).astype(float)

    def table(self, x: Array) -> pd.DataFrame:
        frame = pd.DataFrame(x, columns=list(self.marginals))
        for i, levels in self.levels.items():
            codes = x[:, i].astype(int)
            frame[frame.columns[i]] = pd.Categorical.from_codes(codes, pd.Index(levels))
        return frame


def interval_ends(confidence: float) -> list[float]:
    require_number("confidence, a probability such as 0.95,", confidence, below=1)
    return [(1 - confidence) / 2, (1 + confidence) / 2]


def _output_index(targets: list[str], output: Any) -> int:
    if output is None and len(targets) == 1:
        return 0
    if isinstance(output, str) and output in targets:
        return targets.index(output)
    if isinstance(output, Integral) and 0 <= int(output) < len(targets):
        return int(output)
    raise ValueError(
        f"output must be one of {', '.join(targets)}, or its place counted from 0; "
        f"got {output!r}."
    )
