"""What a study is, and the settings and measures that studies share."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from kerode import datasets
from kerode._base.checks import Array
from kerode.kernels import Gaussian
from kerode.model import Model
from kerode.model.heads import Polynomial
from kerode.problems import ControlProblem, Problem
from kerode.solvers.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Jobs = dict[Hashable, Callable[[], Any]]

HEADS = {
    "V¹": Polynomial(1),  # (3.47)
    "V²": Polynomial(10, axes=[-1]),  # (3.48)
    "degree 10": Polynomial(10),  # (3.53)
}
TARGETS: dict[str, Callable[[Array], Array]] = {
    "arctan": datasets.arctan,
    "bell": datasets.bell,
}


class Claim(NamedTuple):
    source: str
    statement: str
    measurement: str
    holds: bool | None  # None if it turns on a setting that the text leaves open.

    @property
    def verdict(self) -> str:
        if self.holds is None:
            return "cannot be decided from the text"
        return "yes" if self.holds else "no"


class Findings(NamedTuple):
    claims: list[Claim]
    tables: dict[str, pd.DataFrame]
    figures: dict[str, "Figure"]


class Study(NamedTuple):
    """``jobs(quick)`` may run anywhere; ``conclude`` gets their outcomes by key."""

    title: str
    method: str
    jobs: Callable[[bool], Jobs]
    conclude: Callable[[dict[Any, Any]], Findings]


class Setting(NamedTuple):
    """A target on N Halton points, with a head."""

    target: str
    d: int
    head: str
    n: int

    @property
    def x(self) -> Array:
        return datasets.halton(self.n, self.d)

    @property
    def test_x(self) -> Array:
        return datasets.midpoint_grid(1000 if self.d == 1 else 50, self.d)

    @property
    def validation_x(self) -> Array:
        return np.random.default_rng(0).uniform(-1, 1, (200, self.d))

    def labelled(self, x: Array) -> tuple[Array, Array]:
        return x, TARGETS[self.target](x)

    def problem(self, rate: float = 5.0, validation: Array | None = None) -> Problem:
        return Problem(
            *self.labelled(self.x),
            kernel=Gaussian(rate),
            head=HEADS[self.head],
            validation=None if validation is None else self.labelled(validation),
        )

    def control(self, gamma: float, n_layers: int) -> ControlProblem:
        return ControlProblem(
            *self.labelled(self.x),
            kernel=Gaussian(5.0),
            head=HEADS[self.head],
            gamma=gamma,
            n_layers=n_layers,
        )

    def error(self, model: Any, x: Array) -> float:
        """The relative L² error on x of anything that predicts."""
        y = TARGETS[self.target](x)
        return float(np.linalg.norm(model.predict(x) - y) / np.linalg.norm(y))

    def least_determinant(self, model: Model) -> float:
        """Of any layer, on a dense grid that covers the training points' hull."""
        return float(model.min_layer_determinant(1.02 * self.test_x).min())

    def learning_curve(self, result: Result) -> pd.DataFrame:
        """The relative errors of a run on ``problem(validation=test_x)``."""
        curve = pd.DataFrame(result.history).rename_axis("iteration").reset_index()
        for name, loss, x in [
            ("train_error", curve.pop("objective"), self.x),
            ("test_error", curve.pop("validation_loss"), self.test_x),
        ]:
            curve[name] = np.sqrt(2 * loss / np.mean(TARGETS[self.target](x) ** 2))
        return curve


def panels(rows: int, columns: int, width: float = 4.2) -> tuple["Figure", Any]:
    """A figure that pyplot does not know of, and its (rows, columns) axes."""
    from matplotlib.figure import Figure

    figure = Figure((width * columns, 0.8 * width * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def draw_curves(ax: Any, table: pd.DataFrame, x: str, y: str, by: str) -> None:
    for label, rows in table.groupby(by, sort=False):
        marker = "o" if len(rows) < 16 else None
        ax.semilogy(rows[x], rows[y], marker=marker, markersize=4, label=str(label))
    ax.set(xlabel=x.replace("_", " "), ylabel=y.replace("_", " "))
    ax.legend(title=by, fontsize="small")


def listing(values: Any, style: str = ".1e") -> str:
    """Each name and value of a dict or a Series, on one line."""
    return ", ".join(f"{name} {value:{style}}" for name, value in values.items())


def unless_open(holds: Any, elsewhere: Any) -> bool | None:
    """A failure at our setting decides nothing if the claim holds at another one."""
    return None if not holds and any(elsewhere) else bool(holds)


def no_fold(source: str, determinants: Any) -> Claim:
    return Claim(
        source,
        "No layer of `rdn` folds (our safeguard; the thesis only hopes so).",
        f"least determinant over {len(determinants)} models: {min(determinants):.2f}",
        min(determinants) > 0,
    )
