import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.kernel_ridge import KernelRidge

import kerode
from kerode import datasets
from kerode.problems.head_fit import HeadFit

HEADS = [
    kerode.Polynomial(1),
    kerode.Polynomial(3, ridge=0.3),
    kerode.Polynomial(5, axes=[-1]),
    kerode.PaddedReadout(2.0),
]


def central_differences(function, z):
    steps = 1e-5 * np.eye(z.size).reshape(-1, *z.shape)
    return np.array([(function(z + h) - function(z - h)) / 2e-5 for h in steps])


@pytest.mark.parametrize("head", HEADS, ids=repr)
@pytest.mark.parametrize("q", [1, 2])
def test_gradient_and_hessian_match_finite_differences(head, q):
    rng = np.random.default_rng(q)
    z, y, w = (
        rng.uniform(-1, 1, (14, 2)),
        rng.normal(size=(14, q)),
        rng.uniform(0.5, 2, 14),
    )
    head = head.adapted(z)
    fit = HeadFit(head, z, y, w)

    gradient = central_differences(lambda z: HeadFit(head, z, y, w).loss, z)
    hessian = central_differences(
        lambda z: HeadFit(head, z, y, w).gradient().ravel(), z
    )

    # Central differences with this step keep about seven digits.
    np.testing.assert_allclose(
        fit.gradient().ravel(), gradient, atol=1e-6 * abs(gradient).max()
    )
    np.testing.assert_allclose(fit.hessian(), hessian, atol=1e-6 * abs(hessian).max())


def test_high_degree_on_one_axis_spans_the_thesis_space():
    z = datasets.halton(30, 2)
    y = np.sin(3 * z.sum(axis=1, keepdims=True))
    monomials = np.column_stack([z[:, 0], np.vander(z[:, 1], 11)])

    fit = HeadFit(kerode.Polynomial(10, axes=[-1]).adapted(z), z, y, np.ones(30))

    assert fit.loss == pytest.approx(np.linalg.lstsq(monomials, y)[1][0] / 60, rel=1e-9)


@given(st.integers(0, 999), st.floats(-1e5, 1e5), st.floats(1e-3, 1e3))
def test_the_loss_ignores_the_units_of_x(seed, shift, scale):
    z, y = np.random.default_rng(seed).normal(size=(2, 25, 1))
    losses = [
        HeadFit(kerode.Polynomial(6).adapted(points), points, y, np.ones(25)).loss
        for points in (z, shift + scale * z)
    ]

    assert losses[1] == pytest.approx(
        losses[0], rel=1e-5
    )  # The shift rounds z to 1e-8.


@given(st.lists(st.integers(1, 3), min_size=8, max_size=8))
def test_whole_weights_equal_repeated_rows(counts):
    z, y = np.random.default_rng(0).normal(size=(2, 8, 2))
    head, rows = kerode.Polynomial(1, ridge=0.1), np.repeat(np.arange(8), counts)

    weighted = HeadFit(head, z, y, np.array(counts, dtype=float))
    repeated = HeadFit(head, z[rows], y[rows], np.ones(len(rows)))

    assert weighted.loss == pytest.approx(repeated.loss, rel=1e-12)


ANGLES = np.linspace(0, 2 * np.pi, 30, endpoint=False)
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
STAR = (0.7 + 0.2 * np.cos(5 * ANGLES))[:, None] * CIRCLE + [0.3, 0]
REGISTRATION = {"kernel": kerode.Gaussian(5.0), "head": kerode.Identity()}


def test_one_layer_under_identity_is_kernel_ridge_on_the_displacements():
    problem = kerode.ControlProblem(
        CIRCLE, STAR, **REGISTRATION, gamma=1e-3, n_layers=1
    )
    model = kerode.solve(problem, "gauss-newton").model
    peer = KernelRidge(30e-3, kernel="rbf", gamma=5).fit(CIRCLE, STAR - CIRCLE)
    inner = 0.8 * CIRCLE
    np.testing.assert_allclose(
        model.warp(inner), inner + peer.predict(inner), atol=1e-7
    )


@pytest.mark.parametrize("pad", [0, 1])
def test_under_identity_the_warp_is_the_prediction(pad, tmp_path):
    problem = kerode.Problem(CIRCLE, STAR, **REGISTRATION, pad=pad)
    kerode.save(kerode.solve(problem, "rdn", max_iter=20).model, tmp_path / "m.npz")
    model = kerode.load(tmp_path / "m.npz")
    np.testing.assert_array_equal(model.predict(CIRCLE), model.warp(CIRCLE)[:, :2])
    np.testing.assert_allclose(model.predict(CIRCLE), STAR, atol=1e-6)


def test_identity_refuses_targets_that_are_not_points():
    with pytest.raises(ValueError, match="2 coordinates, but y has 1"):
        kerode.Problem(CIRCLE, STAR[:, 0], **REGISTRATION)


@pytest.mark.parametrize("perturb", [0, 0.01])
@pytest.mark.parametrize("size", [1, 1000])
def test_padding_lets_a_linear_head_fit_a_peak(size, perturb, tmp_path):
    x, grid = datasets.halton(30, 1), np.linspace(-0.8, 0.8, 99)[:, None]
    problem = kerode.ControlProblem(
        x, size * datasets.bell(x), kernel=kerode.Gaussian(5.0),
        head=kerode.Polynomial(1), gamma=1e-4 * size**2, n_layers=6, pad=1,
    )  # fmt: skip
    result = kerode.solve(problem, "newton", perturb=perturb)
    assert result.status is kerode.Status.CONVERGED
    assert np.abs(result.model.coefficients).max() < 100 * size
    kerode.save(result.model, tmp_path / "m.npz")
    predicted = kerode.load(tmp_path / "m.npz").predict(grid) / size
    np.testing.assert_allclose(predicted, datasets.bell(grid), atol=0.02)


def test_a_padded_polynomials_axes_count_the_inputs_alone():
    head = kerode.Polynomial(3, axes=[-1])
    problem = kerode.Problem(CIRCLE, STAR, **REGISTRATION | {"head": head}, pad=2)
    assert problem.head.exponents(4).max(axis=0).tolist() == [1, 3, 0, 0]
