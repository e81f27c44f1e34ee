"""The data, kernel and head that every problem has, and the unregularised problem."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from kerode._base.checks import Array, as_points, as_row_weights, as_rows, require_count
from kerode._base.native import core
from kerode.kernels import Kernel
from kerode.losses import Loss, Squared
from kerode.model import Model
from kerode.model.flow import Field, Flow, Layer
from kerode.model.heads import Head
from kerode.model.input_map import InputMap
from kerode.problems.head_fit import HeadFit
from kerode.problems.newton_fit import fit_head

SQUARED = Squared()


class Regression:
    """``x`` (N, d) and ``y`` (N,) or (N, q), with nothing scaled.

    ``weights`` weigh the rows; those of weight zero are left out. ``pad`` zero
    coordinates are appended to x, which gives the flow room to lift an interior peak.
    """

    def __init__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        *,
        kernel: Kernel,
        head: Head,
        loss: Loss = SQUARED,
        weights: ArrayLike | None = None,
        pad: int = 0,
    ) -> None:
        if not isinstance(kernel, Kernel):
            raise TypeError(
                f"kernel must be a kernel such as Gaussian(rate=5), got {kernel!r}."
            )
        if not isinstance(head, Head):
            raise TypeError(
                f"head must be a head such as Polynomial(degree=1), got {head!r}."
            )
        require_count("pad", pad, minimum=0)
        x = as_points("x", x)
        y = as_rows("y", y, len(x))
        weights = as_row_weights("weights", weights, len(x))
        kept = weights > 0
        self.x, self.row_weights = x[kept], weights[kept]
        self.y, self.flat_output = y[kept].reshape(len(self.x), -1), y.ndim == 1
        self.input_map = InputMap.identity(x.shape[1], pad)
        self.particles = self.input_map(self.x)  # z_0
        self.n_points, self.dimension = self.particles.shape
        self.n_outputs = self.y.shape[1]
        self.total_weight = float(self.row_weights.sum())
        self.kernel, self.loss = kernel, _checked(loss, self.y)
        self.head = head.adapted(self.particles).padded(self.x, self.y, pad)
        # Either raises if it does not suit these points.
        self.kernel.native(self.dimension)
        self.head.fixed_slope(self.dimension, self.n_outputs)

    @property
    def native_kernel(self) -> "core.Kernel":
        return self.kernel.native(self.dimension)

    @property
    def negligible_objective(self) -> float:
        """An objective this small is zero, up to the rounding of y."""
        return 1e-24 * float(np.vdot(self.y, self.y)) / self.y.size

    def is_negligible(self, objective: float) -> bool:
        return abs(objective) <= self.negligible_objective

    def fit_head(self, points: Array) -> HeadFit:
        return fit_head(self.head, points, self.y, self.row_weights, self.loss)

    def assemble(self, layers: Sequence[Layer], coefficients: Sequence[Array]) -> Model:
        """The model of these layers, with the head's coefficients at each depth."""
        flow = Flow(self.kernel, self.dimension, tuple(layers))
        return Model(
            self.input_map, flow, self.head, np.array(coefficients), self.flat_output
        )

    def perturbed_identity(self, size: float, seed: int) -> Model:
        """One random layer that moves the points by ``size`` times their spread."""
        z = self.particles
        weights = np.random.default_rng(seed).normal(size=z.shape)
        motion = core.velocity(self.native_kernel, z, z, weights)
        factor = size * (np.ptp(z, axis=0).max() or 1.0) / (np.abs(motion).max() or 1.0)
        fits = self.fit_head(z), self.fit_head(z + factor * motion)
        layer = Layer(1.0, (Field(z, factor * weights),))
        return self.assemble([layer], [fit.coefficients for fit in fits])


class Problem(Regression):
    """The thesis's Problem 6: minimise the loss Φ over warps, one layer at a time.

    With ``validation=(x, y)``, ``solve`` returns the depth that predicts those rows
    best.
    """

    def __init__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        *,
        kernel: Kernel,
        head: Head,
        loss: Loss = SQUARED,
        weights: ArrayLike | None = None,
        pad: int = 0,
        validation: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> None:
        super().__init__(
            x, y, kernel=kernel, head=head, loss=loss, weights=weights, pad=pad
        )
        self.validation = None if validation is None else self._held_out(validation)

    def _held_out(self, validation: tuple[ArrayLike, ArrayLike]) -> tuple[Array, Array]:
        if not isinstance(validation, tuple | list) or len(validation) != 2:
            raise ValueError("validation must be a pair (x, y) of held-out rows.")
        x = as_points("validation x", validation[0], self.x.shape[1])
        y = as_rows("validation y", validation[1], len(x)).reshape(len(x), -1)
        if y.shape[1] != self.n_outputs:
            raise ValueError(
                f"validation y must have {self.n_outputs} outputs like y, got "
                f"{y.shape[1]}."
            )
        self.loss.check(y)
        return x.copy(), y.copy()


def _checked(loss: Loss, y: Array) -> Loss:
    if not isinstance(loss, Loss):
        raise TypeError(f"loss must be a loss such as losses.Logistic(), got {loss!r}.")
    loss.check(y)
    for method in (loss.value, loss.slope, loss.curvature):
        with np.errstate(all="ignore"):
            shape = np.shape(method(np.ones_like(y), y))
        if shape != y.shape:
            raise ValueError(
                f"{type(loss).__name__}.{method.__name__} must return a number for "
                f"each entry of y, in the shape {y.shape}, got {shape}."
            )
    return loss
