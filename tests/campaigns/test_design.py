"""Objectives, trade-offs, rules on the inputs, and noise."""

import moocore
import numpy as np
import pytest

import kerode
from kerode import Campaign
from kerode.campaigns.choosing.improvement import log_gain, open_boxes
from kerode.goals import Maximize, Minimize, Pareto

SQUARE = {"a": (0, 1), "b": (0, 1)}


@pytest.mark.parametrize("m", [1, 2, 3, 4])
def test_the_expected_hypervolume_is_that_of_sampled_runs(m):
    rng = np.random.default_rng(m)
    costs, corner = rng.random((12, m)), np.full(m, 1.2)
    front = costs[moocore.is_nondominated(costs)] if m > 1 else costs.min(keepdims=True)
    mean, std = rng.uniform(0.2, 0.5, m), rng.uniform(0.1, 0.3, m)
    mixtures = [tuple(np.reshape([1, mean[k], std[k]], (3, 1, 1))) for k in range(m)]

    def volume(points):
        return moocore.hypervolume(points, ref=corner) if m > 1 else 1.2 - points.min()

    draws = mean + std * rng.normal(size=(3000, m))
    gains = np.array([volume(np.vstack([front, y])) for y in draws]) - volume(front)

    found = np.exp(log_gain(mixtures, open_boxes(front, corner)))
    assert found == pytest.approx(gains.mean(), abs=4 * gains.std() / np.sqrt(3000))


def test_maximize_is_minimize_of_the_negative():
    def bowl(a, b):
        return (a - 0.3) ** 2 + (b - 0.6) ** 2

    best = Campaign(SQUARE, Maximize()).run(lambda a, b: 2 - bowl(a, b), 14).best
    assert bowl(best.a, best.b) < 1e-3
    assert best.y == 2 - bowl(best.a, best.b)


@pytest.mark.slow
def test_a_constrained_front_is_found_in_batches_and_drawn():
    def simulator(a, b):
        return {"power": a + (b - 0.4) ** 2, "speed": np.sqrt(a), "margin": 1 - a}

    goal = Pareto(
        minimize=["power"], maximize=["speed"], constraints={"margin": (0.3, None)}
    )
    campaign = Campaign(SQUARE, goal).run(simulator, 24, batch=4)
    front, runs = campaign.front, campaign.runs

    allowed = runs[runs.margin >= 0.3]
    beaten = [
        ((allowed.power < p) & (allowed.speed > s)).any()
        for p, s in allowed[["power", "speed"]].to_numpy()
    ]
    assert sorted(front.index) == allowed.index[~np.array(beaten)].tolist()
    assert np.sum(abs(front.b - 0.4) < 0.08) >= 10
    assert front.a.min() < 0.1 < 0.6 < front.a.max()
    assert len(
        kerode.plots.front(campaign).axes[0].collections[-1].get_offsets()
    ) == len(front)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Minimize(["power", "speed"]), "use Pareto"),
        (lambda: Pareto(["power"]), "2 to 4"),
        (lambda: Pareto(["power"], ["power"]), "different"),
        (lambda: Campaign(SQUARE, Pareto(["p", "q"])).best, "Pareto has a front"),
        (lambda: Campaign(SQUARE, allowed="a + b > 3"), "allow none"),
        (lambda: Campaign(SQUARE, allowed="a * b < 1"), "linear inequality"),
        (lambda: Campaign(SQUARE, allowed="a + c < 1"), "linear inequality"),
        (lambda: Campaign(SQUARE, allowed="__import__('os') < 1"), "linear inequality"),
        (lambda: Campaign(SQUARE, allowed=lambda c: True), "as keywords"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize(
    "allowed",
    [lambda a, b: 0 <= a - b / 2 <= 0.001, ["0 <= a - b/2", "-2*a + b >= -2e-3"]],
)
def test_no_run_breaks_a_rule_that_leaves_a_thousandth(allowed):
    runs = (
        Campaign(SQUARE, Minimize(), allowed=allowed)
        .run(lambda a, b: (b - 0.7) ** 2 - a / 9, 12, 2)
        .runs
    )
    assert len(runs.drop_duplicates()) == 12
    assert (runs.a - runs.b / 2).between(0, 0.001).all()
    assert runs.b.max() - runs.b.min() > 0.7


def test_a_rule_is_not_forgotten_when_a_campaign_resumes(tmp_path):
    Campaign(SQUARE, path=tmp_path / "t.csv", allowed="a + b <= 0.5").ask()
    assert (Campaign(SQUARE, path=tmp_path / "t.csv").ask(9).sum(axis=1) <= 0.5).all()
    Campaign(SQUARE, path=tmp_path / "f.csv", allowed=lambda a: a < 0.5).ask()
    again = Campaign(SQUARE, path=tmp_path / "f.csv")
    again.tell([0.1, 0.1], 1)
    with pytest.raises(ValueError, match="Pass it again"):
        Campaign(SQUARE, path=tmp_path / "f.csv").ask()


def test_under_noise_the_best_run_is_the_models_and_without_it_the_least():
    x = Campaign(SQUARE).ask(80)
    truth = 4 * ((x.a - 0.4) ** 2 + (x.b - 0.5) ** 2)
    y = truth + 0.2 * np.random.default_rng(0).normal(size=80)
    y[lucky := (truth - 0.3).abs().idxmin()] = -0.45
    noisy, exact = Campaign(SQUARE, Minimize()), Campaign(SQUARE, Minimize(), noise=0)
    for campaign in noisy, exact:
        campaign.tell(x, y)

    assert exact.best.name == lucky
    assert truth[noisy.best.name] < 0.08
    assert noisy.best.y == pytest.approx(truth[noisy.best.name], abs=0.15)


def test_a_constraint_is_learned_from_runs_that_lack_the_objective():
    x = Campaign(SQUARE).ask(16)
    campaign = Campaign(SQUARE, Minimize("cost", {"heat": (None, 0.5)}))
    campaign.tell(x, {"cost": (-x.a).where(x.a < 0.5), "heat": x.a})
    assert campaign.surrogate.tuning_[1]["n_landmarks"] == 16
    assert campaign.ask().a[0] < 0.55
