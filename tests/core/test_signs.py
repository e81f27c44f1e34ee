"""Expectation propagation on signs, against exact integrals and finite differences."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

import kerode
from core_cases import assert_same
from reference import core as reference

KERNEL = kerode.Gaussian(0.5)
Z = 2 * kerode.datasets.halton(80, 2)
SIGNS = np.sign(Z[:, 0] + np.sin(2 * Z[:, 1]) + 0.1)


def solved(core, z, signs, floor=0.0, slack=1e-4):
    blank, kernel = np.zeros(len(z)), KERNEL.build(core, z.shape[1])
    return core.sign_evidence(
        kernel, z, signs, blank + floor, 0.3, slack, blank, blank, 1e-9
    )


def test_the_evidence_is_near_the_exact_mass_of_the_orthant(core):
    z, signs = Z[:6], SIGNS[:6]
    covariance = np.outer(signs, signs) * (KERNEL.gram(z) + 0.3 + 1e-4 * np.eye(6))
    exact = multivariate_normal(cov=covariance, seed=0).logcdf(np.zeros(6))

    # The method is an approximation, known to be good to a few hundredths of a nat.
    assert solved(core, z, signs)[0] == pytest.approx(-exact, abs=0.05)


@pytest.mark.parametrize("floor", [0.0, 0.05])
def test_a_sharp_boundary_and_a_wrong_label_agree_with_the_reference(core, floor):
    signs = SIGNS * np.where((np.arange(80) == 7) & (floor > 0), -1, 1)

    ours, theirs = (solved(c, Z, signs, floor, 1e-2) for c in (core, reference))

    assert_same(ours, theirs, 1e-5)


def test_the_gradients_are_those_of_the_evidence(core):
    step = 1e-5 * np.random.default_rng(0).standard_normal(Z.shape)
    *_, by_point, by_slack = solved(core, Z, SIGNS)

    moved = solved(core, Z + step, SIGNS)[0] - solved(core, Z - step, SIGNS)[0]
    low, high = (solved(core, Z, SIGNS, slack=1e-4 + h)[0] for h in (-1e-6, 1e-6))

    assert moved / 2 == pytest.approx(np.sum(by_point * step), rel=1e-3)
    assert (high - low) / 2e-6 == pytest.approx(by_slack, rel=1e-3)
