"""The layers of a graph network, and their derivatives.

    H' = rho(sum_j psi_j H W_j + b),    rho(z) = sqrt(1 + z^2) - 1

The psi_j are the diffusion wavelets and the remaining low-pass, so each layer learns a
filter of the graph for each pair of channels. rho is a smooth modulus. Signals are
(n_nodes, batch, n_channels).
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kerode.features._base import Array
from kerode.features._graph import Diffusion


class Activation(NamedTuple):
    bands: Array  # psi_j H, (n_bands, n_nodes * batch, n_inputs)
    output: Array
    slope: Array  # rho'


class GraphLayers:
    """Holds the shapes only; the parameters are one flat vector."""

    def __init__(self, diffusion: Diffusion, n_layers: int, n_channels: int) -> None:
        self.diffusion, self.n_channels = diffusion, n_channels
        self.n_bands = diffusion.n_octaves + 1
        self.n_inputs = [1] + [n_channels] * (n_layers - 1)
        sizes = [(self.n_bands * n + 1) * n_channels for n in self.n_inputs]
        self._ends = np.cumsum([0, *sizes])

    @property
    def n_parameters(self) -> int:
        return int(self._ends[-1])

    def initial(self, rng: np.random.RandomState) -> Array:
        parameters = rng.normal(size=self.n_parameters)
        for weights, _ in self._split(parameters):
            # The bands share a signal's energy, so only the channels add to it.
            weights /= np.sqrt(weights.shape[1])
        return parameters

    def forward(self, parameters: Array, columns: Array) -> list[Activation]:
        """Each layer's activation, for signals (n_nodes, batch)."""
        signal, activations = columns[..., None], []
        for weights, bias in self._split(parameters):
            bands = self._bands(signal)
            z = (bands @ weights).sum(axis=0).reshape(*columns.shape, -1) + bias
            root = np.sqrt(1 + z * z)
            signal = root - 1
            activations.append(Activation(bands, signal, z / root))
        return activations

    def pooled(self, activations: list[Activation]) -> Array:
        """The average of every channel of every layer, (batch, n_features)."""
        mean = self.diffusion.mean
        return np.hstack([np.tensordot(mean, a.output, axes=1) for a in activations])

    def backward(
        self, parameters: Array, activations: list[Activation], loads: Array
    ) -> Array:
        """The gradient of sum(loads * pooled) in the parameters."""
        gradient = np.empty_like(parameters)
        layers = zip(
            activations,
            np.split(loads, len(activations), axis=1),
            self._split(parameters),
            self._split(gradient),
            strict=True,
        )
        above: Array | float = 0.0
        for now, load, (weights, _), (by_weights, by_bias) in reversed(list(layers)):
            by_z = (above + self.diffusion.mean[:, None, None] * load) * now.slope
            flat = by_z.reshape(-1, self.n_channels)
            by_weights[:] = now.bands.transpose(0, 2, 1) @ flat
            by_bias[:] = flat.sum(axis=0)
            if now is not activations[0]:  # Each psi_j is its own transpose.
                pulled = self._bands(by_z) @ weights.transpose(0, 2, 1)
                above = pulled.sum(axis=0).reshape(by_z.shape)
        return gradient

    def _bands(self, signal: Array) -> Array:
        bands = np.stack(list(self.diffusion.bands(signal.reshape(len(signal), -1))))
        return bands.reshape(self.n_bands, -1, signal.shape[-1])

    def _split(self, parameters: Array) -> Iterator[tuple[Array, Array]]:
        """Views of each layer's weights (n_bands, n_inputs, n_channels) and bias."""
        for start, end in pairwise(self._ends):
            block = parameters[start:end].reshape(-1, self.n_channels)
            yield block[:-1].reshape(self.n_bands, -1, self.n_channels), block[-1]
