"""Each goal sends the runs where they help, and failures keep them away."""

import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from scipy.spatial.distance import cdist, pdist

import kerode
from kerode.campaigns.choosing import learning, planner
from kerode.campaigns.choosing.improvement import log_improvement
from kerode.goals import Minimize, Threshold

SQUARE = {"a": (0, 1), "b": (0, 1)}
PROBES = pd.DataFrame(np.random.default_rng(0).random((2000, 2)), columns=["a", "b"])


def side(a, b):
    return b - 0.3 - 0.4 * a**2


def front(a, b):
    return np.tanh(30 * side(a, b))


def error(model):
    return np.sqrt(np.mean((model.predict(PROBES) - front(**PROBES)) ** 2))


@pytest.fixture(scope="module")
def learned():
    return kerode.Campaign(SQUARE).run(front, 48, batch=4)


@pytest.mark.slow
def test_chosen_runs_beat_a_fixed_design(learned):
    fixed = kerode.Campaign(SQUARE).ask(48)
    baseline = kerode.KerODERegressor().fit(fixed, front(**fixed))
    assert error(learned.surrogate) < error(baseline) / 2
    # The strip is a fifth of the square.
    assert np.mean(abs(side(learned.runs.a, learned.runs.b))[20:] < 0.1) > 0.4


def test_the_error_estimate_follows_the_error(learned):
    true = error(learned.surrogate) / front(**PROBES).std()
    assert true / 5 < learned.error < 10 * true
    assert learned.history.iloc[-1] < learned.history.iloc[0] / 3


@pytest.mark.parametrize("goal", [None, Threshold(0.0), Minimize()])
def test_pending_runs_are_not_asked_for_again(goal):
    campaign = kerode.Campaign(SQUARE, goal)
    x = campaign.ask(20)
    campaign.tell(x, np.sin(9 * x.a) * np.cos(7 * x.b))
    asked = pd.concat([campaign.ask(2), campaign.ask(1), campaign.ask(1)])
    assert pdist(asked).min() > 0.01
    np.testing.assert_allclose(campaign.pending, asked)
    campaign.tell(asked[:3].round(3), [1, 2, 3])
    np.testing.assert_allclose(campaign.pending, asked[3:])


def test_runs_keep_out_of_a_region_that_fails():
    def simulator(a, b):
        if a + b > 1.1:
            raise ArithmeticError("no\nconvergence")
        return np.sin(4 * a) * np.cos(3 * b)

    runs = kerode.Campaign(SQUARE).run(simulator, 52, batch=4).runs
    failed = runs.y.isna()
    assert {*runs.status[failed]} == {"failed: ArithmeticError: no convergence"}
    assert failed[:20].mean() > 0.3
    assert failed[20:].mean() < 0.15


def test_a_threshold_finds_a_small_probability():
    laws = {"a": stats.norm(), "b": stats.norm()}
    goal = Threshold(3.0, inputs=laws)
    campaign = kerode.Campaign({"a": (-5, 5), "b": (-5, 5)}, goal)

    def load(a, b):
        return a + 0.5 * np.sin(b)

    model = campaign.run(load, 32, batch=4).surrogate
    grid = 10 * PROBES - 5
    mass = stats.norm.pdf(grid).prod(axis=1)
    fails = load(**grid) > 3
    assert mass @ (fails != (model.predict(grid) > 3)) < 0.03 * (mass @ fails)
    assert np.median(abs(campaign.runs.y[12:] - 3)) < 1  # A fixed design has 3.


@pytest.mark.slow
def test_a_minimum_under_a_constraint():
    def simulator(a, b):
        return {"cost": a + b, "area": a * b}

    goal = Minimize(constraints={"area": (0.25, None)})
    best = kerode.Campaign(SQUARE, goal).run(simulator, 22, batch=2).best
    assert best.area >= 0.25
    assert best.cost < 1.01


def test_expected_improvement_matches_quadrature_and_keeps_its_tail():
    z = np.array([2.0, -0.5, -3.0, -8.0])
    exact = [integrate.quad(stats.norm.cdf, t - 9, t, epsabs=0)[0] for t in z]
    found = log_improvement(-2 * z, np.full(4, 2.0), 0.0)
    np.testing.assert_allclose(found, np.log(2 * np.array(exact)))
    far = log_improvement(np.array([50.0, 1e3, 1e5]), np.ones(3), 0.0)
    assert (np.diff(far) < 0).all()


def test_logarithmic_and_whole_inputs():
    seen = []

    def simulator(rate, blades):
        seen.append(type(blades))
        return np.log10(rate) * blades

    bounds = {"rate": (1e-6, 1, "log"), "blades": (2, 5, "int")}
    runs = kerode.Campaign(bounds).run(simulator, 24, batch=4).runs
    assert {*seen} == {int}
    assert {*runs.blades} == {2, 3, 4, 5}
    assert 0.3 < np.mean(runs.rate < 1e-3) < 0.7
    assert runs.rate.between(1e-6, 1).all()


@pytest.mark.slow
@pytest.mark.parametrize("goal", [None, Minimize()])
def test_whole_numbers_run_out_without_a_repeat(goal):
    campaign = kerode.Campaign({"i": (1, 5, "int"), "j": (1, 5, "int")}, goal)
    runs = campaign.run(lambda i, j: i * np.sin(j), 40, batch=6).runs
    assert len(runs) == len(runs.drop_duplicates(["i", "j"])) == 25
    with pytest.warns(UserWarning, match="Only 0 of the 2"):
        assert campaign.ask(2).empty


def test_a_flat_output_is_explored_evenly():
    runs = kerode.Campaign(SQUARE).run(lambda a, b: 1.0, 32, batch=8).runs
    assert cdist(PROBES, runs[["a", "b"]]).min(axis=1).max() < 0.2


@pytest.mark.slow
def test_a_tolerance_stops_the_campaign():
    campaign = kerode.Campaign(SQUARE).run(front, 200, batch=4, tolerance=0.1)
    assert len(campaign.runs) < 60
    assert (campaign.history.iloc[-2:] <= 0.1).all()


def test_the_seed_fixes_the_runs():
    first, again, other = (kerode.Campaign(SQUARE, random_state=s) for s in (1, 1, 2))
    assert first.ask(5).equals(again.ask(5))
    assert not first.ask(5).equals(other.ask(10)[5:].reset_index(drop=True))


def test_the_picture_shows_runs_failures_and_names_as_text(tmp_path):
    pytest.importorskip("matplotlib").use("Agg")
    campaign = kerode.Campaign({r"$\x$": (1, 9, "log")}, Minimize())
    x = campaign.ask(10)
    campaign.tell(x, np.where(x > 7, np.nan, np.cos(x)))
    figure = kerode.plots.progress(campaign)
    figure.savefig(tmp_path / "progress.png")
    n_failed = int((x > 7).sum().sum())
    sizes = [len(dots.get_offsets()) for dots in figure.axes[0].collections]
    assert sizes == [10 - n_failed, n_failed]
    assert figure.axes[2].lines[1].get_ydata()[-1] == campaign.best.y


@pytest.mark.slow
def test_an_output_that_is_undefined_in_places_keeps_no_runs_from_the_others():
    def simulator(a, b):
        partial = np.sin(9 * a * b) if b > 0.8 else np.nan
        return {"y": front(a, b), "partial": partial, "never": np.nan}

    campaign = kerode.Campaign(SQUARE).run(simulator, 40, batch=4)
    assert np.mean(campaign.runs.b[24:] < 0.7) > 0.15
    assert np.isfinite(campaign.error)


def test_a_failure_that_is_made_good_keeps_no_runs_away():
    campaign = kerode.Campaign(SQUARE, Minimize())
    x = campaign.ask(12)
    y = (x.a - 0.4) ** 2 + (x.b - 0.6) ** 2
    campaign.tell(x.loc[[y.idxmin()]], np.nan)
    campaign.tell(x, y)
    np.testing.assert_allclose(campaign.ask(1), [[0.4, 0.6]], atol=0.02)
    assert len(pickle.loads(pickle.dumps(campaign)).pending) == 1


@pytest.mark.slow
def test_only_the_last_runs_of_a_budget_go_to_the_predicted_minimum():
    def ridges(a, b):
        return np.sin(9 * a) * np.cos(7 * b) + a * b

    leads = []
    for seed in range(3):
        short, stepped = (kerode.Campaign(SQUARE, Minimize(), None, seed) for _ in "ab")
        closing = short.run(ridges, 13).runs[["a", "b"]]
        for budget in range(1, 13):
            stepped.run(ridges, budget)
        assert stepped.runs[["a", "b"]].equals(closing[:12])
        searching, predicted = stepped.ask(1), stepped._planner._model.predict
        assert predicted(closing[12:]) < predicted(PROBES).min()
        leads.append(predicted(searching) - predicted(closing[12:]))
    assert max(leads) > 1e-4  # A search may go to the predicted minimum too.


@pytest.mark.slow
def test_runs_bisect_a_jump_and_the_error_counts_it():
    def lift(a, b):
        return np.sin(2 * a) + b + 2 * (b > 0.3 + 0.4 * a**2)

    campaign = kerode.Campaign(SQUARE)
    while len(campaign.runs) < 60:
        asked = campaign.ask(5)
        campaign.tell(asked, lift(**asked))

    late, truth = campaign.runs[40:], lift(**PROBES)
    assert np.mean(np.abs(late.b - 0.3 - 0.4 * late.a**2) < 0.02) > 0.6
    error = np.sqrt(np.mean((campaign.surrogate.predict(PROBES) - truth) ** 2))
    assert error < 0.06 * truth.std()  # A Sobol design leaves about 0.2.
    assert 1 / 3 < campaign.error / (error / truth.std()) < 3


@pytest.mark.slow
def test_a_minimum_at_the_foot_of_a_cliff_with_named_regimes():
    def cost(a, b):
        stalls = a + 0.3 * b > 0.8
        return {"y": (b - 0.5) ** 2 - a + 2 * stalls, "regime": f"stalls: {stalls}"}

    campaign = kerode.Campaign(SQUARE, Minimize()).run(cost, 36, batch=2)

    assert campaign.best.y < -0.6725 + 0.02
    assert (
        campaign.surrogate.predict_regime(PROBES[PROBES.a > 0.9])[0] == "stalls: True"
    )


def test_a_large_batchs_gains_are_those_of_the_conditioned_covariance():
    rng = np.random.default_rng(0)
    points, weights = rng.random((120, 2)), rng.random(120)
    prior = np.exp(-3 * cdist(points, points))
    belief = SimpleNamespace(
        covariance=lambda _: prior.copy(), noise_variance=lambda _: 0.01
    )
    reduction, seen = (
        learning._Reduction(belief, points, weights, np.ones(120)),
        range(50),
    )
    for index in seen:
        reduction.observe(index)
    left = prior - prior[:, seen] @ np.linalg.solve(prior[:50, :50], prior[seen])
    expected = weights @ left**2 / (left.diagonal() + 0.01)
    np.testing.assert_allclose(reduction.gains(), expected, rtol=1e-3, atol=1e-7)


def test_a_large_campaign_refits_when_enough_runs_are_new(monkeypatch):
    monkeypatch.setattr(planner, "_QUICK_ROWS", 0)
    campaign, runs, fitted = kerode.Campaign(SQUARE), PROBES[:100], []
    for _ in range(3):
        campaign.tell(runs, side(**runs))
        runs = campaign.ask(4)
        fitted.append(campaign._planner._model.n_samples_)
        assert cdist(runs, campaign.runs[["a", "b"]]).min() > 1e-3
    assert fitted == [100, 100, 108]


def test_the_closing_runs_of_a_batch_do_not_repeat_each_other():
    def bowl(a, b):
        return np.sin(9 * a) * np.cos(7 * b) + a * b

    campaign = kerode.Campaign(SQUARE, Minimize())
    campaign.tell(PROBES[:30], bowl(**PROBES[:30]))
    space, runs = campaign._space, campaign.data
    closing = campaign._planner.choose(runs, space.unit(PROBES[:0]), 3, n_closing=3)
    assert pdist(closing).min() > 0.01
