"""A graph network as a supervised transformer: diffusion scattering, but learned."""

from math import ceil
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from sklearn.preprocessing import LabelBinarizer, scale
from sklearn.utils import check_array, check_random_state

from kerode._base.checks import require_memory, require_number
from kerode._base.native import serial_blas
from kerode.features._base import BATCH_SAMPLES, Array, BatchTransformer, as_count
from kerode.features._graph import Diffusion
from kerode.features._graph_layers import Activation, GraphLayers

Target = Literal["auto", "continuous", "classes"]

MAX_INTEGER_CLASSES = 20  # Integers with more values than this are taken for counts.
_LBFGS_MEMORY = 30


class GraphNetwork(BatchTransformer):
    """Features of signals on one graph, trained so that a linear model predicts y.

    Parameters
    ----------
    adjacency, n_octaves, n_jobs
        As for `DiffusionScattering`. Threads serve ``transform`` only.
    n_layers, n_channels : int, default 2 and 8
        Each channel of each layer gives a feature, its average over the nodes.
    alpha : float, default 0.05
        The penalty on all weights, beside the summed squared error of standardized y.
    max_iter : int, default 100
        Iterations of L-BFGS. With 0, the weights stay random.
    target : {"auto", "continuous", "classes"}, default "auto"
        "auto" takes strings, booleans and integers of up to 20 values for classes.
    random_state : int, RandomState or None, default 0
        Seeds the first weights.

    Attributes
    ----------
    n_iter_ : int
        The iterations that ran.
    loss_ : float
        The penalized share of y's variance that the linear model leaves.
    """

    def __init__(
        self,
        adjacency: Any,
        *,
        n_layers: int = 2,
        n_channels: int = 8,
        n_octaves: int = 4,
        alpha: float = 0.05,
        max_iter: int = 100,
        target: Target = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.adjacency = adjacency
        self.n_layers = n_layers
        self.n_channels = n_channels
        self.n_octaves = n_octaves
        self.alpha = alpha
        self.max_iter = max_iter
        self.target = target
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Train on signals ``X`` and their targets or labels ``y``."""
        self._forget()
        depth = as_count("n_layers", self.n_layers, 1)
        width = as_count("n_channels", self.n_channels, 1)
        max_iter = as_count("max_iter", self.max_iter, 0)
        require_number("alpha", self.alpha)
        rows = self._as_rows(X, reset=True)
        targets = _as_targets(y, len(rows), self.target)
        diffusion = Diffusion(self.adjacency, rows.shape[1], self.n_octaves)
        self._layers = layers = GraphLayers(diffusion, depth, width)
        self._batch_rows = ceil(BATCH_SAMPLES / (rows.shape[1] * width))
        require_memory(
            2 * _LBFGS_MEMORY * layers.n_parameters + (depth * width) ** 2,
            f"A network of {layers.n_parameters:,} weights",
            "Lower n_channels or n_layers.",
        )
        self._shift = rows.mean(dtype=np.float64)
        self._scale = rows.std(dtype=np.float64) or 1.0

        weights = layers.initial(check_random_state(self.random_state))
        with serial_blas:  # The products are too small to share out.
            self.loss_, self.n_iter_ = self._loss(weights, rows, targets)[0], 0
            if max_iter > 0:
                found = minimize(
                    self._loss, weights, (rows, targets), "L-BFGS-B", jac=True,
                    options={"maxiter": max_iter, "maxcor": _LBFGS_MEMORY, "gtol": 0},
                )  # fmt: skip
                weights, self.loss_, self.n_iter_ = found.x, found.fun, found.nit
        self._weights = weights
        self._names = [f"l{i}_c{c}" for i, c in np.ndindex(depth, width)]
        return self

    def _scatter(self, columns: Array) -> Array:
        return self._layers.pooled(self._forward(self._weights, columns)).T

    def _forward(self, weights: Array, columns: Array) -> list[Activation]:
        signals = (columns.astype(np.float64, order="C") - self._shift) / self._scale
        return self._layers.forward(weights, signals)

    def _loss(self, weights: Array, rows: Array, targets: Array) -> tuple[float, Array]:
        """The ridge loss and its gradient, to which the best readout adds no term.

        Each batch runs forward twice, so that only one batch's activations are alive.
        """
        layers, n, size = self._layers, len(rows), self._batch_rows
        batches = [slice(start, start + size) for start in range(0, n, size)]
        features = np.vstack(
            [layers.pooled(self._forward(weights, rows[b].T)) for b in batches]
        )
        features -= features.mean(axis=0)
        normal = features.T @ features + self.alpha * np.eye(features.shape[1])
        readout = np.linalg.solve(normal, features.T @ targets)
        errors = features @ readout - targets
        penalty = np.vdot(readout, readout) + weights @ weights

        loads, gradient = errors @ readout.T, self.alpha * weights
        for b in batches:
            activations = self._forward(weights, rows[b].T)
            gradient += layers.backward(weights, activations, loads[b])
        loss = float(np.vdot(errors, errors) + self.alpha * penalty)
        return loss / n, 2 * gradient / n


def _as_targets(y: Any, n_rows: int, kind: Target) -> Array:
    """Centered columns with a total variance of 1: y's own, or one for each class."""
    if kind not in ("auto", "continuous", "classes"):
        raise ValueError(
            f"target must be 'auto', 'continuous' or 'classes', got {kind!r}."
        )
    if y is None:
        raise ValueError(
            "GraphNetwork requires y to be passed, but the target y is None. Without "
            "targets, use DiffusionScattering."
        )
    y = check_array(
        y, dtype=None, ensure_2d=False, ensure_min_samples=2, input_name="y"
    )
    if len(y) != n_rows:
        raise ValueError(f"y must have {n_rows} rows like X, got shape {y.shape}.")
    if y.dtype == object:
        if (y == None).any():  # noqa: E711
            raise ValueError("y has missing values. Drop those rows.")
        y = np.array(y.tolist())  # Numbers or strings, whichever it holds.
    if kind == "continuous" and y.dtype.kind in "SU":
        raise ValueError("y holds text, but target='continuous'. Convert it to float.")
    columns = []
    for column in y.reshape(n_rows, -1).T:
        values, codes = np.unique(column, return_inverse=True)
        few = column.dtype.kind in "iu" and len(values) <= MAX_INTEGER_CLASSES
        labels = few or column.dtype.kind in "bSU"
        is_classes = labels if kind == "auto" else kind == "classes"
        if len(values) > 1:
            columns.append(
                LabelBinarizer().fit_transform(codes) if is_classes else column
            )
    if not columns:
        raise ValueError("y has one value only, so there is nothing to learn from it.")
    targets = scale(np.column_stack(columns).astype(np.float64))
    return targets / np.sqrt(targets.shape[1])
