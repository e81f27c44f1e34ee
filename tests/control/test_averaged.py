"""Averaged stochastic gradient descent."""

import numpy as np
import pytest

import kerode
from kerode import datasets
from kerode.solvers import AveragedStochasticGradient as Averaged
from kerode.solvers.control.subspace import Subspace
from reference_problems import arctan_problem

X = datasets.halton(64, 1)
Y = np.sin(3 * X[:, 0]) + 0.5 * np.random.default_rng(0).normal(size=64)


def convex_problem(gamma=0.05, weights=None):
    """One padded layer with a fixed readout is kernel ridge regression."""
    return kerode.ControlProblem(
        X, Y, kernel=kerode.Gaussian(2.0), head=kerode.PaddedReadout(1.0), pad=1,
        gamma=gamma, n_layers=1, weights=weights,
    )  # fmt: skip


def ridge_minimum(problem, centers):
    def k(a, b):
        return np.exp(-2 * (a[:, :1] - b[:, 0]) ** 2)

    root = np.sqrt(problem.row_weights / problem.total_weight)[:, None]
    penalty = np.sqrt(problem.gamma) * np.linalg.cholesky(k(centers, centers)).T
    design = np.block([[root * k(X, centers), root], [penalty, 0 * penalty[:, :1]]])
    target = np.append(root[:, 0] * Y, np.zeros(len(centers)))
    return np.linalg.lstsq(design, target)[1][0] / 2


def excess(problem, solver, epochs):
    result = kerode.solve(problem, solver, max_iter=epochs, tol=0.0)
    least = ridge_minimum(problem, result.model.flow.layers[0].stages[0].centers)
    return np.array([record.objective for record in result.history]) - least


@pytest.mark.slow
def test_the_average_converges_as_one_over_n():
    solvers = [
        Averaged(n_centers=5, batch_size=16, step=0.5, seed=s) for s in range(24)
    ]
    mean = np.mean(
        [excess(convex_problem(0.5), solver, 160) for solver in solvers], axis=0
    )
    epochs = np.array([10, 20, 40, 80, 160])
    assert mean.min() > 0
    # The mean over 24 seeds leaves the slope uncertain by about 0.1.
    assert np.polyfit(np.log(epochs), np.log(mean[epochs]), 1)[0] == pytest.approx(
        -1, abs=0.25
    )


def test_row_weights_set_the_sampling():
    problem = convex_problem(weights=np.where(Y > 0, 10.0, 1.0))
    gaps = excess(problem, Averaged(n_centers=5), 300)
    assert 0 < gaps[-1] < 0.01 * gaps[0]


def test_richardson_extrapolates_two_chains():
    def weights(**options):
        result = kerode.solve(
            convex_problem(), Averaged(n_centers=5, **options), max_iter=9
        )
        return result.model.flow.layers[0].stages[0].weights

    np.testing.assert_allclose(
        weights(step=0.2, richardson=True), 2 * weights(step=0.2) - weights(step=0.4)
    )


def test_a_deep_flow_learns_a_front_from_few_centers():
    problem = arctan_problem(2, 1000, 4, 1e-5)
    result = kerode.solve(problem, Averaged(n_centers=60), max_iter=15)
    assert result.objective < 0.02 * result.history[0].objective
    assert {len(layer.stages[0].centers) for layer in result.model.flow.layers} == {60}


def test_a_step_that_is_too_long_is_halved():
    gaps = excess(convex_problem(1e-3), Averaged(n_centers=5, step=1e3), 60)
    assert gaps[-1] < 0.2 * gaps[0]


def test_a_step_touches_only_its_batch(monkeypatch):
    sizes, gradient = [], Subspace.gradient

    def counted(self, weights, paths, slopes):
        sizes.append(len(slopes))
        return gradient(self, weights, paths, slopes)

    monkeypatch.setattr(Subspace, "gradient", counted)
    kerode.solve(arctan_problem(2, 640, 2, 1e-3), Averaged(n_centers=20), max_iter=1)
    assert sizes == [640, *[32] * 20, 640]  # Each report measures all rows.
