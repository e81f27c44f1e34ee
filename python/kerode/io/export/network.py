"""One scalar model in the terms that both formats can express."""

from typing import NamedTuple, Self

import numpy as np

from kerode._base.checks import Array
from kerode.kernels import Gaussian, Matern52
from kerode.model import Model
from kerode.model.encoding import Encoding
from kerode.model.flow import Field, Flow, Layer
from kerode.model.heads import PaddedReadout
from kerode.model.input_map import InputMap

_NEGLIGIBLE = 1e-20


class Column(NamedTuple):
    """Argument number ``source``, or whether it equals ``level``. The default is 0."""

    source: int = -1
    level: int = -1

    def of(self, x: Array) -> Array:
        values = x[:, self.source] * (self.source >= 0)
        return values if self.level < 0 else (values == self.level).astype(float)


class Network(NamedTuple):
    """z = input_map(columns), then z += Σ_j k(z, c_j) w_j for each layer.

    The output is ``offset + slope`` times z's last coordinate, or ``log_sign``
    times the exponential of that.
    """

    columns: list[Column]
    input_map: InputMap
    kernel: Gaussian | Matern52
    layers: list[Field]  # Their weights include the step.
    offset: float
    slope: float
    log_sign: int  # 0 for no exponential.

    @classmethod
    def of(cls, model: Model, target: str) -> Self:
        kernel, head, m = model.flow.kernel, model.head, model.input_map
        if not isinstance(kernel, Gaussian | Matern52):
            raise refusal(
                target,
                f"its kernel is {kernel!r}, and only a Gaussian or a Matérn 5/2 kernel "
                "can be exported. Fit with kernel='auto'",
            )
        fields = [field for layer in model.flow.layers for field in layer.stages]
        if len(fields) != model.n_layers or any(f.moments is not None for f in fields):
            raise refusal(
                target,
                "its layers are not Euler steps of plain kernel sums. Fit with "
                "solver='gauss-newton'",
            )
        if not isinstance(head, PaddedReadout) or m.pad != 1:
            raise refusal(target, f"its head is {head!r}, not one padded coordinate")
        return cls(
            columns_of(m.encoding, m.n_columns),
            InputMap(m.shift, m.scale, m.bend, m.matrix, 1, m.ramps),
            kernel,
            [
                Field(field.centers, step * field.weights)
                for step, field in zip(model.flow.steps, fields, strict=True)
            ],
            model.output_shift + model.output_scale * model.coefficients[-1].item(),
            model.output_scale * head.scale,
            -1 if model.negative_output else int(model.log_output),
        )

    def predict(self, x: Array) -> Array:
        layers = tuple(Layer(1.0, (field,)) for field in self.layers)
        model = Model(
            self.input_map,
            Flow(self.kernel, len(self.columns) + 1, layers),
            PaddedReadout(),
            np.zeros((1, 1, 1)),
            output_shift=self.offset,
            output_scale=self.slope,
            log_output=self.log_sign != 0,
            negative_output=self.log_sign < 0,
        )
        return model.predict(np.column_stack([c.of(x) for c in self.columns]))

    def is_used(self) -> np.ndarray:
        """For each coordinate, whether it is large enough to change any distance."""
        sizes = np.abs(self.input_map.matrix).max(axis=0)
        return np.append(sizes > _NEGLIGIBLE * sizes.max(), True)

    def with_zeros(self) -> Self:
        """The same function, with 0 for the absent levels in a process's centers."""
        m, is_level = self.input_map, np.array([c.level >= 0 for c in self.columns])
        if len(self.layers) > 1 or m.ramps or not is_level.any():
            return self
        absent, present = (
            m.bent(np.full((1, len(is_level)), x))[0] for x in (0.0, 1.0)
        )
        shift, bend = (np.where(is_level, 0.0, each) for each in (m.shift, m.bend))
        scale = np.where(is_level, 1 / (present - absent), m.scale)
        ((centers, weights, *_),) = self.layers
        moved = centers - np.append(absent * is_level @ m.matrix, 0)
        moved[np.abs(moved) < 1e-15 * np.abs(centers)] = 0  # It is rounding.
        return self._replace(
            input_map=InputMap(shift, scale, bend, m.matrix, 1),
            layers=[Field(moved, weights)],
        )

    def widened(self, width: int) -> Self:
        """The same function on ``width`` columns, of which the new ones stay 0."""
        m, new = self.input_map, (0, width - len(self.columns))
        scale, places = np.pad(m.scale, new, constant_values=1), [-1] * new[1]
        shift, bend, matrix = (np.pad(a, new) for a in (m.shift, m.bend, m.matrix))
        return self._replace(
            columns=self.columns + [Column()] * new[1],
            input_map=InputMap(shift, scale, bend, matrix, 1, m.ramps),
            layers=[
                Field(
                    *(np.insert(a, places, 0, axis=1) for a in (f.centers, f.weights))
                )
                for f in self.layers
            ],
        )


def refusal(target: str, reason: str) -> ValueError:
    return ValueError(f"Cannot export the model of {target}: {reason}.")


def columns_of(encoding: Encoding | None, n_features: int) -> list[Column]:
    """Two levels need one indicator. The fidelity's column is 0 at the highest."""
    encoding, columns = encoding or Encoding((0,) * n_features), []
    for source, n in enumerate(encoding.n_levels):
        levels = range(n) if n > 2 else [1 if n else -1]
        columns += [Column(source, level) for level in levels]
    return columns + [Column()] * encoding.adds_fidelity
