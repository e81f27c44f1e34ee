import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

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
