"""Pictures. Those of a Model or Result draw on ``ax``; the others return a figure."""

from kerode.plots.analysis import distribution, exceedance, sobol_indices
from kerode.plots.calibration import calibration
from kerode.plots.campaigns import front, progress
from kerode.plots.curves import convergence, fitted_order, history
from kerode.plots.fields import field
from kerode.plots.flows import (
    density,
    over_time,
    prediction,
    trajectories,
    vector_field,
    warp,
)
from kerode.plots.regimes import class_map
from kerode.plots.surrogate import overview, parity, slices, warp_map
from kerode.plots.sweeps import time_to_accuracy

__all__ = [
    "calibration",
    "class_map",
    "convergence",
    "density",
    "distribution",
    "exceedance",
    "field",
    "fitted_order",
    "front",
    "history",
    "over_time",
    "overview",
    "parity",
    "prediction",
    "progress",
    "slices",
    "sobol_indices",
    "time_to_accuracy",
    "trajectories",
    "vector_field",
    "warp",
    "warp_map",
]
