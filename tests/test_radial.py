"""A profile written in Python. tests/test_kernels.py has every kernel's contract."""

import math

import numpy as np
import pytest
from scipy.special import gamma, kv

import kerode
from kerode._base.native import core
from kerode.kernels import Radial
from reference_problems import arctan_problem

POINTS = np.random.default_rng(0).uniform(-1, 1, size=(60, 2))


def matern(nu, rate):
    def profile(s):  # NaN at s = 0, as users write it.
        t = np.sqrt(4 * nu * rate * s)
        return 2 ** (1 - nu) / gamma(nu) * t**nu * kv(nu, t)

    return profile


def wendland(s):
    r = np.sqrt(s) / 0.7
    return np.maximum(1 - r, 0) ** 4 * (4 * r + 1)


@pytest.mark.parametrize(
    ("profile", "twin"),
    [
        (lambda s: np.exp(-5 * s), kerode.Gaussian(5.0)),
        (matern(2.5, 2.0), kerode.Matern52(2.0)),
    ],
)
def test_values_and_derivatives_are_those_of_the_built_in_twin(profile, twin):
    ours, theirs = (
        core.term_derivatives(kernel.native(2), 0, POINTS, POINTS, 2)
        for kernel in (Radial(profile), twin)
    )
    # Each derivative of a polynomial through rounded samples loses about four digits.
    for a, b, tolerance in zip(ours, theirs, [1e-13, 1e-9, 1e-5, 1e-5], strict=True):
        np.testing.assert_allclose(a, b, rtol=0, atol=tolerance)


@pytest.mark.parametrize("scale", [1e-6, 1.0, 1e5])
@pytest.mark.parametrize(
    "profile",
    [
        lambda s: 1 / (1 + s),
        lambda s: 3 + np.exp(-s) + np.exp(-1e4 * s),
        matern(1.5, 1.0),
        wendland,
    ],
)
def test_the_table_follows_the_profile_in_any_units(profile, scale):
    r = np.geomspace(1e-5, 1e4, 2000)
    gram = Radial(lambda s: profile(s / scale**2)).gram(scale * r[:, None], [[0.0]])
    # The worst is the edge of Wendland's support.
    np.testing.assert_allclose(gram[:, 0], profile(r**2), rtol=0, atol=1e-9)


def test_nan_and_infinite_distances_stay_inside_the_table():
    kernel, origin = Radial(lambda s: np.exp(-s)).native(1), np.zeros((1, 1))
    gram = core.gram(kernel, np.array([[np.nan], [np.inf], [1e200]]), origin, False)
    np.testing.assert_array_equal(gram[:, 0], [np.nan, 0, 0])


@pytest.mark.parametrize("solver", ["gauss-newton", "newton"])
def test_training_reaches_the_optimum_of_the_built_in_twin(solver):
    built_in = arctan_problem(1, 10, 6, 1e-3)
    problem = kerode.ControlProblem(
        built_in.x, built_in.y, kernel=Radial(lambda s: np.exp(-5 * s)),
        head=built_in.head, gamma=1e-3, n_layers=6,
    )  # fmt: skip
    result = kerode.solve(problem, solver)
    assert result.status is kerode.Status.CONVERGED
    expected = kerode.solve(built_in, "newton").objective
    assert result.objective == pytest.approx(expected, rel=1e-8)


def test_a_saved_model_needs_no_function(tmp_path):
    kernel = Radial(wendland) + 0.5 * Radial(lambda s: 1 / (1 + s))
    problem = kerode.Problem(
        POINTS, np.sin(3 * POINTS[:, 0]), kernel=kernel, head=kerode.Polynomial(1)
    )
    model = kerode.solve(problem, "rgd", max_iter=5).model
    kerode.save(model, tmp_path / "m.npz")
    loaded = kerode.load(tmp_path / "m.npz")
    assert loaded.flow.kernel == kernel
    np.testing.assert_array_equal(loaded.predict(-POINTS), model.predict(-POINTS))


@pytest.mark.parametrize(
    ("profile", "message"),
    [
        (lambda s: np.exp(-np.sqrt(s)), "not smooth near s = 0:"),
        (lambda s: 1.0 * (s < 3), "not smooth near s = 2.88"),
        (lambda s: np.where(s < 5, np.exp(-s), np.nan), "not smooth near s = 4.88"),
        (lambda s: np.exp(-(s**2)), "not positive definite in 1-D"),
        (lambda s: 1 / (1 + s**2), "not positive definite in 1-D"),
        (lambda s: 1 - s, "not positive definite"),
        (lambda s: -np.exp(-s), "not positive definite"),
        (np.ones_like, "constant"),
        (lambda s: math.exp(-s), "np.vectorize"),
        (lambda s: 1.0, "a value for each"),
        (5.0, "must be a function"),
    ],
)
def test_a_bad_profile_is_refused(profile, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Radial(profile)


def test_definiteness_depends_on_the_dimension():
    # Its Fourier transform is (1 - d/2 + ω²/4) times a Gaussian.
    options = {"kernel": Radial(lambda s: (1 - s) * np.exp(-s))}
    options |= {"head": kerode.Polynomial(1)}
    kerode.Problem(POINTS, POINTS[:, 0], **options)
    with pytest.raises(ValueError, match="not positive definite in 3-D"):
        kerode.Problem(POINTS, POINTS[:, 0], **options, pad=1)
