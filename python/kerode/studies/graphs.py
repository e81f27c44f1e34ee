"""A learned graph network beside diffusion scattering, on the same signals."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.neighbors import kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kerode._base.checks import Array
from kerode.features import DiffusionScattering, GraphNetwork
from kerode.studies.base import Claim, Findings, Jobs, Study, listing, panels

_N_NODES, _N_TEST = 60, 300
_TASKS = {"age": "the time since heat was released", "peak": "the highest temperature"}


def _graph(rng: np.random.Generator) -> Array:
    neighbors = kneighbors_graph(rng.uniform(size=(_N_NODES, 2)), 4).toarray()
    return np.maximum(neighbors, neighbors.T)


def _heat(
    graph: Array, n: int, rng: np.random.Generator
) -> tuple[Array, dict[str, Array]]:
    """Noisy temperatures, some time after a few hot and cold spots were set."""
    rates, modes = np.linalg.eigh(np.diag(graph.sum(axis=1)) - graph)
    spots = rng.normal(size=(n, _N_NODES)) * (rng.uniform(size=(n, _N_NODES)) < 0.2)
    log_age = rng.uniform(-3, 0, n)
    clean = (spots @ modes * np.exp(-np.outer(np.exp(log_age), rates))) @ modes.T
    noisy = clean + 0.02 * rng.normal(size=clean.shape)
    return noisy, {"age": log_age, "peak": clean.max(axis=1)}


def _errors(task: str, n: int, seed: int, max_iter: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    graph = _graph(rng)
    x, targets = _heat(graph, n + _N_TEST, rng)
    y, errors = targets[task], {}
    scattering = DiffusionScattering(graph).fit_transform(x)
    trained, untrained = (
        GraphNetwork(graph, max_iter=count).fit(x[:n], y[:n]).transform(x)
        for count in (max_iter, 0)
    )
    for name, features in {
        "scattering": scattering,
        "log scattering": np.column_stack([scattering, np.log(scattering[:, 1:])]),
        "untrained network": untrained,
        "network": trained,
    }.items():
        model = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-6, 3, 10)))
        misses = model.fit(features[:n], y[:n]).predict(features[n:]) - y[n:]
        errors[name] = float(np.sqrt(np.mean(misses**2)) / y.std())
    return errors


def _relabelling() -> dict[str, float]:
    """How the features change when the nodes of X, and of the graph, are reordered."""
    rng = np.random.default_rng(0)
    graph, order = _graph(rng), rng.permutation(_N_NODES)
    x, targets = _heat(graph, 30, rng)
    original, both, alone = (
        GraphNetwork(adjacency, max_iter=5).fit_transform(signals, targets["age"])
        for adjacency, signals in [
            (graph, x),
            (graph[np.ix_(order, order)], x[:, order]),
            (graph, x[:, order]),
        ]
    )
    return {
        name: float(np.linalg.norm(features - original) / np.linalg.norm(original))
        for name, features in [("with the graph", both), ("without it", alone)]
    }


def _jobs(quick: bool) -> Jobs:
    sizes, n_seeds, max_iter = ([10, 20], 1, 3) if quick else ([20, 80, 320], 3, 100)
    runs = product(_TASKS, sizes, range(n_seeds))
    jobs: Jobs = {run: partial(_errors, *run, max_iter) for run in runs}
    return jobs | {"relabelling": _relabelling}


def _conclude(outcomes: dict[Any, dict[str, float]]) -> Findings:
    changes = outcomes.pop("relabelling")
    runs = pd.DataFrame(outcomes).T.rename_axis(["task", "n", "seed"])
    claims = [
        Claim(
            "Equivariance",
            "Relabelling the nodes changes neither training nor the features.",
            f"relative change: {listing(changes, '.0e')}",
            changes["with the graph"] < 1e-8 < changes["without it"],
        )
    ]
    figure, [axes] = panels(1, 2)
    for ax, (task, meaning) in zip(axes, _TASKS.items(), strict=True):
        errors = runs.xs(task).groupby("n").mean()
        errors.plot(ax=ax, logx=True, marker="o", title=meaning)
        ax.set(xlabel="training signals", ylabel="test error", ylim=(0, None))
        ax.set_xticks(errors.index, map(str, errors.index))
        ax.set_xticks([], minor=True)
        for n, row in errors.iloc[[0, -1]].iterrows():
            claims.append(
                Claim(
                    "Ours",
                    f"From {n} signals, learned filters best predict {meaning}.",
                    listing(row, ".2f"),
                    row.idxmin() == "network",
                )
            )
    return Findings(claims, {"graphs": runs.reset_index()}, {"graphs": figure})


STUDY = Study(
    "Learned and fixed filters on a graph",
    "This study is not in the thesis. Heat spreads from random spots on a graph of 60 "
    "sensors, and ridge regression reads the features of one noisy snapshot. Errors "
    "are the RMSE on 300 signals over the target's standard deviation, averaged over "
    "3 graphs. Both transformers have their defaults; log scattering adds the "
    "logarithms of the coefficients.",
    _jobs,
    _conclude,
)
