"""Seeds, threads, signals, forks and memory."""

import multiprocessing
import signal
import tracemalloc

import numpy as np
import pytest

from kerode import KerODERegressor, datasets
from kerode.tuning import tune


def test_a_seed_fixes_every_bit_and_the_global_generator_is_untouched(fitted, step):
    state = np.random.get_state()[1].copy(), np.random.get_state()[2]  # noqa: NPY002

    again = KerODERegressor().fit(step.x, step.y)
    KerODERegressor(random_state=None, n_layers=1).fit(step.x, step.y)

    np.testing.assert_array_equal(
        again.predict(step.x_test), fitted.predict(step.x_test)
    )
    np.testing.assert_equal(np.random.get_state()[1:3], state)  # noqa: NPY002


def test_thread_counts_agree_to_within_the_models_own_error(openmp, rmse):
    x, y, x_test, y_test = datasets.load_front("wave_noisy", n_train=200)
    means = []
    for threads in (1, 2):
        with openmp.limit(limits=threads):
            means.append(KerODERegressor().fit(x, y).predict(x_test))

    assert rmse(*means) < rmse(means[0], y_test) / 10


@pytest.fixture
def interruptible():
    """Under nohup, or in the background, Python starts with SIGINT ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_keeps_the_best_so_far_and_the_next_fit_works(fitted, step, monkeypatch):
    estimator = KerODERegressor()
    with monkeypatch.context() as patch:
        stages = (*tune.SEARCH[:4], lambda *_: signal.raise_signal(signal.SIGINT))
        patch.setattr(tune, "SEARCH", stages)
        with pytest.raises(KeyboardInterrupt):
            estimator.fit(step.x, step.y)

    assert estimator.score(step.x_test, step.y_test) > 0.999
    np.testing.assert_array_equal(
        estimator.fit(step.x, step.y).predict(step.x), fitted.predict(step.x)
    )


def threaded_score():
    x, y, _, _ = datasets.load_front("franke", n_train=300)
    return KerODERegressor(kernel="matern52", n_layers=1).fit(x, y).score(x, y)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_can_fit(openmp):
    with openmp.limit(limits=2):
        expected = threaded_score()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(threaded_score).get(timeout=120) == expected


def test_predicting_many_rows_needs_little_more_than_the_answer(fitted):
    x = np.random.default_rng(0).uniform(-1, 1, (1_000_000, 2))
    tracemalloc.start()

    mean = fitted.predict(x)

    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * mean.nbytes
    np.testing.assert_allclose(mean[-1], fitted.predict(x[-1:])[0], atol=1e-8)
