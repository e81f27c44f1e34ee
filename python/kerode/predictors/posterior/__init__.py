"""Uncertainty: the Gaussian process whose kernel is a model's tangent kernel."""

from kerode.predictors.posterior.base import Anchors, Posterior, Spread
from kerode.predictors.posterior.exact import ExactPosterior
from kerode.predictors.posterior.landmarks import LandmarkPosterior

__all__ = ["Anchors", "ExactPosterior", "LandmarkPosterior", "Posterior", "Spread"]
