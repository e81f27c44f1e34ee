"""Marks, scores and the choice among candidates."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import kerode
from kerode._base.deadline import Deadline
from kerode.model.input_map import InputMap
from kerode.tuning import Policy, Settings
from kerode.tuning.data import Data
from kerode.tuning.job import Job
from kerode.tuning.probes import Probes
from kerode.tuning.recipe import Recipe
from kerode.tuning.score import Marks, score
from kerode.tuning.select import select
from kerode.tuning.train import train_process

PROCESS = Marks(
    n_rows=100,
    n_layers=1,
    surprise=-1,
    leave_one_out=0.1,
    probe_std=0.1,
    user_error=0.1,
)
WARP = replace(PROCESS, n_layers=6, surprise=-2, leave_one_out=0.05, user_error=0.05)


def winner(*marks, n_layers=None, determinant=1.0):
    candidates = [SimpleNamespace(marks=m, min_determinant=determinant) for m in marks]
    return select(candidates, Policy(), n_layers).marks


@pytest.mark.parametrize("mark", ["surprise", "leave_one_out", "probe_std"])
def test_each_mark_counts(mark):
    worse = replace(WARP, **{mark: getattr(WARP, mark) + 0.01})

    assert winner(worse, WARP) == winner(WARP, worse) == WARP


def test_a_mark_that_is_not_a_number_loses():
    assert score(replace(WARP, surprise=np.nan), Policy()) == np.inf


def test_a_slight_lead_in_evidence_does_not_excuse_worse_rows_left_out():
    doubtful = replace(WARP, surprise=-1.5, leave_one_out=0.11, probe_std=0.01)

    assert winner(PROCESS, doubtful) == PROCESS
    assert winner(PROCESS, replace(doubtful, surprise=-3)).is_warp


def test_a_refined_map_pays_for_its_parameters():
    refined = replace(PROCESS, surprise=-1.2, n_refinements=1)

    assert winner(PROCESS, refined) == refined
    assert winner(PROCESS, replace(refined, n_refinements=5)) == PROCESS


def test_a_warp_that_beats_the_plain_process_is_trusted_over_a_refined_one():
    refined = replace(WARP, n_layers=1, surprise=-2.5, n_refinements=1)

    assert winner(WARP, refined) == refined
    assert winner(PROCESS, WARP, refined) == WARP


def test_a_fold_loses_unless_the_asked_depth_leaves_no_choice():
    assert winner(PROCESS, WARP, determinant=-0.1) == PROCESS
    assert winner(PROCESS, WARP, determinant=-0.1, n_layers=6) == WARP


def test_a_logarithm_is_judged_in_the_users_units():
    logged = replace(WARP, is_log=True, surprise=-9, leave_one_out=1e-4)

    assert winner(WARP, logged) == WARP
    assert winner(WARP, replace(logged, user_error=0.02)).is_log


def test_only_the_last_round_is_compared():
    on_more_rows = replace(PROCESS, n_rows=800)

    assert winner(WARP, on_more_rows) == on_more_rows


def test_leave_one_out_equals_refitting_without_each_row(step):
    data = Data.merged(step.x, step.y, np.linspace(0.5, 2, 40))
    settings = Settings.checked(kerode.KerODERegressor().get_params(), step.x, 0)
    job = Job(
        (data,), settings, Policy(), Deadline(), Probes.among(data, Policy(), settings)
    )
    recipe = Recipe(kerode.Gaussian(2.0), InputMap.identity(2, pad=1), 1.0, 1, 0.01)

    marks = train_process(job, recipe).marks

    k = recipe.kernel.gram(data.x) + np.diag(0.01 / data.weights)
    y = data.y - np.linalg.solve(k, data.y).sum() / np.linalg.inv(k).sum()
    errors = [
        y[i] - k[i, rest] @ np.linalg.solve(k[np.ix_(rest, rest)], y[rest])
        for i, rest in enumerate(~np.eye(40, dtype=bool))
    ]
    expected = np.sqrt(np.mean(data.weights * np.square(errors)))
    assert marks.leave_one_out == pytest.approx(expected, rel=1e-8)
