"""What gradients, coarse runs, categories and uneven noise gain, beside SMT."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Memory
from sklearn.model_selection import KFold

import smt_peers
from kerode import KerODERegressor, datasets
from measure import duration, peak_megabytes, seconds_for, table
from real_data import read_table
from regressors import Array, Prediction
from scoring import geometric_mean, score

Function = Callable[[Array], Array]
FRONTS = {name: front.function for name, front in datasets.FRONTS.items()}
WITH_GRADIENTS = {"step2": 40, "ring": 80, "wave": 80, "kink": 60, "layer": 60}
COARSE_MODELS: dict[str, Callable[[Function, Array], Array]] = {
    "scaled, with a trend": lambda f, x: 0.7 * f(x) + 0.3 * x[:, 0] - 1,
    "front misplaced": lambda f, x: f(x + 0.08),
    "unrelated": lambda f, x: np.sin(7 * x[:, 0] + 1) * np.cos(5 * x[:, 1]),
}
SHIFTS = np.array([0.3, -0.4, 0.0, 0.5])
LEVELS: dict[str, Callable[[Array, Array], Array]] = {
    "moves a front": lambda x, k: np.tanh(8 * (x[:, 0] + 0.3 * x[:, 1] - SHIFTS[k])),
    "scales and shifts": lambda x, k: (1 + SHIFTS[k]) * _smooth(x) + SHIFTS[k - 1],
    "changes the shape": lambda x, k: np.sin((1 + k) * x[:, 0] + k * (x[:, 1] - 2)),
}


def run(
    quick: bool = False, data: Path | None = None, cache: Path | None = None
) -> str:
    cached, count = Memory(cache, verbose=0).cache, 1 if quick else None
    enhanced = smt_peers.gradient_enhanced, smt_peers.extra_points
    parts = [
        _gradients([cached(peer) for peer in enhanced], count),
        _many_inputs(*((5, 40) if quick else (20, 200))),
        _fidelities(cached(smt_peers.multi_fidelity), count),
        _categories(cached(smt_peers.mixed), count),
        _uneven_noise(),
    ]
    return "\n\n".join(parts + ([_mcycle(data)] if data else []))


def _gradients(peers: list[Any], count: int | None) -> str:
    rows, gains, new = [], [], _uniform(2000, 2)
    for name, n in list(WITH_GRADIENTS.items())[:count]:
        f, x = FRONTS[name], datasets.halton(n, 2)
        y, exact = f(x), _slopes(f, x)
        noise = 0.1 * exact.std() * np.random.default_rng(0).normal(size=x.shape)
        ours, noisy, alone = (
            _error(_fit(x, y, gradients=g).predict(new), f(new))
            for g in (exact, exact + noise, None)
        )
        theirs = [peer(x, y, exact, new, h) for peer in peers for h in (1e-4, 1e-2)]
        smt = np.nanmin([_error(each, f(new)) for each in theirs])
        gains.append([alone / ours, smt / ours, alone / noisy])
        rows.append([f"{name}, {n} runs", f"{ours:.1e}", *_ratios(gains[-1])])
    rows.append(
        ["Geometric mean", "", *_ratios(map(geometric_mean, np.array(gains).T))]
    )
    header = "With gradients", "Error", "Gain on values alone", "Gain on SMT"
    return table([*header, "Gain on values alone, 10% noise in the gradients"], rows)


def _many_inputs(d: int, n: int) -> str:
    def f(x: Array) -> Array:
        return np.tanh(x @ np.linspace(0, 1, d)) + (x @ np.linspace(1, -1, d)) ** 2 / d

    x, new = np.split(_uniform(n + 2000, d), [n])
    both, seconds = KerODERegressor(), []
    megabytes = peak_megabytes(
        lambda: seconds.append(
            seconds_for(lambda: both.fit(x, f(x), gradients=_slopes(f, x)))
        )
    )
    ours, alone = (_error(e.predict(new), f(new)) for e in (both, _fit(x, f(x))))
    return (
        f"A front in {d} inputs, from {n} runs with all their gradients, fits in "
        f"{duration(seconds[0])} of CPU time and {megabytes:,.0f} MB. Its error is "
        f"{ours:.1e}, a gain of {alone / ours:.3g} on values alone."
    )


def _fidelities(peer: Any, count: int | None) -> str:
    rows, new = [], _uniform(2000, 2)
    fine, rough = np.split(datasets.halton(145, 2), [25])
    x, level = np.r_[rough, fine], np.repeat([0, 1], [120, 25])
    for name in ["wave", "ring"][:count]:
        f = FRONTS[name]
        alone = _error(_fit(fine, f(fine)).predict(new), f(new))
        for kind, coarse in list(COARSE_MODELS.items())[:count]:
            y = np.r_[coarse(f, rough), f(fine)]
            ours = _error(_fit(x, y, fidelity=level).predict(new), f(new))
            smt = min(
                _error(peer((x, coarse(f, x)), (fine, f(fine)), new, corr), f(new))
                for corr in ("squar_exp", "matern52")
            )
            gains = _ratios([alone / ours, smt / ours])
            rows.append([f"{name}: {kind}", f"{ours:.1e}", *gains])
    header = "With 25 fine and 120 coarse runs", "Error", "Gain on the fine runs alone"
    return table([*header, "Gain on SMT"], rows)


def _categories(peer: Any, count: int | None) -> str:
    rows, n = [], 80
    x, kind = _uniform(n + 1000, 2), np.arange(n + 1000) % 4
    frame = pd.DataFrame(x, columns=["a", "b"]).assign(kind=pd.Categorical(kind))
    one_hot, coded = np.c_[x, np.eye(4)[kind]], np.c_[x, kind]
    for name, f in list(LEVELS.items())[:count]:
        y, truth = np.split(f(x, kind), [n])
        ours, *others = (
            _error(_fit(inputs[:n], y).predict(inputs[n:]), truth)
            for inputs in (frame, one_hot, coded)
        )
        smt = min(
            _error(peer(coded[:n], y, coded[n:], kernel), truth)
            for kernel in ("GOWER", "CONT_RELAX", "HOMO_HSPHERE")
        )
        rows.append([name, f"{ours:.1e}", *_ratios(np.array([*others, smt]) / ours)])
    header = f"With {n} runs, and a category of four levels that", "Error"
    return table([*header, "Gain on one-hot", "Gain on numbers", "Gain on SMT"], rows)


def _uneven_noise() -> str:
    rows, n, x = [], 250, _uniform(4250, 2)
    stds = 0.05 + 0.45 * (1 + np.tanh(6 * x[:, 0])) / 2
    y = _smooth(x) + stds * np.random.default_rng(1).normal(size=len(x))
    ways = {"One level": "auto", "Varying": "varying", "Stated": stds[:n]}
    for name, noise in ways.items():
        fitted = KerODERegressor(noise=noise).fit(x[:n], y[:n])
        quiet, loud, whole = (
            score(Prediction(*fitted.predict(x[i], True), 0), _smooth(x[i]), y[i])
            for region in (x[n:, 0] < -0.3, x[n:, 0] > 0.3, x[n:, 0] < np.inf)
            for i in [n + np.flatnonzero(region)]
        )
        coverages = f"{quiet.coverage:.0%}", f"{loud.coverage:.0%}"
        rows.append([name, *coverages, f"{whole.log_density:.2f}", f"{whole.rmse:.3f}"])
    header = f"With noise from 0.05 to 0.5, in {n} runs", "Coverage where quiet"
    return table([*header, "Where loud", "Log density", "RMSE"], rows)


def _mcycle(folder: Path) -> str:
    (x, y), rows = read_table(folder, "mcycle"), []
    for name, noise in {"One level": "auto", "Varying": "varying"}.items():
        moments = np.empty((2, len(y)))
        for train, test in KFold(5, shuffle=True, random_state=0).split(x):
            fitted = KerODERegressor(noise=noise).fit(x[train], y[train])
            moments[:, test] = fitted.predict(x[test], return_std=True)
        rmse, coverage, density = score(Prediction(*moments, 0), y, y)
        rows.append([name, f"{coverage:.0%}", f"{density:.2f}", f"{rmse:.1f}"])
    return table(["mcycle, in five folds", "Coverage", "Log density", "RMSE"], rows)


def _fit(x: Any, y: Array, **known: Any) -> KerODERegressor:
    return KerODERegressor().fit(x, y, **known)


def _uniform(n: int, d: int) -> Array:
    return np.random.default_rng(0).uniform(-1, 1, (n, d))


def _smooth(x: Array) -> Array:
    return np.sin(3 * x[:, 0]) + x[:, 1] ** 2


def _slopes(f: Function, x: Array, step: float = 1e-6) -> Array:
    moves = step * np.eye(x.shape[1])
    return np.transpose([(f(x + move) - f(x - move)) / (2 * step) for move in moves])


def _error(mean: Any, truth: Array) -> float:
    return float(np.sqrt(np.mean((mean - truth) ** 2)) / truth.std())


def _ratios(values: Any) -> list[str]:
    return [f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in values]
