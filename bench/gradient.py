"""One objective and gradient of the control problem, N = 1,000, d = 2 and L = 10.

JAX runs dense, and blocked with recomputation; each counts with its fastest form of
the distance and block size. Compiling is not timed. Times are the least CPU time of
several turns on one thread, in float64.
"""

import os
from functools import partial
from unittest.mock import patch

import numpy as np

import kerode
from autodiff import with_jax, with_torch
from kerode import datasets
from kerode._base import native
from kerode._base.checks import Array
from measure import duration, in_fresh_process, one_cpu, race, require_agreement, table


def setting() -> tuple[kerode.ControlProblem, Array]:
    x = datasets.halton(1000, 2)
    problem = kerode.ControlProblem(
        x,
        datasets.arctan(x),
        kernel=kerode.Gaussian(5.0),
        head=kerode.Polynomial(1),
        gamma=1e-4,
        n_layers=10,
    )
    return problem, np.random.default_rng(0).normal(size=(10, 1000, 2)) / 30


def by_adjoint(problem: kerode.ControlProblem, weights: Array) -> tuple[float, Array]:
    """What an iteration of the solver 'gd' computes before its line search."""
    trajectory = problem.sweep(weights)
    gradient = -problem.steps[:, None, None] * problem.costates(trajectory).ascents
    return trajectory.objective(problem.gamma), gradient


def our_seconds() -> float:
    return race({"kerode": partial(by_adjoint, *setting())}, rounds=20)["kerode"]


def run(quick: bool = False) -> str:
    problem, weights = setting()
    with one_cpu():
        forms = {
            ("JAX, blocked" if block else "JAX", by_product, block): with_jax(
                problem, by_product=by_product, block=block
            )
            for by_product in (False, True)
            for block in ([None, 40] if quick else [None, 8, 40, 100])
        }
        forms["PyTorch, eager",] = with_torch(problem, compiled=False)
        if not quick:
            forms["PyTorch, compiled",] = with_torch(problem, compiled=True)
        value, gradient = by_adjoint(problem, weights)
        for form, peer in forms.items():
            their_value, their_gradient = peer(weights)
            require_agreement(f"The objective of {form}", their_value, value, 1e-11)
            require_agreement(
                f"The gradient of {form}", their_gradient, gradient, 1e-10
            )
        times = race({k: partial(peer, weights) for k, peer in forms.items()}, rounds=4)
        ours = {}
        for name in native.instruction_sets()[::-1][:2]:
            with patch.dict(os.environ, KERODE_ISA=name):
                ours[name] = in_fresh_process(our_seconds)

    peers = {
        peer: min(seconds for form, seconds in times.items() if form[0] == peer)
        for peer, *_ in times
    }
    rows = [["**kerode**", "", *map(duration, ours.values())]] + [
        [peer, duration(theirs), *(f"{theirs / t:.1f}×" for t in ours.values())]
        for peer, theirs in peers.items()
    ]
    return table(["Program", "Peer's time", *(f"kerode, {n}" for n in ours)], rows)


if __name__ == "__main__":
    print(run())
