"""Diffusion scattering against the graph's eigenbasis, and its guarantees."""

import numpy as np
import pytest
from numpy.linalg import norm
from scipy import sparse

from kerode.features import DiffusionScattering

ROUNDING = 1e-12  # A few dozen products with a matrix of norm 1.


def random_graph(n, density):
    rng = np.random.default_rng(n)
    upper = np.triu(rng.uniform(size=(n, n)) * (rng.uniform(size=(n, n)) < density))
    return upper + upper.T


RING = np.roll(np.eye(12), 1, axis=0) + np.roll(np.eye(12), -1, axis=0)
GRAPHS = {
    "dense": random_graph(15, 0.7),
    "sparse": random_graph(80, 0.04),
    "bipartite": RING,
    "isolated": np.pad(random_graph(9, 0.6), (2, 1)),
    "edgeless": np.zeros((4, 4)),
}
each_graph = pytest.mark.parametrize("graph", GRAPHS.values(), ids=GRAPHS)


def signals(graph, n=6):
    return np.random.default_rng(0).normal(size=(n, len(graph)))


def scatter(graph, x, **options):
    return DiffusionScattering(graph, **options).fit_transform(x)


@each_graph
@pytest.mark.parametrize("container", [np.array, sparse.coo_array, sparse.csc_matrix])
def test_coefficients_match_filters_in_the_eigenbasis(graph, container):
    degree = graph.sum(axis=1)
    loops = (degree == 0) * (degree[degree > 0].mean() if graph.any() else 1)
    root = np.sqrt(degree + loops)
    values, basis = np.linalg.eigh((graph + np.diag(loops)) / np.outer(root, root))
    t = (1 + values) / 2
    gains = [1 - t, t - t**2, t**2 - t**4, t**4 - t**8]
    wavelets = {f"j{j}": basis * g @ basis.T for j, g in enumerate(gains)}

    x = signals(graph)
    model = DiffusionScattering(container(graph)).fit(x)
    names = model.get_feature_names_out()
    assert len(names) == 1 + 4 + 16
    for name, actual in zip(names, model.transform(x).T, strict=True):
        u = x
        for step in name.split("_")[1:]:
            u = np.abs(u @ wavelets[step])
        expected = u @ root / norm(root) / np.sqrt(len(graph))
        np.testing.assert_allclose(actual, expected, atol=ROUNDING)


@each_graph
def test_littlewood_paley_bounds(graph):
    identity = np.eye(len(graph))
    model = DiffusionScattering(graph).fit(identity)
    _, modes = np.linalg.eigh(sparse.csr_array(model._diffusion.step).toarray())
    energy = sum(norm(u, axis=0) ** 2 for u in model._envelopes(modes))
    low_pass = modes
    for _ in range(8):
        low_pass = model._diffusion.step @ low_pass
    energy += norm(low_pass, axis=0) ** 2
    # Five nonnegative gains that sum to 1 have squares that sum to between 1/5 and 1.
    assert energy.min() >= 1 / 5
    assert energy.max() <= 1 + ROUNDING


@each_graph
def test_scattering_is_non_expansive(graph):
    a, b = np.split(signals(graph, 60), 2)
    a[0], b[0] = (-1) ** np.arange(len(graph)), 0  # The worst case on the ring.
    b[15:] = a[15:] + 1e-3 * b[15:]
    distance = norm(scatter(graph, a) - scatter(graph, b), axis=1)
    assert np.all(distance <= norm(a - b, axis=1) / np.sqrt(len(graph)) + ROUNDING)


@each_graph
def test_relabelling_the_nodes_changes_nothing(graph):
    x, new = signals(graph), np.random.default_rng(1).permutation(len(graph))
    actual = scatter(graph[np.ix_(new, new)], x[:, new])
    np.testing.assert_allclose(actual, scatter(graph, x), atol=ROUNDING)


@each_graph
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_unit_of_the_weights_changes_nothing(graph, unit):
    x = signals(graph)
    actual = scatter(unit * graph, x)
    np.testing.assert_allclose(actual, scatter(graph, x), atol=ROUNDING)


@each_graph
@pytest.mark.parametrize("size", [1e-2, 1e-5])
def test_a_small_change_of_weights_makes_a_small_change(graph, size):
    x, noise = signals(graph), np.random.default_rng(2).uniform(-1, 1, graph.shape)
    bent = graph * (1 + size * (noise + noise.T) / 2)
    distance = norm(scatter(bent, x) - scatter(graph, x), axis=1)
    # T moves by about `size` at most, and independent changes mostly cancel.
    assert np.all(distance <= size * norm(x, axis=1) / np.sqrt(len(graph)))


def test_a_large_sparse_graph_is_never_made_dense():
    n = 200_000  # Dense, it would take 320 GB.
    path = sparse.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(n, n))
    mean, roughness = scatter(path, [(-1.0) ** np.arange(n)], n_octaves=1, order=1)[0]
    assert (mean, roughness) == pytest.approx((0, 1), abs=10 / n)  # The two ends.


def test_the_adjacency_is_left_untouched():
    graph = sparse.csr_array(3 * RING)
    scatter(graph, signals(RING))
    np.testing.assert_array_equal(graph.toarray(), 3 * RING)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (RING[:5], r"adjacency must have shape \(12, 12\).*got \(5, 12\)"),
        (None, "adjacency must have shape"),
        (np.triu(RING), r"adjacency \+ adjacency.T"),
        (2 * np.eye(12) - RING, "not a Laplacian"),
        (RING * np.nan, "NaN"),
        (RING * 1j, "real numbers"),
    ],
)
def test_a_bad_graph_is_explained(graph, message):
    with pytest.raises(ValueError, match=message):
        scatter(graph, signals(RING))
