"""A sweep takes objects, and never gives one of them another's results."""

import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import pytest

import kerode
from kerode import datasets, kernels, losses, solvers
from kerode.sweeps.grid import expand

STUDY = {"problems": ["step1"], "solvers": ["pgd"], "settings": {"max_iter": 3}}


class Idle(solvers.TimeParallel):
    def iterates(self, problem, start):
        first = next(super().iterates(problem, start))
        while True:
            yield first


class Timid(kerode.Backtracking):
    def search(self, trial, **options):
        return super().search(trial, **options | {"first_step": 0.01})


@dataclass(frozen=True)
class Required(solvers.Solver):
    step: float

    def iterates(self, problem, start):
        search = kerode.Backtracking(first_step=self.step)
        return solvers.GradientDescent(line_search=search).iterates(problem, start)


def closing_over(step):
    class Plain(solvers.Solver):
        name = "gd"

        def __init__(self, factor):
            self.factor = factor

        def iterates(self, problem, start):
            return Required(self.factor * step).iterates(problem, start)

    return Plain(1.0)


@pytest.mark.parametrize(
    "entries",
    [
        ["tp", Idle()],
        ["gd", solvers.GradientDescent(line_search=Timid())],
        [{"name": "gd", "line_search": [kerode.Backtracking(), Timid()]}],
        [{"name": Required(1.0), "step": [0.1, 0.2]}],
        [closing_over(0.1), closing_over(0.2)],
        [{"name": closing_over(0.1), "factor": [1, 2]}],
    ],
)
def test_two_solvers_stay_two_when_run_together_or_in_turn(entries, tmp_path):
    path = tmp_path / "results.jsonl"
    kerode.sweep(STUDY | {"solvers": entries[:1]}, path, n_jobs=1)
    results = kerode.sweep(STUDY | {"solvers": entries}, path, n_jobs=1)
    assert results.objective.nunique() == results.label.nunique() == 2
    assert len(path.read_text().splitlines()) == 2


def test_objects_give_the_results_of_solve():
    x = datasets.halton(20, 2)
    parts = {
        "kernel": kernels.Radial(lambda s: 1 / (1 + 3 * s)),
        "head": kerode.Polynomial(1, ridge=0.1),
        "loss": losses.Logistic(),
    }
    y = np.sign(x[:, 0] * x[:, 1] + 0.01)
    study = STUDY | {"problems": [{"data": (x, y, x / 2, -y), **parts}]}
    (run,) = kerode.sweep(study, n_jobs=1).itertuples()
    problem = kerode.ControlProblem(x, y, **parts, gamma=1e-4, n_layers=10)
    result = kerode.solve(problem, "pgd", max_iter=3)
    assert run.objective == pytest.approx(result.objective)
    assert run.test_error == np.mean(np.sign(result.model.predict(x / 2)) == y)


def test_objects_that_print_alike_are_told_apart():
    sample = datasets.halton(30, 1)
    settings = {
        "kernel": [
            *(kernels.Radial(lambda s, r=r: np.exp(-r * s)) for r in (1, 2)),
            *(kernels.ChristoffelDarboux(a * sample, 2) for a in (1, 2)),
            *(a * kerode.Gaussian(1.0) for a in (1.0000001, 1.0000002)),
        ],
        "head": [replace(kerode.Polynomial(), box=np.full((2, 1), a)) for a in (1, 2)],
        "loss": [losses.Huber(0.1), losses.Huber(0.2), "huber", "squared"],
    }
    assert len(expand(STUDY | {"settings": settings})) == 6 * 2 * 4


SCRIPT = """
import numpy as np, kerode
from kerode.sweeps.grid import expand
SIZE = {size}
class Mine(kerode.losses.Huber):
    def value(self, f, y):
        return SIZE * super().value(f, y) if "a" in {{"a", "b", "c"}} else 0
print(expand(dict(problems="ring", solvers="rgd", settings=dict(loss=Mine())))[0].id)
"""


@pytest.mark.slow
def test_an_id_lasts_across_processes_until_the_code_changes():
    first, again, edited = (
        subprocess.check_output([sys.executable, "-c", lead + SCRIPT.format(size=size)])
        for lead, size in [("", 1), ("# A comment moves the lines.", 1), ("", 2)]
    )
    assert first == again != edited


def test_validation_and_patience_reach_the_layerwise_solvers():
    x, held = datasets.halton(12, 1), np.linspace(-0.9, 0.9, 20)[:, None]
    y, pair = datasets.arctan(x), (held, datasets.arctan(held))
    study = {
        "problems": [{"data": (x, y, *pair)}],
        "solvers": ["rdn", {"name": "gd", "max_iter": 1}],
        "settings": {"validation": [pair, 0.25], "patience": 2},
    }
    given, split, control = kerode.sweep(study, n_jobs=1).itertuples()
    setup = {"kernel": kerode.Gaussian(5.0), "head": kerode.Polynomial(1)}
    problem = kerode.Problem(x, y, **setup, validation=pair)
    assert given.n_iter == kerode.solve(problem, "rdn", patience=2).n_iter
    assert (given.status, control.status) == ("patience", "max_iter")
    assert split.history["objective"][0] != given.history["objective"][0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"settings": {"patience": 3}}, "needs validation"),
        ({"settings": {"validation": 1.5}}, "validation"),
        ({"settings": {"loss": "hubber"}}, "Did you mean 'huber'"),
        ({"solvers": [Required]}, r"write Required\(\.\.\.\)"),
    ],
)
def test_mistakes_are_named(changes, message):
    with pytest.raises(ValueError, match=message):
        expand(STUDY | changes)
