"""The contract that every kernel keeps. tests/core has its parity and derivatives."""

import copy
import pickle

import numpy as np
import pytest

import kerode
from core_cases import KERNELS, assert_same
from kerode import kernels
from kerode.errors import TooLarge

A, B, WEIGHTS = np.random.default_rng(0).uniform(-1, 1, size=(3, 37, 3))
SQUARES = ((A[:, None] - B) ** 2).sum(axis=2)
GAUSSIAN = kerode.Gaussian(2.0)


@pytest.fixture(params=KERNELS)
def kernel(request):
    return KERNELS[request.param](3)


def test_every_kind_is_under_contract():
    covered = {t.scalar.name for make in KERNELS.values() for t in make(2).terms}
    assert covered == set(kernels.SCALAR_KERNELS)


def test_gram_is_symmetric_and_positive_semi_definite(kernel):
    gram = kernel.gram(np.vstack([A, A[:3]]))
    assert_same(gram, gram.T, tolerance=1e-14)
    eigenvalues = np.linalg.eigvalsh(gram)
    assert eigenvalues[0] >= -1e-14 * eigenvalues[-1]


def test_apply_is_the_product_with_gram(kernel):
    gram = kernel.gram(A[:5], B)
    expected = gram @ WEIGHTS.reshape(gram.shape[1], -1)
    assert_same(kernel.apply(A[:5], B, WEIGHTS), expected.reshape(5, 3))


def test_a_used_kernel_can_be_pickled_and_copied(kernel):
    gram = kernel.gram(A)
    for twin in (pickle.loads(pickle.dumps(kernel)), copy.deepcopy(kernel)):
        np.testing.assert_array_equal(twin.gram(A), gram)


def test_formulas():
    t = np.sqrt(20 * SQUARES)
    assert_same(GAUSSIAN.gram(A, B), np.exp(-2 * SQUARES))
    assert_same(kerode.Matern52(2.0).gram(A, B), (1 + t + t**2 / 3) * np.exp(-t))
    assert_same(kernels.Linear().gram(A, B), A @ B.T)
    for offset in (0.0, 0.5):
        cubic = kernels.PolynomialKernel(3, offset)
        assert_same(cubic.gram(A, B), (offset + A @ B.T) ** 3)


def test_christoffel_darboux_reproduces_polynomials():
    def quadratic(x):
        return 1 + x[:, 0] * x[:, 2] - x[:, 1] ** 2

    kernel = kernels.ChristoffelDarboux(A, degree=2)
    assert_same(kernel.apply(B, A, quadratic(A) / len(A)), quadratic(B))
    assert np.trace(kernel.gram(A)) / len(A) == pytest.approx(10)


def test_the_nugget_adds_to_the_diagonal_and_moves_no_other_point():
    kernel = GAUSSIAN + 0.1 * kernels.Nugget()
    assert_same(kernel.gram(A), GAUSSIAN.gram(A) + 0.1 * np.eye(len(A)))
    assert_same(kernel.gram(A + 1e-6, A), GAUSSIAN.gram(A + 1e-6, A))


def test_sums_and_matrices_follow_the_kronecker_product():
    matrix, linear = np.cov(A.T), kernels.Linear()
    expected = np.kron(GAUSSIAN.gram(A, B), 2 * matrix) + np.kron(A @ B.T, np.eye(3))
    assert_same((2 * (matrix * GAUSSIAN) + linear).gram(A, B), expected)
    assert_same((linear + GAUSSIAN * matrix * np.float64(2)).gram(A, B), expected)


def test_a_singular_matrix_confines_the_field():
    velocity = (np.diag([0, 1, 0]) * GAUSSIAN).apply(A, B, WEIGHTS)
    assert not velocity[:, [0, 2]].any()
    assert_same(velocity[:, 1], GAUSSIAN.apply(A, B, WEIGHTS[:, 1]))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: kerode.Gaussian(0), "rate must be a positive"),
        (lambda: kerode.Matern52(np.nan), "rate must be a positive"),
        (lambda: kernels.Nugget(-1), "radius must be a non-negative"),
        (lambda: kernels.PolynomialKernel(1.5), "degree must be a whole"),
        (lambda: kernels.PolynomialKernel(400).gram(A), "degree"),
        (lambda: kernels.PolynomialKernel(90, 1e9), "overflows"),
        (lambda: kernels.ChristoffelDarboux(A[:4], 2), "only 4 of the 10"),
        (lambda: kernels.ChristoffelDarboux(A, 1).gram(A[:, :2]), "3 coordinates"),
        (lambda: -1 * GAUSSIAN, "factor must be a positive"),
        (lambda: [1, 2] * GAUSSIAN, "np.diag"),
        (lambda: np.diag([1, -1]) * GAUSSIAN, "semi-definite"),
        (lambda: np.tri(2) * GAUSSIAN, "symmetric"),
        (lambda: np.eye(2) * (np.eye(2) * GAUSSIAN), "already has a matrix"),
        (lambda: (np.eye(2) * GAUSSIAN).gram(A), "have 3 coordinates"),
        (lambda: (np.eye(3) * GAUSSIAN).apply(A, B, B[:, 0]), r"got \(37,\)"),
        (lambda: GAUSSIAN.gram(A[:, 0]), r"a\[:, None\]"),
        (lambda: GAUSSIAN.gram(A, B[:, :2]), "b must have 3 columns"),
        (lambda: GAUSSIAN.apply(A, B, WEIGHTS[:5]), "weights must have shape"),
        (lambda: GAUSSIAN.apply(A * np.nan, B, WEIGHTS), "points has NaN"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


def test_kernels_cannot_be_multiplied():
    with pytest.raises(TypeError, match="added"):
        GAUSSIAN * GAUSSIAN


def test_an_oversize_gram_is_refused():
    with pytest.raises(TooLarge, match="apply"):
        GAUSSIAN.gram(np.zeros((10**6, 1)))


def takes(solver, kernel):
    """The table in docs/kernels.md."""
    if solver == "rdn":
        return all(
            t.matrix is None or not np.triu(t.matrix, 1).any() for t in kernel.terms
        )
    return kernel.is_continuous or solver not in ("gauss-newton", "asgd")


@pytest.mark.parametrize("solver", kerode.solvers.SOLVERS)
def test_each_solver_trains_or_says_why_not(solver, kernel, tmp_path):
    x, y = A[:14], np.tanh(3 * A[:14, 2] - A[:14, 0] ** 2)
    kind = kerode.solvers.SOLVERS[solver].problem_type
    depth = (
        {}
        if kind is kerode.Problem
        else {"gamma": 3.0 if solver == "msa" else 1e-3, "n_layers": 4}
    )
    problem = kind(x, y, kernel=kernel, head=kerode.Polynomial(2, axes=[2]), **depth)
    if not takes(solver, kernel):
        with pytest.raises(ValueError, match=f"'{solver}'"):
            kerode.solve(problem, solver)
        return
    result = kerode.solve(problem, solver, max_iter=15)
    assert result.objective < result.history[0].objective
    kerode.save(result.model, tmp_path / "model.npz")
    loaded = kerode.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.predict(B), result.model.predict(B))


@pytest.mark.parametrize("name", KERNELS)
def test_kernels_compare_by_value(name):
    one, again = KERNELS[name](2), KERNELS[name](2)

    assert one == again == 1.0 * one
    assert hash(one) == hash(again) == hash(1.0 * one)
    assert one != (1 + 1e-9) * one  # Their reprs are the same.
    assert all(one != make(2) for other, make in KERNELS.items() if other != name)
