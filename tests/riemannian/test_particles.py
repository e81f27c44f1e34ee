"""Moving units against descent by finite differences, and against their lazy limit."""

import numpy as np
import pytest

from kerode import (
    Backtracking,
    Gaussian,
    PaddedReadout,
    Polynomial,
    Problem,
    kernels,
    solve,
)
from kerode.datasets import arctan, halton
from kerode.errors import TooLarge
from kerode.solvers import ParticleDescent
from kerode.solvers.riemannian.particles import draw_units
from reference.riemannian import gram

X = halton(15, 2)
Y = arctan(X)
STEADY = {"adaptive": False, "line_search": Backtracking(first_step=0.2)}


def first_layer(problem, **options):
    """The units as drawn, and the model after one layer."""
    solver = ParticleDescent(**STEADY, **options)
    rng = np.random.default_rng(solver.seed)
    drawn = draw_units(problem, problem.particles, solver.n_units, rng)
    return drawn, solve(problem, solver, max_iter=1).model


@pytest.mark.parametrize(
    ("scaling", "alpha"), [("mean-field", 1 / 5), ("lazy", 5**-0.5)]
)
@pytest.mark.parametrize(
    "kernel",
    [Gaussian(2.0), np.array([[1, 0.5], [0.5, 1]]) * Gaussian(2.0) + kernels.Linear()],
)
def test_units_follow_the_finite_difference_gradient(scaling, alpha, kernel):
    problem = Problem(X, Y, kernel=kernel, head=Polynomial(2), weights=np.arange(1, 16))
    drawn, model = first_layer(problem, n_units=5, n_steps=4, scaling=scaling)

    def loss(units):
        return problem.fit_head(X + alpha * kernel.apply(X, *units)).loss

    units, nudges = np.array(drawn), 1e-6 * np.eye(20).reshape(20, 2, 5, 2)
    for _ in range(4):
        slopes = np.array([loss(units + e) - loss(units - e) for e in nudges]) / 2e-6
        units -= 0.2 / (5 * alpha**2) * slopes.reshape(units.shape)
    field = model.flow.layers[0].stages[0]
    assert np.abs(field.centers - drawn.centers).max() > 1e-4
    np.testing.assert_allclose(field.centers, units[0], atol=1e-8)  # The differences.
    np.testing.assert_allclose(field.weights, alpha * units[1], atol=1e-8)


@pytest.mark.parametrize(("scaling", "frozen"), [("lazy", True), ("mean-field", False)])
def test_only_a_wide_lazy_layer_descends_in_its_first_tangent_kernel(scaling, frozen):
    problem = Problem(X, Y, kernel=Gaussian(2.0), head=PaddedReadout(), pad=1)
    drawn, model = first_layer(problem, n_units=20_000, n_steps=50, scaling=scaling)

    z = problem.particles
    by_weight = gram(2.0, z, drawn.centers)
    by_center = 4 * (z[:, None] - drawn.centers) * by_weight[..., None]
    by_center *= drawn.weights[:, -1:]
    features = np.hstack([by_weight, by_center.reshape(15, -1)])
    features -= features.mean(axis=0)  # The head fits the constant.
    one_step = np.eye(15) - 0.2 * features @ features.T / (20_000 * 15)
    expected = Y - np.linalg.matrix_power(one_step, 50) @ (Y - Y.mean())
    # Paired units cancel the first correction, which leaves O(1 / n).
    assert (np.abs(model.predict(X) - expected).max() < 1e-3) == frozen


def test_the_seed_decides_the_units():
    problem = Problem(X, Y, kernel=Gaussian(2.0), head=Polynomial(1))
    solvers = [ParticleDescent(seed=seed) for seed in (1, 1, 2)]
    a, b, c = (solve(problem, solver, max_iter=2).objective for solver in solvers)
    assert a == b != c
    with pytest.raises(TooLarge, match="Lower n_units"):
        solve(problem, ParticleDescent(n_units=10**13))


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"n_units": 0}, "n_units must be a whole number"),
        ({"n_steps": 1.5}, "n_steps must be a whole number"),
        ({"seed": -1}, "seed must be"),
        ({"scaling": "ntk"}, "'mean-field', for 1/n, or 'lazy'"),
    ],
)
def test_bad_options_are_named(option, message):
    with pytest.raises(ValueError, match=message):
        ParticleDescent(**option)
