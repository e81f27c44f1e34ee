"""The thesis's fixed-depth solvers, for ``ControlProblem``."""

from kerode.solvers.control.averaged import AveragedStochasticGradient
from kerode.solvers.control.first_order import (
    GradientDescent,
    PreconditionedGradient,
    SuccessiveApproximation,
)
from kerode.solvers.control.multigrid import TimeParallelMultigrid
from kerode.solvers.control.newton import Newton
from kerode.solvers.control.time_parallel import TimeParallel

__all__ = [
    "AveragedStochasticGradient",
    "GradientDescent",
    "Newton",
    "PreconditionedGradient",
    "SuccessiveApproximation",
    "TimeParallel",
    "TimeParallelMultigrid",
]
