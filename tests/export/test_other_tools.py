"""The estimator inside OpenMDAO, scipy.optimize and sklearn.inspection."""

import numpy as np
import openmdao.api as om
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import optimize
from sklearn import inspection

import kerode
from kerode.openmdao import KerODESurrogate

X = kerode.datasets.halton(40, 2)
COST = (X[:, 0] - 0.5) ** 2 + (X[:, 1] - 0.3) ** 2
BEST = [0.3, 0.1]  # Under the limit a + b ≤ 0.4.


@pytest.fixture
def problem(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return om.Problem(reports=False)


def test_openmdao_finds_a_constrained_optimum(problem):
    part = om.MetaModelUnStructuredComp(default_surrogate=KerODESurrogate(n_layers=1))
    part.add_input("a", 0.0, training_data=X[:, 0])
    part.add_input("b", 0.0, training_data=X[:, 1])
    part.add_output("cost", 0.0, training_data=COST)
    part.add_output("load", 0.0, training_data=X.sum(axis=1))
    problem.model.add_subsystem("part", part, promotes=["*"])
    for name in "ab":
        problem.model.add_design_var(name, lower=-1, upper=1)
    problem.model.add_objective("cost")
    problem.model.add_constraint("load", upper=0.4)
    problem.driver = om.ScipyOptimizeDriver(optimizer="SLSQP", disp=False)
    problem.setup()
    assert problem.run_driver().success
    np.testing.assert_allclose([problem["a"][0], problem["b"][0]], BEST, atol=2e-3)


def test_openmdao_takes_vectors_and_complex_steps(problem):
    surrogate = KerODESurrogate(n_layers=1, eval_rmse=True)
    part = om.MetaModelUnStructuredComp(vec_size=3)
    part.add_input("x", X[:3], training_data=X)
    y = np.column_stack([COST, X[:, 0]])
    part.add_output("y", np.zeros((3, 2)), training_data=y, surrogate=surrogate)
    problem.model.add_subsystem("part", part, promotes=["*"])
    problem.setup(force_alloc_complex=True)
    problem.run_model()
    np.testing.assert_allclose(problem["y"], y[:3], atol=1e-4)
    assert 0 < np.max(part._metadata("y")["rmse"]) < 1e-2
    jacobian = problem.compute_totals("y", "x")["y", "x"]
    np.testing.assert_allclose(
        jacobian[:2, :2], [2 * (X[0] - [0.5, 0.3]), [1, 0]], atol=1e-3
    )
    checked = problem.check_totals("y", "x", method="cs", out_stream=None)["y", "x"]
    np.testing.assert_allclose(checked["J_fd"], jacobian, atol=1e-9)


def test_an_untrained_surrogate_says_so():
    with pytest.raises(RuntimeError, match="not been trained"):
        KerODESurrogate().linearize(X[0])


@pytest.mark.parametrize("method", ["L-BFGS-B", "SLSQP"])
def test_scipy_minimizes_with_the_gradient(method):
    estimator = kerode.KerODERegressor(n_layers=1).fit(X, COST)
    found = optimize.minimize(
        lambda x: estimator.predict([x])[0],
        [0, 0],
        jac=lambda x: estimator.predict_gradient([x])[0],
        bounds=[(-1, 1)] * 2,
        method=method,
    )
    np.testing.assert_allclose(found.x, [0.5, 0.3], atol=2e-3)


def test_scikit_learn_inspects_it():
    frame = pd.DataFrame(kerode.datasets.halton(40, 3), columns=["a", "b", "idle"])
    y = 2 * frame.a + frame.b**2
    estimator = kerode.KerODERegressor(n_layers=1).fit(frame, y)
    a, b, idle = inspection.permutation_importance(
        estimator, frame, y, random_state=0
    ).importances_mean
    assert a > b > 0.05 > 1e-4 > abs(idle)
    found = inspection.partial_dependence(estimator, frame, ["a"], kind="both")
    expected = 2 * found.grid_values[0] + np.mean(frame.b**2)
    np.testing.assert_allclose(found.average[0], expected, atol=1e-3)
    display = inspection.PartialDependenceDisplay.from_estimator(
        estimator, frame, [("a", "b")], grid_resolution=4, ax=Figure().subplots()
    )
    assert display.axes_[0, 0].get_xlabel() == "a"
