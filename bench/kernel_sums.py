"""The Gaussian kernel sum on 4,000 × 4,000 distinct points, with d weights on each.

Peers use the best instructions that the CPU has, also beside kerode's AVX2 module. The
blocked ones get their fastest block size and form of the distance. Compiling is not
timed. Times are the least CPU time of several turns on one thread, in float64.
"""

import ctypes
import os
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

import kerode
from kerode._base import native
from kerode._base.checks import Array
from measure import (
    in_fresh_process,
    one_cpu,
    peak_megabytes,
    race,
    require_agreement,
    table,
)

RATE, SIZE = 5.0, 4000
KERNEL = kerode.Gaussian(RATE)
# The vector's lanes, the compiler's flag, and the additions and multiplications in exp.
MACHINES = {"avx512": (8, "x86-64-v4", 18), "avx2": (4, "x86-64-v3", 28)}
Job = Callable[[], Any]


def factors(x: Any, c: Any, xp: Any = np) -> tuple[Any, Any]:
    """Two thin matrices whose product is -rate |x - c|²."""
    left = [2 * RATE * x, -RATE * (x * x).sum(axis=1), xp.ones(len(x))]
    right = [c.T, xp.ones(len(c)), -RATE * (c * c).sum(axis=1)]
    return xp.column_stack(left), xp.vstack(right)


def plain_numpy(x: Array, c: Array, w: Array) -> Array:
    return np.exp(-RATE * cdist(x, c, "sqeuclidean")) @ w


def in_place_numpy(x: Array, c: Array, w: Array) -> Array:
    left, right = factors(x, c)
    exponents = left @ right
    return np.exp(exponents, out=exponents) @ w


def blocked_numpy(block: int, x: Array, c: Array, w: Array) -> Array:
    left, right = factors(x, c)
    out, tile = np.empty((len(x), w.shape[1])), np.empty((block, len(c)))
    for i in range(0, len(x), block):
        np.matmul(left[i : i + block], right, out=tile)
        np.matmul(np.exp(tile, out=tile), w, out=out[i : i + block])
    return out


def blocked_jax(block: int, by_product: bool, *arrays: Array) -> Job:
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    @jax.jit
    def kernel_sum(x: Any, c: Any, w: Any) -> Any:
        left, right = factors(x, c, jnp) if by_product else (x, c.T)

        def rows(a: Any) -> Any:
            if by_product:
                return jnp.exp(a @ right) @ w
            squares = sum((a[:, k, None] - right[k]) ** 2 for k in range(len(right)))
            return jnp.exp(-RATE * squares) @ w

        blocks = left.reshape(-1, block, left.shape[1])
        return jax.lax.map(rows, blocks).reshape(len(x), -1)

    on_device = [jnp.asarray(array) for array in arrays]
    return lambda: kernel_sum(*on_device).block_until_ready()


def keops(x: Array, c: Array, w: Array) -> Job:
    os.environ["PYKEOPS_VERBOSE"] = os.environ["KEOPS_VERBOSE"] = "0"
    from pykeops.numpy import Genred

    d = x.shape[1]
    aliases = [f"x = Vi({d})", f"c = Vj({d})", f"w = Vj({d})", "r = Pm(1)"]
    reduction = Genred("Exp(r * SqDist(x, c)) * w", aliases, axis=1)
    return partial(reduction, x, c, w, np.array([-RATE]), backend="CPU")


def fastest(jobs: list[Job]) -> Job:
    times = race({job: job for job in jobs}, rounds=3)
    return min(jobs, key=times.__getitem__)


def fma_loop(name: str) -> Job:
    """A job that returns how many multiply-adds it did at this instruction set."""
    lanes, march, _ = MACHINES[name]
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("fma_peak.cpp"), f"{folder}/peak.so"
        flags = f"-O3 -march={march} -ffp-contract=fast -DLANES={lanes} -shared -fPIC"
        compiler = os.environ.get("CXX", "c++")
        subprocess.run([compiler, *flags.split(), source, "-o", library], check=True)
        loop = ctypes.CDLL(library).multiply_add
    loop.restype = ctypes.c_double
    loop.argtypes = ctypes.c_long, ctypes.c_double, ctypes.c_double
    return partial(loop, 3_000_000, 0.5, 0.5)


def compare(d: int, names: list[str], quick: bool) -> list[list[str]]:
    x, c, w = arrays = np.random.default_rng(d).uniform(-1, 1, size=(3, SIZE, d))
    blocks = [16] if quick else [4, 8, 16, 40]
    peers = {
        "blocked NumPy": fastest([partial(blocked_numpy, b, *arrays) for b in blocks]),
        "blocked JAX": fastest(
            [blocked_jax(b, form, *arrays) for b in blocks for form in (False, True)]
        ),
        "PyKeOps": keops(*arrays),
        "plain NumPy": partial(plain_numpy, *arrays),
        "NumPy in place": partial(in_place_numpy, *arrays),
    }
    ours = {
        name: partial(core.velocity, KERNEL.build(core, d), x, c, w)
        for name, core in zip(names, map(native.load, names), strict=True)
    }
    for name, job in (peers | ours).items():
        require_agreement(name, job(), KERNEL.apply(x, c, w), 1e-12)
    loops = {(name, "peak"): fma_loop(name) for name in names if name in MACHINES}
    times = race(peers | ours | loops, rounds=3 if quick else 12)

    def share_of_peak(name: str) -> str:
        """A pair takes 3d - 1 operations for its distance, 2d for the sum, and exp's.

        The peak is of multiply-adds alone, so a CPU with separate adders can pass it.
        """
        if name not in MACHINES:
            return ""
        peak = 2 * loops[name, "peak"]() / times[name, "peak"]
        flops = SIZE**2 * (5 * d - 1 + MACHINES[name][2]) / times[name]
        return f"{flops / peak:.0%} of {peak / 1e9:.0f} GFLOP/s"

    return [
        [
            f"**kerode**, d = {d}",
            *(f"{SIZE**2 / times[n] / 1e6:,.0f}" for n in names),
        ],
        *(
            [peer, *(f"{times[peer] / times[name]:.1f}×" for name in names)]
            for peer in peers
        ),
        ["The FMA peak", *map(share_of_peak, names)],
    ]


def memory(n: int) -> float:
    x, c, w = np.random.default_rng(0).uniform(-1, 1, size=(3, n, 8))
    KERNEL.apply(x[:99], c[:99], w[:99])
    return peak_megabytes(lambda: KERNEL.apply(x, c, w))


def run(quick: bool = False) -> str:
    names = native.instruction_sets()[::-1][:2]
    sizes = (4000, 12_000) if quick else (4000, 40_000)
    with one_cpu():
        small, large = (in_fresh_process(memory, n) for n in sizes)
        rows = [row for d in (2, 8) for row in compare(d, names, quick)]
    header = ["", *names]
    return (
        f"{table(header, rows)}\n\n"
        f"At d = 8, `apply` raises peak memory by {small:.1f} MB on {sizes[0]:,} "
        f"points and by {large:.1f} MB on {sizes[1]:,}, where the matrix would take "
        f"{8 * sizes[1] ** 2 / 1e6:,.0f} MB."
    )


if __name__ == "__main__":
    print(run())
