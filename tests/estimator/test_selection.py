"""What is measured of a candidate, and the choice among several."""

from dataclasses import replace

import numpy as np
import pytest

import kerode
from kerode._base.deadline import Deadline
from kerode.model.input_map import InputMap
from kerode.tuning import Policy, Settings
from kerode.tuning.candidate import best
from kerode.tuning.data import Data
from kerode.tuning.job import Job
from kerode.tuning.probes import Probes
from kerode.tuning.recipe import Recipe
from kerode.tuning.stages.warps import unfolded
from kerode.tuning.train import train_process, train_warp

PROCESS = Recipe(kerode.Gaussian(2.0), InputMap.identity(2, pad=1), 1.0, 1, 0.01)


def job_of(x, y, weights=None, **options):
    data = Data.merged(x, y, np.ones(len(y)) if weights is None else weights)
    settings = Settings.checked(kerode.KerODERegressor(**options).get_params(), x, 0)
    probes = Probes.among(data, Policy(), settings)
    return Job(data, settings, Policy(), Deadline(), probes)


def test_a_mark_that_is_not_a_number_loses(step):
    sound = train_process(job_of(step.x, step.y), PROCESS)

    assert best([replace(sound, surprise=np.nan), sound]) is sound


def test_only_the_last_round_is_compared(step):
    job = job_of(step.x, step.y)
    on_few = replace(train_process(job.on(20), PROCESS), surprise=-100.0)
    on_all = train_process(job, PROCESS)

    assert best([on_few, on_all]) is on_all


def test_a_fold_is_deepened_or_else_loses():
    x, y, _, _ = kerode.datasets.load_front("ring", n_train=100)
    job, shallow = job_of(x, y), Recipe(kerode.Gaussian(0.5), PROCESS.input_map, 0.5, 3)
    known = [train_process(job, PROCESS), train_warp(job, shallow)]
    assert known[1].folds
    assert known[1].score < known[0].score
    assert best(known) is known[0]

    known += unfolded(job, known)

    assert best(known).recipe.n_layers > 3
    assert best(known).model.min_layer_determinant(x).min() > 0


def test_options_that_leave_two_recipes_alike_leave_one(step):
    recipes = [replace(PROCESS, readout_scale=s, n_layers=6) for s in (2.0, 8.0)]

    def allowed(**options):
        found = job_of(step.x, step.y, **options).allowed(recipes)
        return [(recipe.readout_scale, recipe.n_layers) for recipe in found]

    assert allowed(n_layers=3) == [(2.0, 3), (8.0, 3)]
    assert allowed(readout_scale=1.0) == [(1.0, 6)]
    assert allowed(n_layers=1) == []


def test_a_slight_logarithm_scores_as_no_transform_does(step):
    """Of 1e6 + y the logarithm is linear, so only its price may differ."""
    y = 1e6 + step.y
    plain, logged = job_of(step.x, y), job_of(step.x, np.log(y))
    logged = replace(logged, data=replace(logged.data, is_log=True))

    a, b = (train_process(job, PROCESS).user_score for job in (plain, logged))

    assert b - a == pytest.approx(Policy().log_price, abs=1e-4)


def test_leave_one_out_equals_refitting_without_each_row(step):
    job = job_of(step.x, step.y, np.linspace(0.5, 2, 40))

    found, data = train_process(job, PROCESS), job.data

    k = PROCESS.kernel.gram(data.x) + np.diag(0.01 / data.weights)
    y = data.y - np.linalg.solve(k, data.y).sum() / np.linalg.inv(k).sum()
    errors = [
        y[i] - k[i, rest] @ np.linalg.solve(k[np.ix_(rest, rest)], y[rest])
        for i, rest in enumerate(~np.eye(40, dtype=bool))
    ]
    expected = np.sqrt(np.mean(data.weights * np.square(errors)))
    assert found.leave_one_out == pytest.approx(expected, rel=1e-8)
