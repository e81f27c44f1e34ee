"""The shapes in which runs arrive, and what is refused."""

from collections import namedtuple
from dataclasses import make_dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from kerode import Campaign
from kerode.errors import TooLarge
from kerode.goals import Minimize, Threshold

SQUARE = {"a": (0, 1), "b": (0, 1)}
X = pd.DataFrame({"a": [0.1, 0.2], "b": [0.3, 0.4]})


@pytest.mark.parametrize(
    "x", [X, X[["b", "a"]], X.to_numpy(), X.to_dict("list"), X.to_dict("records")]
)
@pytest.mark.parametrize(
    "y",
    [
        [1, None],
        [[1], [np.inf]],
        {"y": [1, np.nan]},
        [{"y": 1}, None],
        pd.Series([1, pd.NA], dtype="Float64", name="a"),
        np.ma.masked_equal([1, 2], 2),
    ],
)
def test_every_shape_gives_the_same_runs(x, y):
    campaign = Campaign(SQUARE)
    campaign.tell(x, y, reason="mesh")
    expected = X.assign(y=[1, np.nan], status=["ok", "failed: mesh"])
    assert campaign.runs.to_csv() == expected.to_csv()


def test_outputs_are_named_by_the_first_success_and_may_be_missing():
    campaign = Campaign(SQUARE)
    campaign.tell([0.5, 0.5], np.nan)
    campaign.tell(X, {"lift": [1, 2], "drag": [3, np.nan]})
    campaign.tell({"a": 0.9, "b": 0.9}, {"drag": 5, "lift": 4})
    assert campaign.runs.lift.tolist()[1:] == [1, 2, 4]
    assert campaign.surrogate.target_names_ == ["lift", "drag"]
    assert campaign.surrogate.predict(X).shape == (2, 2)
    with pytest.raises(ValueError, match=r"outputs are \['lift', 'drag'\].*'Cd'"):
        campaign.tell(X, {"Cd": [1, 2]})
    assert len(campaign.runs) == 4


def test_a_run_outside_the_bounds_is_kept_with_a_warning():
    campaign = Campaign(SQUARE)
    with pytest.warns(UserWarning, match="b = 30, outside"):
        campaign.tell([0.5, 30], 1.0)
    assert len(campaign.runs) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Campaign([(0, 1)]), "bounds must map"),
        (lambda: Campaign({"a": (1, 1)}), "low below high"),
        (lambda: Campaign({"a": (0, np.inf)}), "finite"),
        (lambda: Campaign({"a": (0, 1, "log")}), "positive"),
        (lambda: Campaign({"a": (0, 1.5, "int")}), "whole numbers"),
        (lambda: Campaign({"a": (0, 1, 2)}), r"must be \(low, high\)"),
        (lambda: Campaign({"a\nb": (0, 1)}), "line of text"),
        (lambda: Campaign({"Status": (0, 1)}), "too like"),
        (lambda: Campaign(SQUARE, outputs="a"), "too like"),
        (lambda: Campaign(SQUARE, Minimize), "goal must be"),
        (lambda: Campaign(SQUARE, noise=-1), "noise"),
        (lambda: Campaign(SQUARE, Minimize("c"), outputs="d"), "goal names 'c'"),
        (lambda: Campaign(SQUARE, Minimize(), outputs=["c", "d"]), "Say which"),
        (lambda: Campaign(SQUARE, Threshold(0, inputs={"c": stats.norm()})), "'c'"),
        (lambda: Threshold(np.nan), "finite"),
        (lambda: Minimize(constraints={"c": (2, 1)}), "low below high"),
        (lambda: Campaign(SQUARE).ask(0), "at least 1"),
        (lambda: Campaign(SQUARE).tell(X[["a"]], [1, 2]), "called 'b'"),
        (lambda: Campaign(SQUARE).tell(X, [1, 2, 3]), "each of the 2 runs"),
        (lambda: Campaign(SQUARE).tell([0, np.nan], 1), "'b' must be a finite"),
        (lambda: Campaign(SQUARE).surrogate, "until a run has succeeded"),
        (lambda: Campaign(SQUARE).best, "Only Minimize"),
        (lambda: Campaign(SQUARE).run(lambda x: 0, 5), "as keywords"),
        (lambda: Campaign(SQUARE).run(lambda a, b: 0, 5, executor=4), "executor"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_too_many_pending_runs_are_refused():
    with pytest.raises(TooLarge, match="1,000"):
        Campaign(SQUARE).ask(10**9)


Pair = namedtuple("Pair", ["drag", "lift"])


@pytest.mark.parametrize(
    "pack",
    [
        Pair,
        make_dataclass("Result", Pair._fields),
        lambda drag, lift: pd.DataFrame({"drag": [drag], "lift": [lift]}),
        lambda drag, lift: {"drag": np.array([drag]), "lift": repr(lift)},
        lambda drag, lift: {"a": drag, "drag": drag, "lift": lift},
    ],
)
def test_every_named_result_gives_the_same_runs(pack):
    runs = Campaign(SQUARE).run(lambda a, b: pack(a, b), 2).runs
    assert list(runs) == ["a", "b", "drag", "lift", "status"]
    np.testing.assert_array_equal(runs[["drag", "lift"]], runs[["a", "b"]])


def test_a_named_tuple_can_be_renamed():
    runs = Campaign(SQUARE, outputs=["p", "q"]).run(lambda a, b: Pair(a, b), 1).runs
    assert runs.q[0] == runs.b[0]


def test_what_else_a_simulator_returns_is_kept_and_not_learned(tmp_path):
    def simulator(a, b):
        return {"y": a, "steps": 7, "status": "fine\n(1 2 3)", "field": np.ones(3)}

    Campaign(SQUARE, path=tmp_path / "r.csv", outputs="y").run(simulator, 3)
    resumed = Campaign(SQUARE, path=tmp_path / "r.csv")
    assert resumed.runs.iloc[2, 3:].tolist() == [7, "fine [1 2 3]", "ok"]
    assert resumed.arrays[2]["field"].tolist() == [1, 1, 1]
    assert resumed.surrogate.target_names_ == ["y"]


@pytest.mark.parametrize(
    ("result", "reason"),
    [
        ("diverged", "diverged"),
        ((-1) ** 0.5, "no finite result"),
        ({"y": "no mesh"}, "y: no mesh"),
        ({"error": "no mesh", "steps": 3}, "error: no mesh"),
    ],
)
def test_a_simulator_may_say_that_it_failed(result, reason):
    runs = Campaign(SQUARE, outputs="y").run(lambda a, b: result if a > 0.5 else a, 2)
    assert {*runs.runs.status} == {"ok", f"failed: {reason}"}


def test_a_misspelled_output_stops_the_campaign_and_its_run_is_kept(tmp_path):
    path, calls = tmp_path / "r.csv", []

    def simulator(a, b):
        calls.append(a)
        return {"drag": a, "log": "x"}

    with pytest.raises(ValueError, match=r"'darg'.*names found are drag"):
        Campaign(SQUARE, path=path, outputs="darg").run(simulator, 9)
    runs = Campaign(SQUARE, path=path, outputs="drag").run(simulator, 2).runs
    assert runs.drag.tolist() == calls


def test_results_in_another_order_are_not_paired_in_silence():
    with pytest.raises(ValueError, match="different orders"):
        Campaign(SQUARE).tell(X, pd.Series({1: 20, 0: 10}))


@pytest.mark.parametrize("x", [[0.1, 0.2], X.a, X[["a"]].to_numpy()])
def test_one_input_may_be_a_flat_list(x):
    campaign = Campaign({"a": (0, 1)})
    campaign.tell(x, [1, 2])
    assert campaign.runs.a.tolist() == [0.1, 0.2]
