"""What is minimised. Anything that only changes the route belongs to a solver."""

from kerode.problems.base import Problem
from kerode.problems.control import ControlProblem, Trajectory
from kerode.problems.warm_start import initial_weights

__all__ = ["ControlProblem", "Problem", "Trajectory", "initial_weights"]
