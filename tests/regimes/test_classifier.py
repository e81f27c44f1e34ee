"""The classifier: its mistakes, its probabilities, and its life as an estimator."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

import kerode
from kerode import KerODEClassifier, plots
from kerode._base.deadline import Deadline
from kerode.errors import TooLarge
from kerode.predictors.gate import Cut
from kerode.tuning.axes import Axes
from kerode.tuning.regimes.signs import SignFit

X, NEW = np.split(np.random.default_rng(0).random((4200, 3)), [200])


def phases(x):
    is_gas = x[:, 1] < 0.8 * x[:, 0] ** 2
    return np.where(
        x[:, 0] + 0.2 * x[:, 1] < 0.35, "ice", np.where(is_gas, "gas", "$l$")
    )


@pytest.fixture(scope="module")
def fitted():
    return KerODEClassifier().fit(X, phases(X))


@pytest.mark.slow
@parametrize_with_checks([KerODEClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_exact_classes_are_kept_and_the_doubt_is_honest(fitted):
    chances = fitted.predict_proba(NEW)

    mistakes = np.mean(fitted.predict(NEW) != phases(NEW))
    assert (fitted.predict(X) == phases(X)).all()
    assert mistakes < 0.04
    assert 0.5 < np.mean(1 - chances.max(axis=1)) / mistakes < 2
    np.testing.assert_allclose(chances.sum(axis=1), 1)


@pytest.mark.parametrize(
    "chance",
    [
        lambda x: expit(8 * (x[:, 0] - x[:, 1])),
        lambda x: 0.1 + 0.8 * (x[:, 1] > 0.5 + 0.2 * np.sin(5 * x[:, 0])),
        lambda x: np.full(len(x), 0.3),
    ],
    ids=["overlap", "wrong labels", "no relation"],
)
def test_noisy_labels_cost_little_more_than_the_truth(chance):
    labels, tested = (
        np.random.default_rng(1).random(len(x)) < chance(x) for x in (X, NEW)
    )

    found = KerODEClassifier().fit(X, labels).predict_proba(NEW)

    # A fit of k parameters to n rows loses about k / n, and a boundary has some twenty.
    assert log_loss(tested, found) < log_loss(tested, chance(NEW)) + 0.1


def test_a_box_gets_cuts():
    def inside(x):
        return (np.abs(x[:, :2] - [0.45, 0.55]) < 0.3).all(axis=1)

    classifier = KerODEClassifier().fit(X, inside(X))

    assert [type(b) for b in classifier.gate_.boundaries] == [Cut] * 4
    assert np.mean(classifier.predict(NEW) != inside(NEW)) < 0.025


def test_a_thin_oblique_stripe_is_found_by_rotation():
    def stripes(x):
        return np.sin(9 * (x[:, 0] + x[:, 1] - x[:, 2])) > 0

    assert KerODEClassifier(noise=0).fit(X, stripes(X)).score(NEW, stripes(NEW)) > 0.93


@pytest.mark.slow
def test_many_rows_place_the_boundary_more_closely(fitted):
    x = np.random.default_rng(2).random((6000, 3))

    classifier = KerODEClassifier().fit(x, phases(x))

    assert (
        1 - classifier.score(NEW, phases(NEW))
        < (1 - fitted.score(NEW, phases(NEW))) / 5
    )


def test_the_gradient_of_the_probabilities(fitted):
    x = NEW[fitted.predict_proba(NEW).max(axis=1) < 0.9][:20]

    steps = 1e-5 * np.eye(3)
    ends = [[fitted.predict_proba(x + sign * h) for h in steps] for sign in (1, -1)]

    expected = np.moveaxis(np.subtract(*ends) / 2e-5, 0, -1)
    np.testing.assert_allclose(fitted.predict_proba_gradient(x), expected, atol=0.01)


def test_the_gradient_that_tunes_a_boundary(monkeypatch):
    monkeypatch.setattr("kerode.tuning.regimes.signs._TOLERANCE", 1e-9)
    fit = SignFit.guess(X[:40], np.sign(X[:40, 0] - X[:40, 1] ** 2), Axes.of(X))
    metric = replace(fit.metric, bends_freely=True).with_mixing(1.0)
    values = np.append(np.log([0.1, 1e-3, 2e-3]), metric.parameters + 0.2)

    def solved(at):
        return replace(
            fit, log_noise=at[:3], metric=metric.with_parameters(at[3:])
        ).solved()

    steps = 1e-4 * np.eye(len(values))
    slopes = [
        (solved(values + h)[0].surprise - solved(values - h)[0].surprise) / 2e-4
        for h in steps
    ]
    np.testing.assert_allclose(solved(values)[1], slopes, atol=2e-3)
    assert fit.optimised(Deadline()).surprise < fit.solved()[0].surprise


@pytest.mark.parametrize("labels", [phases(X), X[:, 0] > 0.4, 7 * (X[:, 0] > X[:, 1])])
def test_a_table_with_levels_is_saved_with_its_classes(labels, tmp_path):
    table = pd.DataFrame(X, columns=[*"abc"]).assign(metal=np.resize([*"pqr"], 200))
    classifier = KerODEClassifier().fit(table, pd.Series(labels, name="state"))

    kerode.save(classifier, tmp_path / "state.npz")
    loaded = kerode.load(tmp_path / "state.npz")

    assert loaded.predict(table).tolist() == labels.tolist()
    assert loaded.classes_.dtype.kind == labels.dtype.kind
    assert loaded.target_names_ == ["state"]
    np.testing.assert_array_equal(
        loaded.predict_proba(table), classifier.predict_proba(table)
    )


@pytest.mark.parametrize("d", [1, 3])
def test_the_picture_names_each_class_as_text(d):
    labels = phases(X * [1, d > 1, 0])
    figure = plots.class_map(KerODEClassifier().fit(X[:, :d], labels), X[:, :d], labels)

    texts = figure.axes[0].get_legend().get_texts()
    assert [text.get_text().strip() for text in texts] == sorted({*labels})
    assert not any(text.get_parse_math() for text in texts)


@pytest.mark.parametrize(
    ("options", "x", "y", "error", "message"),
    [
        ({"noise": 0.1}, X, phases(X), ValueError, "'auto' or 0"),
        ({}, X, np.zeros(200), ValueError, "one class only"),
        ({}, X, X[:, 0], ValueError, "continuous"),
        ({}, X, [None, *phases(X)[1:]], ValueError, "NaN or None in row 0"),
        ({}, 0 * X, phases(X), ValueError, "the same inputs"),
        ({}, NEW, np.arange(4000) % 101, TooLarge, "101 classes"),
    ],
)
def test_bad_input_is_refused(options, x, y, error, message):
    with pytest.raises(error, match=message):
        KerODEClassifier(**options).fit(x, y)
