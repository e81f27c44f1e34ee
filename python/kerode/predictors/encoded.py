"""A predictor in the user's columns, over one in the encoded columns."""

from dataclasses import dataclass, replace

import numpy as np

from kerode._base.checks import Array
from kerode.model import Model
from kerode.model.encoding import Encoding
from kerode.predictors.predictor import Predictor, Wrapper


@dataclass(frozen=True, eq=False)
class Encoded(Wrapper):
    encoding: Encoding

    @property
    def model(self) -> Model:
        model = self.inner.model
        return replace(
            model, input_map=replace(model.input_map, encoding=self.encoding)
        )

    def across_fidelities(self) -> Predictor:
        if not self.encoding.adds_fidelity:
            return super().across_fidelities()
        return Encoded(self.inner, Encoding((*self.encoding.n_levels, 0)))

    def std(self, x: Array) -> Array:
        return self.inner.std(self.encoding(x))

    def std_gradient(self, x: Array) -> Array:
        return self.encoding.chain(self.inner.std_gradient(self.encoding(x)))

    def covariance(self, a: Array, b: Array, unit: float = 1.0) -> Array:
        left = self.encoding(a)
        return self.inner.covariance(left, left if b is a else self.encoding(b), unit)

    def noise_std_at(self, x: Array) -> Array:
        return self.inner.noise_std_at(self.encoding(x))

    def noise_std_gradient(self, x: Array) -> Array:
        return self.encoding.chain(self.inner.noise_std_gradient(self.encoding(x)))

    def sample(
        self, x: Array, n: int, rng: np.random.Generator, *, include_noise: bool
    ) -> Array:
        return self.inner.sample(self.encoding(x), n, rng, include_noise=include_noise)

    def interval(
        self, x: Array, n_stds: float, *, include_noise: bool
    ) -> tuple[Array, Array]:
        return self.inner.interval(
            self.encoding(x), n_stds, include_noise=include_noise
        )
