"""Campaigns with categories, gradients and several fidelities."""

import numpy as np
import pandas as pd
import pytest

from kerode import Campaign
from kerode.goals import Minimize

LINE = {"x": (0, 1)}
GRID = pd.DataFrame({"x": np.linspace(0, 1, 200)})


@pytest.mark.slow
def test_the_best_level_is_found_and_one_that_fails_is_left(tmp_path):
    def simulator(alloy, x):
        return (x - 0.3) ** 2 + {"steel": 1, "none": 0.5}[alloy]

    bounds, path = {"alloy": ["steel", "none", "clay"]} | LINE, tmp_path / "runs.csv"
    Campaign(bounds, Minimize(), path).run(simulator, 11)
    campaign = Campaign(bounds, Minimize(), path).run(simulator, 19, batch=2)
    assert campaign.best.alloy == "none"
    assert campaign.best.y < 0.501
    assert (campaign.runs.alloy[11:] == "clay").sum() <= 1
    with pytest.raises(ValueError, match=r"one of .*'steel'.*'Steel'"):
        campaign.tell({"alloy": "Steel", "x": 0.5}, 1)


def test_a_level_that_a_table_lacks_is_tried_first():
    campaign = Campaign({"alloy": ["steel", "brass"]} | LINE)
    campaign.tell(GRID[::6].assign(alloy="steel"), np.sin(5 * GRID.x[::6].to_numpy()))
    assert campaign.ask().alloy[0] == "brass"


def test_gradients_reach_the_surrogate_through_the_file(tmp_path):
    def simulator(x):
        return {"y": np.sin(14 * x), "d_y_d_x": 14 * np.cos(14 * x)}

    def error(campaign):
        return np.abs(campaign.surrogate.predict(GRID) - np.sin(14 * GRID.x)).mean()

    path = tmp_path / "runs.csv"
    runs = Campaign(LINE, path=path).run(simulator, 7).runs
    told, plain = Campaign(LINE), Campaign(LINE)
    told.tell(runs, runs.y, gradients=runs[["d_y_d_x"]].to_numpy())
    plain.tell(runs, runs.y)
    assert told.runs.to_csv() == runs.to_csv()
    assert error(Campaign(LINE, path=path)) < error(plain) / 5
    with pytest.raises(ValueError, match=r"shape \(7, 1\)"):
        told.tell(runs, runs.y, gradients=np.ones((7, 2)))


def truth(x):
    return np.sin(25 * x) * x + x


@pytest.mark.slow
@pytest.mark.parametrize(("low", "high"), [("coarse", "fine"), (0, 2)])
def test_cheap_runs_are_used_within_the_budget(low, high, tmp_path):
    def simulator(x, fidelity):
        return truth(x) + 0.2 * x * (fidelity == low)

    options = {"path": tmp_path / "runs.csv", "fidelities": {high: 10, low: 1}}
    Campaign(LINE, **options).run(simulator, 5, batch=4)
    campaign = Campaign(LINE, **options).run(simulator, 12, batch=4)
    counts = campaign.runs.fidelity.value_counts()
    assert 11 < counts[high] + counts[low] / 10 <= 12
    assert counts[low] > 15  # Those of the first design.
    alone = Campaign(LINE).run(truth, 12)
    errors = [
        abs(c.surrogate.predict(GRID) - truth(GRID.x)).mean() for c in (campaign, alone)
    ]
    assert errors[0] < errors[1] / 3
    with pytest.raises(ValueError, match="begun with"):
        Campaign(LINE, path=options["path"])


def test_useless_cheap_runs_stop_and_are_never_the_best():
    def simulator(x, fidelity):
        return (x - 0.4) ** 2 if fidelity else -5.0

    campaign = Campaign(LINE, Minimize(), fidelities={0: 1, 1: 10}).run(simulator, 9)
    assert campaign.runs.fidelity[10:].tolist() == [1] * 4
    assert campaign.best.y >= 0


@pytest.mark.parametrize(
    ("costs", "message"),
    [({0: 1}, "2 to 10"), ({0: 5, 1: 1}, "cost the most"), ({0: 0, 1: 1}, "positive")],
)
def test_bad_fidelities_are_refused(costs, message):
    with pytest.raises(ValueError, match=message):
        Campaign(LINE, fidelities=costs)
