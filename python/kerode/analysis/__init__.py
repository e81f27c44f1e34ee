"""Answers from a fitted surrogate when its inputs are uncertain; docs/analysis.md."""

from kerode.analysis.calibration.calibrate import calibrate
from kerode.analysis.calibration.result import Calibration
from kerode.analysis.failure import Exceedance, exceedance
from kerode.analysis.propagation import Distribution, distribution
from kerode.analysis.robust import RobustDesign, robust_design
from kerode.analysis.sensitivity import sobol_indices
from kerode.analysis.yields import Compliance, compliance

__all__ = [
    "Calibration",
    "Compliance",
    "Distribution",
    "Exceedance",
    "RobustDesign",
    "calibrate",
    "compliance",
    "distribution",
    "exceedance",
    "robust_design",
    "sobol_indices",
]
