"""Designs and responses that engineers really bring."""

import warnings
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import qmc

import kerode
from kerode import KerODERegressor, datasets
from kerode.validation.peers import Boosting


def error(estimator, x, truth):
    return np.sqrt(np.mean((estimator.predict(x) - truth) ** 2)) / truth.std()


def coverage(estimator, x, observed):
    low, high = estimator.predict_interval(x, 0.9)
    return np.mean((low <= observed) & (observed <= high))


@pytest.mark.parametrize("n", [60, 70, 85])
def test_an_oscillation_on_an_even_grid_is_not_taken_for_noise(n):
    x, new = np.linspace(0, 100, n)[:, None], np.linspace(0, 100, 1001)[:, None]

    estimator = KerODERegressor().fit(x, x[:, 0] * np.sin(x[:, 0]))

    assert error(estimator, new, new[:, 0] * np.sin(new[:, 0])) < 0.01


@pytest.mark.parametrize("decades", [(-3, 3), (2, 9)])
def test_log_spaced_inputs_do_as_well_as_their_logarithms(decades):
    logs = np.mean(decades) + np.ptp(decades) / 2 * datasets.halton(560, 2)
    y = np.sin(logs[:, 0]) + 0.3 * logs[:, 1] ** 2

    raw, logged = (
        error(KerODERegressor().fit(x[:60], y[:60]), x[60:], y[60:])
        for x in (10**logs, logs)
    )

    assert raw < 2 * logged < 1e-3


@pytest.mark.parametrize(
    "copied",
    [
        lambda a: a.round(4),
        lambda a: a.round(2),
        lambda a: a.astype(np.float32),
        lambda a: np.char.mod("%.4g", a).astype(float),
    ],
    ids=["4 decimals", "2 decimals", "float32", "4 digits"],
)
def test_rounded_copies_change_nothing(copied):
    x, y, x_test, _ = datasets.load_front("wave", n_train=150)
    y += 0.1 * np.random.default_rng(0).normal(size=150)
    options = {"n_layers": 1, "kernel": "gaussian"}

    alone = KerODERegressor(**options).fit(x, y)
    both = KerODERegressor(**options).fit(np.r_[x, copied(x)], np.r_[y, copied(y)])

    np.testing.assert_array_equal(both.predict(x_test), alone.predict(x_test))


def noisy_coverages(function, n, d, noise):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = rng.uniform(-1, 1, (n + 500, d))
        y = function(x) + noise * rng.normal(size=len(x))
        yield coverage(KerODERegressor().fit(x[:n], y[:n]), x[n:], y[n:])


@pytest.mark.slow
def test_intervals_hold_with_more_columns_than_rows():
    found = [*noisy_coverages(lambda x: x[:, 0] + np.sin(2 * x[:, 1]), 30, 50, 0.3)]

    assert 0.8 < np.mean(found) < 0.98
    assert min(found) > 0.65


def test_intervals_hold_on_a_packet_that_few_rows_sample():
    def packet(x):
        return np.sin(10 * x[:, 0]) * np.exp(-4.8 * x[:, 0] ** 2)

    found = [*noisy_coverages(packet, 20, 1, 0.1)]

    assert 0.85 < np.mean(found) < 0.98
    assert min(found) > 0.75


def boxes(x):
    inside = (np.abs(x - [0.2, -0.1, 0.3]) < [0.5, 0.4, 0.6]).all(axis=1)
    return inside + 2.0 * ((x[:, 0] < -0.4) & (x[:, 1] > 0.2)) + 0.3 * x[:, 2]


def stairs(x):
    return np.floor(2 * x[:, 0]) + 0.5 * (x[:, 1] > 0.3)


def disc(x):
    return 1.0 * (np.linalg.norm(x[:, :2], axis=1) < 0.7)


@pytest.mark.slow
@pytest.mark.parametrize(("function", "n"), [(boxes, 600), (stairs, 200), (disc, 200)])
def test_true_jumps_are_fitted_as_well_as_by_boosted_trees(function, n):
    x, new = np.split(np.random.default_rng(1).uniform(-1, 1, (n + 20_000, 3)), [n])

    ours, trees = (m.fit(x, function(x)) for m in (KerODERegressor(), Boosting()))

    assert error(ours, new, function(new)) < error(trees, new, function(new))
    assert coverage(ours, new, function(new)) > 0.8


RAMPED = Path(__file__).parents[1] / "files" / "v2-ramps.npz"


def test_a_saved_map_with_ramps_inverts_and_has_the_right_gradient():
    x, saved = datasets.halton(100, 2), kerode.load(RAMPED).tuning_[0]
    estimator = KerODERegressor(**saved | {"ridge": 1e-7}).fit(x, stairs(x))
    inputs = estimator.tuning_[0]["input_map"]
    on_ramps = np.full((len(inputs.ramps), 2), 0.5)
    for point, (j, start, end, _) in zip(on_ramps, inputs.ramps, strict=True):
        point[j] = inputs.shift[j] + inputs.scale[j] * (start + end) / 2
    points = np.vstack([on_ramps, x[:5] + 0.04])

    slopes = [
        (estimator.predict(points + h) - estimator.predict(points - h)) / 2e-5
        for h in 1e-5 * np.eye(2)
    ]

    assert len(inputs.ramps) == 2
    np.testing.assert_allclose(
        estimator.predict_gradient(points), np.transpose(slopes), rtol=1e-3, atol=1e-3
    )
    np.testing.assert_allclose(inputs.invert(inputs(points)), points, atol=1e-8)


def interacting(x):
    return x[:, 0] + np.sin(x[:, 1]) + 1.5 * x[:, 0] * x[:, 1] + np.cos(3 * x[:, 2])


def one_at_a_time():
    return np.kron(np.eye(3), np.linspace(-1, 1, 11)[:, None])


def grid(*levels):
    axes = np.meshgrid(*(np.linspace(-1, 1, n) for n in levels))
    return np.column_stack([axis.ravel() for axis in axes])


def optimisers_history():
    runs = [*qmc.Halton(3, seed=0).random(6) * 2 - 1]

    def objective(point):
        runs.append(point.copy())
        return interacting(point[None])[0] + 3 * point @ point

    minimize(objective, runs[0], method="Nelder-Mead", options={"maxfev": 70})
    return np.array(runs)


def along_a_line():
    return np.outer(np.linspace(-1, 1, 25), [1.0, 0.8, -1.0])


@pytest.mark.parametrize(
    "design",
    [
        one_at_a_time,
        lambda: grid(12, 4, 2),
        lambda: grid(3, 3, 3),
        lambda: grid(2, 2, 2),
        optimisers_history,
        along_a_line,
    ],
    ids=["one at a time", "two levels", "3³", "2³", "history", "line"],
)
def test_what_a_design_cannot_show_is_not_claimed(design):
    x, new = design(), datasets.halton(1000, 3)

    estimator = KerODERegressor().fit(x, interacting(x))

    assert coverage(estimator, new, interacting(new)) > 0.75


def test_the_doubt_between_levels_is_a_covariance_and_is_saved(tmp_path):
    x, new = grid(8, 3, 2), datasets.halton(12, 3) + 0.01
    kerode.save(KerODERegressor(ridge=1e-4).fit(x, interacting(x)), tmp_path / "m.npz")
    (predictor,) = kerode.load(tmp_path / "m.npz")._predictors

    slopes = [
        (predictor.std(new + h) - predictor.std(new - h)) / 2e-5
        for h in 1e-5 * np.eye(3)
    ]

    assert predictor.std(x).max() < 0.1 < predictor.std(new).min()
    np.testing.assert_allclose(predictor.std_gradient(new).T, slopes, atol=1e-5)
    np.testing.assert_allclose(
        predictor.covariance(new, new).diagonal(), predictor.std(new) ** 2
    )


def test_an_even_design_gets_no_needless_doubt():
    x, new = grid(7, 7, 7), datasets.halton(1000, 3)

    estimator = KerODERegressor(n_layers=1).fit(x, interacting(x))

    low, high = estimator.predict_interval(new)
    assert np.median(high - low) < 0.05
    assert coverage(estimator, new, interacting(new)) > 0.8


@pytest.mark.parametrize(("level", "code"), [(1, -9999), (1, 1e30), (300, -999)])
def test_codes_for_a_failed_run_are_left_out(step, level, code):
    y = level * (1 + 0.2 * step.y)
    y[[3, 17]] = code

    with pytest.warns(UserWarning, match="rows 3, 17, which marks a failed"):
        KerODERegressor(n_layers=1).fit(step.x, y)


@pytest.mark.parametrize("power", [1, 6])
def test_a_long_tail_is_no_such_code(step, power):
    with warnings.catch_warnings(action="error"):
        KerODERegressor(n_layers=1).fit(step.x, np.exp(power * step.x.sum(axis=1)))


@pytest.mark.slow
def test_two_more_rows_never_double_the_error():
    x, y, x_test, y_test = datasets.load_front("kink", n_train=80, n_test=1000)

    errors = np.array(
        [
            error(KerODERegressor().fit(x[:n], y[:n]), x_test, y_test)
            for n in range(40, 81, 2)
        ]
    )

    assert (errors[1:] < 2 * errors[:-1]).all()
