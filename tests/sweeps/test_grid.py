import numpy as np
import pytest

import kerode
from kerode.sweeps.grid import expand

STUDY = {"problems": ["step1"], "solvers": ["gauss-newton"]}


def test_lists_multiply_and_idle_settings_repeat_nothing():
    runs = expand(
        {
            "problems": ["ring", {"name": "arctan", "dimension": [1, 3]}],
            "solvers": ["rgd", {"name": "tp", "damping": [0.5, 0.9]}],
            "settings": {"gamma": np.array([1e-2, 1e-3]), "axes": [-1]},
            "seeds": 2,
        }
    )
    assert sum(run.solver.name == "tp" for run in runs) == 3 * 2 * 2 * 2
    assert sum(run.solver.name == "rgd" for run in runs) == 3 * 2  # It has no gamma.
    assert all(run.settings.axes == [-1] for run in runs)


def test_a_solver_overrides_a_problem_which_overrides_the_settings():
    (run,) = expand(
        {
            "settings": {"rate": 1, "max_iter": 1, "pad": 1},
            "problems": [{"name": "ring", "rate": 2, "max_iter": 2}],
            "solvers": [
                {"name": "momentum", "rate": 3, "line_search": {"shrink": 0.3}}
            ],
        }
    )
    assert (run.settings.pad, run.settings.max_iter, run.settings.rate) == (1, 2, 3)
    default = kerode.solvers.SOLVERS["momentum"]().line_search
    assert run.solver.line_search.shrink == 0.3
    assert run.solver.line_search.sufficiency == default.sufficiency


def test_a_run_is_known_by_its_meaning():
    def ids(**changes):
        return [run.id for run in expand(STUDY | changes)]

    assert ids() == ids(settings={"rate": 5}) == ids(settings={"rate": 5.0})
    assert ids() == ids(solvers=[kerode.solvers.GaussNewton()], seeds=[0])
    assert ids() != ids(settings={"rate": 4})
    assert ids() != ids(solvers=[kerode.solvers.GaussNewton(staging=False)])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 3}, "Did you mean 'seeds'"),
        ({"settings": {"gama": 1}}, "Did you mean 'gamma'"),
        ({"solvers": ["newtn"]}, "Did you mean 'newton'"),
        ({"solvers": [{"name": "tp", "dampng": 1}]}, "Did you mean 'damping'"),
        ({"solvers": [{"name": "tp", "line_search": {"shrnk": 1}}]}, "'shrink'"),
        ({"solvers": [{"name": "newton", "staging": "no"}]}, "true or false"),
        ({"problems": ["rng"]}, "Did you mean 'ring'"),
        ({"problems": [{"name": "ring", "n_trian": 9}]}, "Did you mean 'n_train'"),
        ({"problems": [{"name": "ring", "dimension": 3}]}, "has dimension 2"),
        ({"problems": [{"table": "a.csv"}]}, "needs a target"),
        ({"settings": {"gamma": [1e-3, -1]}}, "gamma must be"),
        ({"settings": {"rate": "5"}}, "rate must be"),
        ({"settings": {"kernel": "rbf"}}, "gaussian, matern52"),
        ({"settings": {"rate": []}}, "empty list"),
        ({"seeds": [-1]}, "seeds"),
        ({"seeds": 10**12}, "limit"),
        ({"seeds": 10**3, "settings": {"rate": range(1, 10**3)}}, "limit"),
    ],
)
def test_a_mistake_stops_the_sweep_before_it_starts(tmp_path, changes, message):
    with pytest.raises(ValueError, match=message):
        kerode.sweep(STUDY | changes, tmp_path / "results.jsonl")
    assert not list(tmp_path.iterdir())


def test_a_table_is_found_beside_the_study_and_known_by_its_content(tmp_path):
    study, table = tmp_path / "study.toml", tmp_path / "runs.csv"
    study.write_text(
        'solvers = ["rgd"]\n[[problems]]\ntable = "runs.csv"\ntarget = "y"'
    )
    table.write_text("x,y\n" + "".join(f"{i},{i * i}\n" for i in range(10)))
    (run,) = expand(study)
    data = run.source.load(seed=0)
    assert (run.problem, len(data.x), len(data.x_test)) == ("runs", 8, 2)
    assert (data.x.min(), data.x.max()) == (-1, 1)
    assert not set(data.x.flat) & set(data.x_test.flat)
    table.write_text(table.read_text().replace("81", "80"))
    assert expand(study)[0].id != run.id
