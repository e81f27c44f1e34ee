"""The training algorithms. ``solve`` takes one of these objects, or its name."""

from kerode.solvers import control, riemannian
from kerode.solvers.base import Solver
from kerode.solvers.control import *  # noqa: F403
from kerode.solvers.gauss_newton import GaussNewton
from kerode.solvers.result import Iterate
from kerode.solvers.riemannian import *  # noqa: F403

__all__ = ["SOLVERS", "GaussNewton", "Iterate", "Solver"]
__all__ += control.__all__
__all__ += riemannian.__all__

SOLVERS: dict[str, type[Solver]] = {
    solver.name: solver
    for solver in [
        GaussNewton,
        *(getattr(control, name) for name in control.__all__),
        *(getattr(riemannian, name) for name in riemannian.__all__),
    ]
}
