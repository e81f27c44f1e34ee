"""Roto-translation scattering against sums over the group, and its invariance."""

import numpy as np
import pytest
from numpy.linalg import norm

from kerode.features import Scattering2D
from kerode.features._wavelets import center_frequencies, low_pass, wavelet_bank


def scatter(images, **options):
    return Scattering2D(rotation_invariant=True, **options).fit_transform(images)


def on_grid(wavelet, shape):
    """The wavelet's whole spectrum; bins past the Nyquist frequency wrap round."""
    spectrum = np.zeros(shape)
    rows, columns = (k % n for k, n in zip(wavelet.bins, shape, strict=True))
    np.add.at(spectrum, np.ix_(rows, columns), wavelet.gain)
    return spectrum


def test_coefficients_match_sums_over_every_pixel_and_orientation():
    shape, centers = (40, 45), center_frequencies(3, 1)
    x = np.random.default_rng(0).normal(size=shape)
    bank = [*wavelet_bank(shape, centers, 4), low_pass(shape, centers)]
    psi = {w.name: np.fft.ifft2(on_grid(w, shape)) for w in bank}

    def convolved(image, scale, t):
        kernel = psi["low"] if scale == "low" else psi[f"{scale}a{t % 4}"]
        kernel = kernel.conj() if t % 8 >= 4 else kernel  # Turned by half a turn.
        return np.fft.ifft2(np.fft.fft2(image) * np.fft.fft2(kernel))

    model = Scattering2D(n_octaves=3, boundary="periodic", rotation_invariant=True)
    actual = model.fit_transform(x[None])[0]
    assert len(actual) == 1 + 3 + 3 * 12 + 3
    assert actual[0] == pytest.approx(x.mean())
    for name, value in zip(model.get_feature_names_out()[1:], actual[1:], strict=True):
        _, first, *rest = name.split("_")
        u = [abs(convolved(x, first, t)) for t in range(8)]
        if rest:
            scale, _, a = rest[0].partition("a")
            phase = np.exp(-1j * np.pi / 4 * int(rest[1][1:]))
            v = [convolved(u[t], scale, t + int(a or 0)) * phase**t for t in range(8)]
            u = abs(np.mean(v, axis=0))
        # A modulus is not band-limited, so both sides alias, each on its own grid.
        assert value == pytest.approx(np.mean(u), rel=0.06), name


@pytest.mark.slow
@pytest.mark.parametrize("boundary", ["reflect", "periodic"])
@pytest.mark.parametrize("n_angles", [2, 4, 6])
@pytest.mark.parametrize("shape", [(32, 32), (27, 27), (21, 38), (5, 7), (1, 1)])
def test_a_quarter_turn_changes_nothing(shape, n_angles, boundary):
    x = np.random.default_rng(1).normal(size=(2, *shape))
    options = {"n_angles": n_angles, "boundary": boundary}
    for turns in (1, 2, 3):
        turned = scatter(np.rot90(x, turns, axes=(1, 2)), **options)
        np.testing.assert_allclose(turned, scatter(x, **options), atol=1e-13)


def test_other_turns_change_little_but_a_mirror_shows():
    pixels = np.add.outer(1j * np.arange(-32, 32), np.arange(-32, 32))

    def waves(z):
        """Fine stripes under coarse ones that cross them obliquely."""
        coarse = 1 + np.cos(0.6 * (z * np.exp(-0.8j)).real)
        return np.cos(1.8 * z.real) * coarse * np.exp(-(abs(z / 14) ** 2))

    x = np.array([waves(pixels * np.exp(1j * turn)) for turn in (0, 0.2, 0.4, 2.0)])
    features, mirrored = scatter(x, n_angles=6), scatter(x[:1, ::-1], n_angles=6)
    size = norm(features[0])
    assert norm(features - features[0], axis=1).max() < 0.05 * size  # Six angles.
    assert norm(mirrored - features[0]) > 0.1 * size


def test_noise_is_not_amplified():
    x, noise = np.random.default_rng(2).normal(size=(2, 5, 24, 24))
    moved = scatter(x + noise, boundary="periodic") - scatter(x, boundary="periodic")
    assert (norm(moved, axis=1) <= norm(noise, axis=(1, 2)) / 24).all()


def test_the_low_pass_completes_the_wavelets():
    shape, centers = (48, 64), center_frequencies(3, 1)
    energy = sum(on_grid(w, shape) ** 2 for w in wavelet_bank(shape, centers, 4)[4:])
    reflected = np.roll(energy[::-1, ::-1], 1, axis=(0, 1))
    total = (energy + reflected) / 2 + on_grid(low_pass(shape, centers), shape) ** 2
    radius = np.hypot(*np.ix_(*map(np.fft.fftfreq, shape)))
    np.testing.assert_allclose(total[radius <= centers[1]], 1, atol=1e-12)
