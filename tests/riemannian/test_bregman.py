"""The accelerated flows against a dense minimiser, a flat space, and their theorem."""

import numpy as np
import pytest
from scipy.optimize import minimize

from kerode import Backtracking, Gaussian, PaddedReadout, Polynomial, Problem, solve
from kerode.datasets import arctan, halton
from kerode.solvers import BregmanAcceleration
from kerode.solvers.riemannian.cubic import cubic_step

X, KERNEL = halton(12, 1), Gaussian(20.0)
SIZE = 1e-6  # The kernel changes by the square of this, so the space is flat.
Y = SIZE * arctan(X)
ROOT = np.linalg.cholesky(KERNEL.gram(X))  # u = ROOT θ has the norm of θ.
DESIGN = ROOT - ROOT.mean(axis=0)
TARGET = (Y - Y.mean()) / SIZE


def cubic_minimiser(gradient, hessian, step):
    def model(u):
        size = np.linalg.norm(u)
        value = gradient @ u + u @ hessian @ u / 2 + size**3 / (3 * step)
        return value, gradient + hessian @ u + size * u / step

    return minimize(model, -gradient, jac=True, method="BFGS", tol=1e-13).x


def flat_losses(p, step, n_iter):
    """The estimate sequence in coordinates, with its points stored as points."""
    hessian = DESIGN.T @ DESIGN / 12
    y, z, dual = np.zeros((3, 12))
    total, losses = 0.0, []
    for _ in range(n_iter):
        polynomial = np.poly1d([1, 0]) ** p - step * np.poly1d([1, total]) ** (p - 1)
        a = max(root.real for root in polynomial.roots if abs(root.imag) < 1e-9)
        x, total = (total * y + a * z) / (total + a), total + a
        slope = DESIGN.T @ (DESIGN @ x - TARGET) / 12
        y = x - step * slope if p == 2 else x + cubic_minimiser(slope, hessian, step)
        dual = dual - a * DESIGN.T @ (DESIGN @ y - TARGET) / 12
        z = dual if p == 2 else dual / np.sqrt(2 * np.linalg.norm(dual))
        losses.append(np.mean((DESIGN @ y - TARGET) ** 2) / 2)
    return losses


def solver_losses(p, step, n_iter, **options):
    search = Backtracking(first_step=step * SIZE ** (p - 2))
    solver = BregmanAcceleration(order=p, restart=False, line_search=search, **options)
    problem = Problem(X, Y, kernel=KERNEL, head=PaddedReadout(), pad=1)
    history = solve(problem, solver, max_iter=n_iter, tol=0).history
    return np.array([record.objective for record in history[1:]]) / SIZE**2


@pytest.mark.parametrize("p", [2, 3])
def test_in_a_flat_space_the_iterates_are_the_estimate_sequences(p):
    losses = solver_losses(p, 0.7, 15, adaptive=False)
    np.testing.assert_allclose(losses, flat_losses(p, 0.7, 15), rtol=1e-5)  # BFGS


def test_the_theorem_holds_from_a_step_that_is_far_too_long():
    """No step of 1 / L or less is refused, so halving leaves at least 1 / 2L."""
    least_step = 12 / np.linalg.norm(DESIGN, 2) ** 2 / 2
    best = np.linalg.lstsq(DESIGN, TARGET)[0]
    bound = best @ best / 2 / (least_step * (np.arange(1, 201) / 2) ** 2)
    assert (solver_losses(2, 1e4, 200) <= bound).all()


@pytest.mark.parametrize("step", [0.1, 30.0])
def test_the_cubic_step_minimises_a_model_made_by_finite_differences(step):
    x, kernel = halton(9, 2), Gaussian(3.0)
    y = np.column_stack([arctan(x), np.cos(4 * x[:, 0])])
    problem = Problem(x, y, kernel=kernel, head=Polynomial(2, axes=[0], ridge=0.01))
    root = np.linalg.cholesky(kernel.gram(x))

    def loss(theta):
        return problem.fit_head(x + root @ theta.reshape(9, 2)).loss

    def differences(f, at):
        return np.array([f(at + e) - f(at - e) for e in 1e-4 * np.eye(18)]) / 2e-4

    hessian = differences(lambda at: differences(loss, at), np.zeros(18))
    assert np.linalg.eigvalsh(hessian)[0] < -1e-3  # Newton's own step would not do.
    expected = cubic_minimiser(differences(loss, np.zeros(18)), hessian, step)
    weights = cubic_step(problem.fit_head(x), lambda w: kernel.apply(x, x, w), step)
    # Second differences keep about six digits.
    np.testing.assert_allclose((root.T @ weights).ravel(), expected, atol=1e-4)


def test_restarts_keep_the_loss_falling():
    x = halton(3, 1)
    problem = Problem(x, arctan(x), kernel=KERNEL, head=PaddedReadout(), pad=1)
    for restart in (True, False):
        solver = BregmanAcceleration(restart=restart, adaptive=False)
        history = solve(problem, solver, max_iter=40).history
        assert (np.diff([r.objective for r in history]) < 0).all() == restart


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"order": 4}, "order must be 2, for gradient steps, or 3"),
        ({"order": 2.0}, "order must be a whole number"),
        ({"restart": "no"}, "restart must be True or False"),
        ({"adaptive": 1}, "adaptive must be True or False"),
    ],
)
def test_bad_options_are_named(option, message):
    with pytest.raises(ValueError, match=message):
        BregmanAcceleration(**option)
