import numpy as np
import pytest

import kerode
from kerode import Status, datasets
from kerode.solvers.gauss_newton import ExactSystem
from reference_problems import ROWS, arctan_problem


@pytest.mark.parametrize("row", ROWS, ids=lambda row: str(row.settings[:4]))
def test_reaches_the_reference_minimum(row):
    problem = row.problem()

    result = kerode.solve(problem, "gauss-newton", max_iter=200)

    assert result.status == Status.CONVERGED
    assert result.objective == pytest.approx(row.objective, rel=1e-6)
    x = datasets.midpoint_grid(*((2000, 1) if problem.dimension == 1 else (100, 2)))
    error = np.linalg.norm(result.model.predict(x) - datasets.arctan(x))
    # The reference errors have five digits.
    assert error / np.linalg.norm(datasets.arctan(x)) == pytest.approx(
        row.test_error, rel=1e-3
    )


def test_residual_is_the_norm_of_the_costate_gradient():
    problem = arctan_problem(2, 15, 4, 1e-2, weights=np.linspace(0.5, 2, 15))
    weights = 0.3 * np.random.default_rng(0).normal(size=(4, 15, 2))
    trajectory = problem.sweep(weights)
    # With the centers held still the penalty exerts no force, as at γ = 0.
    paths = trajectory.states

    def objective(moved):
        z, energy = problem.particles, 0.0
        for centers, beta in zip(paths, moved, strict=False):
            z = z + problem.kernel.apply(z, centers, beta) / 4
            energy += np.vdot(beta, problem.kernel.gram(centers) @ beta) / 4
        return problem.fit_head(z).loss + 1e-2 * energy / 2

    here = ExactSystem(problem, trajectory)
    gradient = here.spread(trajectory.fit.loads().ravel()) + 1e-2 * weights
    slope = (
        objective(weights + 1e-5 * gradient) - objective(weights - 1e-5 * gradient)
    ) / 2e-5

    assert here.gradient_norm(1e-2) ** 2 == pytest.approx(slope, rel=1e-6)


def test_agrees_with_newton_on_several_outputs_weights_and_a_ridge():
    x = datasets.halton(20, 2)
    problem = kerode.ControlProblem(
        x,
        np.column_stack([datasets.arctan(x, 3), np.sin(2 * x[:, 0])]),
        kernel=kerode.Matern52(2.0),
        head=kerode.Polynomial(2, ridge=0.05),
        gamma=1e-2,
        n_layers=4,
        weights=np.linspace(0.5, 2, 20),
    )

    ours, other = (kerode.solve(problem, name) for name in ("gauss-newton", "newton"))

    assert ours.objective == pytest.approx(other.objective, rel=1e-7)


@pytest.mark.parametrize("rate", [1e-6, 1e-8, 1e-10, 1e-20])
def test_a_flat_kernel_without_penalty_names_the_parameter(rate):
    problem = arctan_problem(2, 40, 3, 1e-30, kernel=kerode.Gaussian(rate))

    result = kerode.solve(problem, "gauss-newton")

    assert result.objective <= result.history[0].objective
    assert result.status == Status.STALLED
    assert "rate" in result.message


def test_more_points_leave_a_start_exactly_as_it_was():
    few, many = (arctan_problem(2, n, 6, 1e-12) for n in (30, 45))
    start = kerode.solve(few, "gauss-newton", max_iter=60).model

    system = ExactSystem.at(many, start)

    np.testing.assert_allclose(
        system.trajectory.states[-1], start.warp(many.x), atol=1e-9
    )
    fields = [layer.stages[0] for layer in start.flow.layers]
    energy = sum(np.vdot(w, few.kernel.apply(c, c, w)) for c, w, *_ in fields) / 6
    assert system.trajectory.energy == pytest.approx(energy, rel=1e-4)
