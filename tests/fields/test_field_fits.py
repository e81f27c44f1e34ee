"""What FieldRegressor chooses, and how well that predicts."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from scipy.stats import qmc
from sklearn.exceptions import ConvergenceWarning

import kerode
from kerode import FieldRegressor
from kerode.data.arrays import runs_of
from kerode.estimators.field import regressor, search
from kerode.estimators.field.front import calibrated
from kerode.estimators.field.guards import Guards
from kerode.estimators.field.intake import field_runs_of, snapshots_of
from kerode.estimators.field.mesh import Mesh
from kerode.estimators.field.policy import Policy
from kerode.estimators.field.posterior import View
from kerode.estimators.field.training import Trainer
from kerode.estimators.field.trial import Trial, held_out
from kerode.tuning import gaussian_process


def rms(errors):
    return np.sqrt(np.mean(errors**2))


def snapshots(x, y, points):
    return snapshots_of(field_runs_of(x, y, points))[0]


def smooth(x, s):
    return np.exp(-x[:, :1] * s) + x[:, 1:] * np.sin(3 * s)


def test_a_moving_front_stays_sharp(tube, fitted, modes_only):
    predicted, smeared = fitted.predict(tube.new), modes_only.predict(tube.new)
    assert (fitted.method_, modes_only.method_) == ("flow", "modes")
    assert rms(predicted - tube.truth) < rms(smeared - tube.truth) / 10
    assert (predicted.max(axis=1) - tube.truth.max(axis=1)).max() < 0.05


def test_the_held_out_runs_are_trained_on_in_the_end(tube, fitted):
    held = held_out(runs_of(tube.x, tube.y), Policy())
    error = rms(fitted.predict(tube.x[held]) - tube.y[held])
    assert error < fitted.held_out_errors_["flow"] / 2


@pytest.mark.slow
def test_the_band_is_wide_at_the_front_and_holds_there(tube, fitted):
    """Over several seeds: a band from three held-out runs covers 74-99% in one fit."""
    others = [FieldRegressor(tube.s, random_state=seed) for seed in range(1, 6)]
    fields = [fitted, *(field.fit(tube.x, tube.y) for field in others)]
    low, high = np.stack([f.predict_interval(tube.new, 0.9) for f in fields], axis=1)
    holds, width = (low < tube.truth) & (tube.truth < high), high - low
    near = np.abs(np.gradient(tube.truth, axis=1)) > 0.1
    assert holds[:, near].mean() > 0.8
    assert 3 * np.median(width[:, ~near]) < np.median(width[:, near]) < 0.3


def test_the_std_grows_away_from_the_runs(fitted):
    _, std = fitted.predict([[0.5, 0.5], [0.5, 2.0]], return_std=True)
    assert np.median(std[1]) > 5 * np.median(std[0])


def test_the_band_of_modes_includes_what_they_cannot_express(tube):
    noise = np.random.default_rng(0).normal(0, 0.01, (46, 90))
    field = FieldRegressor().fit(tube.x, smooth(tube.x, tube.s) + noise[:16])
    mean, std = field.predict(tube.new, return_std=True)
    assert 0.6 < rms((smooth(tube.new, tube.s) + noise[16:] - mean) / std) < 1.3
    assert np.median(std) > 0.01  # The noise alone, which no mode can follow.


def test_gradients_match_differences(tube, fitted, modes_only):
    x, h = tube.new[:3], 1e-4
    for field in fitted, modes_only:
        steps = [field.predict(x + h * e) - field.predict(x - h * e) for e in np.eye(2)]
        expected = np.stack(steps, axis=2) / (2 * h)
        assert rms(field.predict_gradient(x) - expected) < 1e-3 * rms(expected)


def test_a_finer_mesh_resolves_the_front(tube, fitted):
    fine = np.linspace(0, 1, 401)[::-1]
    mean, std = fitted.predict(tube.new, return_std=True, coordinates=fine)
    assert mean.shape == std.shape == (30, 401)
    assert rms(mean - tube.simulate(tube.new, fine)) < 0.03


def test_a_field_without_a_front_gets_modes_on_any_mesh(tube):
    field = FieldRegressor(tube.s).fit(tube.x, smooth(tube.x, tube.s))
    other = np.linspace(0.013, 0.99, 37)
    assert field.method_ == "modes"
    predicted = field.predict(tube.new, coordinates=other)
    assert rms(predicted - smooth(tube.new, other)) < 1e-3


@pytest.mark.slow
def test_steady_detail_beside_a_front_is_left_to_modes(tube, modes_only, tmp_path):
    detail = np.random.default_rng(0).normal(0, 0.1, 90)
    field = FieldRegressor(tube.s).fit(tube.x, tube.y + detail)
    assert field.method_ == "flow + modes"
    errors = field.predict(tube.new) - tube.truth - detail
    assert np.median(np.abs(errors)) < np.median(np.abs(detail)) / 2
    assert rms(errors) < rms(modes_only.predict(tube.new) - tube.truth) / 2
    kerode.save(field, tmp_path / "sum.npz")
    np.testing.assert_array_equal(
        kerode.load(tmp_path / "sum.npz").predict(tube.new, True),
        field.predict(tube.new, True),
    )


@pytest.mark.slow
def test_a_front_on_scattered_cells_in_any_units_with_gaps(tube):
    rng = np.random.default_rng(0)
    points = rng.uniform(size=(300, 2))
    along = 0.8 * points[:, 0] + 0.2 * points[:, 1]
    snapshots = 1e5 * tube.simulate(tube.x, along)
    snapshots[rng.uniform(size=snapshots.shape) < 0.2] = np.nan
    snapshots[3] = snapshots[:, 7] = np.nan
    field = FieldRegressor(points * [1e-3, 50] + 7).fit(tube.x, snapshots)
    assert field.n_samples_ == 15
    assert rms(field.predict(tube.new) / 1e5 - tube.simulate(tube.new, along)) < 0.06


def test_modes_bridge_gaps_and_leave_an_unseen_cell_empty(tube):
    snapshots = smooth(tube.x, tube.s)
    gaps = np.random.default_rng(0).uniform(size=snapshots.shape) < 0.15
    gaps[:, 5] = True
    field = FieldRegressor().fit(tube.x, np.ma.array(snapshots + 99 * gaps, mask=gaps))
    errors = field.predict(tube.new) - smooth(tube.new, tube.s)
    assert np.isnan(errors[:, 5]).all()
    assert rms(np.delete(errors, 5, axis=1)) < 2e-3


def test_repeats_are_held_out_together_and_ends_never():
    x = np.repeat(np.arange(10.0), 2)[:, None]
    assert x[held_out(runs_of(x, x), Policy()), 0].tolist() == [3, 3, 7, 7]


@pytest.mark.parametrize("mixing", [[[1.0]], np.eye(2), [[1, 0, 1], [0, 1, 2]]])
def test_interpolation_is_exact_for_a_plane(mixing):
    rng, d = np.random.default_rng(0), len(mixing)
    own, wanted = rng.uniform(size=(200, d)), rng.uniform(0.3, 0.7, (20, d))
    found = Mesh(own @ mixing).interpolate(own.T, wanted @ mixing)
    np.testing.assert_allclose(found, wanted.T, atol=1e-12)


def test_max_time_leaves_a_model_and_a_warning(tube):
    with pytest.warns(ConvergenceWarning, match="max_time") as caught:
        field = FieldRegressor(tube.s, max_time=1e-3).fit(tube.x, tube.y)
    assert len(caught) == 1
    assert field.score(tube.new, tube.truth) > 0.3


@pytest.mark.slow
def test_aligning_finds_the_inputs_that_matter(tube):
    rng = np.random.default_rng(0)
    x, new = kerode.datasets.halton(30, 7), rng.uniform(0.1, 0.9, (20, 7))
    field = FieldRegressor(tube.s).fit(x, tube.simulate(x[:, :2], tube.s))
    lengths = field.front_.model.input_map.length_scale
    assert lengths[2:7].min() > 2 * lengths[0]
    assert rms(field.predict(new) - tube.simulate(new[:, :2], tube.s)) < 0.05


def jump(x, s):
    return (1 + x[:, 1:]) * (s < 0.2 + 0.5 * x[:, :1] + 0.1 * x[:, 1:] ** 2)


@pytest.fixture(scope="module")
def jumping(tube):
    s, x = np.linspace(0, 1, 300), kerode.datasets.halton(20, 2) / 2 + 0.5
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(regressor, "Policy", tube.policy)
        return FieldRegressor(s).fit(x, jump(x, s))


@pytest.mark.slow
def test_a_jump_does_not_ring_between_the_cells(tube, jumping):
    mean = jumping.predict(tube.new, coordinates=np.linspace(0, 1, 3000))
    beyond = np.maximum(mean.max(axis=1) - 1 - tube.new[:, 1], -mean.min(axis=1))
    assert beyond.mean() < 0.03


def test_a_smooth_front_or_peak_is_not_bounded(tube):
    peak = np.exp(-(((tube.s - tube.x[:, :1]) / 0.03) ** 2))
    steps = jump(tube.x / 2 + 0.5, tube.s)
    peaked, stepped = (
        Guards.of(snapshots(tube.x, y, tube.s), Policy(), np.random.default_rng(0))
        for y in (peak, steps)
    )
    true = np.exp(-(((peaked.rows[:, 2] - peaked.rows[:, 0]) / 0.03) ** 2))
    assert ((peaked.low - 1e-9 <= true) & (true <= peaked.high + 1e-9)).all()
    assert len(stepped.rows) > 1000


def test_the_few_cells_beside_a_jump_have_a_band_of_their_own(tube, jumping):
    """In two runs of six they are missed by ten times as much as the rest."""
    x, points, policy = tube.new[:6], jumping.coordinates_, Policy()
    truth, cells = jump(x, points[:, 0]), np.arange(len(points))
    edges = (truth > 0).sum(axis=1, keepdims=True) - 0.5
    errors = np.where(abs(cells - edges) == 1.5, 1.0, 0.1)
    wavy = truth + 0.02 * np.sin(cells)  # So that the steepest twentieth is elsewhere.
    runs = snapshots(x, wavy, points)
    trial = Trial(runs, runs, [cells] * 6, np.tile(cells, 6))
    errors[2:] = 0.1

    front, _ = calibrated(jumping.front_, trial, errors.ravel(), policy)

    holds = errors <= 1.65 * View(replace(jumping.field_, front=front), points).std(x)
    assert holds[errors == 1].mean() > 0.6


def test_the_band_of_a_smooth_field_holds_out_to_the_corners():
    def fin(x):
        m, s = 1 + 4 * x[:, :1], np.linspace(0, 1, 30)
        cooled = (1 + x[:, 2:]) * np.cosh(m * (1 - s)) / np.cosh(m)
        return cooled + x[:, 1:2] * np.sin(3 * s) / m

    x = qmc.Halton(3, seed=5).random(30)
    new = np.random.default_rng(0).random((300, 3))
    low, high = FieldRegressor().fit(x, fin(x)).predict_interval(new, 0.9)
    assert ((low < fin(new)) & (fin(new) < high)).mean() > 0.82


def interrupt(monkeypatch, owner, name, calls):
    """Ctrl-C during these calls of a function, counted from 0."""
    real, counter = getattr(owner, name), count()

    def interrupted(*arguments, **options):
        if next(counter) in calls:
            raise KeyboardInterrupt
        return real(*arguments, **options)

    monkeypatch.setattr(owner, name, interrupted)


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("owner", "name", "call", "method"),
    [
        (gaussian_process, "descent", 3, "modes"),
        (np.linalg, "svd", 0, "modes"),
        (Trainer, "refined", 2, "flow"),
        (search, "calibrated", 0, "flow"),
    ],
)
def test_ctrl_c_keeps_the_best_model_so_far(
    tube, monkeypatch, owner, name, call, method
):
    interrupt(monkeypatch, owner, name, [call])
    field = FieldRegressor(tube.s)

    with pytest.raises(KeyboardInterrupt):
        field.fit(tube.x, tube.y)

    assert field.method_.startswith(method)
    assert field.score(tube.new, tube.truth) > (0.95 if method == "flow" else 0.3)
    assert field.predict(tube.new, return_std=True)[1].min() > 0


def test_a_second_ctrl_c_abandons_the_fit(tube, monkeypatch):
    interrupt(monkeypatch, search, "fit_modes", [0, 1])
    field = FieldRegressor(tube.s)
    with pytest.raises(KeyboardInterrupt):
        field.fit(tube.x, tube.y)
    assert not hasattr(field, "front_")
