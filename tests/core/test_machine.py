"""The limits of a container or a batch job, and the threads of a pool's workers."""

import os
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from threadpoolctl import threadpool_limits

from kerode._base import machine, native
from kerode._base.checks import require_memory
from kerode.errors import TooLarge

HOST_BYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
# /proc/self/cgroup, and files under /sys/fs/cgroup that allow 100 MB and 2.5 CPUs.
LIMITED = {
    "version 2 in a container": (
        "0::/",
        {"memory.max": "100000000", "cpu.max": "250000 100000"},
    ),
    "version 2 under Slurm": (
        "0::/slurm/job_7/step_0",
        {
            "slurm/memory.max": "900000000",
            "slurm/cpu.max": "800000 100000",
            "slurm/job_7/memory.max": "100000000",
            "slurm/job_7/cpu.max": "125000 50000",
            "slurm/job_7/step_0/memory.max": "max",
            "slurm/job_7/step_0/cpu.max": "max 100000",
            "slurm/job_8/memory.max": "1",
        },
    ),
    "version 1 in a container that sees its group as the top": (
        "5:memory:/docker/ab12\n3:cpu,cpuacct:/docker/ab12\n0::/",
        {
            "memory/memory.limit_in_bytes": "100000000",
            "cpu/cpu.cfs_quota_us": "250000",
            "cpu/cpu.cfs_period_us": "100000",
        },
    ),
}
UNLIMITED = {
    "version 2": ("0::/", {"memory.max": "max", "cpu.max": "max 100000"}),
    "version 1": (
        "5:memory:/\n3:cpu:/",
        {
            "memory/memory.limit_in_bytes": "9223372036854771712",
            "cpu/cpu.cfs_quota_us": "-1",
            "cpu/cpu.cfs_period_us": "100000",
        },
    ),
}


def lay_out(root, groups, limits):
    files = {f"sys/fs/cgroup/{name}": text for name, text in limits.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    return machine.available_memory(root), machine.cpu_quota(root)


@pytest.mark.parametrize("kind", LIMITED)
def test_the_tightest_group_counts(tmp_path, kind):
    assert lay_out(tmp_path, *LIMITED[kind]) == (1e8, 3)


@pytest.mark.parametrize("kind", UNLIMITED)
def test_without_a_limit_the_machine_counts(tmp_path, kind):
    assert lay_out(tmp_path, *UNLIMITED[kind]) == (HOST_BYTES, None)


def test_a_system_may_have_no_groups(tmp_path):
    assert machine.available_memory(tmp_path) == HOST_BYTES


def test_the_guard_allows_half_of_the_limit(monkeypatch):
    monkeypatch.delenv("KERODE_MEMORY_GB", raising=False)
    monkeypatch.setattr(machine, "available_memory", lambda: 16e8)
    require_memory(1e8, "This", "")
    with pytest.raises(TooLarge, match=r"the limit is 0\.8 GB"):
        require_memory(1.01e8, "This", "")


@pytest.mark.parametrize("setting", ["8G", "0", "nan"])
def test_a_bad_memory_setting_is_named(monkeypatch, setting):
    monkeypatch.setenv("KERODE_MEMORY_GB", setting)
    with pytest.raises(ValueError, match=f"KERODE_MEMORY_GB .* got '{setting}'"):
        require_memory(1, "This", "")


def threads_of_eight(_=None):
    """The core's thread count where OpenMP sees eight CPUs."""
    with threadpool_limits(8, user_api="openmp"):
        return native.core.max_threads()


def in_a_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


@pytest.fixture
def quota_of_three(monkeypatch, openmp):
    if not len(openmp):
        pytest.skip("This build has no threads.")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(machine, "cpu_quota", lambda: 3)


@pytest.mark.usefixtures("quota_of_three")
def test_a_quota_caps_the_threads_unless_the_user_sets_them(monkeypatch):
    assert in_a_new_thread(threads_of_eight) == 3
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    assert in_a_new_thread(threads_of_eight) == 8


@pytest.mark.usefixtures("quota_of_three")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("backend", ["threading", "multiprocessing"])
def test_a_joblib_worker_takes_one_thread(backend):
    def outside_and_inside():
        with joblib.parallel_config(backend):
            outside, job = threads_of_eight(), joblib.delayed(threads_of_eight)
            return outside, joblib.Parallel(2)([job(), job()])

    assert in_a_new_thread(outside_and_inside) == (3, [1, 1])


@pytest.mark.slow
def test_joblibs_processes_share_the_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    job = joblib.delayed(lambda: native.core.max_threads())
    counts = joblib.Parallel(2, backend="loky")([job(), job()])
    assert max(counts) <= max(joblib.cpu_count() // 2, 1)


@pytest.mark.usefixtures("quota_of_three")
def test_a_dask_worker_takes_one_thread():
    from distributed import Client

    loopback = {"protocol": "tcp://", "host": "127.0.0.1"}
    with Client(
        processes=False, n_workers=1, dashboard_address="127.0.0.1:0", **loopback
    ) as client:
        assert client.submit(threads_of_eight).result() == 1
