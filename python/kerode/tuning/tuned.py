"""One output's tuned model: what the estimator keeps and saves."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from kerode.model import Model
from kerode.predictors import Predictor
from kerode.tuning.recipe import Recipe


class Start(NamedTuple):
    """What a warm start goes on from."""

    model: Model
    noise_ratio: float

    @property
    def recipe(self) -> Recipe:
        return Recipe.of(self.model, self.noise_ratio)


@dataclass(frozen=True, eq=False)
class Tuned:
    predictor: Predictor
    noise_ratio: float
    min_determinant: float
    n_iter: int
    tuned_rows: int  # The distinct rows at the last complete search; 0 for none.
    warning: str = ""
    rival: Start | None = None  # The best warp if a process has won, and vice versa.
    error: float = math.inf  # Left out, in stds of y: for choices while fitting.

    @property
    def recipe(self) -> Recipe:
        return Recipe.of(self.predictor.model, self.noise_ratio)

    @property
    def warnings(self) -> list[str]:
        found = [self.warning] if self.warning else []
        if self.min_determinant <= 0:
            found.append(
                "The warp folds: a layer's determinant falls to "
                f"{self.min_determinant:.2g}, so inverse_transform is unreliable. "
                "Raise n_layers or readout_scale."
            )
        return [" ".join(found)] if found else []

    def outdated(self) -> Self:
        """The same, but that a warm start from it tunes afresh."""
        return replace(self, tuned_rows=0)

    def summary(self) -> dict[str, Any]:
        recipe, layers = self.recipe, self.predictor.model.flow.layers
        return {
            "kernel": recipe.kernel,
            "input_map": recipe.input_map,
            "readout_scale": recipe.readout_scale,
            "ridge": recipe.noise_ratio,
            "n_layers": recipe.n_layers,
            "n_landmarks": len(layers[0].stages[0].centers) if layers else 0,
            "target_transform": "log" if self.predictor.model.log_output else None,
            "n_regimes": 1,
        }
