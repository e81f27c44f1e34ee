"""The guarantees of wavelet scattering: frame bounds, invariance and stability."""

import numpy as np
import pytest
from numpy.linalg import norm

from kerode.features import Scattering1D, Scattering2D
from kerode.features._wavelets import center_frequencies, wavelet_bank

ROUNDING = 1e-12  # Sums of a few thousand float64 terms of size 1.
BANKS = [
    ((256,), 6, 1, 1),
    ((251,), 5, 8, 1),
    ((64,), 2, 12, 1),
    ((32, 32), 3, 1, 4),
    ((21, 30), 2, 1, 7),
    ((16, 9), 3, 1, 2),
]


def scattering(ndim, **options):
    return (Scattering1D, Scattering2D)[ndim - 1](**options)


def packet(shape, stretch=1.0):
    """A fast oscillation under a Gaussian, dilated exactly, with no interpolation."""
    u = np.ix_(*(stretch * (np.arange(n) - n / 2) for n in shape))
    envelope = np.exp(-sum((8 * a / n) ** 2 for a, n in zip(u, shape, strict=True)) / 2)
    return envelope * np.cos(2 * np.pi * 0.2 * sum(u))


def change(features):
    return norm(features[1:] - features[0], axis=1) / norm(features[0])


@pytest.mark.parametrize(("grid", "n_octaves", "per_octave", "n_angles"), BANKS)
def test_littlewood_paley_bounds(grid, n_octaves, per_octave, n_angles):
    centers = center_frequencies(n_octaves, per_octave)
    total = np.zeros(grid)
    for wavelet in wavelet_bank(grid, centers, n_angles):
        for sign in (1, -1):
            bins = [sign * k % n for k, n in zip(wavelet.bins, grid, strict=True)]
            np.add.at(total, np.ix_(*bins), wavelet.gain**2 / 2)
    radius = np.sqrt(sum(f**2 for f in np.ix_(*map(np.fft.fftfreq, grid))))

    assert total.flat[0] == 0  # Wavelets have no mean.
    assert total.max() <= 1 + ROUNDING
    np.testing.assert_allclose(total[radius >= centers[-2]], 1, atol=ROUNDING)
    assert total[radius >= centers[-1]].min() >= 0.75  # One ring's flank is missing.


def pairs(shape):
    """Far pairs, near pairs, tones against zero, and pairs an offset apart."""
    rng = np.random.default_rng(shape)
    x, noise = rng.normal(size=(2, 8, *shape))
    cycles = rng.integers(0, shape, size=(24, len(shape))) / shape
    tones = np.cos(2 * np.pi * np.tensordot(cycles, np.indices(shape), 1))
    first = np.concatenate([x, x, tones, x + 10])
    return first, np.concatenate([noise, x + 1e-3 * noise, 0 * tones, x])


def mean_square(x):
    return np.mean(x.reshape(len(x), -1) ** 2, axis=1)


@pytest.mark.parametrize("shape", [(128,), (101,), (16, 16), (13, 22)])
def test_scattering_is_non_expansive(shape):
    a, b = pairs(shape)
    model = scattering(len(shape), boundary="periodic").fit(a)
    distance = np.sum((model.transform(a) - model.transform(b)) ** 2, axis=1)
    ratio = distance / mean_square(a - b)
    assert ratio.max() == pytest.approx(1, abs=ROUNDING)  # An offset attains it.


@pytest.mark.parametrize("shape", [(101,), (13, 22)])
@pytest.mark.parametrize(("boundary", "copies"), [("periodic", 1), ("reflect", 2)])
def test_each_order_of_local_averages_is_bounded(shape, boundary, copies):
    a, b = pairs(shape)
    model = scattering(len(shape), n_octaves=3, window=5, boundary=boundary).fit(a)
    squares = (model.transform(a) - model.transform(b)) ** 2
    orders = np.array([int(name[1]) for name in model.get_feature_names_out()])
    for order in range(3):
        distance = squares[:, orders == order].sum(axis=1) / np.sum(orders == 0)
        bound = copies ** len(shape) * mean_square(a - b)
        assert np.all(distance <= bound * (1 + ROUNDING))


@pytest.mark.parametrize("shape", [(512,), (397,), (48, 41)])
def test_circular_shifts_barely_move_the_coefficients(shape):
    x = np.random.default_rng(0).normal(size=shape)
    shifted = np.stack([np.roll(x, s, range(x.ndim)) for s in (0, 1, 3, 17, 30)])
    model = scattering(x.ndim, boundary="periodic")
    # Only the subsampling of the envelopes breaks exact invariance.
    assert change(model.fit_transform(shifted)).max() < 2e-3


def test_sensitivity_to_a_shift_falls_as_the_window_grows():
    x = packet((128,))
    shifted = np.stack([np.pad(x, (400 + s, 496 - s)) for s in (0, 8)])
    assert change(shifted)[0] > 1
    for window in (32, 128, 512):
        features = Scattering1D(n_octaves=5, window=window).fit_transform(shifted)
        # Midway between two windows, their weights of 1/2 each move by 8 / window.
        assert change(features)[0] < 2 * 8 / window


@pytest.mark.parametrize("shape", [(1024,), (128, 128)])
def test_a_small_dilation_moves_scattering_little_and_the_fourier_modulus_fully(shape):
    # The largest dilation moves the spectral peak by about three of its widths.
    dilations = np.array([0.25, 0.5, 1.0]) * 20 / shape[0] / np.sqrt(len(shape))
    x = np.stack([packet(shape, 1 + e) for e in (0, *dilations)])
    fourier = np.abs(np.fft.fftn(x, axes=range(1, x.ndim))).reshape(len(x), -1)
    features = scattering(len(shape), n_octaves=4).fit_transform(x)

    assert change(fourier)[-1] > 1
    # The packet shrinks by e on each axis, and an octave's slope adds about 2 e.
    assert np.all(change(features) < (len(shape) + 2) * dilations)
