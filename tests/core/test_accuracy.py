"""The vector exp, and answers that must survive awkward scales."""

from decimal import Decimal

import numpy as np
import pytest

import kerode
from kerode.errors import NotPositiveDefinite


def profile(core, kernel, distances):
    points = np.asarray(distances, dtype=float)[:, None]
    return core.gram(kernel.build(core, 1), np.zeros((1, 1)), points, False)[0]


def test_exp_is_within_three_ulp(core):
    rng = np.random.default_rng(0)
    roots = np.concatenate([rng.uniform(0, 15, 4000), np.geomspace(1e-10, 1, 500)])
    roots = roots.astype(np.float32).astype(float)  # So that their squares are exact.
    values = profile(core, kerode.Gaussian(np.log(2)), roots)  # In base 2, exactly 1.
    errors = [
        abs(Decimal(value) - 2 ** Decimal(-root * root)) / Decimal(np.spacing(value))
        for root, value in zip(roots, values, strict=True)
    ]
    assert max(errors) < 3


@pytest.mark.parametrize("family", [kerode.Gaussian, kerode.Matern52])
def test_profiles_at_the_ends_of_the_range(core, family):
    values = profile(core, family(1.0), [0, 1e-160, 100, 1e150, 1e200, np.inf, np.nan])
    np.testing.assert_array_equal(values, [1, 1, 0, 0, 0, 0, np.nan])


def test_matern_keeps_its_digits_at_every_distance(core):
    distances = np.geomspace(1e-170, 70, 3000)
    t = np.sqrt(np.longdouble(10)) * distances
    exact = (1 + t + t * t / 3) * np.exp(-t)
    errors = np.abs(profile(core, kerode.Matern52(1.0), distances) / exact - 1)
    assert (errors < 1e-15 * (1 + t)).all()  # exp(-t) magnifies t's rounding by t.


def test_no_value_is_subnormal(core):
    values = profile(core, kerode.Gaussian(1.0), np.linspace(14, 30, 500))
    assert values[values > 0].min() > 1e-101


@pytest.mark.parametrize("symmetric", [False, True])
def test_a_distant_origin_costs_no_digits(core, symmetric):
    rng = np.random.default_rng(0)
    z = rng.integers(-1000, 1000, size=(70, 6)) / 1024  # The shift below is then exact.
    weights, k = rng.normal(size=z.shape), kerode.Gaussian(1.0).build(core, 6)

    def sums(z):
        x = z if symmetric else z[:50].copy()
        return np.vstack([
            core.velocity(k, x, z, weights),
            core.velocity_pullback(k, x, z, weights, weights[: len(x)]),
        ])  # fmt: skip

    np.testing.assert_allclose(sums(z + 2.0**30), sums(z), rtol=0, atol=1e-13)


def test_cholesky_is_backward_stable_near_singularity(core):
    z = np.random.default_rng(0).uniform(-1, 1, size=(300, 2))
    matrix = core.gram(kerode.Gaussian(0.5).build(core, 2), z, z, False)
    shift = np.full(300, 1e-12)
    x = core.Cholesky(matrix, shift).solve(z)
    residual = (matrix + np.diag(shift)) @ x - z
    assert np.abs(residual).max() < 1e-14 * np.linalg.norm(matrix) * np.abs(x).max()


@pytest.mark.parametrize("pivot", [0.0, -1.0, np.nan, np.inf])
@pytest.mark.parametrize("row", [0, 31, 32, 69])
def test_cholesky_names_the_row_that_fails(core, pivot, row):
    diagonal = np.ones(70)
    diagonal[row] = pivot
    with pytest.raises(NotPositiveDefinite, match=f"at row {row}$"):
        core.Cholesky(np.diag(diagonal), np.zeros(70))


def test_inverse_does_not_report_success_for_nan(core):
    euler = core.Tableau(np.zeros((1, 1)), np.ones(1))
    field = core.Field(np.zeros((1, 1)), np.ones((1, 1)), None, None)
    k = kerode.Gaussian(1.0).build(core, 1)
    flow = core.Flow(k, 1, [core.Layer(0.5, euler, [field])])
    _, misses = flow.inverse(np.array([[0.3], [np.nan]]))
    assert misses[0] < 1e-14
    assert not misses[1] < np.inf
