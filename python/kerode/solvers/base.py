"""What ``solve`` asks of a solver."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

from kerode.model import Model
from kerode.problems import ControlProblem
from kerode.problems.base import Regression
from kerode.solvers.result import Iterate


class Solver(ABC):
    """Subclass this for a solver of your own; ``iterates`` is all that it needs.

    It is best a frozen dataclass of options. It holds no stopping, timing or logging.
    """

    name: ClassVar[str]  # The class's own, unless it sets one.
    problem_type: ClassVar[type[Regression]] = ControlProblem
    default_max_iter: ClassVar[int] = 1000

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "name" not in vars(cls):  # A parent's name would claim the parent's results.
            cls.name = cls.__name__

    @abstractmethod
    def iterates(self, problem: Any, start: Model | None) -> Iterator[Iterate]:
        """Yield the starting point, then each iterate, until Stall is raised.

        A problem that the solver cannot take raises ValueError before the first yield.
        """


def require_euler(solver: Solver, problem: ControlProblem) -> None:
    if problem.tableau.n_stages > 1:
        raise ValueError(
            f"The solver {solver.name!r} is tied to Euler's method. Use "
            "integrator='euler', or one of the solvers 'pgd', 'gd' and 'msa'."
        )


def require_continuous_kernel(solver: Solver, problem: ControlProblem) -> None:
    if not problem.kernel.is_continuous:
        raise ValueError(
            f"The solver {solver.name!r} moves particles away from the centers, and a "
            "Nugget acts only on a center. Drop the nugget, or use 'newton' or 'pgd'."
        )
