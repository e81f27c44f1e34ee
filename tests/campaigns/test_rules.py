"""Each rule for choosing or stopping, on runs that are laid out to need it."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist, pdist

from kerode import Campaign
from kerode.campaigns.choosing.planner import Planner
from kerode.goals import Accuracy, Minimize, Threshold

SQUARE = {"a": (0, 1), "b": (0, 1)}
X = Campaign(SQUARE).ask(30)
PROBES = pd.DataFrame(np.random.default_rng(0).random((4000, 2)), columns=["a", "b"])


def told(goal, y, x=X, bounds=SQUARE, **options):
    campaign = Campaign(bounds, goal, **options)
    campaign.tell(x, y)
    return campaign


def hills(a, b):
    return np.sin(9 * a) * np.cos(7 * b)


def test_one_run_in_eight_goes_to_the_widest_gap():
    x = X[(X.a < 0.5) | (X.b < 0.5)]
    asked = told(Accuracy(), hills(**x), x).ask(8)
    assert cdist(asked, x).min(axis=1).max() > 0.97 * cdist([[1, 1]], x).min()


def test_a_batch_does_not_pile_up_on_the_best_place():
    assert pdist(told(Accuracy(), hills(**X)).ask(8)).min() > 0.1


def test_runs_do_not_chase_an_output_to_where_it_is_undefined():
    campaign = told(Accuracy(), {"y": X.a, "z": hills(**X).where(X.b < 0.5)})
    assert np.sum(campaign.ask(8).b < 0.55) >= 7  # One goes to the widest gap.


def test_the_error_is_that_of_the_worst_output():
    y = {"easy": X.a + X.b**2, "hard": hills(**X)}
    assert told(Accuracy(), y).error > 10 * told(Accuracy("easy"), y).error


def test_a_threshold_is_sought_where_the_inputs_are_likely():
    goal = Threshold(0.0, inputs={"a": stats.norm(0.8, 0.05)})
    assert told(goal, hills(**X)).ask(6).a.between(0.65, 0.95).all()


def test_a_law_that_is_even_on_a_logarithmic_axis_changes_nothing():
    bounds, x = {"a": (1, 1e4, "log"), "b": (0, 1)}, X.assign(a=1e4**X.a)
    plain, even = (
        told(Threshold(0.0, inputs=laws), hills(**X), x, bounds).error
        for laws in ({}, {"a": stats.loguniform(0.1, 1e5)})
    )
    assert even == pytest.approx(plain)


def test_the_share_in_doubt_follows_the_share_that_is_wrong():
    campaign = told(Threshold(0.3), hills(**X))
    above = hills(**PROBES) > 0.3
    wrong = np.sum((campaign.surrogate.predict(PROBES) > 0.3) != above) / above.sum()
    assert wrong / 4 < campaign.error < 4 * wrong


def test_one_run_in_five_leaves_a_minimum_that_is_well_known():
    x = 0.5 + (X - 0.5) * np.where(X.index < 20, 1, 0.03)[:, None]
    asked = told(Minimize(), (x.a - 0.5) ** 2 + (x.b - 0.5) ** 2, x).ask(5)
    assert np.sum(cdist(asked, [[0.5, 0.5]]) > 0.03) == 1


def test_constraints_that_no_run_meets_are_sought_first():
    x, goal = 0.5 * X[:13], Minimize("cost", {"area": (1.7, None)})
    campaign = told(goal, {"cost": x.a + x.b, "area": x.a + x.b}, x)
    assert campaign.error == np.inf
    assert campaign.ask(1).sum(axis=1)[0] > 1.7


def test_one_low_estimate_does_not_stop_a_campaign(monkeypatch):
    estimates = {2: 0.01, 4: 0.01, 5: 0.01}
    monkeypatch.setattr(Planner, "error", lambda _, runs: estimates.get(len(runs), 1))
    assert len(Campaign(SQUARE).run(hills, 9, tolerance=0.1).runs) == 5


def test_the_surrogate_has_the_noise_and_the_latest_runs():
    campaign = told(None, X.a[:9], X[:9], noise=0.25)
    assert campaign.surrogate.noise == 0.25
    campaign.tell([1, 1], 1)
    assert campaign.surrogate.data_max_.tolist() == [1, 1]
