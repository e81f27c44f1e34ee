"""Fixtures for every test: each instruction set's core, and the thread count."""

import signal

import pytest
from hypothesis import settings
from threadpoolctl import ThreadpoolController, threadpool_limits

from kerode._base import native

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=30
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def few_threads_beside_other_workers(worker_id):
    """Idle threads spin, so on shared cores they can make a test 100 times slower."""
    if worker_id != "master":
        threadpool_limits(1)


@pytest.fixture(scope="session", params=native.instruction_sets())
def core(request):
    """Each module that this CPU can run; ``kernel.build(core, d)`` suits it."""
    return native.load(request.param)


@pytest.fixture(scope="session")
def openmp():
    """``with openmp.limit(limits=n):`` gives the core n threads."""
    return ThreadpoolController().select(user_api="openmp")


@pytest.fixture(params=[1, 2], ids=["1 thread", "2 threads"])
def threads(request, openmp):
    with openmp.limit(limits=request.param):
        yield request.param


@pytest.fixture
def interruptible():
    """Under nohup, or in the background, Python starts with SIGINT ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)
