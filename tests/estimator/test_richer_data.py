"""Gradients, coarse runs, categories and uneven noise."""

import warnings

import numpy as np
import pandas as pd
import pytest

import kerode
from kerode import KerODERegressor, datasets

WAVE = datasets.FRONTS["wave"].function
NEW = np.random.default_rng(0).uniform(-1, 1, (1000, 2))


def slopes(function, x, h=1e-6):
    steps = h * np.eye(x.shape[1])
    return np.transpose([(function(x + e) - function(x - e)) / (2 * h) for e in steps])


def smooth(x):
    return np.sin(2 * x[:, 0]) * np.exp(x[:, 1]) + 3


def error(estimator, function, x=NEW):
    return np.sqrt(np.mean((estimator.predict(x) - function(x)) ** 2))


def reloaded(estimator, folder):
    kerode.save(estimator, folder / "m.npz")
    return kerode.load(folder / "m.npz")


@pytest.mark.slow
@pytest.mark.parametrize(("unknown", "gain"), [(0.0, 4), (0.3, 2)])
def test_gradients_cut_the_error_at_a_front(unknown, gain):
    x = datasets.halton(80, 2)
    gradients = slopes(WAVE, x)
    gradients[np.random.default_rng(0).random(x.shape) < unknown] = np.nan

    both = KerODERegressor().fit(x, WAVE(x), gradients=gradients)

    assert error(both, WAVE) < error(KerODERegressor().fit(x, WAVE(x)), WAVE) / gain
    assert np.nanmax(np.abs(both.predict_gradient(x) - gradients)) < 0.1  # Of up to 18.
    low, high = both.predict_interval(NEW)
    assert np.mean((low < WAVE(NEW)) & (WAVE(NEW) < high)) > 0.8


def test_one_layer_is_gradient_enhanced_kriging(tmp_path):
    x, new = datasets.halton(9, 1), NEW[:30, :1]
    y, gradients = np.sin(3 * x[:, 0]), 3 * np.cos(3 * x)
    options = {
        "kernel": "gaussian",
        "length_scale": 0.15,
        "ridge": 1e-12,
        "n_layers": 1,
    }
    estimator = KerODERegressor(**options).fit(x, y, gradients=gradients)

    def k(a):
        """Covariances of the values, and the slopes, at a with both at x."""
        r = (a - x.T) / 0.15
        g = np.exp(-(r**2) / 2)
        return np.block([[g, g * r / 0.15], [-g * r / 0.15, g * (1 - r**2) / 0.15**2]])

    inverse, cross, ones = np.linalg.inv(k(x)), k(new)[:30], np.repeat([1.0, 0], 9)
    seen = np.r_[y, gradients[:, 0]]
    level = ones @ inverse @ seen / (ones @ inverse @ ones)
    (predictor,) = reloaded(estimator, tmp_path)._predictors
    expected = level + cross @ inverse @ (seen - level * ones)
    np.testing.assert_allclose(predictor.mean(new), expected, atol=1e-4)
    own = predictor.inner.std(new) ** 2 / (1 - np.sum(cross @ inverse * cross, axis=1))
    np.testing.assert_allclose(np.quantile(own, [0.2, 0.8]), np.median(own), rtol=0.01)
    np.testing.assert_allclose(
        predictor.std_gradient(new), slopes(predictor.std, new, 1e-5), atol=1e-4
    )


def test_noisy_gradients_get_a_noise_level_of_their_own():
    x = datasets.halton(25, 2)
    noisy = slopes(smooth, x) + 0.3 * np.random.default_rng(0).normal(size=x.shape)

    both = KerODERegressor().fit(x, smooth(x), gradients=noisy)

    assert error(both, smooth) <= 1.05 * error(
        KerODERegressor().fit(x, smooth(x)), smooth
    )


def test_beyond_the_budget_each_row_gives_its_best_directions(monkeypatch):
    def bowl(x):
        return np.sin(x @ np.linspace(0, 1, 8)) + (x @ np.linspace(1, -1, 8)) ** 2 / 4

    x, new = np.split(np.random.default_rng(0).uniform(-1, 1, (530, 8)), [30])
    policy = kerode.tuning.Policy(max_pairs=60)
    monkeypatch.setattr(kerode.estimators.regressor, "Policy", lambda: policy)

    both = KerODERegressor().fit(x, bowl(x), gradients=slopes(bowl, x))

    assert both.tuning_[0]["n_landmarks"] == 150
    assert (
        error(both, bowl, new) < error(KerODERegressor().fit(x, bowl(x)), bowl, new) / 4
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spoil", "culprit"),
    [
        (lambda g: g * [1, -1], "alpha"),
        (lambda g: g * [180 / np.pi, 1], "mach"),
        (lambda g: g * [1, 0.5], "alpha"),
        (lambda g: g[:, ::-1], "mach"),
    ],
    ids=["sign", "degrees", "half", "order"],
)
def test_gradients_that_contradict_the_values_are_named_and_left_out(spoil, culprit):
    x = datasets.halton(40, 2)
    table, new = (pd.DataFrame(a, columns=["mach", "alpha"]) for a in (x, NEW))

    with pytest.warns(UserWarning, match="contradict") as caught:
        estimator = KerODERegressor().fit(
            table, smooth(x), gradients=spoil(slopes(smooth, x))
        )

    assert any(f"'{culprit}' contradict" in str(w.message) for w in caught)
    assert np.std(estimator.predict(new) - smooth(NEW)) < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ring", "wave", "kink", "layer", "franke"])
@pytest.mark.parametrize("n", [15, 30, 60, 120])
def test_true_gradients_raise_no_alarm(name, n):
    x, function = datasets.halton(n, 2), datasets.FRONTS[name].function

    with warnings.catch_warnings(action="error"):
        KerODERegressor(n_layers=1, length_scale=0.3, kernel="gaussian").fit(
            x, function(x), gradients=slopes(function, x)
        )


def two_levels(coarse, n_fine=25, n_coarse=120):
    fine, rough = np.split(datasets.halton(n_fine + n_coarse, 2), [n_fine])
    y = np.r_[WAVE(fine), coarse(rough)]
    return np.r_[fine, rough], y, np.repeat([64, 16], [n_fine, n_coarse])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("coarse", "gain"),
    [
        (lambda x: 50 - 7 * WAVE(x) + 2 * x[:, 0], 3),
        (lambda x: WAVE(x + 0.08), 3),
        (lambda x: np.sin(7 * x[:, 0] + 1) * np.cos(5 * x[:, 1]), 1 / 1.2),
    ],
    ids=["in other units", "misplaced", "unrelated"],
)
def test_coarse_runs_help_unless_they_are_unrelated(coarse, gain, tmp_path):
    x, y, level = two_levels(coarse)

    both = reloaded(KerODERegressor().fit(x, y, fidelity=level), tmp_path)

    assert gain * error(both, WAVE) < error(KerODERegressor().fit(x[:25], y[:25]), WAVE)
    assert both.fidelities_ == [16, 64]
    np.testing.assert_allclose(
        both.inverse_transform(both.transform(NEW[:50])), NEW[:50], atol=1e-5
    )


@pytest.mark.slow
def test_three_ordered_levels_with_gradients():
    x = datasets.halton(90, 2)
    shift = np.repeat([0.0, 0.04, 0.1], [10, 25, 55])
    names = np.repeat(["fine", "medium", "coarse"], [10, 25, 55])
    level = pd.Categorical(names, ["coarse", "medium", "fine"], ordered=True)

    def runs(points):
        return smooth(points + shift[:, None])

    estimator = KerODERegressor().fit(
        x, runs(x), fidelity=level, gradients=slopes(runs, x)
    )

    assert error(estimator, smooth) < 0.005
    across = estimator._predictors[0].across_fidelities()
    np.testing.assert_array_equal(
        across.mean(np.c_[x, 0 * shift]), estimator.predict(x)
    )


def variants(n):
    rng = np.random.default_rng(n)
    x, kind = rng.uniform(-1, 1, n), rng.integers(4, size=n)
    y = np.tanh(5 * (x - np.array([0.3, -0.4, 0, 0.5])[kind]))
    names = np.array(["steel", "=cmd", "Ti", "Al"])[kind]
    return pd.DataFrame({"material": names, "load": x}), y, kind


@pytest.mark.parametrize("dtype", ["category", object, "string"])
def test_levels_are_placed_by_the_fit(dtype, tmp_path):
    (table, y, _), (new, truth, _) = variants(60), variants(500)

    fitted = KerODERegressor().fit(table.astype({"material": dtype}), y)

    estimator = reloaded(fitted, tmp_path)
    assert estimator.categories_ == {0: ["=cmd", "Al", "Ti", "steel"]}
    assert np.std(estimator.predict(new) - truth) < 0.03
    moved = [new.assign(load=new.load + h) for h in (1e-3, -1e-3)]
    slope = np.subtract(*map(estimator.predict, moved)) / 2e-3
    np.testing.assert_allclose(
        estimator.predict_gradient(new).T, [0 * slope, slope], atol=0.02
    )
    _, covariance = estimator.predict(new[:9], return_cov=True)
    np.testing.assert_allclose(
        covariance.diagonal(), fitted.predict(new[:9], True)[1] ** 2
    )


@pytest.mark.parametrize(
    ("level", "fault"), [("Cu", "unseen level 'Cu'"), (None, "no level")]
)
def test_an_unseen_level_is_refused_by_name(level, fault):
    table, y, _ = variants(30)
    estimator = KerODERegressor(n_layers=1).fit(table, y)
    table.loc[4, "material"] = level

    with pytest.raises(ValueError, match=rf"'material' has.* {fault} in row 4.*'Ti'"):
        estimator.predict(table)


def test_text_that_is_no_category_is_refused():
    table, y, _ = variants(30)
    numbers = table.load.astype(object).where(table.index != 3, "n/a")

    with pytest.raises(ValueError, match=r"'load' holds numbers.*'n/a'"):
        KerODERegressor().fit(table.assign(load=numbers), y)
    with pytest.raises(ValueError, match="'material' has 30 levels"):
        KerODERegressor().fit(table.assign(material=[f"run{i}" for i in range(30)]), y)


def test_a_warm_start_retunes_for_a_new_level():
    table, y, kind = variants(60)
    warm = KerODERegressor(warm_start=True).fit(table[kind != 2], y[kind != 2])

    cold = KerODERegressor().fit(table, y)

    np.testing.assert_array_equal(
        warm.fit(table, y).predict(table), cold.predict(table)
    )
    assert warm.fit(table, y).n_iter_ < cold.n_iter_ / 3


@pytest.mark.slow
@pytest.mark.parametrize("how", ["varying", "stated", "varying in the logarithm"])
def test_intervals_hold_where_it_is_quiet_and_where_it_is_loud(how, tmp_path):
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, (4250, 2))
    stds = 0.05 + 0.45 * (1 + np.tanh(6 * x[:, 0])) / 2
    y = np.sin(3 * x[:, 0]) + x[:, 1] + stds * rng.normal(size=len(x))
    options = {"noise": stds[:250] if how == "stated" else "varying"}
    if how.endswith("logarithm"):
        y, options["target_transform"] = np.exp(y), "log"

    estimator = reloaded(KerODERegressor(**options).fit(x[:250], y[:250]), tmp_path)

    low, high = estimator.predict_interval(x[250:])
    inside = (low < y[250:]) & (y[250:] < high)
    assert 0.83 < inside[x[250:, 0] < -0.3].mean() < 0.97
    assert 0.83 < inside[x[250:, 0] > 0.3].mean() < 0.97
    np.testing.assert_allclose(
        estimator.predict_std_gradient(x[:9]),
        slopes(lambda points: estimator.predict(points, True)[1], x[:9], 1e-4),
        atol=1e-4,
    )


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, {"gradients": np.ones((2, 40))}, r"gradients must have shape \(40, 2\)"),
        ({}, {"gradients": np.full((40, 2), np.inf)}, "gradients are infinite"),
        ({"n_landmarks": 9}, {"gradients": np.full((40, 2), np.nan)}, "every row"),
        ({"solver": "rgd"}, {"gradients": np.full((40, 2), np.nan)}, "gauss-newton"),
        ({}, {"fidelity": np.arange(40)}, "at most 10 levels"),
        ({}, {"fidelity": ["fine"] * 40}, "fidelity must be"),
        ({}, {"fidelity": [1] + [0] * 39, "sample_weight": [0] + [1] * 39}, "highest"),
        ({"noise": [0.1, 0.2]}, {}, "each of the 40 rows"),
        ({"noise": [0.1] * 39 + [-1]}, {}, "row 39"),
    ],
)
def test_what_cannot_be_used_is_refused(step, options, arguments, message):
    with pytest.raises(ValueError, match=message):
        KerODERegressor(**options).fit(step.x, step.y, **arguments)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "n"), [("wave", 80), ("step2", 30)])
def test_rough_gradients_do_not_spoil_a_good_warp(name, n):
    function, x = datasets.FRONTS[name].function, datasets.halton(n, 2)
    exact = slopes(function, x)
    rough = exact + 0.1 * exact.std() * np.random.default_rng(0).normal(size=x.shape)

    both, alone = (
        KerODERegressor().fit(x, function(x), gradients=g) for g in (rough, None)
    )

    # Each has been 1.6 times as large; instruction sets take slightly other paths.
    new = np.random.default_rng(0).uniform(-1, 1, (2000, 2))
    assert error(both, function, new) < 1.35 * error(alone, function, new)
