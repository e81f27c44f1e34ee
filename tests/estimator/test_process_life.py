"""Seeds, threads, signals, forks and memory."""

import multiprocessing
import signal
import threading
import time
import tracemalloc

import numpy as np
import pytest

from kerode import KerODERegressor, datasets
from kerode._base.deadline import Deadline
from kerode.errors import OutOfTime
from kerode.tuning import tune


def test_a_seed_fixes_every_bit_and_the_global_generator_is_untouched(fitted, step):
    state = np.random.get_state()[1].copy(), np.random.get_state()[2]  # noqa: NPY002

    again = KerODERegressor().fit(step.x, step.y)
    KerODERegressor(random_state=None, n_layers=1).fit(step.x, step.y)

    np.testing.assert_array_equal(
        again.predict(step.x_test), fitted.predict(step.x_test)
    )
    np.testing.assert_equal(np.random.get_state()[1:3], state)  # noqa: NPY002


@pytest.mark.slow
@pytest.mark.parametrize("n_outputs", [1, 3])
def test_threads_change_no_bit_of_a_small_fit(openmp, n_outputs):
    x, y, x_test, _ = datasets.load_front("wave_noisy", n_train=120)
    y, means = np.column_stack([y, y**2, 2 + x[:, 0] * y])[:, :n_outputs], []
    for threads in (1, 2):
        with openmp.limit(limits=threads):
            estimator = KerODERegressor().fit(x, y)
        means.append(estimator.predict(x_test))

    np.testing.assert_array_equal(*means)


def test_a_cancelled_deadline_ends_its_shares_but_not_the_reverse():
    whole = Deadline()
    first, second = whole.share(2), whole.share(1)

    first.cancel()
    second.check()
    whole.cancel()

    for deadline in (first, second):
        with pytest.raises(OutOfTime):
            deadline.check()


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_keeps_the_best_so_far_and_the_next_fit_works(fitted, step, monkeypatch):
    estimator = KerODERegressor()
    with monkeypatch.context() as patch:
        stages = (*tune.SEARCH[:2], lambda *_: signal.raise_signal(signal.SIGINT))
        patch.setattr(tune, "SEARCH", stages)
        with pytest.raises(KeyboardInterrupt):
            estimator.fit(step.x, step.y)

    assert estimator.score(step.x_test, step.y_test) > 0.999
    np.testing.assert_array_equal(
        estimator.fit(step.x, step.y).predict(step.x), fitted.predict(step.x)
    )


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("n_outputs", [1, 3])
def test_ctrl_c_ends_the_work_on_every_thread(openmp, monkeypatch, n_outputs):
    x, y, _, _ = datasets.load_front("wave", n_train=80)
    main, once = threading.main_thread().ident, threading.Semaphore()

    def endless(deadline):
        if once.acquire(blocking=False):
            signal.pthread_kill(main, signal.SIGINT)
        while True:
            deadline.check()
            time.sleep(0.001)

    def stage(job, known):
        return job.all_of([lambda: endless(job.deadline)] * 2)

    monkeypatch.setattr(tune, "SEARCH", (stage,))
    estimator = KerODERegressor()
    with openmp.limit(limits=2), pytest.raises(KeyboardInterrupt):
        estimator.fit(x, np.tile(y[:, None], n_outputs))

    assert estimator.score(x, np.tile(y[:, None], n_outputs)) > 0.8
    # A pool does not wait for a thread that it was still starting when Ctrl-C came.
    for thread in threading.enumerate():
        if thread.name.startswith("kerode"):
            thread.join(timeout=60)
            assert not thread.is_alive()


def threaded_score():
    x, y, _, _ = datasets.load_front("franke", n_train=300)
    return KerODERegressor(kernel="matern52", n_layers=1).fit(x, y).score(x, y)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_can_fit(openmp):
    with openmp.limit(limits=2):
        expected = threaded_score()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(threaded_score).get(timeout=120) == expected


@pytest.mark.slow
def test_predicting_many_rows_needs_little_more_than_the_answer(fitted):
    x = np.random.default_rng(0).uniform(-1, 1, (1_000_000, 2))
    tracemalloc.start()

    mean = fitted.predict(x)

    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * mean.nbytes
    np.testing.assert_allclose(mean[-1], fitted.predict(x[-1:])[0], atol=1e-8)
