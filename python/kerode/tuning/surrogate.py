"""One output's tuned model: what the estimator keeps and saves."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kerode._checks import Array
from kerode.heads import PaddedReadout
from kerode.input_map import InputMap
from kerode.model import Model
from kerode.posterior import Posterior
from kerode.tuning.metric import Metric
from kerode.tuning.sample import Sample
from kerode.tuning.settings import Settings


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

    def suits(self, sample: Sample, settings: Settings) -> bool:
        """Whether a warm start may keep this tuning for these rows and options."""
        if self.posterior is None:
            return False
        model = self.model
        varied, varying = (
            Metric.standard(x).varying for x in (self.posterior.points, sample.x)
        )
        return (
            len(sample) < 2 * self.tuned_rows  # Tuning ages as rows are added.
            and 1 / 2 < sample.scale / model.output_scale < 2
            and set(varying) <= set(varied)  # A constant column has been ignored.
            and repr(model.flow.kernel) in map(repr, settings.kernels)
            and settings.n_layers in (None, model.n_layers)
            and settings.readout_scale in (None, self.readout_scale)
            and _differ_by_a_shift(
                model.input_map, settings.input_map or model.input_map
            )
        )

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


def _differ_by_a_shift(a: InputMap, b: InputMap) -> bool:
    """A given length scale is centered on the median, which new rows move."""
    return (
        np.array_equal(a.scale, b.scale)
        and np.array_equal(a.matrix, b.matrix)
        and np.array_equal(a.bend, b.bend)
        and np.array_equal(a.shift[a.bend > 0], b.shift[b.bend > 0])
    )
