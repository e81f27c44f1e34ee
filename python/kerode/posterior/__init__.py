"""Uncertainty: the Gaussian process whose kernel is a model's tangent kernel."""

from kerode.posterior.base import Anchors, Posterior, Spread
from kerode.posterior.exact import ExactPosterior
from kerode.posterior.landmarks import LandmarkPosterior

__all__ = ["Anchors", "ExactPosterior", "LandmarkPosterior", "Posterior", "Spread"]
