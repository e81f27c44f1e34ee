"""What every registered solver of a ControlProblem must do."""

import dataclasses
import pickle

import numpy as np
import pytest

import kerode
from core_cases import KERNELS
from kerode import Status, datasets
from kerode.errors import TooLarge
from kerode.solvers import SOLVERS
from reference import core as reference_core
from reference import fields

X = datasets.halton(12, 2)
Y = datasets.arctan(X)
NAMES = [n for n, kind in SOLVERS.items() if kind.problem_type is kerode.ControlProblem]
SECOND_ORDER = ["newton", "tp", "tpmg"]
STILL_CENTERS = ["gauss-newton", "asgd"]
ANY_INTEGRATOR = ["msa", "gd", "pgd"]


@pytest.fixture(params=NAMES)
def name(request):
    return request.param


def make(name, x=X, y=Y, **options):
    defaults = {
        "kernel": kerode.Gaussian(2.0),
        "head": kerode.Polynomial(degree=1),
        "gamma": 10.0 if name == "msa" else 1e-3,
        "times": [0, 0.2, 0.7, 1],
    }
    return kerode.ControlProblem(x, y, **defaults | options)


def objective_of(problem, model):
    """From the stored model alone: its predictions, and its fields' norms in NumPy."""
    errors = model.predict(problem.x).reshape(problem.y.shape) - problem.y
    total = np.average(np.sum(errors**2, axis=1), weights=problem.row_weights)
    total += (
        problem.head.ridge * np.sum(model.coefficients[-1] ** 2) / problem.total_weight
    )
    kernel = problem.kernel.build(reference_core, problem.dimension)
    for step, stages, tableau in model.flow.layers:
        for share, (c, beta, _, _) in zip(tableau.b, stages, strict=True):
            energy = np.vdot(beta, fields.velocity(kernel, c, c, beta))
            total += problem.gamma * step * share * energy
    return total / 2


def assert_trains(problem, name):
    exact = name in SECOND_ORDER
    result = kerode.solve(problem, name, max_iter=None if exact else 15)
    assert result.objective < result.history[0].objective
    assert result.objective == pytest.approx(
        objective_of(problem, result.model), rel=1e-7
    )
    assert result.model.n_layers == problem.n_layers
    if exact:
        assert result.status is Status.CONVERGED
        assert kerode.solve(problem, "gd", start=result, max_iter=0).residual < 1e-6
    return result


def test_the_registry_is_complete():
    assert set(NAMES) == {*SECOND_ORDER, *STILL_CENTERS, *ANY_INTEGRATOR}


@pytest.mark.parametrize("kind", KERNELS)
def test_every_kernel(name, kind):
    problem = make(name, kernel=KERNELS[kind](2), head=kerode.PaddedReadout(1.0))
    if kind == "nugget" and name in STILL_CENTERS:
        with pytest.raises(ValueError, match="Nugget"):
            kerode.solve(problem, name)
    else:
        assert_trains(problem, name)


def test_several_outputs(name):
    result = assert_trains(
        make(name, y=np.column_stack([Y, np.sin(2 * X[:, 0])])), name
    )
    assert result.model.predict(X).shape == (12, 2)


def test_padding_and_a_ridge(name):
    assert_trains(make(name, pad=1, head=kerode.PaddedReadout(2.0)), name)
    assert_trains(make(name, head=kerode.Polynomial(degree=2, ridge=0.1)), name)


@pytest.mark.parametrize("shift", [0.0, 0.1])
def test_replicated_rows(name, shift):
    result = assert_trains(
        make(name, np.tile(X, (2, 1)), np.append(Y, Y + shift)), name
    )
    if name in SECOND_ORDER:
        np.testing.assert_allclose(result.model.predict(X), Y + shift / 2, atol=0.05)


def test_weights_are_replicates(name):
    counts = 1 + np.arange(12) % 3
    weighted = assert_trains(make(name, weights=counts), name)
    if name in SECOND_ORDER:
        copies = make(name, np.repeat(X, counts, axis=0), np.repeat(Y, counts))
        assert weighted.objective == pytest.approx(kerode.solve(copies, name).objective)


def test_one_layer(name):
    assert_trains(make(name, times=[0, 1]), name)


@pytest.mark.parametrize(("x", "y"), [(X, 0 * Y), (X, 0 * Y + 3), (X[:1], Y[:1])])
def test_nothing_to_learn(name, x, y):
    result = kerode.solve(make(name, x, y), name)
    assert (result.status, result.n_iter) == (Status.CONVERGED, 0)
    np.testing.assert_allclose(result.model.predict(x), y, atol=1e-12)


def test_an_early_stop_reports_the_stored_model(name):
    problem, seen = make(name), []
    kerode.solve(problem, name, max_iter=4, callback=seen.append)
    for iterate in seen:
        assert iterate.objective == pytest.approx(objective_of(problem, iterate.model))


@pytest.mark.parametrize("integrator", ["heun", "rk4"])
def test_integrators(name, integrator):
    problem = make(name, integrator=integrator)
    if name in ANY_INTEGRATOR:
        assert_trains(problem, name)
    else:
        with pytest.raises(ValueError, match="tied to Euler"):
            kerode.solve(problem, name)


def test_a_start_of_another_depth_and_penalty(name):
    earlier = kerode.solve(make("newton", gamma=1e-2, times=[0, 0.5, 1]), "newton")
    problem = make(name)
    result = kerode.solve(problem, name, start=earlier, max_iter=0)
    np.testing.assert_allclose(result.model.warp(X), earlier.model.warp(X), atol=2e-3)


def test_a_run_goes_on_where_it_stopped(name):
    problem = make(name)
    first = kerode.solve(problem, name, max_iter=3)
    second = kerode.solve(problem, name, start=first, max_iter=1)
    assert second.history[0].objective == pytest.approx(first.objective, rel=1e-9)


def test_runs_repeat_exactly(name):
    solver = pickle.loads(pickle.dumps(SOLVERS[name]()))
    runs = [kerode.solve(make(name), each, max_iter=5) for each in (name, solver)]
    np.testing.assert_array_equal(*(run.model.predict(X) for run in runs))


def test_oversize_is_refused(name, monkeypatch):
    x = datasets.halton(2000, 2)
    problem = make(name, x, x[:, 0] ** 2, times=np.linspace(0, 1, 101))
    monkeypatch.setenv("KERODE_MEMORY_GB", "0.01")
    with pytest.raises(TooLarge, match=r"GB.*(Use|Lower)"):
        kerode.solve(problem, name)


@pytest.mark.parametrize("name", SECOND_ORDER)
def test_dense_blocks_of_a_large_table_are_refused(name):
    x = np.random.default_rng(0).normal(size=(8192, 8))
    with pytest.raises(TooLarge, match=r"65,536 × 65,536.*'gauss-newton'"):
        kerode.solve(make(name, x, x[:, 0] ** 2, times=np.linspace(0, 1, 101)), name)


@pytest.mark.parametrize("name", [n for n in NAMES if n != "gauss-newton"])
def test_every_option_is_checked(name):
    for option in dataclasses.fields(SOLVERS[name]):
        with pytest.raises((ValueError, TypeError), match=option.name):
            SOLVERS[name](**{option.name: -1})


def test_more_coarse_intervals_than_layers():
    with pytest.raises(ValueError, match="n_coarse=4 exceeds"):
        kerode.solve(make("tpmg"), kerode.solvers.TimeParallelMultigrid(n_coarse=4))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gamma": 0}, "gamma must"),
        ({"times": None}, "n_layers"),
        ({"times": None, "n_layers": 10**14}, "fewer layers"),
        ({"times": [0, 0.6, 0.5, 1]}, "times must rise"),
        ({"n_layers": 2}, "only one of them"),
        ({"integrator": "midpoint"}, "euler, heun, rk4"),
    ],
)
def test_a_bad_problem_names_the_argument(options, message):
    with pytest.raises(ValueError, match=message):
        make("newton", **options)
