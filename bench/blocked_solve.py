"""The blocked solve of the shooting system against dense and sparse LU."""

import time
from collections.abc import Callable

import numpy as np
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg
from threadpoolctl import threadpool_limits

import kerode
from kerode import datasets
from kerode._native import core
from kerode.problems.warm_start import initial_weights
from kerode.solvers.control.shooting import Shot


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
    every = {"dense": dense_lu, **{o: sparse_lu(o) for o in ("NATURAL", "COLAMD")}}
    return {"blocked": blocked} | {name: every[name] for name in peers}


def best_times(shot: Shot, peers: list[str], repeats: int) -> dict[str, float]:
    seconds, answers = {}, {}
    for name, route in routes(shot, peers).items():
        trials = []
        for _ in range(8 * repeats if name == "blocked" else repeats):
            start = time.perf_counter()
            answers[name] = route()
            trials.append(time.perf_counter() - start)
        seconds[name] = min(trials)
        error = np.linalg.norm(answers[name] - answers["blocked"])
        if not error <= 1e-7 * np.linalg.norm(answers[name]):
            raise AssertionError(f"{name} and the blocked solve differ by {error:.1e}")
    return seconds


def run(quick: bool = False) -> str:
    n_points, repeats = (20, 1) if quick else (100, 3)
    with threadpool_limits(1):
        short = best_times(
            make_shot(n_points, 6), ["dense", "NATURAL", "COLAMD"], repeats
        )
        order = min(["NATURAL", "COLAMD"], key=short.__getitem__)
        deep = best_times(make_shot(n_points, 60), [order], repeats)

    def peer(seconds: dict[str, float], name: str) -> str:
        return (
            f"{1e3 * seconds[name]:,.0f} ms ({seconds[name] / seconds['blocked']:.1f}×)"
        )

    return f"""## The blocked solve

One Newton system of the time-parallel method at dN = {2 * n_points}, on one thread: \
factoring and solving, with one round of refinement for ours. The answers agree to 1e-7.

| Layers | Blocked | Dense LU (LAPACK) | Sparse LU (SciPy, {order} order) |
|---|---|---|---|
| 6 | {1e3 * short["blocked"]:.1f} ms | {peer(short, "dense")} | {peer(short, order)} |
| 60 | {1e3 * deep["blocked"]:.1f} ms | not run | {peer(deep, order)} |

Ten times the layers take {deep["blocked"] / short["blocked"]:.1f}× the time.
"""


if __name__ == "__main__":
    print(run())
