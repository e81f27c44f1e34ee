"""The benchmarks score intervals properly, and time the release they are asked to."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import mean_pinball_loss


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "bench")
    return importlib.import_module


def test_the_interval_score_is_a_multiple_of_two_pinball_losses(bench):
    centre, observed = np.random.default_rng(0).normal(size=(2, 100))
    low, high = centre - 0.3, centre + 0.8
    losses = mean_pinball_loss(observed, low, alpha=0.05)
    losses += mean_pinball_loss(observed, high, alpha=0.95)
    found = bench("scoring").interval_score(low, high, observed, 0.9)
    assert found == pytest.approx(20 * losses)


def test_the_crps_of_a_normal_forecast_has_its_closed_form(bench):
    scoring, z = bench("scoring"), np.linspace(-2, 2, 9)
    exact = z * (2 * norm.cdf(z) - 1) + 2 * norm.pdf(z) - np.pi**-0.5
    found = scoring.crps(norm.ppf(scoring.SHARES)[:, None], z)
    assert found == pytest.approx(exact.mean(), rel=0.01)  # It has 40 quantiles.


def test_a_baseline_without_kerode_is_not_timed_as_one(bench, tmp_path):
    with (
        pytest.raises(ValueError, match="must hold a kerode package"),
        bench("fit_worker").worker(release=tmp_path),
    ):
        pass
