"""The solvers' iterates against the dense reference, and their published accuracy."""

import numpy as np
import pytest

from kerode import Gaussian, Polynomial, Problem, datasets, kernels, solve
from kerode.errors import TooLarge
from kerode.problems.head_fit import HeadFit
from kerode.solvers import RiemannianNewton
from kerode.solvers.riemannian.newton_system import DenseSystem, IterativeSystem
from reference import riemannian as reference
from reference_problems import LINEAR, RICH


@pytest.mark.parametrize(("n", "d"), [(15, 1), (30, 3), (110, 2)])
@pytest.mark.parametrize(
    ("solver", "oracle", "options"),
    [
        ("rgd", reference.gradient_descent, {}),
        ("momentum", reference.momentum, {}),
        ("rdn", reference.damped_newton, {}),
        (RiemannianNewton(safeguard=False), reference.damped_newton, {"safeguard": 0}),
    ],
)
def test_iterates_match_the_reference(n, d, solver, oracle, options):
    x, head = datasets.halton(n, d), Polynomial(2)
    y = 3 * datasets.arctan(x) + x[:, 0] ** 2  # Large enough to need backtracking.
    result = solve(Problem(x, y, kernel=Gaussian(3.0), head=head), solver, max_iter=7)
    losses, z = oracle(reference.Monomials(head.exponents(d)), 3.0, x, y, 7, **options)
    # Newton's weights are the residual over a small damping, which costs digits.
    np.testing.assert_allclose([r.objective for r in result.history], losses, rtol=1e-6)
    np.testing.assert_allclose(result.model.warp(x), z, atol=1e-7)


def test_the_fused_polynomial_fit_equals_the_general_one(core):
    rng = np.random.default_rng(0)
    z, y, weights = rng.normal(size=(17, 3)), rng.normal(size=(17, 2)), rng.random(17)
    head = Polynomial(2, ridge=0.1)
    basis = core.PolynomialBasis(head.exponents(3), np.zeros(3), np.ones(3), True)
    fit = HeadFit(head, z, y, weights)
    for actual, expected in zip(
        core.fit_polynomial(basis, z, y, weights, 0.1),
        (fit.coefficients, fit.loss, -fit.gradient()),
        strict=True,
    ):
        np.testing.assert_allclose(actual, expected, rtol=1e-10, atol=1e-14)


def test_momentum_restarts_rather_than_rise():
    x = datasets.halton(5, 1)
    problem = Problem(x, np.sin(2 * x[:, 0]), kernel=Gaussian(20.0), head=LINEAR)
    history = solve(problem, "momentum", max_iter=150).history
    assert "restart" in [record.kind for record in history[2:]]
    assert (np.diff([record.objective for record in history]) < 0).all()


@pytest.mark.parametrize("system", [DenseSystem, IterativeSystem])
@pytest.mark.parametrize(
    "kernel",
    [Gaussian(2.0), np.diag([1.0, 0.3]) * Gaussian(2.0) + kernels.PolynomialKernel(2)],
)
def test_the_newton_field_solves_its_equation_away_from_the_particles(system, kernel):
    """(Hess + ω) u = -grad; Hess u is how grad changes as the particles follow u."""
    rng = np.random.default_rng(0)
    x, elsewhere = datasets.halton(25, 2), rng.uniform(-1, 1, (7, 2))
    y = np.column_stack([datasets.arctan(x), datasets.bell(x, 2.0)])
    head, weights = Polynomial(2, ridge=0.01), rng.uniform(0.5, 2, 25)
    problem = Problem(x, y, kernel=kernel, head=head, weights=weights)

    def gradient(z, at):
        return kernel.apply(at, z, problem.fit_head(z).gradient())

    fit = problem.fit_head(x)
    field = system(problem, fit, fit.gradient(), -gradient(x, x)).field(0.03).native()
    nudge = 1e-6 * field.velocity(problem.native_kernel, x)
    hessian = (gradient(x + nudge, elsewhere) - gradient(x - nudge, elsewhere)) / 2e-6
    np.testing.assert_allclose(
        hessian + 0.03 * field.velocity(problem.native_kernel, elsewhere),
        -gradient(x, elsewhere),
        atol=1e-8,  # Central differences.
    )


def test_the_safeguard_prevents_the_folds_of_the_printed_line_search():
    x = datasets.halton(10, 1)
    problem = Problem(x, datasets.arctan(x), kernel=Gaussian(5.0), head=LINEAR)
    far_and_near = 3 * datasets.midpoint_grid(3000, 1)
    printed, default = (
        solve(problem, solver).model.min_layer_determinant(far_and_near).min()
        for solver in (RiemannianNewton(safeguard=False), "rdn")
    )
    assert printed < 0 < default


def test_newton_refuses_a_coupling_kernel_and_a_huge_problem(monkeypatch):
    x = datasets.halton(3000, 2)
    kernel = np.array([[1.0, 0.5], [0.5, 1.0]]) * Gaussian(5.0)
    with pytest.raises(ValueError, match="needs a diagonal kernel"):
        solve(Problem(x, x[:, 0], kernel=kernel, head=LINEAR), "rdn")
    monkeypatch.setenv("KERODE_MEMORY_GB", "0.1")
    with pytest.raises(TooLarge, match="momentum"):
        solve(Problem(x, x[:, 0], kernel=Gaussian(5.0), head=LINEAR), "rdn")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "d", "head", "newton_rate", "expected"),
    [
        (datasets.arctan, 1, LINEAR, 5, (1.1e-2, 4.4e-3, 1.5e-2)),
        (datasets.arctan, 1, RICH, 5, (6.9e-4, 2.0e-4, 1.2e-4)),
        (datasets.arctan, 2, LINEAR, 1, (1.8e-2, 1.1e-2, 2.5e-3)),
        (datasets.arctan, 2, RICH, 1, (5.6e-3, 5.9e-4, 5.4e-5)),
        (datasets.bell, 1, Polynomial(10), 1, (6.3e-3, 8.0e-4, 3.7e-7)),
        (datasets.bell, 2, Polynomial(10), 1, (4.2e-1, 4.3e-2, 7.7e-3)),
    ],
)
def test_errors_are_those_of_a_separate_program(target, d, head, newton_rate, expected):
    x = datasets.halton(80 if d == 1 else 200, d)
    test = np.random.default_rng(0).uniform(-1, 1, (1000, d))
    for name, error in zip(["rgd", "momentum", "rdn"], expected, strict=True):
        kernel = Gaussian(newton_rate if name == "rdn" else 5.0)
        model = solve(Problem(x, target(x), kernel=kernel, head=head), name).model
        miss = np.linalg.norm(model.predict(test) - target(test))
        assert miss < 3 * error * np.linalg.norm(target(test)), name
