"""The graph network against dense filters, finite differences and relabelled nodes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from kerode.features import GraphNetwork
from kerode.features._graph_network import _as_targets

RNG = np.random.default_rng(0)
UPPER = np.triu(RNG.uniform(size=(12, 12)) * (RNG.uniform(size=(12, 12)) < 0.5), 1)
GRAPH = UPPER + UPPER.T
X = RNG.normal(size=(200, 12))
Y = np.einsum("ni,ij,nj->n", X, GRAPH, X)  # Whether neighbors agree.


def small(graph=GRAPH, **options):
    defaults = {"n_layers": 3, "n_channels": 2, "n_octaves": 2, "max_iter": 4}
    return GraphNetwork(graph, **defaults | options)


class OnAPath(GraphNetwork):
    """The checks choose their own widths, which one graph would fix."""

    def fit(self, X, y=None):
        n, given = self._as_rows(X, reset=True).shape[1], self.adjacency
        self.adjacency = np.eye(n, k=1) + np.eye(n, k=-1)
        try:
            return super().fit(X, y)
        finally:
            self.adjacency = given


@parametrize_with_checks([OnAPath(None, n_channels=2, max_iter=2)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_features_match_filters_in_the_eigenbasis():
    model = small(sparse.csr_array(GRAPH)).fit(X, Y)
    root = np.sqrt(GRAPH.sum(axis=1))
    t, modes = np.linalg.eigh((np.eye(12) + GRAPH / np.outer(root, root)) / 2)
    filters = [modes * gain @ modes.T for gain in (1 - t, t - t**2, t**2)]
    signal, expected = ((X - X.mean()) / X.std())[..., None], []
    for weights, bias in model._layers._split(model._weights):
        z = np.einsum("juv,nvi,jio->nuo", filters, signal, weights) + bias
        signal = np.hypot(1, z) - 1
        expected.append(root @ signal / np.linalg.norm(root) / np.sqrt(12))
    np.testing.assert_allclose(model.transform(X), np.hstack(expected), atol=1e-12)


def test_the_gradient_matches_finite_differences_across_batches():
    x, y = X[:20], np.column_stack([Y, X[:, 0]])[:20]
    model, targets = small(alpha=0.03).fit(x, y), _as_targets(y, 20, "auto")
    model._batch_rows, weights = 7, model._weights

    def loss(at):
        return model._loss(at, x, targets)[0]

    nudges = 1e-6 * np.eye(len(weights))
    slopes = [(loss(weights + e) - loss(weights - e)) / 2e-6 for e in nudges]
    assert loss(weights) == pytest.approx(model.loss_)
    np.testing.assert_allclose(model._loss(weights, x, targets)[1], slopes, atol=1e-8)


def test_relabelled_nodes_relabel_every_layer_and_keep_the_features():
    order = np.random.default_rng(1).permutation(12)
    one, other = small().fit(X, Y), small(GRAPH[np.ix_(order, order)])
    features = other.fit_transform(X[:, order], Y)
    np.testing.assert_allclose(features, one.transform(X), atol=1e-9)
    for a, b in zip(
        one._forward(one._weights, X.T),
        other._forward(one._weights, X.T[order]),
        strict=True,
    ):
        np.testing.assert_allclose(b.output, a.output[order], atol=1e-13)
    assert not np.allclose(one.transform(X[:, order]), features, atol=1e-3)


def test_training_finds_features_that_random_weights_lack():
    def score(max_iter):
        network = GraphNetwork(GRAPH, n_layers=1, n_channels=3, max_iter=max_iter)
        pipeline = make_pipeline(network, StandardScaler(), RidgeCV())
        return pipeline.fit(X[:120], Y[:120]).score(X[120:], Y[120:])

    assert 1 - score(100) < 0.5 * (1 - score(0))


def test_labels_of_any_type_are_classes():
    codes = np.digitize(Y, np.quantile(Y, [0.3, 0.7]))
    expected = small().fit_transform(X, codes)
    names = np.array(["a", "b", "c"])[codes]
    for labels in (names, pd.Series(names), pd.Categorical(names)):
        np.testing.assert_array_equal(small().fit_transform(X, labels), expected)
    as_floats = small(target="classes").fit_transform(X, 1.0 * codes)
    np.testing.assert_array_equal(as_floats, expected)
    assert not np.allclose(small(target="continuous").fit_transform(X, codes), expected)
    pipeline = make_pipeline(small(max_iter=50), StandardScaler(), LogisticRegression())
    signs = np.where(Y > 0, "agree", "differ")
    assert pipeline.fit(X[:120], signs[:120]).score(X[120:], signs[120:]) > 0.8


def test_units_clones_threads_and_pickles_change_nothing():
    model = small()
    expected = model.fit_transform(X, Y)
    rescaled = clone(model).set_params(n_jobs=2).fit_transform(1e6 * X + 5, 1e-6 * Y)
    np.testing.assert_allclose(rescaled, expected, atol=1e-8)
    loaded = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(loaded.transform(X), expected)
    assert list(model.get_feature_names_out()[[0, -1]]) == ["l0_c0", "l2_c1"]


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({}, None, "use DiffusionScattering"),
        ({}, Y[:5], "y must have 200 rows"),
        ({}, 0 * Y, "nothing to learn"),
        ({}, np.where(Y > 0, Y, np.nan), "y contains NaN"),
        ({}, np.array(["a", None] * 100), "y has missing"),
        ({"target": "labels"}, Y, "target must be 'auto'"),
        ({"target": "continuous"}, ["a", "b"] * 100, "y holds text"),
        ({"alpha": 0}, Y, "alpha must be a positive"),
        ({"n_layers": 0}, Y, "n_layers must be an integer"),
        ({"n_channels": 10**6}, Y, "Lower n_channels"),
        ({"adjacency": UPPER}, Y, "not symmetric"),
    ],
)
def test_a_bad_refit_names_the_cause_and_leaves_nothing_stale(options, y, message):
    model = small(max_iter=0).fit(X, Y).set_params(**options)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.transform(X)
