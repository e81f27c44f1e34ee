"""``analysis.calibrate`` beside posteriors that are found by other means."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import softmax

import kerode
from kerode.analysis import calibrate

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

BOX = {"a": (0, 1), "b": (0, 1)}
GRID = (np.arange(400) + 0.5) / 400
QUICK = {"n_samples": 1000}


def assert_matches(samples, mean, std):
    """250 independent samples err by 0.06 stds in a mean, and by 4.5% in a std."""
    np.testing.assert_allclose((samples.mean() - mean) / std, 0, atol=0.25)
    np.testing.assert_allclose(samples.std() / std, 1, atol=0.18)


def moments(log_density):
    weights = softmax(log_density)
    return weights @ GRID, np.sqrt(weights @ (GRID - weights @ GRID) ** 2)


def test_experiments_and_correlated_priors_give_the_closed_form(spring):
    loads, sag, stds = np.array([0.2, 0.9, 0.9]), [0.5, 0.8, 0.85], [0.02, 0.03, 0.06]
    measured = {"load": loads, "sag": sag, "strain": [-5, np.nan, np.nan]}
    priors = dict.fromkeys("ab", stats.norm(0.5, 0.05))
    found = calibrate(
        spring,
        measured,
        priors,
        {"sag": stds, "strain": 8},
        correlation={("a", "b"): 0.6},
        **QUICK,
    )
    rows = np.vstack([np.c_[np.ones(3), loads], [100, -100]]) / np.c_[[*stds, 8]]
    prior = np.linalg.inv(0.05**2 * np.array([[1, 0.6], [0.6, 1]]))
    covariance = np.linalg.inv(prior + rows.T @ rows)
    mean = covariance @ (
        prior @ [0.5, 0.5] + rows.T @ np.divide([*sag, -5], [*stds, 8])
    )
    assert list(found.samples) == ["a", "b"]
    assert_matches(found.samples, mean, np.sqrt(covariance.diagonal()))
    np.testing.assert_allclose([*found.best.values()], mean, atol=1e-3)
    np.testing.assert_allclose(
        found.fit["best"]["sag"], mean[0] + mean[1] * loads, atol=2e-3
    )
    assert (found.converged, found.presses, found.explains) == (True, False, True)


def test_each_outputs_noise_is_estimated_from_repeats(spring):
    values = np.random.default_rng(0).normal([0.7, 20], [0.1, 0.5], (400, 2))
    found = calibrate(spring, values, BOX | {"load": 0.5}, **QUICK)
    stds, inverse = values.std(axis=0), np.linalg.inv([[1, 0.5], [100, -100]])
    np.testing.assert_allclose([*found.noise.values()], stds, rtol=0.03)
    widths = np.linalg.norm(inverse * stds / 20, axis=1)
    assert_matches(found.samples, inverse @ values.mean(axis=0), widths)


def test_the_doubt_is_shared_by_experiments_near_each_other(design):
    x = design(7, "a", "load")
    model = kerode.KerODERegressor(n_layers=1, noise=0).fit(
        x, 3 * x.a + np.sin(3 * x.load)
    )
    loads = np.linspace(0.4, 0.5, 9)
    values = 1.4 + np.sin(3 * loads)
    found = calibrate(
        model, values, {"a": (0.2, 0.8)}, 0.01, known={"load": loads}, **QUICK
    )

    def log_density(a):
        rows = pd.DataFrame({"a": a, "load": loads})
        mean, doubt = model.predict(rows, return_cov=True, include_noise=False)
        return stats.multivariate_normal(mean, doubt + 1e-4 * np.eye(9)).logpdf(values)

    mean, std = moments([log_density(a) if 0.2 < a < 0.8 else -np.inf for a in GRID])
    assert std > 5 * 0.01 / 9  # What the noise alone would leave.
    assert_matches(found.samples, mean, std)


def test_two_solutions_have_the_weights_of_their_slopes(design):
    x = design(25, "a")
    model = kerode.KerODERegressor(n_layers=1).fit(
        x, (x.a * np.exp(-4 * x.a)).rename("y")
    )
    found = calibrate(model, {"y": 0.05}, {"a": (0, 1)}, 0.001)
    roots = found.modes["a"].to_numpy()
    np.testing.assert_allclose(roots * np.exp(-4 * roots), 0.05, atol=5e-4)
    odds = 1 / abs((1 - 4 * roots) * np.exp(-4 * roots))
    np.testing.assert_allclose(found.modes["share"], odds / odds.sum(), atol=0.04)
    assert "2 separate solutions" in str(found)


def test_logarithms_levels_and_whole_numbers(design):
    x = design(45, "k", "ribs").assign(metal=["tin", "zinc", "lead"] * 15)
    x = x.assign(k=10 ** (3 * x.k), ribs=np.floor(1 + 4 * x.ribs))
    factor = x.metal.map({"tin": 1, "zinc": 3, "lead": 9})
    y = pd.DataFrame({"life": x.k * factor, "mass": x.ribs + factor / 2})
    model = kerode.KerODERegressor(n_layers=1, target_transform="log").fit(x, y)
    priors = {"k": (1, 1000, "log"), "ribs": (1, 4, "int")}
    measured = {"metal": ["tin", "lead"], "life": [20, 180], "mass": [2.5, np.nan]}
    found = calibrate(model, measured, priors, "10%", **QUICK)
    assert found.best == {"k": pytest.approx(20, 0.02), "ribs": 2}
    assert_matches(found.samples["k"], 20, 20 * 0.1 / 2**0.5)

    priors["metal"] = {"tin": 0.2, "zinc": 0.8}
    summary = calibrate(model, {"life": 60}, priors, "5%", **QUICK).summary()
    shares = summary["mean"][["metal=tin", "metal=zinc", "metal=lead"]]
    np.testing.assert_allclose(shares, [0.2, 0.8, 0], atol=0.1)


@pytest.mark.slow
def test_a_value_within_a_jump_is_not_explained(design):
    x = design(24, "a")
    model = kerode.KerODERegressor().fit(x, x.a + 5 * (x.a > 0.5), regime=x.a > 0.5)
    # The gate is in doubt here, and the mean of its two sides is far from either.
    assert calibrate(model, 5.52, {"a": (0, 1)}, 0.002, **QUICK).best[
        "a"
    ] == pytest.approx(0.52, abs=0.005)
    with pytest.warns(UserWarning, match="No inputs can explain|presses"):
        assert not calibrate(model, 3, {"a": (0, 1)}, 0.002, **QUICK).explains


@pytest.mark.slow
def test_a_solution_where_the_simulator_crashes_is_dropped(design):
    x = design(60, "a")
    y = np.sin(9 * x.a).where(abs(x.a - 0.35) > 0.12)
    found = calibrate(
        kerode.KerODERegressor(n_layers=1).fit(x, y), 0, {"a": (0.1, 0.9)}, 0.02
    )
    assert np.mean(abs(found.samples["a"] - 2 * np.pi / 9) < 0.02) > 0.9


@pytest.mark.parametrize("n_points", [6, 60], ids=["dense", "by Woodbury"])
def test_a_curve_counts_the_fields_covariance(decay, n_points):
    t = np.linspace(0.02, 0.9, n_points)
    values = 0.6 * np.exp(-1.8 * t)
    found = calibrate(
        decay, values, {"k": 0.6, "rate": (0, 1)}, 0.01, coordinates=t, **QUICK
    )
    rows = pd.DataFrame({"k": 0.6, "rate": found.samples["rate"][:20]})
    means, doubts = decay.predict(rows, coordinates=t, return_cov=True)
    logs = [
        stats.multivariate_normal(mean, doubt + 1e-4 * np.eye(n_points)).logpdf(values)
        for mean, doubt in zip(means, doubts, strict=True)
    ]
    assert np.ptp(found.log_likelihood[:20] - logs) < 1e-6 < np.ptp(logs)
    assert found.best["rate"] == pytest.approx(0.4, abs=0.01)


def test_curves_on_their_own_points_with_their_own_inputs(decay):
    k, times = [0.3, 0.8], [np.linspace(0, 1, 30), np.linspace(0.1, 0.5, 50)]
    rng = np.random.default_rng(0)
    values = [
        rng.normal(a * np.exp(-2 * t), 0.02) for a, t in zip(k, times, strict=True)
    ]
    values[0][3] = np.nan
    found = calibrate(
        decay, values, {"rate": (0, 1)}, known={"k": k}, coordinates=times, **QUICK
    )
    squares = sum(
        np.nansum((a * np.exp(-(1 + 2 * GRID[:, None]) * t) - v) ** 2, axis=1)
        for a, t, v in zip(k, times, values, strict=True)
    )
    assert_matches(found.samples, *moments(-79 / 2 * np.log(squares)))
    assert found.noise["field"] == pytest.approx(np.sqrt(squares.min() / 78), 0.05)


@pytest.mark.slow
def test_a_curve_lasts_at_least_as_long_as_it_was_measured(design):
    x = design(10, "life")
    times = [np.linspace(0, 1 + life, 20) for life in x.life]
    field = kerode.FieldRegressor().fit(
        x, [1 + 0.01 * t for t in times], coordinates=times
    )
    found = calibrate(
        field, [1, 1.016], {"life": (0, 1)}, 0.1, coordinates=[0, 1.6], **QUICK
    )
    assert found.samples["life"].quantile(0.02) == pytest.approx(0.6, abs=0.04)
