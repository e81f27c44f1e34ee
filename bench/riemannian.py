"""The layer-by-layer solvers beside NumPy and JAX, on arctan(10 x_d), linear head.

Every program runs the same algorithm and line search in float64, and must pass through
the same losses. "NumPy" is the tests' reference, which forms one Gram matrix a layer
and uses the Hessian's structure. "Blocked NumPy" sums 16 rows at a time in cache. JAX
compiles the whole training loop, with blocked sums at N = 2,000. Times are CPU time.
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import kerode
from kerode import datasets
from measure import duration, one_cpu, race, require_agreement, table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from reference import riemannian as reference

Array = NDArray[np.float64]


class LinearHead:
    """The reference's head, without the cost of general monomials."""

    def __init__(self, d: int) -> None:
        self.slopes = np.eye(d, d + 1, 1)

    def values(self, z: Array) -> Array:
        basis = np.ones((len(z), z.shape[1] + 1))
        basis[:, 1:] = z
        return basis

    def gradients(self, z: Array) -> Array:
        return self.slopes[None]  # The same at every point.

    def hessians(self, z: Array) -> Array:
        return np.zeros((len(z), z.shape[1], *self.slopes.shape))


def blocked_sum(rate: float, z: Array, weights: Array) -> Array:
    square, ones = -rate * (z * z).sum(axis=1), np.ones(len(z))
    left = np.column_stack([2 * rate * z, square, ones])
    right = np.vstack([z.T, ones, square])
    out, tile = np.empty_like(weights), np.empty((16, len(z)))
    for i in range(0, len(z), 16):
        rows = left[i : i + 16]
        block = np.matmul(rows, right, out=tile[: len(rows)])
        np.matmul(np.exp(block, out=block), weights, out=out[i : i + 16])
    return out


def jax_descent(rate: float, n_layers: int, block: int | None) -> Any:
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    def kernel_sum(z: Any, weights: Any) -> Any:
        def rows(a: Any) -> Any:
            square = sum((a[:, k, None] - z[:, k]) ** 2 for k in range(z.shape[1]))
            return jnp.exp(-rate * square) @ weights

        if block is None:
            return rows(z)
        return jax.lax.map(rows, z.reshape(-1, block, z.shape[1])).reshape(z.shape)

    def train(x: Any, y: Any) -> Any:
        def fit(z: Any) -> Any:
            basis = jnp.column_stack([jnp.ones(len(z)), z])
            q, r = jnp.linalg.qr(basis)
            c = jax.scipy.linalg.solve_triangular(r, y @ q)
            e = basis @ c - y
            return z, jnp.outer(e / len(y), c[1:]), e @ e / (2 * len(y))

        def layer(state: Any, _: None) -> Any:
            z, p, loss = state
            v = -kernel_sum(z, p)
            slope = 1e-4 * jnp.vdot(p, v)
            h, moved = jax.lax.while_loop(
                lambda t: ~(t[1][2] < loss + t[0] * slope) & (t[0] > 1e-12),
                lambda t: (t[0] / 2, fit(z + t[0] / 2 * v)),
                (1.0, fit(z + v)),
            )
            return moved, (moved[2], z, -h * p)

        return jax.lax.scan(layer, fit(x), length=n_layers)

    return jax.jit(train)


def compare(solver: str, n: int, d: int, rate: float, n_layers: int) -> list[str]:
    x = datasets.halton(n, d)
    y = datasets.arctan(x)
    arguments = LinearHead(d), rate, x, y, n_layers

    def ours() -> Array:
        kernel, head = kerode.Gaussian(rate), kerode.Polynomial(1)
        problem = kerode.Problem(x, y, kernel=kernel, head=head)
        result = kerode.solve(problem, solver, max_iter=n_layers, tol=0)
        return np.array([record.objective for record in result.history])

    def jitted(train: Any) -> Array:
        return np.asarray(train(x, y)[1][0])

    oracle = reference.damped_newton if solver == "rdn" else reference.gradient_descent
    jobs: dict[Any, Callable[[], Array]] = {"NumPy": lambda: oracle(*arguments)[0]}
    if solver == "rgd" and n < 100:
        jobs["JAX"] = partial(jitted, jax_descent(rate, n_layers, None))
        jobs["JAX, with compiling"] = lambda: jitted(jax_descent(rate, n_layers, None))
    elif solver == "rgd":
        jobs["blocked NumPy"] = lambda: oracle(*arguments, blocked_sum)[0]
        jobs["JAX"] = partial(jitted, jax_descent(rate, n_layers, 40))

    expected, seconds = np.log(ours()[1:]), {}
    for peer, job in jobs.items():
        start = time.process_time()
        losses = np.log(job()[-n_layers:])
        seconds[peer] = time.process_time() - start
        # Rounding sooner or later flips one of Newton's choices of damping.
        exact = 15 if solver == "rdn" else n_layers
        require_agreement(peer, losses[:exact], expected[:exact], 1e-6)
        require_agreement(peer, losses, expected, 0.1)
    again = race({"kerode": ours, **jobs}, 15 if n < 100 else 3)
    mine = again["kerode"]
    work = f"`{solver}`, N = {n:,}, d = {d}, {n_layers:,} layers"
    ratios = (f"{p} {min(seconds[p], again[p]) / mine:.2g}×" for p in jobs)
    return [work, duration(mine), "; ".join(ratios)]


def run(quick: bool = False) -> str:
    share = 10 if quick else 1
    with one_cpu():
        rows = [
            compare("rgd", 2000, 2, 5.0, 100 // share),
            compare("rgd", 10, 1, 5.0, 1000),
            compare("rdn", 400, 2, 1.0, 100 // share),
        ]
    return table(["Work", "kerode", "Peers' time over ours"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    print(run(parser.parse_args().quick))
