"""One output's tuned model: what the estimator keeps and saves."""

from dataclasses import dataclass
from typing import Any

from kerode._checks import Array
from kerode.heads import PaddedReadout
from kerode.model import Model
from kerode.posterior import Posterior


@dataclass(frozen=True, eq=False)
class Surrogate:
    model: Model
    posterior: Posterior | None  # Riemannian solvers leave none.
    ridge: float
    noise_std: float
    min_determinant: float
    n_iter: int
    tuned_rows: int  # The distinct rows at the last complete search.
    warning: str = ""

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

    @property
    def readout_scale(self) -> float:
        assert isinstance(self.model.head, PaddedReadout)
        return self.model.head.scale

    def std(self, x: Array, *, include_noise: bool) -> Array:
        if self.posterior is None:
            raise ValueError(
                "return_std needs a solved control problem, and a Riemannian solver "
                "leaves none. Fit with solver='gauss-newton'."
            )
        return self.posterior.std(x, include_noise=include_noise)

    def summary(self) -> dict[str, Any]:
        model, layers = self.model, self.model.flow.layers
        return {
            "kernel": model.flow.kernel,
            "input_map": model.input_map,
            "readout_scale": self.readout_scale,
            "ridge": self.ridge,
            "n_layers": model.n_layers,
            "n_landmarks": len(layers[0].stages[0].centers) if layers else 0,
        }
