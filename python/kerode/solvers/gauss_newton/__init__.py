"""The only Gauss-Newton: on all rows, or with the layers centered on landmarks."""

from kerode.solvers.gauss_newton.exact import ExactSystem
from kerode.solvers.gauss_newton.landmarks import LandmarkSystem
from kerode.solvers.gauss_newton.solver import GaussNewton
from kerode.solvers.gauss_newton.staging import descend

__all__ = ["ExactSystem", "GaussNewton", "LandmarkSystem", "descend"]
