"""What the tuner promises, and the options that steer it."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.exceptions import ConvergenceWarning

import kerode
from kerode import KerODERegressor, datasets
from kerode.tuning.axes import Axes
from kerode.tuning.data import Data
from kerode.tuning.gaussian_process import Process, evaluate
from kerode.tuning.metric import Metric


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ring", "wave"])
def test_a_front_is_won_widely_with_honest_bars_and_no_fold(name, rmse):
    x, y, x_test, y_test = datasets.load_front(name)
    process = KerODERegressor(n_layers=1).fit(x, y)

    warped = KerODERegressor().fit(x, y)

    mean, std = warped.predict(x_test, return_std=True)
    assert rmse(mean, y_test) < rmse(process.predict(x_test), y_test) / 8
    assert np.mean(abs(mean - y_test) < 1.645 * std) > 0.8
    assert warped.min_determinant_ > 0
    assert warped.models_[0].min_layer_determinant(x_test).min() > 0
    np.testing.assert_allclose(
        warped.inverse_transform(warped.transform(x_test)), x_test, atol=1e-6
    )


@pytest.mark.parametrize("noise", [0.0, 0.3])
@pytest.mark.parametrize("refinement", ["plain", "mixed", "bent", "both"])
def test_the_evidence_gradient_matches_finite_differences(refinement, noise):
    rng = np.random.default_rng(1)
    x = np.repeat(rng.normal(size=(12, 3)), [1, 2, 3] * 4, axis=0)
    data = Data.merged(x, rng.normal(size=24), rng.uniform(0.5, 2, 24))
    data, metric = (
        replace(data, noise=noise),
        Metric(Axes.of(x), np.array([0, 1, -2.0])),
    )
    metric = {
        "plain": metric,
        "mixed": metric.with_mixing(0.3),
        "bent": replace(metric, bends_freely=True),
        "both": replace(metric, bends_freely=True).with_mixing(0.3),
    }[refinement]
    at = 0.3 * rng.normal(size=1 + len(metric.parameters))

    def run(values):
        moved = metric.with_parameters(values[1:])
        process = Process(kerode.Matern52(0.5), moved, np.exp(values[0]))
        return evaluate(process, data, metric.unit(data.x))

    differences = [
        (run(at + h)[0].surprise - run(at - h)[0].surprise) / 2e-4
        for h in 1e-4 * np.eye(len(at))
    ]
    np.testing.assert_allclose(run(at)[1], differences, rtol=1e-6, atol=1e-5)

    # The stored map is the searched one, up to a shift and the order of its columns.
    moved = metric.with_parameters(at[1:])
    np.testing.assert_allclose(
        pdist(moved.input_map()(data.x)),
        pdist(moved.apply(moved.unit(data.x))),
        rtol=1e-7,
    )


def test_the_tuned_values_can_be_fixed_by_hand(fitted, step, rmse):
    chosen = fitted.tuning_[0]

    again = KerODERegressor(**chosen).fit(step.x, step.y)

    assert again.tuning_[0] | {"input_map": None} == chosen | {
        "input_map": None,
        "ridge": pytest.approx(chosen["ridge"]),
    }
    assert again.n_iter_ < fitted.n_iter_ / 2
    assert rmse(again.predict(step.x_test), step.y_test) < 3 * rmse(
        fitted.predict(step.x_test), step.y_test
    )


def test_a_fold_that_the_options_force_is_reported():
    x, y, _, _ = datasets.load_front("ring", n_train=100)
    options = {
        "kernel": "gaussian",
        "length_scale": 1.0,
        "readout_scale": 0.1,
        "n_layers": 3,
    }

    with pytest.warns(ConvergenceWarning, match="folds.*n_layers"):
        estimator = KerODERegressor(**options).fit(x, y)

    assert estimator.min_determinant_ <= 0


@pytest.mark.parametrize("limit", [{"max_iter": 2}, {"max_time": 1e-6}], ids=str)
def test_a_limit_gives_one_warning_and_a_working_model(step, limit):
    with pytest.warns(ConvergenceWarning, match=next(iter(limit))) as caught:
        estimator = KerODERegressor(**limit).fit(step.x, step.y)

    assert len(caught) == 1
    assert estimator.score(step.x_test, step.y_test) > 0.8
    std = estimator.predict(step.x_test, return_std=True)[1]
    assert (np.isfinite(std) & (std >= 0)).all()


def test_a_warm_start_learns_from_new_rows_in_few_steps(rmse):
    x, y, x_test, y_test = datasets.load_front("wave", n_train=160)
    first = KerODERegressor(warm_start=True).fit(x[:110], y[:110])

    second = copy.deepcopy(first).fit(x, y)

    assert second.n_iter_ < first.n_iter_ / 2
    assert rmse(second.predict(x_test), y_test) < 0.8 * rmse(
        first.predict(x_test), y_test
    )


def test_a_warm_start_turns_a_process_into_a_warp(rmse):
    x, y, x_test, y_test = datasets.load_front("ring", n_train=62)
    estimator = KerODERegressor(warm_start=True).fit(x[:32], y[:32])
    assert estimator.tuning_[0]["n_layers"] == 1

    for n in (40, 48, 56, 62):
        estimator.fit(x[:n], y[:n])

    assert estimator.outputs_[0].tuned_rows == 32  # It never searched again.
    assert estimator.tuning_[0]["n_layers"] > 1
    assert rmse(estimator.predict(x_test), y_test) < 0.15  # A process has 0.3.


@pytest.mark.parametrize(
    "option",
    [
        {"n_layers": 1},
        {"kernel": kerode.Matern52(2.0)},
        {"length_scale": 0.3},
        {"readout_scale": 5.0},
    ],
    ids=str,
)
def test_a_warm_start_obeys_a_changed_option(fitted, step, option):
    warm = copy.deepcopy(fitted).set_params(warm_start=True, **option)
    cold = KerODERegressor(**option)

    np.testing.assert_array_equal(
        *(e.fit(step.x, step.y).predict(step.x_test) for e in (warm, cold))
    )


def test_a_warm_start_keeps_unchanged_options(step):
    options = {"length_scale": 0.7, "kernel": 2 * kerode.Gaussian(0.5), "n_layers": 3}
    estimator = KerODERegressor(warm_start=True, **options)

    first = estimator.fit(step.x[:30], step.y[:30]).n_iter_

    assert estimator.fit(step.x, step.y).n_iter_ < first / 2


@pytest.mark.parametrize("news", ["a column varies", "y spreads"])
def test_a_warm_start_retunes_when_new_rows_change_the_picture(step, news):
    x = step.x.copy()
    if news == "a column varies":
        x[:25, 0] = 0
    y = np.sin(2 * x[:, 0]) + x[:, 1]
    if news == "y spreads":
        y[25:] *= 100
    warm = KerODERegressor(n_layers=1, warm_start=True).fit(x[:25], y[:25])
    cold = KerODERegressor(n_layers=1)

    np.testing.assert_array_equal(
        *(e.fit(x, y).predict(step.x_test) for e in (warm, cold))
    )


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("solver", kerode.solvers.SOLVERS)
def test_every_solver_is_reached(step, solver, rmse):
    options = {
        "kernel": "gaussian",
        "length_scale": 0.7,
        "readout_scale": 1.0,
        "n_layers": 4,
    }
    ridge = 40.0 if solver == "msa" else 0.01  # It diverges unless γ is about 1.

    x, y = step.x[:25], step.y[:25]

    ours, tuned = (
        KerODERegressor(solver=name, ridge=ridge, **options).fit(x, y)
        for name in (solver, "gauss-newton")
    )

    mean, tuned_mean = ours.predict(step.x_test), tuned.predict(step.x_test)
    assert solver == "gauss-newton" or not np.array_equal(mean, tuned_mean)
    if kerode.solvers.SOLVERS[solver].problem_type is kerode.Problem:
        assert rmse(mean, step.y_test) < 2 * rmse(tuned_mean, step.y_test)
        with pytest.raises(ValueError, match="Riemannian"):
            ours.predict(step.x_test, return_std=True)
    else:  # They solve the same problem, if not all to the end.
        assert rmse(mean, tuned_mean) < rmse(tuned_mean, step.y_test)
        np.testing.assert_allclose(
            *(
                np.median(e.predict(step.x_test, return_std=True)[1])
                for e in (ours, tuned)
            ),
            rtol=0.5,
        )


def warp_on_landmarks(n_landmarks):
    return KerODERegressor(
        kernel="gaussian",
        length_scale=1.2,
        readout_scale=0.5,
        n_layers=8,
        n_landmarks=n_landmarks,
    )


@pytest.mark.slow
def test_landmarks_match_the_noise_and_cover(rmse):
    x, y, x_test, y_test = datasets.load_front("wave_noisy", n_train=4000)
    noisy = y_test + 0.05 * np.random.default_rng(1).normal(size=len(y_test))

    estimator = warp_on_landmarks(80).fit(x, y)

    mean, std = estimator.predict(x_test, return_std=True)
    assert estimator.tuning_[0]["n_landmarks"] == 80
    assert rmse(mean, y_test) < 0.012  # Far below the noise of 0.05.
    assert estimator.noise_std_ == pytest.approx(0.05, rel=0.05)
    assert 0.87 < np.mean(abs(mean - noisy) < 1.645 * std) < 0.93


@pytest.mark.slow
def test_many_noisy_rows_are_fitted_as_closely_as_the_noise_allows(rmse):
    x, y, x_test, y_test = datasets.load_front("wave_noisy", n_train=40_000)

    estimator = warp_on_landmarks(150).fit(x, y)

    # The error of a least-squares fit with one parameter for each landmark.
    assert rmse(estimator.predict(x_test), y_test) < 0.05 * np.sqrt(150 / len(y))


def test_nearly_all_rows_as_landmarks_give_the_exact_posterior(step):
    options = {"kernel": "gaussian", "length_scale": 1.5, "ridge": 0.01, "n_layers": 1}

    exact, sparse = (
        KerODERegressor(n_landmarks=m, **options).fit(step.x, step.y) for m in (40, 39)
    )

    (mean, std), (sparse_mean, sparse_std) = (
        e.predict(step.x_test, return_std=True) for e in (exact, sparse)
    )
    np.testing.assert_allclose(sparse_mean, mean, atol=1e-4)
    np.testing.assert_allclose(
        sparse_std / sparse.noise_std_, std / exact.noise_std_, rtol=1e-3
    )


def test_progress_goes_to_stderr(step, capsys):
    KerODERegressor(n_layers=1, progress=True).fit(step.x, step.y)

    out, err = capsys.readouterr()
    assert out == ""
    assert "Tuning" in err
