"""Runs on their own points, and curves that end at their own times."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import kerode
from kerode import FieldRegressor
from kerode.estimators.field import regressor
from kerode.estimators.field.intake import field_runs_of
from kerode.estimators.field.mesh import Mesh
from kerode.estimators.field.policy import Policy

FEW_MODES = partial(Policy, max_modes=3, settled_error=np.inf)  # And no flow.


@pytest.fixture
def few_modes(monkeypatch):
    monkeypatch.setattr(regressor, "Policy", FEW_MODES)


def rms(errors):
    return np.sqrt(np.nanmean(np.square(errors)))


def duration(x):
    return 1800 + 2000 * x[0] + 500 * x[1] ** 2


def discharge(x, t):
    """Falls to 2.5 V at its end."""
    u = np.minimum(t / duration(x), 1)
    volts = 2.5 + (1.5 + 0.2 * x[1] - 0.5 * u) * (1 - np.exp(12 * (u - 1)))
    return np.where(t <= duration(x), volts, np.nan)


def steps(rng, end, count=60):
    return end * np.r_[0, np.sort(rng.uniform(size=rng.integers(count, 2 * count))), 1]


X = kerode.datasets.halton(20, 2) / 2 + 0.5
NEW = np.random.default_rng(1).uniform(0.1, 0.9, (12, 2))
GRID = np.linspace(0, 4400, 150)
TRUTH = np.array([discharge(x, GRID) for x in NEW])


@pytest.fixture(scope="module")
def battery():
    rng = np.random.default_rng(0)
    times = [steps(rng, duration(x)) for x in X]
    volts = [discharge(x, t) for x, t in zip(X, times, strict=True)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(regressor, "Policy", FEW_MODES)
        return FieldRegressor().fit(X, volts, coordinates=times)


def test_a_curve_ends_where_its_run_would(battery):
    mean, std = battery.predict(NEW, True, coordinates=GRID)
    assert (np.isnan(mean) != np.isnan(TRUTH)).sum() <= 1
    assert (np.isnan(mean) == np.isnan(std)).all()
    assert rms(mean - TRUTH) < 1e-3
    assert battery.scalar("end").predict(NEW) == pytest.approx(duration(NEW.T), abs=1)
    assert np.isnan(battery.predict(NEW, coordinates=[-50.0])).all()


@pytest.mark.usefixtures("few_modes")
def test_padding_with_nan_means_the_same():
    field = FieldRegressor(GRID).fit(X, [discharge(x, GRID) for x in X])
    mean = field.predict(NEW)
    assert (np.isnan(mean) != np.isnan(TRUTH)).sum(axis=1).max() <= 2
    assert np.nanmin(mean) > 2.45
    assert rms(mean - TRUTH) < 0.01
    # A run's last value comes half a step before its end, on average.
    assert (
        abs(np.mean(field.scalar("end").predict(NEW) - duration(NEW.T))) < GRID[1] / 4
    )


@pytest.mark.usefixtures("few_modes")
def test_ends_that_scatter_keep_the_knee_sharp_and_put_it_in_doubt():
    ends = duration(X.T) + np.random.default_rng(0).normal(0, 60, len(X))
    share = np.linspace(0, 1, 400)
    volts = [discharge(x, duration(x) * share) for x in X]
    field = FieldRegressor().fit(X, volts, coordinates=[end * share for end in ends])
    x = NEW[:1]
    (end,), (doubt,) = field.scalar("end").predict(x, return_std=True)
    (mean,), (std,) = field.predict(x, True, coordinates=end * share)
    assert rms(mean - discharge(x[0], duration(x[0]) * share)) < 1e-3
    slope = -np.gradient(mean, end * share)
    assert std[360] == pytest.approx(slope[360] * share[360] * doubt, rel=0.3)


def test_a_curves_extremes_and_mean_do_not_depend_on_its_points(battery):
    crowded = 4400 * np.linspace(0, 1, 60) ** 3
    least, mean = (
        battery.scalar(what, coordinates=crowded).predict(NEW)
        for what in ("min", "mean")
    )
    even = [discharge(x, np.linspace(0, duration(x), 2000)).mean() for x in NEW]
    assert least == pytest.approx(2.5, abs=1e-3)
    assert mean == pytest.approx(even, abs=0.01)  # The trapezoids' own error.


@pytest.mark.usefixtures("few_modes")
def test_a_time_limit_does_not_bend_the_curves_that_it_cuts(tmp_path):
    times = [np.linspace(0, min(duration(x), 3200), 60) for x in X]
    field = FieldRegressor().fit(X, [*map(discharge, X, times)], coordinates=times)
    kerode.save(field, tmp_path / "cell.npz")
    field = kerode.load(tmp_path / "cell.npz")
    mean, truth = field.predict(NEW, coordinates=GRID), TRUTH.copy()
    truth[:, GRID > 3200] = np.nan
    assert (np.isnan(mean) != np.isnan(truth)).sum(axis=1).max() <= 2
    assert np.isnan(mean[:, GRID > 3200]).all()
    assert rms(mean - truth) < 2e-4  # Stretched to the limit, they err by 2e-3.
    ends = np.minimum(duration(NEW.T), 3200)
    assert field.scalar("end").predict(NEW) == pytest.approx(ends, abs=2)


@pytest.mark.usefixtures("few_modes")
def test_a_ringing_that_only_stops_sooner_is_not_stretched():
    def ringing(x, t):
        return (1 + x[1]) * np.sin(t / 40)

    rng = np.random.default_rng(0)
    times = [steps(rng, duration(x), 400) for x in X]
    field = FieldRegressor().fit(X, [*map(ringing, X, times)], coordinates=times)
    errors = field.predict(NEW, coordinates=GRID) - [ringing(x, GRID) for x in NEW]
    assert not field.span_.is_scaled
    assert rms(errors) < 0.01
    assert (np.isnan(errors) != np.isnan(TRUTH)).sum() <= 1


@pytest.mark.usefixtures("few_modes")
def test_points_that_are_only_scattered_have_common_ends():
    rng = np.random.default_rng(0)
    places = [rng.uniform(size=50) for _ in X]
    values = [np.exp(-x[0] * s) + x[1] * s for x, s in zip(X, places, strict=True)]
    field = FieldRegressor().fit(X, values, coordinates=places)
    s = np.linspace(0, 1, 11)
    truth = np.exp(-NEW[:, :1] * s) + NEW[:, 1:] * s
    np.testing.assert_allclose(field.predict(NEW, coordinates=s), truth, atol=1e-3)


@pytest.mark.usefixtures("few_modes")
def test_ends_that_differ_by_less_than_a_step_are_learned():
    times = [np.linspace(0, 1 + 0.1 * x[0], 9) for x in X]
    field = FieldRegressor().fit(
        X, [(t / t[-1]) ** 2 for t in times], coordinates=times
    )
    inside, beyond = field.predict([[0.3, 0.5]], coordinates=[1.02, 1.04])[0]
    assert inside == pytest.approx((1.02 / 1.03) ** 2, abs=1e-3)
    assert np.isnan(beyond)


def test_the_score_takes_each_runs_own_points(battery):
    times = [GRID[: 20 + run] for run in range(len(NEW))]
    shifted = [discharge(x, t) + 0.05 for x, t in zip(NEW, times, strict=True)]
    expected = 1 - 0.05**2 / np.hstack(shifted).var()
    assert battery.score(NEW, shifted, coordinates=times) == pytest.approx(
        expected, 1e-3
    )


def test_the_gradient_of_a_stretched_curve_matches_differences(battery):
    x, t, h = NEW[:3], GRID[1:60], 1e-4
    ahead, behind = (
        np.stack([battery.predict(x + e, coordinates=t) for e in s * np.eye(2)], 2)
        for s in (h, -h)
    )
    expected = (ahead - behind) / (2 * h)
    found = battery.predict_gradient(x, coordinates=t)
    assert rms(found - expected) < 1e-3 * rms(expected)


def test_a_saved_curve_answers_alike(battery, tmp_path):
    kerode.save(battery, tmp_path / "cell.npz")
    loaded = kerode.load(tmp_path / "cell.npz")
    for ask in "predict_interval", "sample_y":
        np.testing.assert_array_equal(
            *(getattr(f, ask)(NEW) for f in (loaded, battery))
        )


@pytest.mark.slow
def test_a_front_on_a_mesh_for_each_run(tube):
    rng = np.random.default_rng(0)
    meshes = [rng.uniform(size=(rng.integers(200, 300), 2)) for _ in tube.x]
    values = [
        tube.simulate(x[None], mesh @ [0.8, 0.2])[0]
        for x, mesh in zip(tube.x, meshes, strict=True)
    ]
    values[3] = meshes[3] = None
    field = FieldRegressor().fit(tube.x, values, coordinates=meshes)
    truth = tube.simulate(tube.new, meshes[0] @ [0.8, 0.2])
    assert field.n_samples_ == 15
    assert rms(field.predict(tube.new, coordinates=meshes[0]) - truth) < 0.06


@pytest.mark.parametrize("dimension", [1, 2, 3])
@pytest.mark.parametrize("degree", [1, 3])
def test_resampling_is_exact_for_its_degree_and_stops_outside(dimension, degree):
    def polynomial(points):
        return (points @ np.arange(1.0, dimension + 1))[None] ** degree

    own = kerode.datasets.halton(600, dimension) / 2 + 0.5
    wanted = np.random.default_rng(0).uniform(0.3, 0.7, (20, dimension))
    mesh = Mesh(own, degree)
    found = mesh.resample(polynomial(own), wanted)
    np.testing.assert_allclose(found, polynomial(wanted), rtol=1e-5)
    assert np.isnan(mesh.resample(polynomial(own), wanted + 1.5)).all()


def test_a_grid_of_long_cells_is_resampled_as_well_as_a_square_one():
    own = np.stack(np.meshgrid(np.linspace(0, 1, 200), np.linspace(0, 1, 12)), axis=-1)
    own, wanted = own.reshape(-1, 2), np.random.default_rng(0).uniform(size=(50, 2))
    found = Mesh(own, 3).resample(own.T**3, wanted)
    np.testing.assert_allclose(found, wanted.T**3, atol=1e-8)


def test_points_that_nearly_coincide_do_not_throw_a_spline():
    t = np.r_[np.linspace(0, 1, 30), 1e-9 + np.linspace(0, 1, 30)[::4]][:, None]
    rounded = np.sin(t.T) + np.random.default_rng(0).normal(0, 1e-6, len(t))
    wanted = np.linspace(0, 1, 101)[:, None]
    assert rms(Mesh(t, 3).resample(rounded, wanted) - np.sin(wanted.T)) < 1e-5


def test_padded_tables_and_failed_runs_are_taken_as_they_are_written():
    t = pd.DataFrame([[0, 1, 2, 3, 4], [0, 2, 4, 6, np.nan]])
    runs = field_runs_of(X[:2], t + 1, t)
    assert runs.coordinates[1].tolist() == [[0], [2], [4], [6]]
    for mesh in np.arange(5.0), [[0, i] for i in range(5)]:
        runs = field_runs_of(X[:2], [None, np.ones(5)], mesh)
        assert runs.inputs.has_failed.tolist() == [True, False]


def test_a_prediction_takes_one_mesh(battery):
    with pytest.raises(ValueError, match="one run at a time"):
        battery.predict(NEW[:2], coordinates=[GRID, GRID[1:]])


def test_names_come_from_pandas():
    times = [pd.Series(np.linspace(0, 1, 5 + n), name="t") for n in range(2)]
    field = FieldRegressor().fit(
        X[:2], [t.rename("V") for t in times], coordinates=times
    )
    assert (field.field_name_, field.coordinate_names_) == ("V", ["t"])


@pytest.mark.parametrize(
    ("y", "coordinates", "message"),
    [
        ([[1, 2], [1, 2, 3]], None, "different numbers of values"),
        ([[1, 2], [1, 2, 3]], [[0, 1], [0, 1]], r"y\[1\] has shape \(3,\)"),
        ([[1, 2], [1, 2, 3]], [[0, 1]], "2 runs.*have 2 and 1"),
        ([[1, np.inf], [1]], [[0, 1], [0]], r"y\[0\] has infinity"),
        ([[1, 2], [1]], [[0, np.nan], [0]], r"coordinates\[0\] has NaN"),
        ([[1, 2], [1]], [[0, 1], [[0, 1]]], "1 coordinates and others 2"),
        ([[1, 2], [1, 2, 3]], np.arange(4), "different numbers of values"),
        ([[1], [2]], [[0], [1]], "one value, at its own position"),
        ([None, []], [None, []], "only NaN"),
    ],
)
def test_bad_runs_are_named(y, coordinates, message):
    with pytest.raises(ValueError, match=message):
        FieldRegressor().fit(X[:2], y, coordinates=coordinates)
