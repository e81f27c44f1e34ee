"""Losses, against scikit-learn, SciPy and finite differences."""

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression, PoissonRegressor

import kerode
from kerode import datasets, diagnostics, losses, solvers
from kerode.solvers.riemannian import newton_system


class Poisson(losses.Loss):
    """Its values are negative, and its curvature has no bound."""

    def value(self, f, y):
        return np.exp(f) - y * f

    def slope(self, f, y):
        return np.exp(f) - y

    def curvature(self, f, y):
        return np.exp(f)


class Cauchy(losses.Loss):
    """It is concave beyond |f - y| = 1."""

    def value(self, f, y):
        return np.log1p((f - y) ** 2) / 2

    def slope(self, f, y):
        return (f - y) / (1 + (f - y) ** 2)

    def curvature(self, f, y):
        return (1 - (f - y) ** 2) / (1 + (f - y) ** 2) ** 2


RNG = np.random.default_rng(0)
X, WEIGHTS = RNG.uniform(-1, 1, (24, 2)), RNG.uniform(0.5, 2, 24)
SIGNAL = np.column_stack([np.sin(4 * X[:, 0]) + X[:, 1], X[:, 0] * X[:, 1]])
NOISY = SIGNAL + 0.3 * RNG.standard_t(2, size=SIGNAL.shape)
CASES = {
    "huber": (losses.Huber(0.3), NOISY),
    "logistic": (losses.Logistic(), np.sign(NOISY)),
    "poisson": (Poisson(), RNG.poisson(np.exp(1.5 + SIGNAL))),
    "cauchy": (Cauchy(), NOISY),
}
SETUP = {"kernel": kerode.Gaussian(2.0), "head": kerode.Polynomial(1)}


def make(solver, loss, y, x=X, **options):
    kind, options = solvers.SOLVERS[solver].problem_type, SETUP | options
    if kind is kerode.ControlProblem:
        options = {"gamma": 0.1, "n_layers": 3} | options
    return kind(x, y, loss=loss, **options)


def head_alone(loss, y, **options):
    return kerode.solve(make("rgd", loss, y, **options), "rgd", max_iter=0).model


@pytest.mark.parametrize(
    "loss", [losses.Squared(), losses.Huber(0.3), losses.Logistic()], ids=repr
)
def test_derivatives_match_finite_differences(loss):
    f, y = np.array([[-800, -3, -0.9, 0.2, 1.1, 800.0]] * 2).T, np.tile([-1, 1], (6, 1))
    for function, derivative in (loss.value, loss.slope), (loss.slope, loss.curvature):
        difference = (function(f + 1e-4, y) - function(f - 1e-4, y)) / 2e-4
        np.testing.assert_allclose(derivative(f, y), difference, atol=1e-6)


def test_the_head_alone_is_scikit_learns_linear_model():
    labels, counts = CASES["logistic"][1][:, 0], 1000 * CASES["poisson"][1][:, 0]
    peer = LogisticRegression(C=np.inf, tol=1e-12).fit(X, labels, WEIGHTS)
    ours = head_alone(losses.Logistic(), labels, weights=WEIGHTS).predict(X)
    np.testing.assert_allclose(ours, peer.decision_function(X), atol=1e-5)
    peer = PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-10).fit(X, counts)
    ours = head_alone(Poisson(), counts).predict(X)
    np.testing.assert_allclose(np.exp(ours), peer.predict(X), rtol=1e-6)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(
    "options",
    [
        {"head": kerode.Polynomial(2, ridge=0.1)},
        {"pad": 1},
        {"head": kerode.Identity()},
    ],
    ids=["ridge", "padded", "identity"],
)
def test_the_gradient_and_hessian_pass_taylors_test(name, options):
    problem = make("rgd", *CASES[name], weights=WEIGHTS, **options)
    assert diagnostics.taylor_check(problem).passed


def test_taylors_test_finds_a_wrong_curvature():
    class Wrong(Poisson):
        def curvature(self, f, y):
            return 2 * np.exp(f)

    assert not diagnostics.taylor_check(
        make("rgd", Wrong(), CASES["poisson"][1])
    ).passed


@pytest.mark.parametrize("name", ["huber", "logistic", "poisson"])
def test_the_optimum_is_the_one_that_scipy_finds(name):
    loss, y = CASES[name]
    x, y = X[:10], y[:10, 0]

    def objective(unknowns):
        z, total = x, 0.0
        for beta in unknowns[1:].reshape(2, 10, 2):
            velocity = np.exp(-2 * ((z[:, None] - z) ** 2).sum(axis=2)) @ beta
            z, total = z + velocity / 2, total + 0.1 / 4 * np.vdot(beta, velocity)
        return total + loss.value(z[:, 1] + unknowns[0], y).mean()

    expected = minimize(objective, np.zeros(41), options={"gtol": 1e-7}).fun
    for solver in "gauss-newton", "newton":
        problem = make(solver, loss, y, x, head=kerode.PaddedReadout(), n_layers=2)
        result = kerode.solve(problem, solver)
        assert result.status is kerode.Status.CONVERGED
        assert result.objective == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("solver", solvers.SOLVERS)
def test_every_solver_trains_and_reports_its_models_loss(solver, name):
    loss, y = CASES[name]
    problem = make(solver, loss, y, **({"gamma": 50.0} if solver == "msa" else {}))
    result = kerode.solve(problem, solver, max_iter=4)
    misfit = loss.value(result.model.predict(X), y).sum() / len(X)
    assert misfit <= result.objective + 1e-12
    objectives = [record.objective for record in result.history]
    assert min(objectives) < objectives[0] - 1e-6


def test_newtons_layers_are_the_same_by_gmres(monkeypatch):
    problem = make("rdn", *CASES["logistic"])
    dense = kerode.solve(problem, "rdn", max_iter=5).objective
    monkeypatch.setattr(newton_system, "_LARGEST_DENSE", 0)
    assert kerode.solve(problem, "rdn", max_iter=5).objective == pytest.approx(dense)


def test_separated_classes_keep_a_finite_head():
    model = head_alone(losses.Logistic(), np.sign(X[:, 0]))
    assert 5 < np.abs(model.predict(X)).min() < 30


def test_huber_resists_outliers_that_squares_follow():
    x = datasets.halton(40, 1)
    y = datasets.arctan(x) + 3 * (np.arange(40) % 9 == 0)
    errors = []
    for loss in losses.Huber(0.05), losses.Squared():
        model = kerode.solve(make("pgd", loss, y, x, gamma=1e-3), "newton").model
        errors.append(np.median(np.abs(model.predict(x) - datasets.arctan(x))))
    assert errors[0] < errors[1] / 3


def test_validation_uses_the_loss():
    loss, y = CASES["logistic"]
    problem = make("rgd", loss, y[:16], X[:16], validation=(X[16:], y[16:]))
    result = kerode.solve(problem, "rgd", max_iter=3)
    expected = np.log1p(np.exp(-y[16:] * result.model.predict(X[16:]))).sum() / 8
    assert result.history[result.model_iter].validation_loss == pytest.approx(expected)


def test_bad_losses_and_labels_are_refused():
    class Summed(Poisson):
        def value(self, f, y):
            return super().value(f, y).sum()

    with pytest.raises(
        ValueError, match=r"Summed\.value must return a number for each"
    ):
        make("rgd", Summed(), NOISY)
    with pytest.raises(ValueError, match=r"pass 2 \* y - 1"):
        make("pgd", losses.Logistic(), X[:, 0] > 0)
    with pytest.raises(TypeError, match="loss must be a loss"):
        make("pgd", "logistic", NOISY)
    with pytest.raises(ValueError, match="delta"):
        losses.Huber(0)
