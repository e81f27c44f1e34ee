"""Outputs that are sums of networks, each weighed by the chance of a gate's leaf."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from kerode._base.checks import Array
from kerode._base.native import core
from kerode.io.export.network import Column, Network, columns_of
from kerode.model import Model
from kerode.predictors.gate import Boundary, Cut, Gate, Surface
from kerode.predictors.piecewise import Piecewise
from kerode.predictors.posterior import ExactPosterior


class Fence(NamedTuple):
    """A boundary, and the columns that it reads."""

    boundary: Boundary
    columns: list[Column]

    def probability(self, x: Array) -> Array:
        return self.boundary.probability(
            np.column_stack([c.of(x) for c in self.columns])
        )

    def network(self) -> Network:
        """A surface's latent mean, which has one layer."""
        assert isinstance(self.boundary, Surface)
        return Network.of(self.boundary.latent.model, "a gate")._replace(
            columns=self.columns
        )

    def variance(self) -> tuple[Array, float]:
        """W and s in 1 - |W k|² + s, with k the kernels at its centers; W is lower."""
        assert isinstance(self.boundary, Surface)
        posterior, network = self.boundary.latent.posterior, self.network()
        assert isinstance(posterior, ExactPosterior)
        gram = network.kernel.gram(network.layers[0].centers)
        factor = core.Cholesky(gram, posterior.penalty / posterior.row_weights)
        return factor.whiten(np.eye(len(gram))), posterior.noise_variance

    @property
    def cut(self) -> Cut | None:
        return self.boundary if isinstance(self.boundary, Cut) else None


class Term(NamedTuple):
    output: int
    network: int  # Or -1 for the number 1.
    path: dict[int, int]  # The side, 1 or -1, of some fences.
    limits: tuple[float, float] = (-math.inf, math.inf)


class Mixing(NamedTuple):
    fences: list[Fence]
    terms: list[Term]

    @classmethod
    def of_models(
        cls, models: Sequence[Model], targets: Sequence[str]
    ) -> tuple[list[Network], Self | None]:
        """The networks, and how they mix unless each is an output by itself."""
        networks, mixing = list[Network](), cls([], [])
        for output, (model, target) in enumerate(zip(models, targets, strict=True)):
            first, sides = len(networks), tuple[Model, ...]([model])
            if isinstance(model, Piecewise):
                sides, paths = model.sides, mixing._paths(model.gate, model.n_features)
                for k, path in zip(model.gate.classes.tolist(), paths, strict=True):
                    mixing.terms.append(Term(output, first + k, path, model.limits))
            else:
                mixing.terms.append(Term(output, first, {}))
            networks += [Network.of(side, target) for side in sides]
        return networks, mixing if mixing.fences else None

    @classmethod
    def of_gate(cls, gate: Gate, n_features: int) -> Self:
        """Each class's probability is an output."""
        mixing = cls([], [])
        for k, path in zip(
            gate.classes.tolist(), mixing._paths(gate, n_features), strict=True
        ):
            mixing.terms.append(Term(k, -1, path))
        return mixing

    @property
    def n_outputs(self) -> int:
        return max(term.output for term in self.terms) + 1

    def mixed(self, x: Array, values: Array) -> Array:
        """The outputs, from the networks' values, (n, networks)."""
        chances = [fence.probability(x) for fence in self.fences]
        y = np.zeros((len(x), self.n_outputs))
        for output, network, path, limits in self.terms:
            share = math.prod(
                chances[f] if s > 0 else 1 - chances[f] for f, s in path.items()
            )
            y[:, output] += share * (
                1 if network < 0 else values[:, network].clip(*limits)
            )
        return y

    def _paths(self, gate: Gate, n_features: int) -> list[dict[int, int]]:
        """Of its leaves, once its boundaries are among the fences."""
        places = []
        for boundary in gate.boundaries:
            known = [fence.boundary for fence in self.fences]
            places.append(known.index(boundary) if boundary in known else len(known))
            if boundary not in known:
                self.fences.append(
                    Fence(boundary, columns_of(gate.encoding, n_features))
                )
        return [
            {place: side for place, side in zip(places, path, strict=True) if side}
            for path in gate.paths.tolist()
        ]
