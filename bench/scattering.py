"""Wavelet scattering beside Kymatio's NumPy front end: speed and downstream error.

Both get the same float64 inputs, octaves J, wavelets an octave Q or angles L, order 2,
mirrored ends, one thread, and an average every 2^J samples. In one dimension Kymatio's
J gives J + 1 octaves of wavelets, so kerode is asked for as many. The wavelets differ,
and so do the second-order paths: the table gives both output lengths. Filters are
built before the clock starts.

The same ridge regression reads each library's coefficients. Their averaging windows
differ in width, so leave-one-out on the training rows chooses, for each library, how
much further to average, a plain or logarithmic scale, and the penalty.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from kerode.features import Scattering1D, Scattering2D
from measure import summary

Array = NDArray[np.float64]
Transform = Callable[[Array], Array]
Task = Callable[[np.random.Generator, int, int], tuple[Array, Array]]


def chirps(rng: np.random.Generator, n: int, size: int) -> tuple[Array, Array]:
    """The sweep rate of a noisy burst with a random delay, pitch and phase."""
    rate, delay, pitch, phase = rng.uniform(size=(4, n, 1))
    t = np.arange(size) - size * (0.35 + 0.3 * delay)
    cycles = (0.15 + 0.1 * pitch) * t + 0.3 * rate * t**2 / size + phase
    burst = np.exp(-0.5 * (10 * t / size) ** 2) * np.cos(2 * np.pi * cycles)
    return burst + 0.05 * rng.normal(size=burst.shape), rate[:, 0]


def tremolos(rng: np.random.Generator, n: int, size: int) -> tuple[Array, Array]:
    """The rate at which white noise swells and fades, which needs the second order."""
    octave, phase = rng.uniform(size=(2, n, 1))
    swell = 1 + np.cos(2 * np.pi * (8**-octave / 16 * np.arange(size) + phase))
    return swell * rng.normal(size=swell.shape), octave[:, 0]


def textures(rng: np.random.Generator, n: int, size: int) -> tuple[Array, Array]:
    """The roughness of a two-phase random medium with a random volume fraction."""
    exponent, level = rng.uniform(size=(2, n, 1, 1))
    f = np.fft.fftfreq(2 * size)  # Cropped from a larger field, so not periodic.
    amplitude = (np.hypot(f[:, None], f) + 1 / size) ** -(0.5 + 1.5 * exponent)
    noise = np.fft.fft2(rng.normal(size=amplitude.shape))
    field = np.fft.ifft2(amplitude * noise).real[:, :size, :size]
    field -= field.mean(axis=(1, 2), keepdims=True)
    field /= field.std(axis=(1, 2), keepdims=True)
    return 1.0 * (field > level - 0.5), exponent.ravel()


def gratings(rng: np.random.Generator, n: int, size: int) -> tuple[Array, Array]:
    """The angle of noisy stripes with a random spacing and phase."""
    angle, pitch, phase = rng.uniform(size=(3, n, 1, 1))
    row, column = np.indices((size, size))
    along = row * np.sin(np.pi / 2 * angle) + column * np.cos(np.pi / 2 * angle)
    stripes = np.cos(2 * np.pi * ((0.1 + 0.2 * pitch) * along + phase))
    return stripes + 0.5 * rng.normal(size=stripes.shape), angle.ravel()


class Case(NamedTuple):
    task: Task
    size: int
    n_octaves: int
    resolution: int  # Q for signals, L for images


N_ROWS = 500
CASES = [
    Case(chirps, 1024, 6, 8),
    Case(textures, 32, 3, 4),
    Case(chirps, 1000, 7, 1),
    Case(tremolos, 2048, 8, 1),
    Case(tremolos, 2048, 8, 8),
    Case(gratings, 32, 2, 8),
]


def _libraries(case: Case, x: Array) -> tuple[Transform, Transform]:
    """Return ours and Kymatio's, whose top-level module needs an older SciPy."""
    j, resolution = case.n_octaves, case.resolution
    if x.ndim == 2:
        from kymatio.scattering1d.frontend.numpy_frontend import ScatteringNumPy1D

        signals = Scattering1D(n_octaves=j + 1, per_octave=resolution, window=2**j)
        return signals.fit(x).transform, ScatteringNumPy1D(j, x.shape[1:], Q=resolution)
    from kymatio.scattering2d.frontend.numpy_frontend import ScatteringNumPy2D

    images = Scattering2D(n_octaves=j, n_angles=resolution, window=2**j).fit(x)
    return images.transform, ScatteringNumPy2D(j, x.shape[1:], L=resolution)


def _in_batches(transform: Transform, rows: int, x: Array) -> Array:
    return np.concatenate([transform(x[i : i + rows]) for i in range(0, len(x), rows)])


def _seconds(transform: Transform, x: Array) -> float:
    start = time.process_time()  # On one thread, CPU time is the steadier clock.
    transform(x)
    return time.process_time() - start


def _readings(coefficients: Array) -> Iterator[Array]:
    """Yield the candidate design matrices for (n_rows, n_paths, *windows)."""
    windows = tuple(range(2, coefficients.ndim))
    smoothed = gaussian_filter(coefficients, 1.5, axes=windows)
    for averaged in (coefficients, smoothed, coefficients.mean(axis=windows)):
        flat = averaged.reshape(len(averaged), -1)
        yield flat
        yield np.log(np.abs(flat) + 1e-3 * np.abs(flat).mean())


def _error(coefficients: Array, y: Array) -> float:
    """Held-out RMSE over the target's spread, with each half held out in turn."""
    readings = list(_readings(coefficients))
    halves = np.array_split(np.arange(len(y)), 2)
    residuals = []
    for train, test in (halves, halves[::-1]):
        fits = []
        for z in readings:
            model = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-3, 5, 9)))
            residual = model.fit(z[train], y[train]).predict(z[test]) - y[test]
            fits.append((model[-1].best_score_, residual))
        residuals.append(max(fits, key=lambda fit: fit[0])[1])
    return float(np.sqrt(np.mean(np.concatenate(residuals) ** 2)) / y.std())


def _row(case: Case, repeats: int) -> tuple[str, list[float]]:
    x, y = case.task(np.random.default_rng(1), N_ROWS, case.size)
    ours, kymatio = _libraries(case, x)
    # Kymatio leaves batching to its caller, so it gets the size that suits it best.
    timed = x[:64]
    batched = [partial(_in_batches, kymatio, rows) for rows in (8, 24, 64)]
    peer = min(batched, key=lambda transform: _seconds(transform, timed))
    rounds = [(_seconds(ours, timed), _seconds(peer, timed)) for _ in range(repeats)]
    our_ms, peer_ms = 1e3 * np.min(rounds, axis=0) / len(timed)
    windows = [ceil(n / 2**case.n_octaves) for n in x.shape[1:]]
    our_features, peer_features = ours(x).reshape(N_ROWS, -1, *windows), peer(x)
    our_error, peer_error = _error(our_features, y), _error(peer_features, y)
    size = " × ".join(map(str, x.shape[1:]))
    settings = f"J={case.n_octaves}, {'QL'[x.ndim - 2]}={case.resolution}"
    name = f"{case.task.__name__}, {size}, {settings}"
    n_features = peer_features[0].size / our_features[0].size
    return name, [peer_ms / our_ms, peer_error / our_error, n_features]


def run(quick: bool = False) -> str:
    cases, repeats = (CASES[:2], 1) if quick else (CASES, 3)
    with threadpool_limits(1):
        rows = dict(_row(case, repeats) for case in cases)
    return summary(["Time", "Error", "Features"], {"Kymatio / ours": rows})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only the first two cases")
    print(run(parser.parse_args().quick))
