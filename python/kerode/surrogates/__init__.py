"""What a fitted output can be asked, and the kinds of answerer."""

from kerode.surrogates.floored import Floored
from kerode.surrogates.laplace import Laplace, WithoutErrorBars
from kerode.surrogates.predictor import Predictor

__all__ = ["Floored", "Laplace", "Predictor", "WithoutErrorBars"]
