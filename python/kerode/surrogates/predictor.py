"""The one interface between a fitted output and everything that uses it."""

from abc import ABC, abstractmethod

from kerode._checks import Array
from kerode.model import Model


class Predictor(ABC):
    """One output of a fitted surrogate, in the user's units.

    Spreads are standard deviations, since a variance overflows long before y does.
    """

    @property
    @abstractmethod
    def model(self) -> Model: ...

    @property
    @abstractmethod
    def noise_std(self) -> float:
        """Of a row of median weight."""

    @abstractmethod
    def std(self, x: Array) -> Array:
        """The doubt about the function itself, without the noise."""

    def mean(self, x: Array) -> Array:
        return self.model.predict(x)

    def gradient(self, x: Array) -> Array:
        return self.model.predict_gradient(x)
