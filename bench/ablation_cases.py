"""What the tuner's rules are tried on: each output whole, thinned and with noise."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Memory

import physics
from kerode.datasets import FRONTS, Dataset, load_front
from real_data import outside_tables, simulator_tables

N_SEEDS = 3
FORMS = {"whole": (0, 2), "thinned": (1,), "noisy": (1,)}  # The seeds of each.
N_TEST = 4000
NOISE = 0.05  # Of the targets' std.
SIMULATORS = {s.solve.__name__: s for s in physics.SIMULATORS}


class Key(NamedTuple):
    group: str
    name: str
    form: str
    seed: int


def ablation_cases(
    data: Path | None, cache: Path | None, quick: bool = False
) -> dict[Key, Dataset]:
    """A seed draws a new design. Of a table, it draws a new split of all its rows."""
    designs, seeds = Memory(cache, verbose=0).cache(_designs), range(N_SEEDS)
    names = list(SIMULATORS)[: 1 if quick else None]
    groups = {
        "computed": {k: v for name in names for k, v in designs(name).items()},
        "fronts": {
            name: [_front(name, seed) for seed in seeds]
            for name, front in FRONTS.items()
            if not (front.noise or quick)
        },
    }
    for group, read in ("tables", simulator_tables), ("outside", outside_tables):
        tables = read(data) if data and not quick else {}
        groups[group] = {k: [_split(v, s) for s in seeds] for k, v in tables.items()}
    return {
        Key(group, name, form, seed): case
        for group, members in groups.items()
        for name, draws in members.items()
        for seed, whole in enumerate(draws)
        for form, case in _forms(whole, seed).items()
        if seed in FORMS[form]
    }


def _designs(name: str) -> dict[str, list[Dataset]]:
    return SIMULATORS[name].designs(N_SEEDS, N_TEST)


def _front(name: str, seed: int) -> Dataset:
    case = load_front(name, n_train=(seed + 1) * FRONTS[name].n_train, n_test=N_TEST)
    rows = slice(-FRONTS[name].n_train, None)
    return case._replace(x=case.x[rows], y=case.y[rows])


def _split(case: Dataset, seed: int) -> Dataset:
    if seed == 0:
        return case
    x, y = np.vstack([case.x, case.x_test]), np.concatenate([case.y, case.y_test])
    order = np.random.default_rng(seed).permutation(len(y))
    train, test = np.split(order, [len(case.y)])
    return Dataset(x[train], y[train], x[test], y[test])


def _forms(case: Dataset, seed: int) -> dict[str, Dataset]:
    half = len(case.y) // 2
    noise = NOISE * case.y.std() * np.random.default_rng(seed).normal(size=len(case.y))
    return {
        "whole": case,
        "thinned": case._replace(x=case.x[:half], y=case.y[:half]),
        "noisy": case._replace(y=case.y + noise),
    }
