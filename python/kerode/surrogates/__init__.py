"""What a fitted output can be asked, and the kinds of answerer."""

from kerode.surrogates.encoded import Encoded
from kerode.surrogates.floored import Floored
from kerode.surrogates.gaps import WithGaps
from kerode.surrogates.known_noise import KnownNoise
from kerode.surrogates.laplace import Laplace, WithoutErrorBars
from kerode.surrogates.levels import BetweenLevels
from kerode.surrogates.logarithmic import Logarithmic
from kerode.surrogates.predictor import Predictor
from kerode.surrogates.varying_noise import VaryingNoise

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
