"""Curves that a simulator returns."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from kerode import Campaign, goals
from kerode.estimators.field import regressor
from kerode.estimators.field.policy import Policy

BOUNDS = {"rate": (1, 4), "idle": (0, 1)}


@pytest.fixture(autouse=True)
def few_modes(monkeypatch):
    """And no flow, which tests/fields covers."""
    policy = partial(Policy, max_modes=5, settled_error=np.inf)
    monkeypatch.setattr(regressor, "Policy", policy)


def cooling(rate, idle):
    t = np.linspace(0, 1, 20 + int(10 * idle))
    return {"t": t, "heat": np.exp(-rate * t) * np.cos(3 * rate * t)}


def test_a_curve_alone_is_a_result_and_outlives_the_process(tmp_path):
    Campaign(BOUNDS, path=tmp_path / "runs.csv").run(cooling, 14)
    campaign = Campaign(BOUNDS, path=tmp_path / "runs.csv")
    assert campaign.runs.columns.tolist() == ["rate", "idle", "heat_mean", "status"]
    assert (campaign.runs.status == "ok").all()
    field, truth = campaign.field("heat"), cooling(2.2, 0.5)
    mean = field.predict(
        campaign.runs[[*BOUNDS]][:1].assign(rate=2.2), coordinates=truth["t"]
    )
    np.testing.assert_allclose(mean[0], truth["heat"], atol=0.01)


def test_a_curve_of_nan_is_a_failed_run():
    campaign = Campaign(BOUNDS)
    lost = {"t": [0, 1], "heat": [np.nan] * 2}
    campaign.tell({"rate": [1, 2], "idle": [0, 0]}, [cooling(1, 0), lost])
    assert campaign.data.has_failed.tolist() == [False, True]


def test_runs_are_chosen_for_the_curve_and_not_for_its_numbers():
    def asked(curve, cost):
        campaign, t = Campaign(BOUNDS, goals.FieldAccuracy("heat")), np.arange(9) / 8
        x = campaign.ask(20)  # The first design.
        results = [
            {"cost": run[cost], "t": t, "heat": np.sin(4 * run[curve]) * t}
            for _, run in x.iterrows()
        ]
        campaign.tell(x, results)
        return campaign.ask(2).to_numpy()

    first = asked("rate", "rate")
    np.testing.assert_allclose(asked("rate", "idle"), first)
    assert not np.allclose(asked("idle", "rate"), first)


@pytest.mark.slow
def test_a_curves_error_falls():
    def simulate(rate, idle):
        t = np.linspace(0, 1, 50)
        return {"cost": idle, "t": t, "heat": np.tanh((t - 1.2 / rate**2) / 0.1)}

    campaign = Campaign(BOUNDS, goals.FieldAccuracy("heat")).run(simulate, 24, 4)
    assert 0 < campaign.error < 0.2
    assert campaign.history.iloc[-1] < campaign.history.iloc[0]
    assert campaign.surrogate.target_names_ == ["cost"]


def test_a_misnamed_field_stops_after_one_run():
    campaign = Campaign(BOUNDS, goals.FieldAccuracy("haet"))
    with pytest.raises(ValueError, match=r"'haet'.*\['t', 'heat'\]"):
        campaign.run(cooling, 10)
    assert len(campaign.runs) == 1


def told(*results):
    campaign = Campaign(BOUNDS)
    campaign.tell(
        {"rate": [1, 2, 3][: len(results)], "idle": [0] * len(results)}, [*results]
    )
    return campaign


def test_one_bad_curve_does_not_spoil_the_others():
    good = cooling(1, 0)
    blown = good | {"heat": np.r_[good["heat"][:-1], np.inf]}
    with pytest.warns(UserWarning, match="in 1 runs, which are left out"):
        field = told(good, blown, good | {"t": good["t"][:5]}).field("heat")
    assert field.n_samples_ == 2
    with pytest.raises(ValueError, match="arrays of one size"):
        told(good | {"t": good["t"][:5]}).field("heat")


def test_positions_with_an_unusual_name_are_asked_for():
    campaign = told(*({"s": np.arange(n), "heat": np.ones(n)} for n in (4, 5)))
    with pytest.raises(ValueError, match=r"which of \['s', 'heat'\]"):
        campaign.field("heat")
    assert campaign.field("heat", "s").coordinate_names_ == ["s"]


def test_a_grid_with_an_array_for_each_axis_is_a_field():
    x, y = np.meshgrid([0.0, 1, 2], [0.0, 10])
    field = told({"y": y, "x": x, "heat": x + y}).field("heat")
    assert field.coordinate_names_ == ["x", "y"]
    mean = field.predict(pd.DataFrame({"rate": [1], "idle": 0}), coordinates=[[1.5, 5]])
    assert mean == pytest.approx(6.5)
