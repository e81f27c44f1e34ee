"""Every derivative in the core against central differences of the core's own values."""

import numpy as np
import pytest

from core_cases import KERNELS, Sample, assert_same, tableau
from kerode.integrators import EULER, HEUN, RK4

# Truncation is h², or h for Matérn's third derivative at a collision; rounding 1e-16/h.
STEP, TOLERANCE = 1e-6, 2e-5


def differences(function, x):
    """The derivative, of shape function(x).shape + x.shape."""
    nudges = STEP * np.eye(x.size).reshape(-1, *x.shape)
    slopes = [(function(x + h) - function(x - h)) / (2 * STEP) for h in nudges]
    return np.stack(slopes, axis=-1).reshape(*np.shape(slopes[0]), *x.shape)


def row_differences(function, x):
    """The same for a function that treats each row of x alone; the last axis is x's."""
    nudges = STEP * np.eye(x.shape[1])
    return np.stack(
        [(function(x + h) - function(x - h)) / (2 * STEP) for h in nudges], axis=-1
    )


def assert_matches(actual, expected):
    assert_same(actual, np.reshape(expected, np.shape(actual)), TOLERANCE)


@pytest.fixture(params=[name for name in KERNELS if name != "nugget"])
def s(request):
    return Sample(KERNELS[request.param](3), 4, 5, 3)


@pytest.mark.parametrize("legendre", [False, True])
@pytest.mark.parametrize("order", [1, 2])
def test_polynomial_basis(core, legendre, order):
    powers = np.array([[0.0, 0], [1, 0], [2, 3], [0, 7]])
    basis = core.PolynomialBasis(powers, np.ones(2), np.array([2.0, 3]), legendre)
    x = np.random.default_rng(0).normal(size=(6, 2))
    expected = row_differences(lambda x: basis.evaluate(x, order - 1), x)
    assert_matches(basis.evaluate(x, order), expected.transpose(0, 2, 1))


def test_kernel_tensors(core, s):
    k = s.k(core)

    def tensor(index, x, c):
        return core.term_derivatives(k, 0, x, c, 2)[index]

    _, first, second, mixed = core.term_derivatives(k, 0, s.x, s.z, 2)
    assert_matches(first, row_differences(lambda x: tensor(0, x, s.z), s.x))
    assert_matches(second, row_differences(lambda x: tensor(1, x, s.z), s.x))
    assert_matches(mixed, row_differences(lambda c: tensor(1, s.x, c), s.z))


@pytest.mark.parametrize("dipoles", [False, True])
def test_field_jacobian_and_pullback(core, s, dipoles):
    k, field, a = s.k(core), s.field(core, dipoles=dipoles), s.covectors[0]
    expected = row_differences(lambda x: field.velocity(k, x), s.x)
    assert_matches(field.jacobian(k, s.x), expected)
    assert_matches(field.pullback(k, s.x, a), np.einsum("iab,ia->ib", expected, a))


def test_dipoles_and_k_prime_move_the_centers(core, s):
    k, (p, direction) = s.k(core), s.moments[:2]
    by_center = differences(lambda c: core.velocity(k, s.z, c, p), s.z)
    assert_matches(core.k_prime(k, s.z, p), by_center)
    dipoles = core.Field(s.z, 0 * p, p, direction)
    assert_matches(dipoles.velocity(k, s.z), np.tensordot(by_center, direction))


def test_k_double_prime(core, s):
    k, p = s.k(core), s.moments[0]
    expected = differences(lambda c: core.velocity_pullback(k, s.z, c, p, p), s.z)
    assert_matches(core.k_double_prime(k, s.z, p), expected)


def test_hamiltonian_gradients(core, s):
    k, (p, beta), gamma = s.k(core), s.moments[:2], 0.7

    def hamiltonian(z, beta):
        return np.vdot(p - gamma * beta / 2, core.velocity(k, z, z, beta))

    by_z, by_beta = np.hsplit(core.hamiltonian_gradients(k, s.z, p, beta, gamma), 2)
    assert_matches(by_z, differences(lambda z: hamiltonian(z, beta), s.z))
    assert_matches(by_beta, differences(lambda beta: hamiltonian(s.z, beta), beta))


def test_flow_jacobian(core, s):
    flow = s.flow(core)
    expected = row_differences(lambda x: flow.forward(x) - x, s.x)
    assert_matches(flow.jacobian(s.x)[1] - np.eye(3), expected)


@pytest.mark.parametrize("method", [EULER, HEUN, RK4], ids=["euler", "heun", "rk4"])
def test_costates_give_the_objectives_gradient(core, s, method):
    k, gamma, final = s.k(core), 0.7, s.moments[0]
    scheme, shares = (k, tableau(core, method), s.steps), np.outer(s.steps, method.b)
    beta = 10 * np.resize(s.fields, (shares.size, *s.z.shape))

    def objective(x, beta):
        states, energies = core.state_sweep(*scheme, x, beta)
        return gamma * shares.ravel() @ energies / 2 - np.vdot(final, states[-1])

    states, _ = core.state_sweep(*scheme, s.z, beta)
    nodes, _, ascents = core.costate_sweep(*scheme, states, beta, final, gamma)
    assert_matches(-nodes[0], differences(lambda x: objective(x, beta), s.z))
    assert_matches(
        -shares.reshape(-1, 1, 1) * ascents,
        differences(lambda beta: objective(s.z, beta), beta),
    )


def test_tangent_gram_is_the_response_to_fields_along_the_covectors(core, s):
    k, slopes, weights = s.k(core), s.moments[:2], 10 * s.fields[:3]
    paths, _ = core.state_sweep(k, tableau(core, EULER), s.steps, s.z, weights)
    covectors = core.pull_back(k, s.steps, paths, weights, paths, slopes)

    def outputs(alpha):
        change = np.einsum("lqnd,qn->lnd", covectors.reshape(3, *slopes.shape), alpha)
        end = core.transport(k, s.steps, paths, weights + change, s.z)[-1]
        return (slopes * end).sum(axis=2)

    theta = core.tangent_gram(k, s.steps, paths, covectors, paths, covectors, False)
    assert_matches(theta, differences(outputs, np.zeros((2, 5))))


@pytest.mark.parametrize("name", ["gaussian", "matern52", "polynomial", "sum"])
def test_evidence_gradient(core, name):
    s = Sample(KERNELS[name](3), 4, 9, 3)

    def evidence(z, noise):
        return core.gp_evidence(s.k(core), z, s.table[:, 0], noise, 11.0, 0.3)

    _, _, by_point, by_noise = evidence(s.z, s.noise)
    assert_matches(by_point, differences(lambda z: evidence(z, s.noise)[0], s.z))
    assert_matches(by_noise, differences(lambda n: evidence(s.z, n)[0], s.noise))
