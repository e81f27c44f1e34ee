"""Cancellation, the GIL, fork, thread counts and the choice of a module."""

import ast
import math
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import kerode
from core_cases import CALLS, KERNELS, Sample, assert_same
from kerode._base import machine, native
from kerode.errors import OutOfTime

# A kernel sum on these takes minutes, so a test that ends has cancelled it.
ENDLESS = np.linspace(0, 1, 1_000_000)[:, None]


def kernel_sum(core, z):
    return core.velocity(kerode.Gaussian(1.0).build(core, z.shape[1]), z, z, z)


@contextmanager
def deadline(core, seconds):
    core.swap_deadline(core.seconds_now() + seconds)
    try:
        yield
    finally:
        core.swap_deadline(math.inf)


def run_python(code, **environment):
    command, env = [sys.executable, "-c", code], os.environ | environment
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)


@pytest.mark.usefixtures("threads")
def test_a_deadline_cancels_a_call_and_the_next_one_works(core):
    with deadline(core, 0.02), pytest.raises(OutOfTime):
        kernel_sum(core, ENDLESS)
    assert kernel_sum(core, np.ones((40, 1)))[0, 0] == 40


@pytest.mark.parametrize("call", CALLS)
def test_every_long_call_looks_at_the_deadline(core, call):
    sample = Sample(KERNELS["gaussian"](2), 70, 70, 2)
    with deadline(core, -1), pytest.raises(OutOfTime):
        CALLS[call](core, sample)


def test_a_deadline_belongs_to_its_thread(core):
    with deadline(core, -1), ThreadPoolExecutor(1) as pool:
        assert pool.submit(kernel_sum, core, np.ones((40, 1))).result()[0, 0] == 40


def test_time_limits_nest():
    z = np.ones((40, 1))
    with native.time_limit(-1):
        with native.time_limit(100), pytest.raises(OutOfTime):
            kernel_sum(native.core, z)
        with native.no_time_limit():
            kernel_sum(native.core, z)
    kernel_sum(native.core, z)


@pytest.mark.usefixtures("threads")
def test_ctrl_c_from_a_thread_that_needs_the_gil(core):
    timer = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with deadline(core, 20), pytest.raises(KeyboardInterrupt):  # noqa: PT012
            timer.start()
            kernel_sum(core, ENDLESS)
    finally:
        signal.signal(signal.SIGINT, previous)


def test_python_threads_can_share_the_core(core):
    samples = [Sample(KERNELS["sum"](2), 90, 100 + 9 * i, 2) for i in range(4)]

    def work(sample):
        return [CALLS[name](core, sample) for name in ("recenter", "evidence", "flow")]

    with ThreadPoolExecutor(4) as pool:
        assert_same(list(pool.map(work, samples)), [work(s) for s in samples])


def test_threadpoolctl_sets_the_thread_count(core, openmp, threads):
    allowed = min(threads, machine.thread_ceiling() or threads)
    assert core.max_threads() == (allowed if len(openmp) else 1)


# LLVM's OpenMP reads this variable, and importing joblib sets it to FALSE.
@pytest.mark.slow
@pytest.mark.parametrize("handles_fork", ["TRUE", "FALSE"])
def test_a_forked_child_and_its_parent_go_on_working(handles_fork):
    code = """
import os, signal, sys, numpy as np, kerode
z = np.random.default_rng(0).normal(size=(500, 2))
work = lambda: kerode.Gaussian(1.0).apply(z, z, z)
before = work()
if os.fork() == 0:
    signal.alarm(30)
    sys.exit(int(not np.array_equal(work(), before)))
print(os.wait()[1], np.array_equal(work(), before))
"""
    ended = run_python(code, OMP_NUM_THREADS="2", KMP_INIT_AT_FORK=handles_fork)
    assert ended.stdout == "0 True\n"


@pytest.mark.slow
@pytest.mark.parametrize("n_points", [500, 1_000_000], ids=["leaving", "polling"])
def test_the_interpreter_exits_cleanly_with_a_daemon_thread_in_the_core(n_points):
    code = f"""
import sys, threading, time, numpy as np, kerode
z, started = np.linspace(0, 1, {n_points})[:, None], threading.Event()

def work():
    while True:
        started.set()
        kerode.Gaussian(1.0).apply(z, z, z)

class SlowExit:  # Gives the thread time to ask a dying interpreter for the GIL.
    def __del__(self, sleep=time.sleep):
        sleep(0.3)

sys.slow_exit = SlowExit()
threading.Thread(target=work, daemon=True).start()
started.wait()
time.sleep(0.2)
"""
    ended = run_python(code, OMP_NUM_THREADS="2")
    assert (ended.returncode, ended.stderr) == (0, "")


@pytest.mark.skipif(sys.platform != "linux", reason="It pins threads to a CPU.")
def test_resting_the_threads_on_a_busy_cpu_changes_no_bits():
    code = """
import os, numpy as np, kerode
z = np.random.default_rng(0).normal(size=(300, 2))
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
print(len({kerode.Gaussian(1.0).apply(z, z, z).tobytes() for _ in range(200)}))
"""
    assert run_python(code, OMP_NUM_THREADS="2").stdout == "1\n"


def test_the_stub_names_every_binding(core):
    stub = ast.parse(
        Path(kerode.__file__)
        .with_name("_base")
        .joinpath("_core.pyi")
        .read_text("utf-8")
    )
    typed = {n.name for n in stub.body if isinstance(n, ast.FunctionDef | ast.ClassDef)}
    assert typed == {name for name in dir(core) if not name.startswith("_")}


def test_the_environment_chooses_the_module():
    code = "from kerode._base.native import core; print(core.__name__)"
    slowest = native.instruction_sets()[0]
    assert run_python(code, KERODE_ISA=slowest).stdout == f"kerode._core_{slowest}\n"


def test_an_unknown_module_is_refused_with_the_choices():
    with pytest.raises(ImportError, match=native.instruction_sets()[0]):
        native.load("avx1024")
