"""A result, a failure that belongs to the inputs, and a mishap that does not."""

import errno
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from kerode import Campaign
from kerode.errors import CampaignStopped, Mishap
from kerode.goals import Minimize

SQUARE = {"a": (0, 1), "b": (0, 1)}


class Simulator:
    """Raises ``error`` in the calls that ``is_down`` picks by their number."""

    def __init__(self, is_down, error=RuntimeError):
        self.calls, self.is_down, self.error = [], is_down, error

    def __call__(self, a, b):
        self.calls.append(a)
        if self.is_down(len(self.calls)):
            raise self.error("exit 1")
        return a + b


@pytest.mark.slow
@pytest.mark.parametrize("error", [RuntimeError, Mishap])
@pytest.mark.parametrize("n_good", [0, 5])
def test_an_outage_costs_no_budget_and_is_retried(tmp_path, n_good, error):
    path, down = tmp_path / "runs.csv", Simulator(lambda n: n > n_good, error)
    with pytest.raises(CampaignStopped, match="exit 1"):
        Campaign(SQUARE, path=path).run(down, 18)
    assert len(down.calls) == n_good + 6
    assert pd.read_csv(path).status.tolist() == ["ok"] * n_good

    up = Simulator(lambda n: False)
    runs = Campaign(SQUARE, path=path).run(up, 18).runs

    assert runs.status.tolist() == ["ok"] * 18
    assert len(up.calls) == 18 - n_good
    assert {*down.calls} <= {*runs.a}


def test_an_outage_that_passes_marks_no_region():
    runs = Campaign(SQUARE).run(Simulator(lambda n: 4 <= n <= 7), 14).runs
    assert runs.status.tolist() == ["ok"] * 14


def test_a_region_that_crashes_is_no_outage():
    def simulator(a, b):
        return a if a + b < 0.75 else 1 / 0

    runs = Campaign(SQUARE, random_state=1).run(simulator, 19).runs
    assert len(runs) == 19
    assert (runs.status == "ok").tolist() == (runs.a + runs.b < 0.75).tolist()


def test_a_broken_simulator_does_not_keep_a_small_budget(tmp_path):
    with pytest.warns(UserWarning, match="No run has succeeded"):
        Campaign(SQUARE, path=tmp_path / "r.csv").run(lambda a, b: 1 / 0, 3)
    runs = Campaign(SQUARE, path=tmp_path / "r.csv").run(lambda a, b: a, 3).runs
    assert runs.status.tolist() == ["ok"] * 3


def test_a_mishap_that_repeats_among_successes_is_a_failure():
    calls = []

    def simulator(a, b):
        calls.append(a)
        if a in calls[1:2]:
            raise MemoryError
        return a

    runs = Campaign(SQUARE).run(simulator, 8).runs
    assert calls.count(calls[1]) == 2
    assert runs.a[runs.status != "ok"].tolist() == [calls[1]]


@pytest.mark.parametrize(
    "bad",
    [
        {"y": -0.05, "status": "diverged"},
        {"y": -0.05, "converged": False},
        {"y": -0.05, "ierr": 2},
        {"y": -9999},
        {"y": 1e6},
    ],
    ids=str,
)
def test_a_flagged_run_or_a_code_is_never_a_result(bad):
    def simulator(a, b):
        return bad if a > 0.75 else {"y": 1 + a + b, "converged": True}

    campaign = Campaign(SQUARE, Minimize()).run(simulator, 8)
    runs = campaign.runs

    assert campaign.data.schema.outputs == ["y"]
    assert runs.y.isna().tolist() == (runs.a > 0.75).tolist() != [False] * 8
    assert all(f"y = {bad['y']:g}" in status for status in runs.status[runs.a > 0.75])
    assert campaign.best.y > 1


def test_one_value_where_two_are_due_fails_that_run_only():
    runs = Campaign(SQUARE, outputs=["p", "q"]).run(
        lambda a, b: 7 if a > 0.7 else (a, b), 6
    )
    is_short = (runs.runs.a > 0.7).tolist()
    assert [each.get("returned") == 7 for each in runs.arrays] == is_short
    assert runs.runs.p.isna().tolist() == is_short != [False] * 6


def test_pending_runs_are_saved(tmp_path):
    first, second = (Campaign(SQUARE, path=tmp_path / "r.csv") for _ in range(2))
    asked = pd.concat([first.ask(3), second.ask(3)])
    assert len(asked.drop_duplicates()) == len(first.pending) == 6
    second.tell(asked[:3].round(3), [1, 2, 3])
    assert first.pending.a.tolist() == asked.a[3:].tolist()


def test_edits_of_the_table_hold_but_rounding_loses_no_digit(tmp_path):
    path = tmp_path / "r.csv"
    before = Campaign(SQUARE, path=path).run(lambda a, b: a / 3, 4).runs
    edited = before.round(3)
    edited.loc[0, "y"], edited.loc[1, "status"] = 0.5, "diverged"
    edited.to_csv(path, index=False)

    after = Campaign(SQUARE, path=path).run(lambda a, b: 0, 4).runs

    assert after.a.tolist() == before.a.tolist()
    np.testing.assert_array_equal(after.y, [0.5, np.nan, *before.y[2:]])


def test_an_emptied_table_comes_back_and_a_deleted_one_starts_afresh(tmp_path):
    path = tmp_path / "r.csv"
    Campaign(SQUARE, path=path).tell([0.5, 0.5], 7)
    path.write_text("")
    assert Campaign(SQUARE, path=path).runs.y.tolist() == [7]
    path.unlink()
    with pytest.warns(UserWarning, match="rename r.csv.journal.1"):
        assert Campaign(SQUARE, path=path).runs.empty
    (tmp_path / "r.csv.journal.1").rename(tmp_path / "r.csv.journal")
    path.write_text("")
    assert Campaign(SQUARE, path=path).runs.y.tolist() == [7]


def test_a_torn_journal_line_is_left_out(tmp_path):
    path = tmp_path / "r.csv"
    Campaign(SQUARE, path=path).tell([0.5, 0.5], 7)
    with path.with_name("r.csv.journal").open("a") as journal:
        journal.write('{"id": "x", "inputs": {"a": 0.')
    Campaign(SQUARE, path=path).tell([0.1, 0.5], 8)
    assert Campaign(SQUARE, path=path).runs.y.tolist() == [7, 8]


WITHOUT_LOCKS = f"""
import fcntl, sys, kerode
def refuse(*_): raise OSError({errno.ENOLCK}, "No locks available")
fcntl.lockf = fcntl.flock = refuse
campaign = kerode.Campaign({SQUARE}, path=sys.argv[1])
print(flush=True); input()
for _ in range(5):
    x = campaign.ask()
    campaign.tell(x, x.a.to_numpy())
"""


@pytest.mark.slow
def test_processes_share_a_campaign_where_there_are_no_locks(tmp_path):
    command = [sys.executable, "-c", WITHOUT_LOCKS, tmp_path / "r.csv"]
    processes = [subprocess.Popen(command, stdin=-1, stdout=-1) for _ in range(3)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
        process.stdin.flush()
    assert [(p.communicate(), p.returncode)[1] for p in processes] == [0] * 3
    runs = pd.read_csv(tmp_path / "r.csv")
    assert len(runs) == runs.a.nunique() == 15
    assert runs.y.equals(runs.a)
