"""The propositions of the thesis, the integrators and the diagnostics."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import kerode
from kerode import datasets, diagnostics
from kerode.errors import TooLarge
from kerode.integrators import Tableau
from reference import core as reference_core
from reference import shooting
from reference_problems import LINEAR, RICH, ROWS, arctan_problem

KUTTA = Tableau([[0, 0, 0], [1 / 2, 0, 0], [-1, 2, 0]], [1 / 6, 2 / 3, 1 / 6])
ORDERS = [("euler", 1), ("heun", 2), (KUTTA, 3), ("rk4", 4)]


def test_the_hamiltonian_fluctuates_as_one_over_the_depth():
    ranges = []
    for n_layers in (10, 40, 100, 400):
        problem = arctan_problem(1, 10, n_layers, 1e-5)
        result = kerode.solve(problem, "newton")
        values = 2 / problem.gamma * diagnostics.hamiltonian(problem, result)
        norms = diagnostics.squared_norms(problem, result)
        np.testing.assert_allclose(values, norms, rtol=1e-4)
        ranges.append(np.ptp(values))
    np.testing.assert_allclose(ranges[:3], [0.234, 0.0449, 0.0171], rtol=5e-3)
    assert ranges[2] / ranges[3] == pytest.approx(4, rel=0.05)


@pytest.mark.parametrize(("integrator", "order"), ORDERS)
def test_each_integrator_has_its_order(integrator, order):
    beta = 0.3 * np.random.default_rng(0).normal(size=(5, 2))
    points = np.vstack([datasets.halton(5, 2), [[0.1, 0.2]]])  # The last is carried.

    def velocity(_, flat):
        z = flat.reshape(-1, 2)
        return (np.exp(-5 * np.sum((z[:, None] - z[:5]) ** 2, axis=2)) @ beta).ravel()

    exact = solve_ivp(
        velocity, (0, 1), points.ravel(), "DOP853", rtol=1e-13, atol=1e-14
    )
    errors = []
    for n_layers in (16, 32):
        problem = arctan_problem(2, 5, n_layers, 1.0, integrator=integrator)
        model = problem.model(problem.sweep(problem.zero_weights() + beta))
        errors.append(np.linalg.norm(model.warp(points).ravel() - exact.y[:, -1]))
    assert np.log2(errors[0] / errors[1]) == pytest.approx(order, abs=0.15)


@pytest.mark.parametrize("integrator", [integrator for integrator, _ in ORDERS])
def test_the_partitioned_adjoint_gives_the_exact_gradient(integrator):
    problem = arctan_problem(2, 6, None, 0.1, integrator=integrator, times=[0, 0.3, 1])
    beta, change = np.random.default_rng(0).normal(
        size=(2, *problem.zero_weights().shape)
    )
    trajectory = problem.sweep(0.2 * beta)
    gaps = problem.costates(trajectory).stages - problem.gamma * trajectory.weights
    slope = -sum(
        h * np.vdot(problem.kernel.apply(z, z, gap), part)
        for h, z, gap, part in zip(
            problem.stage_steps, trajectory.states, gaps, change, strict=False
        )
    )
    ahead, behind = (
        problem.sweep(0.2 * beta + t * change).objective(0.1) for t in (1e-6, -1e-6)
    )
    assert slope == pytest.approx((ahead - behind) / 2e-6, rel=1e-7)


def test_a_zero_final_costate_stays_zero():
    """Proposition 2.1.6: a row that the optimum already fits carries no weight."""
    small = arctan_problem(1, 6, 10, 1e-3)
    earlier = kerode.solve(small, "newton")
    x = np.vstack([small.x, [[0.9]]])
    y = np.append(small.y, earlier.model.predict(x[-1:]))
    # The loss is a mean, so γ shrinks with the extra row.
    problem = kerode.ControlProblem(
        x, y, kernel=small.kernel, head=LINEAR, gamma=1e-3 * 6 / 7, n_layers=10
    )
    sizes = np.abs(diagnostics.costates(problem, kerode.solve(problem, "newton")))
    assert sizes.shape == (11, 7, 1)
    assert sizes[:, -1].max() < 1e-6 * sizes[:, :-1].max(axis=1).min()


def test_condition_numbers_agree_with_numpy():
    problem = arctan_problem(2, 5, 3, 1e-2)
    result = kerode.solve(problem, "newton")
    beta = np.array([layer.stages[0].weights for layer in result.model.flow.layers])
    z, _, _, fit = problem.sweep(beta)
    in_b = shooting.jacobian(
        problem.kernel.build(reference_core, 2), problem.steps, z,
        np.concatenate([beta[:1], beta]), fit.hessian() / problem.gamma,
    )  # fmt: skip
    units = np.repeat([1, problem.gamma], z.size)
    expected = np.linalg.cond(units[:, None] * in_b / units)
    assert diagnostics.jacobian_condition(problem, result) == pytest.approx(expected)
    grams = np.exp(-5 * np.sum((z[:-1, :, None] - z[:-1, None]) ** 2, axis=3))
    np.testing.assert_allclose(
        diagnostics.kernel_condition(result), np.linalg.cond(grams)
    )


def test_diagnostics_refuse_what_they_cannot_measure():
    large = arctan_problem(2, 100, 20, 1e-2)
    result = kerode.solve(large, "gd", max_iter=1)
    with pytest.raises(TooLarge, match="8,400 rows"):
        diagnostics.jacobian_condition(large, result)
    with pytest.raises(ValueError, match="this problem's points"):
        diagnostics.hamiltonian(ROWS[0].problem(), result)
    with pytest.raises(TypeError, match="ControlProblem"):
        diagnostics.costates(result, large)
    with pytest.raises(TypeError, match="Model or a Result"):
        diagnostics.kernel_condition(large)
    heun = arctan_problem(1, 5, 2, 1.0, integrator="heun")
    with pytest.raises(ValueError, match="Euler"):
        diagnostics.jacobian_condition(heun, kerode.solve(heun, "gd", max_iter=1))


class Waves(kerode.Head):
    """sin(k z) for three k, with derivatives that can be scaled to be wrong."""

    def __init__(self, wrong_order=None):
        self.wrong_order = wrong_order

    def basis(self, z, order=0):
        k = np.array([1.0, 2.0, 3.0])
        values = k**order * np.sin(k * z + order * np.pi / 2)
        error = 1.02 if order == self.wrong_order else 1.0
        return error * values.reshape(len(z), *[1] * order, 3)


@pytest.mark.parametrize("seed", range(5))
def test_taylor_check_tells_right_from_wrong(seed):
    def check(head, d=1):
        return diagnostics.taylor_check(arctan_problem(d, 30, 2, 1.0, head), seed=seed)

    assert check(Waves()).passed
    for head in (LINEAR, RICH, kerode.PaddedReadout(), kerode.Polynomial(3, ridge=0.5)):
        assert check(head, 2).passed
    assert check(Waves(wrong_order=1)).gradient_order == pytest.approx(1, abs=0.1)
    assert check(Waves(wrong_order=2)).gradient_order == pytest.approx(2, abs=0.1)
    assert not check(Waves(wrong_order=2)).passed


@pytest.mark.parametrize("name", ["newton", "tp", "tpmg"])
@pytest.mark.parametrize(
    ("first", "settings"),
    [("newton", (10, 1e-4)), ("newton", (50, 1e-3)), ("gauss-newton", (25, 1e-4))],
)
def test_a_warm_start_saves_iterations(name, first, settings):
    earlier = kerode.solve(arctan_problem(1, 10, *settings), first)
    warm = kerode.solve(ROWS[0].problem(), name, start=earlier)
    assert warm.objective == pytest.approx(ROWS[0].objective, rel=1e-8)
    assert warm.n_iter < kerode.solve(ROWS[0].problem(), name).n_iter


@pytest.mark.parametrize("first", ["rgd", "srgd", "rdn", "asgd"])
def test_a_start_with_other_layers_and_points(first):
    control = arctan_problem(1, 30, 4, 1e-4)
    free = kerode.Problem(control.x, control.y, kernel=control.kernel, head=LINEAR)
    earlier = kerode.solve(control if first == "asgd" else free, first, max_iter=10)
    problem = ROWS[0].problem()
    copied = kerode.solve(problem, "gd", start=earlier, max_iter=0).model
    np.testing.assert_allclose(
        copied.warp(problem.x), earlier.model.warp(problem.x), atol=0.02
    )
    result = kerode.solve(problem, "newton", start=earlier)
    assert result.objective == pytest.approx(ROWS[0].objective, rel=1e-8)


def test_one_layer_of_another_kernel_is_refitted():
    earlier = kerode.solve(arctan_problem(1, 6, 1, 1e-2), "newton")
    problem = arctan_problem(1, 6, 1, 1e-2, kernel=kerode.Matern52(8.0))
    copied = kerode.solve(problem, "gd", start=earlier, max_iter=0).model
    np.testing.assert_allclose(
        copied.warp(problem.x), earlier.model.warp(problem.x), atol=1e-4
    )
