"""When the regressor splits a response, and where."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import qmc

import kerode
from kerode import KerODERegressor, datasets

X3 = qmc.Sobol(3, rng=0).random(128)
NEW3 = np.random.default_rng(0).random((3000, 3))


def n_regimes(estimator):
    return [tuning["n_regimes"] for tuning in estimator.tuning_]


def rmse(estimator, x, y):
    return np.sqrt(np.mean((estimator.predict(x) - y) ** 2))


def test_a_jump_is_found_and_each_side_is_fitted_closely(split, shock):
    is_clear = np.abs(shock.distance(shock.new)) > 0.15
    x, whole = shock.new[is_clear], KerODERegressor(n_regimes=1)

    whole.fit(shock.x, shock.y(shock.x))

    assert n_regimes(split) + n_regimes(whole) == [2, 1]
    assert (split.predict_regime(shock.x) == (shock.distance(shock.x) < 0)).all()
    assert np.median(np.abs(split.predict(x) - shock.y(x))) < 1e-3
    assert not whole.predict_regime(x).any()


def test_three_regimes_whose_values_overlap():
    def regime(x):
        return np.where(x[:, 0] + 0.3 * x[:, 2] > 0.8, 2, x[:, 1] > 0.3 + 0.4 * x[:, 0])

    def y(x):
        return 2 * x[:, 2] + np.choose(regime(x), [x[:, 0], 1.5 + x[:, 1] ** 2, -1])

    estimator = KerODERegressor().fit(X3, y(X3))

    table = pd.crosstab(estimator.predict_regime(NEW3), regime(NEW3))
    assert table.shape == (3, 3)
    assert table.max(axis=1).sum() > 0.95 * len(NEW3)


def test_a_jump_is_found_under_noise(shock):
    noise = np.random.default_rng(0).normal(0, 0.03, len(shock.x))

    estimator = KerODERegressor().fit(shock.x, shock.y(shock.x) + noise)

    assert n_regimes(estimator) == [2]
    assert 0.015 < estimator.noise_std_ < 0.06


def test_a_boundary_that_ends():
    def y(x):
        return (
            x[:, 1]
            + np.sign(x[:, 1] - 0.3 - x[:, 0] ** 2) * (0.6 - x[:, 0]).clip(0) ** 0.5
        )

    x, new = X3[:, :2], NEW3[:, :2]
    estimator = KerODERegressor().fit(x, y(x))

    beyond = new[new[:, 0] > 0.75]
    assert n_regimes(estimator) == [2]
    assert rmse(estimator, beyond, y(beyond)) < 0.03


@pytest.mark.slow
@pytest.mark.parametrize(
    "y",
    [
        np.sin(3 * X3).sum(axis=1),
        np.abs(X3[:, 0] - X3[:, 1]),
        np.tanh(10 * (X3[:, 0] - X3[:, 1] ** 2)),
        np.exp(8 * X3[:, 0] * X3[:, 1]),
        np.random.default_rng(0).standard_t(2, 128),
        np.random.default_rng(0).integers(3, size=128),
        np.round(2 * X3[:, 0] + np.random.default_rng(0).normal(0, 0.3, 128)),
        X3[:, 0] + 5.0 * (np.arange(128) == 7),
    ],
    ids=[
        "smooth",
        "kink",
        "front",
        "steep",
        "heavy noise",
        "dice",
        "grades",
        "outlier",
    ],
)
def test_no_jump_no_split(y):
    assert n_regimes(KerODERegressor(failure_codes=()).fit(X3, y)) == [1]


@pytest.mark.slow
@pytest.mark.parametrize("n_levels", [2, 3, 5])
def test_the_levels_of_a_grid_are_no_regimes_but_a_jump_across_it_is(n_levels):
    def grid(*sizes):
        axes = np.meshgrid(*(np.linspace(1, 2, size) for size in sizes))
        return np.stack(axes, axis=-1).reshape(-1, len(sizes))

    x, square = grid(n_levels, 6, 4), grid(8, 8)
    smooth = np.column_stack(
        [x[:, 0] ** 2, np.exp(3 * x[:, 0]) + x[:, 0] * np.sin(3 * x[:, 1])]
    )
    jump = square[:, 0] ** 2 + 3 * (square.sum(axis=1) > 3.05)

    assert n_regimes(KerODERegressor().fit(x, smooth)) == [1, 1]
    assert n_regimes(KerODERegressor().fit(square, jump)) == [2]


@pytest.mark.slow
def test_a_front_that_a_warp_can_place_is_left_to_it():
    x, y, new, truth = datasets.load_front("oblique5", n_train=100)

    whole, split = (KerODERegressor(n_regimes=n).fit(x, y) for n in ("auto", 2))

    assert n_regimes(whole) == [1]
    assert 10 * rmse(whole, new, truth) < rmse(split, new, truth)


def test_named_regimes_may_differ_by_a_kink_and_some_may_be_unknown():
    def y(x):
        return np.maximum(np.sin(2 * x[:, 0]), x[:, 1] + 0.3 * x[:, 2])

    truth = np.where(y(X3) == np.sin(2 * X3[:, 0]), "buckles", "yields")
    names = np.where(np.arange(128) % 5, truth, None)

    named = KerODERegressor().fit(X3, y(X3), regime=names)

    whole = KerODERegressor(n_regimes=1).fit(X3, y(X3), regime=names)
    assert (named.predict_regime(X3) == truth).all()
    assert rmse(named, NEW3, y(NEW3)) < rmse(whole, NEW3, y(NEW3))


def test_a_smooth_output_stays_whole_and_those_that_jump_share_a_gate(shock):
    x, y = shock.x, shock.y(shock.x)
    outputs = np.column_stack([y, np.sin(3 * x).sum(axis=1), y**2 - x[:, 0]])
    outputs[::9, 2] = np.nan

    for labels in None, shock.distance(x) > 0:
        estimator = KerODERegressor().fit(x, outputs, regime=labels)

        first, _, last = estimator.models_
        assert n_regimes(estimator) == [2, 1, 2]
        assert labels is not None or first.gate is last.gate


def test_a_number_of_regimes_is_obeyed_and_a_fixed_form_is_not_split(shock):
    kink = np.abs(shock.distance(shock.x))

    forced = KerODERegressor(n_regimes=2).fit(shock.x, kink)
    process = KerODERegressor(n_layers=1).fit(shock.x, shock.y(shock.x))

    assert n_regimes(forced) + n_regimes(process) == [2, 1]
    assert rmse(forced, shock.new, np.abs(shock.distance(shock.new))) < 0.01


def test_the_tuning_can_be_passed_back_and_the_order_of_rows_is_nothing(split, shock):
    x = shock.x[::-1]

    again = KerODERegressor(**split.tuning_[0]).fit(x, shock.y(x))

    np.testing.assert_allclose(
        again.predict(shock.new), split.predict(shock.new), atol=1e-6
    )


def test_a_warm_start_goes_on_in_each_regime(split, shock):
    x = np.vstack([shock.x, shock.new[:6]])
    warm = KerODERegressor(warm_start=True).fit(shock.x, shock.y(shock.x))

    warm.fit(x, shock.y(x))

    rows = [[side.tuned_rows for side in e.outputs_[0].sides] for e in (warm, split)]
    assert rows[0] == rows[1]
    assert rmse(warm, x[-6:], shock.y(x[-6:])) < 0.05


def test_levels_and_gradients_in_a_split_model(shock):
    metal = np.arange(64) % 3
    table = pd.DataFrame(shock.x, columns=["a", "b"]).assign(
        metal=np.array([*"pqr"])[metal]
    )
    is_above = shock.distance(shock.x) > 0
    slopes = np.column_stack([np.where(is_above, 1.0, -1.0), np.zeros((64, 2))])
    y = slopes[:, 0] * shock.x[:, 0] + 3 * is_above + 0.1 * metal

    estimator = KerODERegressor().fit(table, y, gradients=slopes)

    is_clear = np.abs(shock.distance(shock.x)) > 0.2
    assert n_regimes(estimator) == [2]
    found = estimator.predict_gradient(table[is_clear])
    assert np.median(np.abs(found - slopes[is_clear])[:, 0]) < 0.01


@pytest.mark.slow
def test_many_rows_are_all_assigned(shock):
    x = datasets.halton(1200, 2) / 2 + 0.5

    estimator = KerODERegressor().fit(x, shock.y(x))

    assert (estimator.predict_regime(x) == (shock.distance(x) < 0)).all()
    assert (
        np.mean(np.abs(estimator.predict(shock.new) - shock.y(shock.new)) > 0.5) < 0.01
    )


@pytest.mark.parametrize(
    ("options", "regime", "message"),
    [
        ({"n_regimes": 0}, None, "n_regimes"),
        ({"n_regimes": "many"}, None, "n_regimes"),
        ({}, [0, 1], "a label for each of the 128"),
        ({}, X3[:, 0], "128 different labels"),
    ],
)
def test_bad_regimes_are_refused(options, regime, message):
    with pytest.raises(ValueError, match=message):
        KerODERegressor(**options).fit(X3, X3[:, 0], regime=regime)


def test_runs_that_fail_in_a_region_are_mapped_and_those_by_chance_are_not(tmp_path):
    def diverges(x):
        return x[:, 0] + x[:, 1] ** 2 > 1.1

    by_chance = np.random.default_rng(0).random(128) < 0.12
    y = np.where(by_chance, np.nan, X3.sum(axis=1))

    unlucky = KerODERegressor(n_layers=1).fit(X3, y)
    estimator = KerODERegressor(n_layers=1).fit(X3, np.where(diverges(X3), np.nan, y))
    kerode.save(estimator, tmp_path / "model.npz")

    assert unlucky.crash_map_ is None
    assert not unlucky.failure_probability(NEW3).any()
    chances = kerode.load(tmp_path / "model.npz").failure_probability(NEW3)
    np.testing.assert_array_equal(chances, estimator.failure_probability(NEW3))
    assert np.mean((chances > 0.5) == diverges(NEW3)) > 0.93
    assert (
        chances[NEW3[:, :2].max(axis=1) < 0.4].mean() < 0.12 / 2
    )  # Chance is not counted.
