"""Answers from a fitted surrogate when its inputs are uncertain; docs/analysis.md."""

from kerode.analysis.failure import Exceedance, exceedance
from kerode.analysis.propagation import Distribution, distribution
from kerode.analysis.sensitivity import sobol_indices

__all__ = ["Distribution", "Exceedance", "distribution", "exceedance", "sobol_indices"]
