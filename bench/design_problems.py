"""Problems to minimise on the unit cube: COCO's, Hartmann's, and trade-offs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


class Task(NamedTuple):
    dimension: int
    objectives: Callable[[Array], list[float]]
    reference: tuple[float, ...] = ()  # For a hypervolume; none for one objective.
    best: float = 0.0  # The minimum, or the whole front's hypervolume.


_HARTMANN_RATES = np.array(
    [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14],
     [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]]
)  # fmt: skip
_HARTMANN_PEAKS = 1e-4 * np.array(
    [[1312, 1696, 5569, 124, 8283, 5886], [2329, 4135, 8307, 3736, 1004, 9991],
     [2348, 1451, 3522, 2883, 3047, 6650], [4047, 8828, 8732, 5743, 1091, 381]]
)  # fmt: skip
# One of each of COCO's groups guided the rules, and the others only judge them.
GUIDING = ["hartmann", "coco2", "coco8", "coco10", "coco17"]
JUDGING = ["coco1", "coco6", "coco9", "coco13", "coco14", "coco15", "coco21"]
TRADE_OFFS = ["branin-currin", "zdt1", "dtlz2", "cliff"]


def task(name: str) -> Task:
    if name.startswith("coco"):
        import cocoex

        problem = cocoex.BareProblem("bbob", int(name[4:]), 5, 1)
        return Task(5, lambda u: [problem(10 * u - 5)], best=problem.best_value())
    return {
        "hartmann": Task(6, _log_hartmann, best=-np.log(3.322368011415515)),
        "branin-currin": Task(2, _branin_currin, (18, 6), 59.3601),
        "zdt1": Task(4, _zdt1, (1.1, 1.1), 1.21 - 1 / 3),
        "dtlz2": Task(4, _dtlz2, (1.1, 1.1, 1.1), 1.1**3 - np.pi / 6),
        "cliff": Task(3, _cliff, (1.1, 1.1), 1.21 - 1 / 3),
    }[name]


def _log_hartmann(u: Array) -> list[float]:
    squares = np.sum(_HARTMANN_RATES * (u - _HARTMANN_PEAKS) ** 2, axis=1)
    return [-np.log(np.exp(-squares) @ [1, 1.2, 3, 3.2])]


def _branin_currin(u: Array) -> list[float]:
    a, b = 15 * u[0] - 5, 15 * u[1]
    valley = b - 5.1 / (4 * np.pi**2) * a**2 + 5 / np.pi * a - 6
    branin = valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10
    ratio = np.polyval([2300, 1900, 2092, 60], u[0]) / np.polyval(
        [100, 500, 4, 20], u[0]
    )
    return [branin, -np.expm1(-1 / max(2 * u[1], 1e-12)) * ratio]


def _zdt1(u: Array) -> list[float]:
    g = 1 + 9 * u[1:].mean()
    return [u[0], g - np.sqrt(u[0] * g)]


def _dtlz2(u: Array) -> list[float]:
    radius, (a, b) = 1 + np.sum((u[2:] - 0.5) ** 2), np.pi / 2 * u[:2]
    return [
        radius * np.cos(a) * np.cos(b),
        radius * np.cos(a) * np.sin(b),
        radius * np.sin(a),
    ]


def _cliff(u: Array) -> list[float]:
    """ZDT1's front, which lies along a curved edge beyond which the flow stalls."""
    margin = 0.45 + 0.25 * np.sin(3 * u[0]) - u[1]
    rise = 0.6 * margin if margin >= 0 else 0.8 - 0.3 * margin
    return [u[0], 1 - np.sqrt(u[0]) + rise + (u[2] - 0.4) ** 2]
