"""What a fitted output can be asked, and the kinds of answerer."""

from kerode.predictors.encoded import Encoded
from kerode.predictors.floored import Floored
from kerode.predictors.gaps import WithGaps
from kerode.predictors.known_noise import KnownNoise
from kerode.predictors.laplace import Laplace, WithoutErrorBars
from kerode.predictors.levels import BetweenLevels
from kerode.predictors.logarithmic import Logarithmic
from kerode.predictors.predictor import Predictor
from kerode.predictors.varying_noise import VaryingNoise

__all__ = [
    "BetweenLevels",
    "Encoded",
    "Floored",
    "KnownNoise",
    "Laplace",
    "Logarithmic",
    "Predictor",
    "VaryingNoise",
    "WithGaps",
    "WithoutErrorBars",
]
