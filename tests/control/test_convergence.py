"""What each control solver reaches, safeguarded and as printed."""

import numpy as np
import pytest

import kerode
from kerode import Status, datasets, diagnostics
from kerode.solvers import TimeParallel, TimeParallelMultigrid
from reference_problems import LINEAR, RICH, ROWS, arctan_problem

SECOND_ORDER = ["newton", "tp", "tpmg"]
GRID = [
    (n, gamma, head)
    for head, sizes in [(LINEAR, (10, 20, 40)), (RICH, (20, 40))]
    for n in sizes
    for gamma in (1e-4, 1e-6, 1e-8)
]


@pytest.mark.slow
@pytest.mark.parametrize("name", SECOND_ORDER)
@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row.objective:.1e}")
def test_reference_objectives(name, row):
    result = kerode.solve(row.problem(), name, max_iter=200)
    assert result.status is Status.CONVERGED
    assert result.objective == pytest.approx(row.objective, rel=1e-8)
    assert [record.kind for record in result.history[-2:]] == [name, name]
    d = row.settings[0]
    x = datasets.midpoint_grid(2000 if d == 1 else 100, d)
    y = datasets.arctan(x)
    error = np.linalg.norm(result.model.predict(x) - y) / np.linalg.norm(y)
    assert error == pytest.approx(row.test_error, rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("name", SECOND_ORDER)
@pytest.mark.parametrize(("n", "gamma", "head"), GRID)
def test_small_penalties_converge(name, n, gamma, head):
    problem = arctan_problem(1, n, 10, gamma, head)
    result = kerode.solve(problem, name)
    assert result.status is Status.CONVERGED
    assert result.residual < 1e-9
    # The residual alone is nearly blind at this γ, so another method must agree.
    polished = kerode.solve(problem, "gauss-newton", start=result, max_iter=3)
    assert polished.objective > result.objective * (1 - 1e-5)


@pytest.mark.parametrize(("damping", "iterations"), [(0.5, 223), (10.0, 922)])
def test_time_parallel_as_printed(damping, iterations):
    result = kerode.solve(
        ROWS[0].problem(), TimeParallel(damping=damping, safeguard=False)
    )
    assert result.objective == pytest.approx(ROWS[0].objective, rel=1e-8)
    assert result.n_iter == pytest.approx(iterations, rel=0.02)
    assert {record.kind for record in result.history[1:]} == {"tp"}


def test_multigrid_as_printed():
    problem = arctan_problem(1, 10, 25, 1e-2)
    result = kerode.solve(problem, TimeParallelMultigrid(n_coarse=5, safeguard=False))
    assert result.status is Status.CONVERGED
    assert result.objective == pytest.approx(kerode.solve(problem, "newton").objective)
    assert {record.kind for record in result.history[1:]} == {"coarse", "tpmg"}


def test_a_printed_method_that_fails_ends_with_a_status():
    problem = arctan_problem(1, 20, 10, 1e-8)
    result = kerode.solve(
        problem, TimeParallel(damping=0.0, safeguard=False), max_iter=50
    )
    assert result.status in (Status.STALLED, Status.MAX_ITER)
    assert np.isfinite(result.model.predict(problem.x)).all()


@pytest.mark.parametrize("n_coarse", [1, 2, 4, 7])
def test_multigrid_takes_any_split(n_coarse):
    problem = arctan_problem(1, 10, 7, 1e-4)
    result = kerode.solve(problem, TimeParallelMultigrid(n_coarse=n_coarse))
    assert result.objective == pytest.approx(kerode.solve(problem, "newton").objective)


@pytest.mark.parametrize("name", ["tp", "tpmg"])
def test_threads_change_only_the_rounding(name, openmp):
    problem, objectives = arctan_problem(1, 40, 12, 1e-4), []
    for threads in (1, 2, 4):
        with openmp.limit(limits=threads):
            objectives.append(kerode.solve(problem, name, max_iter=6).objective)
    np.testing.assert_allclose(objectives, objectives[0], rtol=1e-7)


def test_preconditioned_gradient_is_as_slow_as_the_thesis_found():
    problem = ROWS[0].problem()
    result = kerode.solve(problem, "pgd", max_iter=500)
    assert result.objective == pytest.approx(7.946e-5, rel=1e-3)
    assert diagnostics.shooting_residual(problem, result) == pytest.approx(
        0.12, abs=0.005
    )


@pytest.mark.parametrize("name", ["msa", "gd", "pgd"])
def test_first_order_solvers_reach_an_easy_minimum(name):
    problem = arctan_problem(1, 5, 4, 2.0)
    result = kerode.solve(problem, name)
    assert result.objective == pytest.approx(kerode.solve(problem, "newton").objective)


@pytest.mark.parametrize("gamma", [0.3, 1e-4, 1e-200])
def test_msa_diverges_at_a_small_penalty_and_keeps_its_best_model(gamma):
    result = kerode.solve(arctan_problem(1, 10, 25, gamma), "msa")
    assert result.status is Status.DIVERGED
    assert result.objective == min(record.objective for record in result.history)


@pytest.mark.parametrize("name", SECOND_ORDER)
def test_an_unreachable_tolerance_stalls(name):
    result = kerode.solve(ROWS[2].problem(), name, tol=0.0)
    assert result.status is Status.STALLED
    assert "rounding" in result.message
    assert result.objective == pytest.approx(ROWS[2].objective, rel=1e-8)


@pytest.mark.parametrize("name", SECOND_ORDER)
@pytest.mark.parametrize(
    ("x_unit", "y_unit"), [(1, 1e4), (1, 1e-4), (1e3, 1), (1e-3, 1)]
)
def test_units_do_not_matter(name, x_unit, y_unit):
    x = datasets.halton(10, 1)
    problem = kerode.ControlProblem(
        x_unit * x, y_unit * datasets.arctan(x), kernel=kerode.Gaussian(5 / x_unit**2),
        head=LINEAR, gamma=1e-4 * (y_unit / x_unit) ** 2, n_layers=25,
    )  # fmt: skip
    result = kerode.solve(problem, name, max_iter=200)
    assert result.status is Status.CONVERGED
    assert result.objective / y_unit**2 == pytest.approx(ROWS[0].objective, rel=1e-8)


@pytest.mark.parametrize("name", SECOND_ORDER)
def test_padding_that_the_head_ignores_changes_nothing(name, monkeypatch):
    monkeypatch.setattr(kerode.Polynomial, "padded", kerode.Head.padded)
    plain, padded = (
        kerode.solve(arctan_problem(1, 30, 6, 1e-5, pad=pad), name) for pad in (0, 1)
    )
    assert padded.objective == pytest.approx(plain.objective, rel=1e-8)
    assert padded.n_iter <= plain.n_iter + 10
