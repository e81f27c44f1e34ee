import itertools
from dataclasses import dataclass

import numpy as np
import pytest

import kerode
from kerode import Status, datasets
from kerode.errors import Interrupted, Stall
from kerode.solvers.result import Iterate
from reference_problems import LINEAR, arctan_problem

PROBLEM = arctan_problem(1, 10, 5, 1e-4)


@dataclass(frozen=True)
class Scripted(kerode.solvers.Solver):
    """Yields the given objectives; an exception among them is raised."""

    name, problem_type, default_max_iter = "scripted", kerode.ControlProblem, 100
    script: tuple

    def iterates(self, problem, start):
        for index, value in enumerate(self.script):
            if isinstance(value, BaseException):
                raise value
            yield Iterate(lambda index=index: index, value, 1.0, 0.0)


def test_history_starts_at_the_identity_and_is_timed():
    result = kerode.solve(PROBLEM, "gauss-newton", max_iter=3)

    assert (result.status, result.n_iter, len(result.history)) == (
        Status.MAX_ITER,
        3,
        4,
    )
    line = np.polyfit(PROBLEM.x[:, 0], PROBLEM.y[:, 0], 1, full=True)
    assert result.history[0].objective == pytest.approx(line[1][0] / 20)
    assert all(a.seconds < b.seconds for a, b in itertools.pairwise(result.history))
    assert str(result).startswith("reached max_iter after 3 iterations: residual")


def test_tol_stops_at_the_first_small_residual():
    result = kerode.solve(PROBLEM, "gauss-newton", tol=1e-4)

    assert result.status == Status.CONVERGED
    assert result.residual <= 1e-4 < min(r.residual for r in result.history[:-1])


def test_max_time_keeps_a_model_and_leaves_no_deadline_behind():
    result = kerode.solve(PROBLEM, "gauss-newton", max_time=1e-9)

    assert (result.status, result.n_iter) == (Status.MAX_TIME, 0)
    assert np.isfinite(result.model.predict(PROBLEM.x)).all()
    assert kerode.solve(PROBLEM, "gauss-newton").status == Status.CONVERGED


def test_callback_sees_each_iterate_and_can_stop():
    depths = []

    def callback(iterate):
        depths.append(iterate.model.n_layers)
        return len(depths) == 3

    result = kerode.solve(PROBLEM, "gauss-newton", callback=callback)

    assert (result.status, result.n_iter, depths) == (Status.CALLBACK, 2, [5, 5, 5])


def test_progress_goes_to_stderr(capsys):
    kerode.solve(PROBLEM, "gauss-newton", max_iter=2, progress=True)

    out, err = capsys.readouterr()
    assert out == ""
    assert "gauss-newton" in err


@pytest.mark.parametrize(
    ("ending", "status"), [(np.nan, Status.DIVERGED), (Stall("stuck"), Status.STALLED)]
)
def test_trouble_is_a_status_with_the_last_good_model(ending, status):
    result = kerode.solve(PROBLEM, Scripted((3.0, 2.0, ending)))

    assert (result.status, result.model, result.objective) == (status, 1, 2.0)


def test_ctrl_c_carries_the_result_so_far():
    with pytest.raises(Interrupted) as caught:
        kerode.solve(PROBLEM, Scripted((3.0, 2.0, KeyboardInterrupt())))

    assert (caught.value.result.status, caught.value.result.model) == (
        Status.INTERRUPTED,
        1,
    )


def test_the_wrong_pairing_lists_the_right_solvers():
    plain = kerode.Problem(PROBLEM.x, PROBLEM.y, kernel=PROBLEM.kernel, head=LINEAR)

    with pytest.raises(ValueError, match=r"needs a ControlProblem.*takes: .*rgd"):
        kerode.solve(plain, "gauss-newton")
    with pytest.raises(ValueError, match=r"'adam' is not a solver.*gauss-newton"):
        kerode.solve(PROBLEM, "adam")


@pytest.mark.parametrize(
    "option",
    [
        {"max_iter": -1},
        {"max_iter": 2.5},
        {"tol": np.nan},
        {"max_time": 0},
        {"patience": 3},
        {"perturb": -1},
        {"callback": 3},
        {"start": "here"},
    ],
    ids=str,
)
def test_an_impossible_option_is_named(option):
    with pytest.raises((ValueError, TypeError), match=next(iter(option))):
        kerode.solve(PROBLEM, "gauss-newton", **option)


X = datasets.halton(6, 2)
GOOD = {
    "x": X,
    "y": X[:, 0],
    "kernel": kerode.Gaussian(1.0),
    "head": LINEAR,
    "gamma": 1.0,
    "n_layers": 2,
}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": X[:, 0]}, r"x must have shape.*x\[:, None\]"),
        ({"x": X[:0]}, "x is empty"),
        ({"x": np.where(X[3, 1] == X, np.nan, X)}, "x has NaN.*row 3, column 1"),
        ({"x": [["a", "b"]] * 6}, "x must be a rectangular array"),
        ({"y": X[:5, 0]}, r"y must have shape \(6,\)"),
        ({"y": X[:, 0] + 1j}, "y must be.*real"),
        ({"weights": -np.ones(6)}, "weights is negative"),
        ({"gamma": 0}, "gamma must be a positive"),
        ({"n_layers": 0}, "n_layers"),
        ({"kernel": "rbf"}, "kernel must be"),
        ({"head": kerode.Polynomial(3, axes=[2])}, r"axes=\[2\]"),
        ({"x": np.ones((6, 30)), "head": kerode.Polynomial(10)}, "847,660,528 basis"),
    ],
)
def test_a_bad_problem_is_named(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        kerode.ControlProblem(**(GOOD | change))


@pytest.mark.parametrize(("n_layers", "folds"), [(1, True), (20, False)])
def test_a_result_says_that_its_warp_folds(n_layers, folds):
    x, grid = np.linspace(-1, 1, 8)[:, None], np.linspace(-1, 1, 2000)[:, None]
    problem = kerode.ControlProblem(
        x, np.tanh(10 * x[:, 0]), kernel=kerode.Gaussian(5.0),
        head=kerode.Polynomial(1), gamma=1e-4, n_layers=n_layers,
    )  # fmt: skip
    result = kerode.solve(problem, "newton")
    assert (np.diff(result.model.warp(grid)[:, 0]).min() < 0) == folds
    assert result.folds == folds
    assert ("folds" in str(result)) == ("folds" in repr(result)) == folds


def test_the_public_gradient_matches_finite_differences():
    x = np.linspace(-1, 1, 5)[:, None]
    problem = kerode.ControlProblem(
        x, x[:, 0] ** 3, kernel=kerode.Gaussian(2.0), head=kerode.Polynomial(1),
        gamma=0.1, times=[0, 0.3, 1], integrator="heun",
    )  # fmt: skip
    weights, along = 0.3 * np.random.default_rng(0).normal(size=(2, 4, 5, 1))
    high, low = (
        problem.sweep(weights + t * along).objective(0.1) for t in (1e-6, -1e-6)
    )
    slope = np.vdot(problem.gradient(problem.sweep(weights)), along)
    assert slope == pytest.approx((high - low) / 2e-6, rel=1e-6)
