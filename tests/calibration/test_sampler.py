"""The sampler alone, on posteriors that are known."""

import numpy as np
import pytest

from kerode._base.deadline import Deadline
from kerode.analysis.calibration.mixture import Mixture
from kerode.analysis.calibration.sampler import Sampler


def sampled(log_likelihood, dimension, n=4000):
    rng = np.random.default_rng(0)
    return Sampler(log_likelihood, dimension, n, rng, Deadline(), lambda _: None).run()


def bell(misses, std):
    return -np.sum((misses / std) ** 2, axis=1) / 2


def test_a_linear_problem_has_its_closed_form():
    matrix = np.random.default_rng(1).normal(size=(6, 6)) * np.logspace(-1, 2, 6)
    chain = sampled(lambda u: bell((u - 0.5) @ matrix, 1), 6)
    precision = np.eye(6) + matrix @ matrix.T
    mean = np.linalg.solve(precision, matrix @ matrix.T @ np.full(6, 0.5))
    white = (chain.u - mean) @ np.linalg.cholesky(precision)
    # A thousand independent samples err by 0.03 in a mean and 0.045 in a variance.
    np.testing.assert_allclose(white.mean(axis=0), 0, atol=0.13)
    np.testing.assert_allclose(np.cov(white.T), np.eye(6), atol=0.18)
    np.testing.assert_allclose(chain.log_likelihood, bell((chain.u - 0.5) @ matrix, 1))


def test_narrow_modes_far_apart_have_their_weights():
    chain = sampled(lambda u: np.logaddexp(bell(u - 1, 3e-3), bell(u + 1, 1e-3)), 2)
    is_narrow, modes = chain.u[:, 0] < 0, Mixture.fitted(chain.u).modes(chain.u)
    assert is_narrow.mean() == pytest.approx(0.1, abs=0.04)
    assert abs(np.corrcoef(modes == modes[0], is_narrow)[0, 1]) > 0.99


def test_eight_modes_are_all_kept():
    chain = sampled(lambda u: bell(u**2 - 1, 0.02), 3)
    shares = np.bincount((chain.u > 0) @ [1, 2, 4], minlength=8) / len(chain.u)
    np.testing.assert_allclose(shares, 1 / 8, atol=0.05)


def test_a_curved_ridge_is_one_mode():
    chain = sampled(lambda u: bell(u[:, 1:] - u[:, :1] ** 2 + 1, 0.02), 2)
    t = np.linspace(-4, 4, 999)
    density = np.exp(-(t**2 + (t**2 - 1) ** 2) / 2)
    assert chain.u[:, 0].var() == pytest.approx(np.average(t**2, weights=density), 0.15)
    assert np.bincount(Mixture.fitted(chain.u).modes(chain.u)).max() > 0.98 * 4000


@pytest.mark.slow
def test_walkers_that_stick_have_not_converged():
    def spiky(u):
        return (
            8
            * np.sin(1e4 * u[:, 0])
            * np.sin(1e4 * u[:, 1])
            * np.sin(1e4 * u.sum(1) + 1) ** 2
        )

    chain = sampled(lambda u: 20 * spiky(u), 2, 1000)
    assert chain.n_effective < chain.n_needed
