"""Samples, covariances, levels, and analyses of a number taken from a field."""

import numpy as np
import pandas as pd
import pytest

import kerode
from kerode import FieldRegressor, analysis

S = np.linspace(0, 1, 40)
BOX = {"x0": (0.1, 0.9), "x1": (0.1, 0.9)}


def bump(x):
    return (1 + x[:, :1]) * np.sin(np.pi * S) + x[:, 1:2] ** 2 * S


@pytest.fixture(scope="module")
def smooth():
    x = kerode.datasets.halton(20, 2)
    return FieldRegressor(S).fit(x, bump(x))


def test_samples_have_the_covariance_and_that_the_std(tube, fitted, modes_only):
    for field in fitted, modes_only:
        x = tube.new[:2]
        (mean, std), (_, matrices) = (
            field.predict(x, True),
            field.predict(x, return_cov=True),
        )
        draws = field.sample_y(x, 4000)
        np.testing.assert_allclose(np.diagonal(matrices, 0, 1, 2), std**2, rtol=1e-8)
        assert np.linalg.eigvalsh(matrices).min() > -1e-12
        # The error of a correlation from 4,000 draws is 0.016.
        assert np.abs((draws.mean(axis=2) - mean) / std).max() < 0.08
        misses = (np.cov(draws[0]) - matrices[0]) / np.outer(std[0], std[0])
        assert np.abs(misses).max() < 0.1


def test_draws_at_neighbouring_inputs_are_alike(fitted):
    draws = fitted.sample_y([[0.5, 0.5], [0.501, 0.5], [0.9, 0.1]], 200)[:, 5]
    near, far = np.corrcoef(draws)[0, 1:]
    assert near > 0.99
    assert abs(far) < 0.4


def test_the_doubt_of_a_sum_over_a_front_does_not_average_out(tube, fitted):
    mean, std = fitted.scalar("mean").predict(tube.new, return_std=True)
    values, cells = fitted.predict(tube.new, return_std=True)
    assert (np.abs(mean - np.trapezoid(values, tube.s)) < std).all()
    assert np.median(std / (np.linalg.norm(cells, axis=1) / len(tube.s))) > 1.4


def test_noise_in_each_cell_does_average_out():
    x = kerode.datasets.halton(20, 2)
    noise = np.random.default_rng(0).normal(0, 0.01, (20, len(S)))
    assert FieldRegressor(S).fit(x, bump(x) + noise).field_.correlation.reach < 0.03


def test_analyses_take_a_number_from_a_field(smooth):
    x = np.random.default_rng(0).uniform(0.1, 0.9, (100_000, 2))
    peaks = bump(x).max(axis=1)
    risk = analysis.exceedance(smooth, 1.9, BOX, output="max")
    assert risk.probability == pytest.approx(np.mean(peaks > 1.9), rel=0.05)
    tip = analysis.sobol_indices(smooth, BOX, output=lambda values: values[-1])
    assert tip["total"].tolist() == pytest.approx([0, 1], abs=0.02)


def test_a_scalar_at_a_position_has_the_fields_answers(smooth):
    x, scalar = [[0.3, 0.6]], smooth.scalar(S[7])
    assert scalar.predict(x) == pytest.approx(smooth.predict(x)[:, 7])
    expected = smooth.predict_gradient(x)[:, 7]
    np.testing.assert_allclose(scalar.predict_gradient(x), expected, rtol=1e-3)


@pytest.mark.parametrize("what", [None, "peak", (0.1, 0.2)])
def test_a_field_needs_to_be_told_its_number(smooth, what):
    with pytest.raises(ValueError, match="which number"):
        analysis.distribution(smooth, BOX, output=what)


def test_a_scalar_is_not_saved(smooth, tmp_path):
    with pytest.raises(TypeError, match="Save or export the field"):
        kerode.save(smooth.scalar("max"), tmp_path / "peak.npz")


def test_runs_that_crash_mark_a_region():
    x = kerode.datasets.halton(30, 2) / 2 + 0.5
    field = FieldRegressor(S).fit(x, np.where(x[:, :1] > 0.7, np.nan, bump(x)))
    assert analysis.exceedance(field, 9, BOX, output="max").failed == pytest.approx(
        0.25, abs=0.06
    )


@pytest.mark.slow
def test_levels_and_a_logarithmic_input_move_a_front(tube, tmp_path):
    def runs(unit):
        gas = np.array(["air", "argon", "helium"])[np.arange(len(unit)) % 3]
        shift = pd.Series(gas).map({"air": 0, "argon": 1, "helium": 0.4})
        x = pd.DataFrame({"p": 10 ** (4 * unit), "gas": gas})
        return x, tube.simulate(np.c_[unit, shift], tube.s)

    field = FieldRegressor(tube.s).fit(*runs(np.linspace(0, 1, 21)))
    kerode.save(field, tmp_path / "gases.npz")
    new, truth = runs(np.linspace(0.1, 0.9, 14))
    mean, std = kerode.load(tmp_path / "gases.npz").predict(new, return_std=True)
    assert field.method_ == "flow"
    assert np.sqrt(np.mean((mean - truth) ** 2)) < 0.03
    assert np.mean(np.abs(mean - truth) < 2 * std) > 0.8
