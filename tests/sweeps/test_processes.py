"""Sweeps across real processes, some of which are killed."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import pandas as pd
import psutil
import pytest
from distributed import Client
from threadpoolctl import threadpool_info

import kerode
from kerode.execution import cluster, cluster_versions
from kerode.execution.tasks import run_tasks
from kerode.sweeps import load_results

N_RUNS = 100
STUDY = f"""
problems = ["step2"]
solvers = ["gauss-newton"]
seeds = {N_RUNS}
settings = {{ design = "uniform", n_train = 50, n_test = 50, max_iter = 15 }}
"""
NUMBERS = ["status", "n_iter", "objective", "residual", "test_error"]
LOOPBACK = [
    "--host",
    "127.0.0.1",
    "--no-dashboard",
    "--dashboard-address",
    "127.0.0.1:0",
]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "study.toml"
    path.write_text(STUDY)
    return path


@pytest.fixture(scope="module")
def serial(study):
    return kerode.sweep(study, n_jobs=1)


@pytest.fixture
def launch(tmp_path):
    """Starts ``python -m ...`` in a process group of its own, which the test ends."""
    started = []

    def launch(*arguments):
        command = [sys.executable, "-m", *map(str, arguments)]
        env = os.environ | {
            "DASK_TEMPORARY_DIRECTORY": str(tmp_path),
            "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0",
        }
        started.append(subprocess.Popen(command, env=env, start_new_session=True))
        return started[-1]

    yield launch
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture
def address(launch, tmp_path):
    """Of a scheduler with no workers yet, which gives up on a task's first death."""
    contact = tmp_path / "scheduler.json"
    launch("dask", "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", contact)
    wait_until(lambda: contact.exists() and contact.read_text().endswith("}"))
    return json.loads(contact.read_text())["address"]


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def n_lines(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0


def assert_same_numbers(path, serial):
    assert n_lines(path) == N_RUNS
    found = load_results(path).sort_values("seed", ignore_index=True)
    pd.testing.assert_frame_equal(found[NUMBERS], serial[NUMBERS], check_exact=True)


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_sweep_resumes(study, serial, launch, tmp_path, ending):
    path = tmp_path / "r.jsonl"
    process = launch("kerode", "sweep", study, "-o", path, "--jobs", 2)
    wait_until(lambda: n_lines(path) >= 3)
    workers = psutil.Process(process.pid).children()
    process.send_signal(ending)
    assert process.wait(120) == (130 if ending == signal.SIGTERM else -ending)
    assert len(workers) >= 2
    wait_until(lambda: not any(map(is_running, workers)))
    finished = path.read_bytes().rpartition(b"\n")[0]
    assert n_lines(path) < N_RUNS
    kerode.sweep(study, path, n_jobs=1)
    assert path.read_bytes().startswith(finished)
    assert_same_numbers(path, serial)


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_agrees(study, serial, launch, address, tmp_path):
    path = tmp_path / "r.jsonl"
    worker = ["dask", "worker", address, *LOOPBACK, "--nthreads", 1, "--no-nanny"]
    victim, _ = launch(*worker, "--name", "victim"), launch(*worker)
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
        workers = client.scheduler_info()["workers"]
        (doomed,) = (key for key in workers if workers[key]["name"] == "victim")
        process = launch("kerode", "sweep", study, "-o", path, "--scheduler", address)
        wait_until(lambda: n_lines(path) >= 3 and client.processing()[doomed])
        victim.kill()
        assert n_lines(path) < N_RUNS
        assert process.wait(120) == 0
        assert len(client.nthreads()) == 1
    assert_same_numbers(path, serial)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:No workers yet")
def test_only_the_task_that_kills_a_dask_worker_is_blamed(launch, address, tmp_path):
    def fragile(task):
        # The first time round, the innocent task is still running at the crash.
        met, is_culprit = tmp_path / "met", task == 0
        if is_culprit:
            while not met.exists():
                time.sleep(0.01)
            os._exit(1)
        if not met.exists():
            met.touch()
            time.sleep(120)
        return task

    launch("dask", "worker", address, *LOOPBACK, "--nthreads", 2)
    outcomes = run_tasks(fragile, [0, 1], scheduler=address, on_crash=lambda _: "died")
    assert dict(outcomes) == {0: "died", 1: 1}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:No workers yet")
def test_a_version_that_differs_on_the_cluster_is_named(launch, address, monkeypatch):
    older = ["--preload", "import kerode; kerode.__version__ = '0.0.1'"]
    launch("dask", "worker", address, *LOOPBACK, "--no-nanny", *older)
    with pytest.raises(ValueError, match=r"worker at .* kerode is 0\.0\.1 there"):
        list(run_tasks(abs, [1], scheduler=address))

    ours = cluster_versions.get_versions()
    ours["packages"] |= {"python": "3.9.1.final.0", "distributed": "2020.1"}
    monkeypatch.setattr(cluster_versions, "get_versions", lambda: ours)
    with pytest.raises(ValueError, match=r"scheduler .* 3\.9 here; .* 2020\.1 here"):
        list(run_tasks(abs, [1], scheduler=address))


def test_an_absent_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(ConnectionError, match="dask scheduler"):
            list(run_tasks(abs, [1], scheduler=address))


@pytest.mark.slow
def test_a_task_that_kills_its_process_spares_the_rest():
    def fragile(task):
        return os._exit(1) if task == 2 else task

    outcomes = run_tasks(fragile, range(6), n_jobs=2, on_crash=lambda task: "died")
    assert sorted(outcomes) == list(enumerate([0, 1, "died", 3, 4, 5]))


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_each_task_has_one_thread(openmp, n_jobs):
    def most_threads(task):
        return max(pool["num_threads"] for pool in threadpool_info())

    with openmp.limit(limits=2):
        assert dict(run_tasks(most_threads, "ab", n_jobs=n_jobs)) == {0: 1, 1: 1}
