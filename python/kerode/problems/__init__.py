"""What is minimised. Anything that only changes the route belongs to a solver."""

from kerode.problems.base import Problem
from kerode.problems.control import ControlProblem

__all__ = ["ControlProblem", "Problem"]
