"""Joint yields, correlated inputs and robust designs, against closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import kerode
from kerode import analysis
from kerode.goals import Maximize, Minimize

NORMAL = {"a": stats.norm(), "b": stats.norm()}
BOX = dict.fromkeys("ab", (-4, 4))


@pytest.fixture(scope="module")
def model():
    x = pd.DataFrame(6 * kerode.datasets.halton(40, 2), columns=["a", "b"])
    y = pd.DataFrame({"p": x.a, "q": x.a + x.b, "cost": 2 * x.a + x.b})
    return kerode.KerODERegressor(n_layers=1).fit(x, y)


def test_the_joint_yield_is_no_product(model):
    found = analysis.compliance(model, {"p": (-3, 0), "q": (None, 1)}, NORMAL)
    joint = stats.multivariate_normal(cov=[[1, 1], [1, 2]])
    expected = joint.cdf([0, 1]) - joint.cdf([-3, 1])
    assert found.low <= found.probability <= found.high
    assert found.probability == pytest.approx(expected, abs=0.004)
    assert found.binding == "p"
    assert found.violations["q"] == pytest.approx(stats.norm.sf(0.5**0.5), abs=0.004)


@pytest.mark.slow
def test_a_rare_violation_of_either_limit_is_counted(model):
    found = analysis.compliance(model, {"p": (-4, 4.2)}, NORMAL)
    assert 1 - found.probability == pytest.approx(
        stats.norm.sf([4, 4.2]).sum(), rel=0.05
    )


def test_correlated_inputs(model):
    given = {"correlation": {("a", "b"): 0.6}, "output": "q"}
    assert analysis.distribution(model, NORMAL, **given).std == pytest.approx(
        3.2**0.5, 0.005
    )
    found = analysis.exceedance(model, 4, NORMAL, **given).probability
    assert found == pytest.approx(stats.norm.sf(4 / 3.2**0.5), rel=0.03)
    with pytest.raises(ValueError, match="no meaning for correlated"):
        analysis.sobol_indices(model, NORMAL, **given)
    with pytest.raises(ValueError, match="from -1 to 1"):
        analysis.distribution(model, NORMAL, output="q", correlation={("a", "b"): 2})


@pytest.mark.slow
@pytest.mark.parametrize("probability", [0.99, 0.9999])
def test_a_robust_design_just_reaches_its_probability(model, probability):
    goal = Minimize("cost", {"p": (0, None), "q": (1, None)})
    tolerances = {"a": 0.1, "b": stats.norm(0, 0.2)}
    found = analysis.robust_design(model, goal, BOX, tolerances, probability)

    a, b = found.inputs["a"], found.inputs["b"]
    spreads = np.array([0.1, 0.05**0.5])
    joint = stats.multivariate_normal(cov=[[1, 0.2**0.5], [0.2**0.5, 1]])

    def risk(z):  # Each margin is z of its stds.
        return stats.norm.sf(z).sum(axis=-1) - joint.cdf(-z)

    assert risk(np.array([a, a + b - 1]) / spreads) == pytest.approx(
        1 - probability, rel=0.2
    )
    z = np.stack(np.meshgrid(*[np.linspace(2.3, 4.5, 45)] * 2), -1).reshape(-1, 2)
    z = z[stats.norm.sf(z).sum(axis=1) < 1.1 * (1 - probability)]
    assert 2 * a + b == pytest.approx(1 + (z @ spreads).min(), rel=0.02)
    assert found.probability >= probability


def test_a_relative_tolerance_and_a_fixed_input(model):
    goal = Maximize("cost", {"p": (None, 2)})
    found = analysis.robust_design(model, goal, BOX | {"b": 1}, {"a": "5%"}, 0.9)
    assert found.inputs == pytest.approx(
        {"a": 2 / (1 + 0.05 * 1.2816), "b": 1}, rel=0.003
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("goal", "tolerances", "message"),
    [
        (Minimize("cost", {"p": (0, 0.1)}), {"a": 0.1}, "No design .* p binds"),
        (Minimize("cost"), {"a": 0.1}, "with constraints"),
        (Minimize("cost", {"p": (0, None)}), {"c": 0.1}, "some of the inputs"),
        (Minimize("cost", {"p": (0, None)}), {"a": stats.norm(3, 0.1)}, "around 0"),
        (Minimize("cost", {"p": (0, None)}), {"a": 9}, "within the runs"),
    ],
)
def test_what_cannot_be_designed_is_refused(model, goal, tolerances, message):
    with pytest.raises(ValueError, match=message):
        analysis.robust_design(model, goal, BOX | {"b": 0}, tolerances)


@pytest.mark.slow
def test_draws_that_crash_are_failures_and_are_reported_apart():
    x = pd.DataFrame((kerode.datasets.halton(64, 2) + 1) / 2, columns=["a", "b"])
    model = kerode.KerODERegressor(n_layers=1).fit(x, x.b.where(x.a < 0.45).rename("y"))
    inputs = {"a": (0.35, 1), "b": (0, 1)}  # 85% crash, and a fifth of the rest pass.

    found = analysis.exceedance(model, 0.8, inputs)

    assert found.failed == pytest.approx(0.85, abs=0.04)
    assert found.low < 0.85 + 0.15 / 5 < found.high
    assert analysis.compliance(model, {"y": (None, 0.8)}, inputs).probability < 0.17
    assert analysis.distribution(model, inputs).failed == pytest.approx(
        found.failed, abs=0.01
    )
    with pytest.raises(ValueError, match="crashes on 8"):
        analysis.sobol_indices(model, inputs)
