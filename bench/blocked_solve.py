"""The blocked solve of the shooting system against dense and sparse LU."""

from collections.abc import Callable

import numpy as np
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg

import kerode
from kerode import datasets
from kerode._base.native import core
from kerode.problems.warm_start import initial_weights
from kerode.solvers.control.shooting import Shot
from measure import duration, one_cpu, race, require_agreement, table

ORDERS = ["NATURAL", "COLAMD"]  # of the columns, for the sparse LU


def make_shot(n_points: int, n_layers: int) -> Shot:
    """A point part of the way through training, so that every block is full."""
    x = datasets.halton(n_points, 2)
    problem = kerode.ControlProblem(
        x, datasets.arctan(x), kernel=kerode.Gaussian(rate=5.0),
        head=kerode.Polynomial(degree=1), gamma=1e-4, n_layers=n_layers,
    )  # fmt: skip
    model = kerode.solve(problem, "gauss-newton", max_iter=10).model
    return Shot.along(problem, problem.sweep(initial_weights(problem, model)))


def sparse_jacobian(shot: Shot) -> scipy.sparse.csc_array:
    """Unknowns and equations are ordered by time, which makes the matrix banded."""
    problem, n = shot.problem, shot.z[0].size
    blocks = np.full((2 * len(shot.z),) * 2, None)
    for k in range(len(blocks)):
        blocks[k, k] = scipy.sparse.eye_array(n)
    for k, step in enumerate(problem.steps):
        a, g, q = core.linearise_layer(
            problem.native_kernel, step, shot.z[k], shot.b[k + 1]
        )
        g = np.kron(g, np.eye(problem.dimension))
        blocks[2 * k + 2, 2 * k], blocks[2 * k + 2, 2 * k + 3] = -a, -g
        blocks[2 * k + 1, 2 * k], blocks[2 * k + 1, 2 * k + 3] = -q, -a.T
    blocks[-1, -2] = shot.curvature()
    return scipy.sparse.block_array(blocks, format="csc")


def routes(shot: Shot, peers: list[str]) -> dict[str, Callable[[], np.ndarray]]:
    """Each factors and solves; assembly is left out for all."""
    jacobian = core.ShootingJacobian()
    shot.linearise(jacobian)
    sparse, right = sparse_jacobian(shot), -np.stack([shot.fz, shot.fb], axis=1).ravel()

    def blocked() -> np.ndarray:
        jacobian.factor(0)
        return np.stack(jacobian.solve(shot.fz, shot.fb, 1), axis=1).ravel()

    def dense_lu() -> np.ndarray:
        factors = scipy.linalg.lu_factor(dense, check_finite=False)
        return scipy.linalg.lu_solve(factors, right, check_finite=False)

    def sparse_lu(order: str) -> Callable[[], np.ndarray]:
        return lambda: scipy.sparse.linalg.splu(sparse, permc_spec=order).solve(right)

    dense = sparse.toarray(order="F") if "dense" in peers else None
    every = {"dense": dense_lu, **{o: sparse_lu(o) for o in ORDERS}}
    return {"blocked": blocked} | {name: every[name] for name in peers}


def run(quick: bool = False) -> str:
    n_points, rounds = (20, 1) if quick else (100, 3)
    with one_cpu():
        jobs = {
            (layers, name): route
            for layers, peers in [(6, ["dense", *ORDERS]), (60, ORDERS[:1])]
            for name, route in routes(make_shot(n_points, layers), peers).items()
        }
        for (layers, name), route in jobs.items():
            require_agreement(name, route(), jobs[layers, "blocked"](), 1e-7)
        seconds = race(jobs, rounds)
        seconds |= race(
            {k: job for k, job in jobs.items() if "blocked" in k}, 8 * rounds
        )

    def cell(layers: int, name: str) -> str:
        if (layers, name) not in seconds:
            return "not run"
        ratio = seconds[layers, name] / seconds[layers, "blocked"]
        return f"{duration(seconds[layers, name])} ({ratio:.1f}×)"

    header = ["Layers", "Blocked", "Dense LU (LAPACK)"]
    header += [f"SciPy's sparse LU, {order}" for order in ORDERS]
    rows = [
        [n, *(cell(n, name) for name in ["blocked", "dense", *ORDERS])] for n in (6, 60)
    ]
    growth = seconds[60, "blocked"] / seconds[6, "blocked"]
    return (
        f"One Newton system of the time-parallel method at dN = {2 * n_points}, on one "
        "thread: factoring and solving, with a round of refinement for ours. The "
        f"answers agree to 1e-7.\n\n{table(header, rows)}\n\n"
        f"Ten times the layers take {growth:.1f}× the time."
    )


if __name__ == "__main__":
    print(run())
