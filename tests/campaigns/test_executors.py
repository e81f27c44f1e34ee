"""Runs on threads, processes and a Dask cluster."""

import os
import threading
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor

import pytest
from joblib.externals.loky import ProcessPoolExecutor

from kerode import Campaign

SQUARE = {"a": (0, 1), "b": (0, 1)}


def test_a_slow_run_holds_up_no_other_worker():
    calls, others_done = [], threading.Event()

    def simulator(a, b):
        calls.append(a)
        if a == calls[0]:
            assert others_done.wait(60)
        elif len(calls) == 24:
            others_done.set()
        return a * b

    with ThreadPoolExecutor(3) as pool:
        campaign = Campaign(SQUARE).run(simulator, 24, executor=pool)
    assert campaign.runs.status.tolist() == ["ok"] * len(calls) == ["ok"] * 24
    assert campaign.pending.empty


def test_a_time_out_is_a_failure_that_frees_its_worker():
    release = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        campaign = Campaign(SQUARE).run(
            lambda a, b: a < 0.75 or release.wait(60), 4, 4, pool, timeout=0.5
        )
    release.set()
    runs = campaign.runs
    assert runs.status[runs.a > 0.75].tolist() == ["failed: timed out after 0.5 s"]
    assert (runs.status[runs.a < 0.75] == "ok").all()


def test_ctrl_c_keeps_what_has_finished_and_the_rest_is_made_next():
    def simulator(a, b):
        if len(campaign.runs) == 2:
            raise KeyboardInterrupt
        return a

    campaign = Campaign(SQUARE)
    with pytest.raises(KeyboardInterrupt):
        campaign.run(simulator, 8, batch=4)
    left = campaign.pending
    assert (len(campaign.runs), len(left)) == (2, 2)
    assert campaign.run(lambda a, b: a, 4).runs.a[2:].tolist() == left.a.tolist()


def test_a_broken_pool_is_not_blamed_on_the_inputs():
    campaign = Campaign(SQUARE)
    with (
        ProcessPoolExecutor(1) as pool,
        pytest.raises(BrokenExecutor, match="under way"),
    ):
        campaign.run(lambda a, b: os._exit(1), 3, executor=pool)
    assert campaign.runs.empty


def test_progress_shows_the_estimate_and_failures(capsys):
    with pytest.warns(UserWarning, match="No run has succeeded.*ZeroDivision"):
        Campaign(SQUARE).run(lambda a, b: 1 / 0, 2, progress=True)
    assert "2 of 2, 2 failed" in capsys.readouterr().err
    Campaign(SQUARE).run(lambda a, b: a * b, 20, batch=20, progress=True)
    assert "20 of 20, relative error" in capsys.readouterr().err


@pytest.mark.slow
def test_a_dask_cluster(tmp_path):
    distributed = pytest.importorskip("distributed")

    def simulator(a, b):
        if a > 0.9:
            raise RuntimeError("diverged")
        return {"y": a * b, "worker": os.getpid()}

    path = tmp_path / "runs.csv"
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        Campaign(SQUARE, path=path).run(simulator, 12, executor=client)
        Campaign(SQUARE, path=path).run(simulator, 22, executor=client.get_executor())
    runs = Campaign(SQUARE, path=path).runs
    assert len(runs) == len(runs.drop_duplicates(["a", "b"])) == 22
    assert runs.worker.nunique() == 2
    assert {*runs.status[runs.a > 0.9]} == {"failed: RuntimeError: diverged"}
