"""What every layer-by-layer solver promises."""

import pickle
import resource
import sys

import numpy as np
import pytest

import kerode
from kerode import Gaussian, Polynomial, Problem, Status, datasets, kernels, solve
from kerode.solvers import (
    SOLVERS,
    BregmanAcceleration,
    RiemannianGradient,
    StochasticRiemannianGradient,
)
from reference_problems import LINEAR, arctan_problem

NAMES = [name for name, kind in SOLVERS.items() if kind.problem_type is Problem]
CUBIC = pytest.param(BregmanAcceleration(order=3), id="cubic")
X = datasets.halton(40, 2)
Y = datasets.arctan(X)
every_solver = pytest.mark.parametrize("name", [*NAMES, CUBIC])


def problem(x=X, y=Y, **options):
    return Problem(x, y, **{"kernel": Gaussian(5.0), "head": LINEAR} | options)


def loss(model, x=X, y=Y):
    return np.sum((model.predict(x) - y) ** 2) / (2 * len(x))


def objectives(result):
    return [record.objective for record in result.history]


def peak_bytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


KERNELS = {
    "matern": kerode.Matern52(3.0),
    "two scales": Gaussian(1.0) + 0.5 * Gaussian(10.0),
    "one direction": np.diag([0.0, 1.0]) * Gaussian(5.0),
    "nugget": Gaussian(5.0) + 1e-3 * kernels.Nugget(),
    "linear term": Gaussian(5.0) + kernels.Linear(),
    "polynomial": kernels.PolynomialKernel(3),
    "christoffel": kernels.ChristoffelDarboux(X, 3),
}


@every_solver
@pytest.mark.parametrize("kernel", KERNELS)
def test_the_stored_model_replays_training_with_every_kernel(name, kernel):
    result = solve(problem(kernel=KERNELS[kernel]), name, max_iter=15)
    assert result.objective < 0.9 * result.history[0].objective
    model = pickle.loads(pickle.dumps(result.model))
    assert loss(model) == pytest.approx(result.objective, rel=1e-7)


@pytest.mark.parametrize("name", [*(n for n in NAMES if n != "rdn"), CUBIC])
def test_a_kernel_may_couple_the_coordinates(name):
    kernel = np.array([[1.0, 0.5], [0.5, 1.0]]) * Gaussian(5.0)
    result = solve(problem(kernel=kernel), name, max_iter=10)
    assert result.objective < 0.9 * result.history[0].objective
    assert loss(result.model) == pytest.approx(result.objective, rel=1e-9)


@every_solver
def test_a_model_cut_to_any_depth_has_that_depths_loss(name):
    result = solve(problem(head=Polynomial(2)), name, max_iter=8)
    per_iteration = result.model.n_layers // 8
    losses = [loss(result.model.cut(k * per_iteration)) for k in range(9)]
    np.testing.assert_allclose(losses, objectives(result), rtol=1e-9)


@pytest.mark.parametrize("name", ["rgd", "rdn", "momentum", "bregman", CUBIC])
def test_a_row_weight_counts_as_copies_of_the_row(name):
    counts = np.arange(40) % 3
    rows = np.repeat(np.arange(40), counts)
    weighted = solve(problem(weights=counts), name, max_iter=10)
    copied = solve(problem(X[rows], Y[rows]), name, max_iter=10)
    np.testing.assert_allclose(objectives(weighted), objectives(copied), rtol=1e-8)


@every_solver
def test_replicates_are_fitted_near_their_mean(name):
    twice = problem(np.vstack([X, X]), np.concatenate([Y, Y + 0.1]))
    result = solve(twice, name, max_iter=None if name in NAMES else 50)
    assert np.abs(result.model.predict(X) - Y - 0.05).mean() < 0.02


@every_solver
def test_several_outputs_share_one_warp(name):
    y = np.column_stack([Y, np.tanh(3 * X[:, 0]), np.ones(40)])
    result = solve(problem(y=y), name, max_iter=40)
    assert result.objective < 0.2 * result.history[0].objective
    assert loss(result.model, y=y) == pytest.approx(result.objective, rel=1e-7)


@every_solver
@pytest.mark.parametrize(
    ("x", "y"), [(X, np.full(40, 3.0)), (X, 0 * Y), (X[:1], Y[:1])]
)
def test_data_that_the_head_fits_need_no_layer(name, x, y):
    result = solve(problem(x, y), name)
    assert (result.status, result.model.n_layers) == (Status.CONVERGED, 0)
    np.testing.assert_allclose(result.model.predict(x), y)


@every_solver
def test_a_saddle_is_named_and_a_perturbation_leaves_it(name):
    x = datasets.midpoint_grid(20, 1)
    even = problem(x, datasets.bell(x, 3.0))
    stuck = solve(even, name)
    assert stuck.status is Status.STATIONARY_START
    assert "perturb" in stuck.message
    left = solve(even, name, perturb=0.01, seed=1)
    assert left.objective < 0.9 * stuck.objective
    assert loss(left.model, x, even.y[:, 0]) == pytest.approx(left.objective, rel=1e-5)


@every_solver
def test_a_kernel_too_wide_to_learn_names_its_rate(name):
    result = solve(problem(kernel=Gaussian(1e-10)), name)
    assert result.status is Status.STALLED
    assert "raise the kernel's rate" in result.message


@every_solver
def test_validation_chooses_the_depth_and_patience_stops_the_run(name):
    rng = np.random.default_rng(0)
    noisy, x_val = Y + 0.4 * rng.normal(size=40), rng.uniform(-1, 1, (50, 2))
    held_out = x_val, datasets.arctan(x_val)
    result = solve(problem(y=noisy, validation=held_out), name, patience=5)
    assert result.status is Status.PATIENCE
    assert result.n_iter == result.model_iter + 5
    least = min(record.validation_loss for record in result.history)
    assert loss(result.model, *held_out) == pytest.approx(least, rel=1e-9)


def test_going_on_from_a_result_equals_one_longer_run():
    task = problem(validation=(X[:5] / 2, Y[:5]))
    whole = solve(task, "rgd", max_iter=9)
    first = solve(problem(), "rgd", max_iter=4)
    rest = solve(task, "rgd", max_iter=5, start=first)
    for ours, theirs in zip(rest.history, whole.history[4:], strict=True):
        assert ours.objective == pytest.approx(theirs.objective, rel=1e-10)
        assert ours.validation_loss == pytest.approx(theirs.validation_loss, rel=1e-10)


@every_solver
def test_layers_can_be_added_to_a_control_model(name):
    first = solve(arctan_problem(2, 40, 4, 1e-2), "gauss-newton", max_iter=10)
    result = solve(problem(), name, start=first, max_iter=5)
    assert result.history[0].objective == pytest.approx(loss(first.model), rel=1e-9)
    assert loss(result.model) < loss(first.model)
    assert loss(result.model.cut(4)) == pytest.approx(loss(first.model), rel=1e-9)


def test_a_start_with_another_kernel_is_refused():
    first = solve(problem(kernel=Gaussian(1.0)), "rgd", max_iter=2)
    with pytest.raises(ValueError, match="needs the problem's kernel"):
        solve(problem(), "rgd", start=first)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rgd", "momentum", "particles"])
def test_twenty_thousand_points_need_no_square_array(name):
    x = datasets.halton(20_000, 2)
    large = problem(x, datasets.arctan(x))
    before = peak_bytes()
    result = solve(large, name, max_iter=1)
    assert result.objective < result.history[0].objective
    assert peak_bytes() - before < 100e6  # A square array would take 3.2 GB.


@pytest.mark.parametrize("size", [4, 7, 39, 40, 1000])
def test_every_batch_has_the_size_asked_for(size):
    result = solve(problem(), StochasticRiemannianGradient(batch_size=size), max_iter=2)
    sizes = [len(layer.stages[0].centers) for layer in result.model.flow.layers]
    assert sizes == [min(size, 40)] * 2 * -(-40 // size)
    assert loss(result.model) == pytest.approx(result.objective, rel=1e-9)


def test_one_batch_is_gradient_descent():
    weighted = problem(weights=1 + np.arange(40) % 3, head=Polynomial(2, ridge=0.1))
    batched = solve(weighted, StochasticRiemannianGradient(batch_size=40), max_iter=10)
    plain = solve(weighted, "rgd", max_iter=10)
    np.testing.assert_allclose(objectives(batched), objectives(plain), rtol=1e-10)


def test_the_seed_decides_the_batches():
    solvers = [StochasticRiemannianGradient(batch_size=8, seed=s) for s in (1, 1, 2)]
    a, b, c = (solve(problem(), s, max_iter=3).objective for s in solvers)
    assert a == b != c


def test_bad_options_are_refused_with_the_remedy():
    with pytest.raises(ValueError, match="Use batch_size=4 or more"):
        solve(problem(), StochasticRiemannianGradient(batch_size=3))
    with pytest.raises(ValueError, match="batch_size must be"):
        StochasticRiemannianGradient(batch_size=0)
    with pytest.raises(TypeError, match="line_search must be a Backtracking"):
        RiemannianGradient(line_search=0.5)
