"""A surrogate for OpenMDAO's ``MetaModelUnStructuredComp``; docs/export.md."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kerode._base.checks import Array
from kerode.estimators.regressor import KerODERegressor

try:
    from openmdao.surrogate_models.surrogate_model import SurrogateModel
except ImportError:
    raise ImportError(
        "kerode.openmdao needs the openmdao extra: pip install openmdao."
    ) from None

__all__ = ["KerODESurrogate"]


class KerODESurrogate(SurrogateModel):
    """Trains a ``KerODERegressor`` on the component's data. Derivatives are exact.

    Args:
        eval_rmse: also give the std, which OpenMDAO keeps as the output's "rmse".
        options: the estimator's, such as ``noise=0``.

    Attributes:
        estimator: fitted once the component has run.
    """

    def __init__(self, *, eval_rmse: bool = False, **options: Any) -> None:
        super().__init__(eval_rmse=eval_rmse)
        self.estimator = KerODERegressor(**options)

    def _declare_options(self) -> None:
        self.options.declare("eval_rmse", False, types=bool, desc="Also give the std.")

    def train(self, x: ArrayLike, y: ArrayLike) -> None:
        self.estimator.fit(x, np.reshape(y, (len(np.asarray(y)), -1)))
        super().train(x, y)

    def predict(self, x: ArrayLike) -> Array | tuple[Array, Array]:
        """(n, q), for one point or several."""
        points = self._points(x)
        mean = np.asarray(self.estimator.predict(points.real))
        if np.iscomplexobj(points):  # A complex step is f + i ∇f · h, to first order.
            gradients = self.estimator.predict_gradient(points.real)
            mean = mean + 1j * np.einsum("nqd,nd->nq", gradients, points.imag)
        if self.options["eval_rmse"]:
            return mean, self.estimator.predict(points.real, return_std=True)[1]
        return mean

    def linearize(self, x: ArrayLike) -> Array:
        """The Jacobian at one point, (q, d)."""
        return self.estimator.predict_gradient(self._points(x).real)[0]

    def _points(self, x: ArrayLike) -> np.ndarray:
        super().predict(x)  # It refuses an untrained surrogate.
        return np.atleast_2d(x)
