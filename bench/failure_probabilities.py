"""``kerode.analysis`` on problems whose answers are known, over several designs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import integrate, stats

import kerode
from kerode.validation.peers import GaussianProcess
from measure import table
from regressors import Array

RARE = 1e-5
BOX = 5.5  # The runs fill ± this, in the inputs' standard deviations.
N_PLAIN = 2**18  # More predictions than ``exceedance`` makes.


class Case(NamedTuple):
    """``margin`` of standard normal inputs is positive with this ``probability``."""

    margin: Callable[[Array], Array]
    dimension: int
    n_runs: int
    probability: float


def plane(x: Array) -> Array:
    return x.sum(axis=1) / np.sqrt(x.shape[1]) - stats.norm.isf(RARE)


def sphere(x: Array) -> Array:
    return np.sum(x**2, axis=1) - stats.chi2(x.shape[1]).isf(RARE)


def four_branches(x: Array) -> Array:
    along, across = np.abs(x @ [[1, 1], [1, -1]]).T / np.sqrt(2)
    return np.maximum(along - 3 - 0.2 * across**2, np.sqrt(2) * (across - 3))


def curved_front(x: Array) -> Array:
    return np.tanh(2 * (x[:, 0] - 3.5 - np.sin(x[:, 1])))


def normal_mean(function: Callable[[float], float], end: float) -> float:
    return integrate.quad(lambda t: stats.norm.pdf(t) * function(t), -end, end)[0]


def cases() -> dict[str, Case]:
    tail = stats.norm.sf
    branches = 2 * tail(3) + normal_mean(lambda t: 2 * tail(3 + 0.2 * t**2), 3)
    front = normal_mean(lambda t: tail(3.5 + np.sin(t)), 9)
    return {
        "a plane": Case(plane, 20, 100, RARE),
        "a sphere": Case(sphere, 5, 100, RARE),
        "a flat front": Case(
            lambda x: np.tanh(plane(x) + 1) - np.tanh(1), 3, 100, RARE
        ),
        "a curved front": Case(curved_front, 2, 100, front),
        "four branches": Case(four_branches, 2, 30, branches),
        "four branches, more runs": Case(four_branches, 2, 100, branches),
    }


def design(n: int, d: int, half_width: float, seed: int) -> Array:
    return half_width * (2 * stats.qmc.Halton(d, rng=seed).random(n) - 1)


def numbered(d: int, marginal: Any) -> dict[str, Any]:
    return {f"x{i + 1}": marginal for i in range(d)}


def one_design(case: Case, seed: int) -> list[float]:
    x = design(case.n_runs, case.dimension, BOX, seed)
    y, truth = case.margin(x), case.probability
    found = kerode.analysis.exceedance(
        kerode.KerODERegressor().fit(x, y),
        0,
        numbered(case.dimension, stats.norm()),
        random_state=seed,
    )
    peer, rng = GaussianProcess().fit(x, y), np.random.default_rng(seed)
    draws = np.split(rng.normal(size=(N_PLAIN, case.dimension)), 16)
    plain = np.mean([peer.predict(part) > 0 for part in draws])
    return [
        abs(found.probability / truth - 1),
        abs(plain / truth - 1),
        (found.high - found.low) / truth,
        found.low <= truth <= found.high,
    ]


def ishigami() -> str:
    x = design(150, 3, np.pi, 0)
    y = np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2
    first, second = (1 + np.pi**4 / 50) ** 2 / 2, 49 / 8
    joint = 0.08 * np.pi**8 / 225
    variance = first + second + joint
    exact = np.array([[first, first + joint], [second, second], [0, joint]]) / variance
    fitted, inputs = kerode.KerODERegressor().fit(x, y), numbered(3, (-np.pi, np.pi))
    miss = np.abs(
        kerode.analysis.sobol_indices(fitted, inputs).to_numpy()[:, :2] - exact
    ).max()
    std, low, high = kerode.analysis.distribution(fitted, inputs).summary().loc["std"]
    return (
        f"From 150 runs of Ishigami's function, no Sobol index is off by more than "
        f"{miss:.3f}, and the std of {variance**0.5:.3f} comes out as {std:.3f} "
        f"({low:.3f} to {high:.3f})."
    )


def run(quick: bool = False) -> str:
    rows, n_designs = [], 2 if quick else 5
    for name, case in cases().items():
        found = np.array([one_design(case, seed) for seed in range(n_designs)])
        rows.append(
            [
                name,
                case.dimension,
                case.n_runs,
                f"{case.probability:.2e}",
                *(f"{median:.1%}" for median in np.median(found[:, :3], axis=0)),
                f"{found[:, 3].sum():.0f} of {n_designs}",
            ]
        )
    header = ["Failure beyond", "Inputs", "Runs", "Probability", "Error"]
    header += ["Error of a GP with Monte Carlo", "Width of the interval", "It holds"]
    return f"{table(header, rows)}\n\n{ishigami()}"
