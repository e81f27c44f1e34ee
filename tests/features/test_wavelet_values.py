"""Wavelet scattering against plain convolutions and inputs with known answers."""

import numpy as np
import pytest
from scipy.signal import convolve

from kerode.features import Scattering1D, Scattering2D
from kerode.features._pooling import pooling_matrix
from kerode.features._wavelets import center_frequencies, wavelet_bank


def named(model, x):
    values = model.fit_transform(x[None])[0]
    return dict(zip(model.get_feature_names_out(), values, strict=True))


def envelope(x, wavelet):
    """|x * psi| at every sample, by a sum in space, with no FFT or subsampling."""
    psi = wavelet.gain
    for k, n in zip(wavelet.bins, x.shape, strict=True):
        waves = np.exp(2j * np.pi * np.outer(k, np.arange(n)) / n) / n
        psi = np.tensordot(psi, waves, axes=(0, 0))
    wrapped = np.pad(x, [(n - 1, 0) for n in x.shape], mode="wrap")
    return np.abs(convolve(wrapped, psi, mode="valid", method="direct"))


@pytest.mark.parametrize(
    ("model", "shape", "per_octave", "n_angles"),
    [
        (Scattering1D(), (211,), 1, 1),
        (Scattering1D(per_octave=4), (256,), 4, 1),
        (Scattering2D(n_angles=3), (18, 23), 1, 3),
    ],
)
def test_coefficients_match_direct_convolution(model, shape, per_octave, n_angles):
    x = np.random.default_rng(1).normal(size=shape)
    actual = named(model.set_params(n_octaves=3, boundary="periodic"), x)
    first, second = (
        {w.name: w for w in wavelet_bank(shape, center_frequencies(3, q), n_angles)}
        for q in (per_octave, 1)
    )
    assert {name[:2] for name in actual} == {"s0", "s1", "s2"}
    for name, value in actual.items():
        u = x
        for bank, step in zip((first, second), name.split("_")[1:], strict=False):
            u = envelope(u, bank[step])
        # A modulus is not band-limited, so both sides alias, each on its own grid.
        assert value == pytest.approx(u.mean(), rel=0.04), name


def test_a_tone_peaks_in_the_wavelet_at_its_frequency():
    model = Scattering1D(per_octave=4, order=1).fit(np.zeros((1, 1000)))
    tones = np.cos(2 * np.pi * model.frequencies_[:, None] * np.arange(1000))
    strongest = model.transform(tones)[:, 1:].argmax(axis=1)
    np.testing.assert_array_equal(strongest, np.arange(len(tones)))


@pytest.mark.parametrize("a", range(6))
def test_stripes_peak_in_the_wavelet_at_their_angle(a):
    row, column = np.indices((40, 50))
    along = row * np.sin(a * np.pi / 6) + column * np.cos(a * np.pi / 6)
    features = named(Scattering2D(n_angles=6), np.cos(2 * np.pi * along / 6))
    assert max(features, key=features.get) == f"s1_j1a{a}"


def test_the_second_order_finds_the_rate_of_a_tremolo():
    t = np.arange(1536)
    x = (1 + np.cos(2 * np.pi * t / 96)) * np.cos(2 * np.pi * t / 6)
    features = named(Scattering1D(), x)
    second = {name: v for name, v in features.items() if name.startswith("s2")}
    assert max(second, key=second.get) == "s2_j1_j5"  # Wavelet j has period 3 * 2^j.


def test_windows_say_where_an_event_is():
    image = np.zeros((30, 50))
    image[5, 35] = 1
    features = named(Scattering2D(window=10), image)
    for path in ("s0", "s1_j0a1", "s1_j1a2", "s2_j0a0_j1a3"):
        places = [name for name in features if name.startswith(f"{path}_r")]
        assert len(places) == 3 * 5
        assert max(places, key=features.get) == f"{path}_r0c3"


def test_mirrored_ends_equal_a_periodic_signal_joined_to_its_mirror_image():
    x = np.random.default_rng(2).normal(size=(3, 100)).cumsum(axis=1)
    joined = np.hstack([x, x[:, ::-1]])
    actual = Scattering1D(n_octaves=4, order=1).fit_transform(x)
    periodic = Scattering1D(n_octaves=4, order=1, boundary="periodic")
    # The margin holds a wavelet's main lobe, but not its tails.
    np.testing.assert_allclose(actual, periodic.fit_transform(joined), rtol=0.05)


@pytest.mark.parametrize("boundary", ["reflect", "periodic"])
@pytest.mark.parametrize("window", [None, 1, 3, 1000])
@pytest.mark.parametrize("shape", [(1,), (2,), (7,), (97,), (1, 1), (1, 9), (17, 3)])
def test_a_constant_of_any_size_has_only_a_mean(shape, window, boundary):
    kind = (Scattering1D, Scattering2D)[len(shape) - 1]
    for name, value in named(
        kind(window=window, boundary=boundary), np.full(shape, 2.5)
    ).items():
        assert value == pytest.approx(2.5 * name.startswith("s0"), abs=1e-13)


@pytest.mark.parametrize(("n_windows", "period", "n_points"), [(1, 10, 4), (3, 16, 7)])
def test_pooling_integrates_triangles(n_windows, period, n_points):
    t = (np.arange(100_000) + 0.5) / 10_000  # From the first sample's left edge.
    width = 10 / n_windows
    peaks = width * (np.arange(n_windows)[:, None] + 0.5)
    triangles = sum(np.maximum(1 - abs(s - peaks) / width, 0) for s in (t, -t, 20 - t))
    nearest = np.round((t - 0.5) * n_points / period).astype(int) % n_points
    expected = [np.bincount(nearest, w, n_points) / w.sum() for w in triangles]
    actual = pooling_matrix(10, n_windows, period, n_points).toarray()
    np.testing.assert_allclose(actual, expected, atol=1e-4)  # The quadrature's step.
