"""Scattering on the group of rotations and translations (Sifre and Mallat, 2013).

A rotation turns the envelopes U(u, t) = |x * psi_(j,t)| in space and shifts them along
the orientation t. So the second layer convolves along both, before any modulus:

    V(u, t) = U(., t) * psi_(k,t+a),    S2 = A |mean over t of V(u, t) exp(-i m t)|

Averaging plain coefficients over t would lose how the orientations meet at one place.
A low-pass in the place of psi_k gives the local anisotropy.

Departure: the filters along t are harmonics. With so few orientations, dyadic wavelets
would hardly differ, and a harmonic's modulus needs no further average over t.

Every grid is symmetric about the image's center, so that a quarter turn is exact.
"""

from collections.abc import Iterator
from functools import reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from kerode.features._base import Array
from kerode.features._cascade import MIN_POINTS, mirrored
from kerode.features._pooling import pooling_matrix
from kerode.features._wavelets import Shape, Wavelet

Complex = NDArray[np.complex128]


class Ring(NamedTuple):
    """The filters of one scale, on one box of frequencies around the origin."""

    name: str
    gains: Array  # (n_filters, height, width), both odd.

    @classmethod
    def of(cls, name: str, wavelets: list[Wavelet]) -> "Ring":
        reach = [
            max(np.abs(w.bins[axis]).max(initial=0) for w in wavelets)
            for axis in (0, 1)
        ]
        gains = np.zeros((len(wavelets), 2 * reach[0] + 1, 2 * reach[1] + 1))
        for gain, wavelet in zip(gains, wavelets, strict=True):
            rows, columns = wavelet.bins
            gain[np.ix_(rows + reach[0], columns + reach[1])] = wavelet.gain
        return cls(name, gains)

    @property
    def bins(self) -> list[NDArray[np.intp]]:
        return [np.arange(n) - n // 2 for n in self.gains.shape[1:]]

    def band(self, spectrum: Complex) -> Complex:
        """The box, cut from a spectrum whose last two axes are periodic."""
        rows, columns = self.bins
        return spectrum.take(rows, -2, mode="wrap").take(columns, -1, mode="wrap")


class RotoTranslation:
    """Has `Cascade`'s interface, for whole images."""

    def __init__(
        self,
        shape: Shape,
        grid: Shape,
        wavelets: list[Wavelet],
        low_pass: Wavelet | None,
    ) -> None:
        """Without ``low_pass`` there is no second order."""
        self.shape, self.grid = shape, grid
        self.rings = [
            Ring.of(f"j{j}", list(scale))
            for j, (_, scale) in enumerate(groupby(wavelets, lambda w: w.center))
        ]
        self.low_pass = None if low_pass is None else Ring.of("low", [low_pass])
        self.n_angles = len(self.rings[0].gains) if self.rings else 0
        # Higher harmonics alias, so they would change as the image turns. -m repeats m.
        self.harmonics = np.arange(self.n_angles // 2 + 1)
        filters = [*self.rings, *([self.low_pass] if self.low_pass else [])]
        self.pools = {ring.name: self._pool(ring) for ring in filters}

    def names(self) -> Iterator[str]:
        yield "s0"
        yield from (f"s1_{ring.name}" for ring in self.rings)
        for j, ring in enumerate(self.rings if self.low_pass else []):
            for child in self.rings[j + 1 :]:
                for a, m in np.ndindex(self.n_angles, len(self.harmonics)):
                    yield f"s2_{ring.name}_{child.name}a{a}_m{m}"
            yield from (f"s2_{ring.name}_low_m{m}" for m in self.harmonics[2::2])

    def __call__(self, columns: Array) -> Array:
        """Map (n_pixels, batch) to (n_features, batch), ordered as names."""
        x = mirrored(columns.reshape(*self.shape, -1), self.grid)
        spectrum = fft.fft2(x.transpose(2, 0, 1), norm="forward")
        averages = [columns.mean(axis=0)]
        second_order: list[Array] = []
        for j, ring in enumerate(self.rings):
            band = ring.band(spectrum) * self._centering(ring)
            envelopes = np.abs(self._sampled(ring, band * ring.gains[:, None]))
            averages.append(self._average(ring, envelopes).mean(axis=0))
            if self.low_pass:
                inner = fft.fft2(envelopes, norm="forward")
                for child in self.rings[j + 1 :]:
                    second_order.extend(self._oriented(child, inner))
                second_order.extend(self._anisotropy(self.low_pass, inner))
        return np.stack(averages + second_order)

    def _oriented(self, ring: Ring, inner: Complex) -> Iterator[Array]:
        """Half a turn on, U repeats and the wavelet's spectrum is reflected."""
        band, n = ring.band(inner), self.n_angles
        gains = np.concatenate([ring.gains, ring.gains[:, ::-1, ::-1]])
        for a in range(n):
            turned = np.roll(gains, -a, axis=0).reshape(2, n, 1, *gains.shape[1:])
            filtered = (turned * band).reshape(2 * n, *band.shape[1:])
            yield from self._along_orientations(ring, filtered, self.harmonics)

    def _anisotropy(self, ring: Ring, inner: Complex) -> Array:
        """Odd harmonics vanish, and harmonic 0 is the first order."""
        band = ring.band(inner) * ring.gains
        whole_turn = np.concatenate([band, band])
        return self._along_orientations(ring, whole_turn, self.harmonics[2::2])

    def _along_orientations(
        self, ring: Ring, whole_turn: Complex, harmonics: NDArray[np.intp]
    ) -> Array:
        n = len(whole_turn)
        filters = np.exp(-2j * np.pi * np.outer(harmonics, np.arange(n)) / n) / n
        band = np.tensordot(filters, whole_turn, axes=1)
        return self._average(ring, np.abs(self._sampled(ring, band)))

    def _sampled(self, ring: Ring, band: Complex) -> Complex:
        """The band in space, up to a phase that the modulus drops."""
        for axis, n in zip((-2, -1), self.pools[ring.name].shape, strict=True):
            band = fft.ifft(band, n, axis, norm="forward", overwrite_x=True)
        return band

    def _average(self, ring: Ring, envelopes: Array) -> Array:
        return np.tensordot(envelopes, self.pools[ring.name], axes=2)

    def _centering(self, ring: Ring) -> Complex:
        """The phases that put the first sample of an envelope at the image's center."""
        phases = (
            np.exp(1j * np.pi * k * (size - 1) / period)
            for k, size, period in zip(ring.bins, self.shape, self.grid, strict=True)
        )
        return reduce(np.multiply.outer, phases)

    def _pool(self, ring: Ring) -> Array:
        """The weight of each of the ring's samples in an average over the image."""
        axes = []
        for k, size, period in zip(ring.bins, self.shape, self.grid, strict=True):
            n = fft.next_fast_len(max(len(k), MIN_POINTS), real=True)
            axes.append(pooling_matrix(size, 1, period, n, (size - 1) / 2).toarray())
        return np.outer(*axes)
