"""A tight frame of analytic wavelets, each nonzero on a small box of frequencies.

Frequencies are in cycles a sample. A wavelet is ring(|f|) wedge(f) fade(f), and the
squares of each factor sum to 1: over scales, over directions, and over the aliases
of f. So the Littlewood-Paley sum

    1/2 sum_k (|psi_k(f)|^2 + |psi_k(-f)|^2)

is exactly 1, except that it falls to 0 below the last two peaks.
"""

from dataclasses import dataclass
from math import floor, prod

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import PchipInterpolator

from kerode.features._base import Array

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Wavelet:
    name: str
    center: float
    bandwidth: float
    bins: tuple[NDArray[np.intp], ...]  # Consecutive signed DFT indices, for each axis.
    gain: Array  # The Fourier transform on the box that the bins span.


def center_frequencies(n_octaves: int, per_octave: int) -> Array:
    """Return the wavelets' peaks, highest first.

    They fall geometrically, then evenly once the step is as fine as a wavelet of
    about 2^n_octaves samples can resolve.
    """
    finest = 2 / 3 * 2.0**-n_octaves
    ratio = 2 ** (-1 / per_octave)
    slack = 1 + 1e-9  # One wavelet an octave lands exactly on the finest step.
    # The first peak's upper neighbour is its own alias, at 1 - peak.
    peaks = [min(ratio / (1 + ratio), (1 - finest) / 2)]
    while peaks[-1] * (1 - ratio) * slack >= finest:
        peaks.append(peaks[-1] * ratio)
    n_even = floor(peaks[-1] / finest * slack)
    return np.append(peaks[:-1], np.linspace(peaks[-1], 0, n_even, endpoint=False))


def wavelet_bank(grid: Shape, centers: Array, n_angles: int) -> list[Wavelet]:
    """Return the wavelets on a periodic ``grid``, by falling frequency, then angle."""
    # How many peaks a ring extends to each side. Wide rings are short in time and keep
    # fast modulations; in images they would reach down to where direction is blurred.
    reach = 2 if len(grid) == 1 else 1
    knots, counts, count = _peak_count(centers, reach)
    bank = []
    for j, center in enumerate(centers):
        high, low = np.interp([j - reach, j + reach], counts, knots)
        bins = [np.arange(-floor(high * n), floor(high * n) + 1) for n in grid]
        if len(grid) == 1:
            bins = [bins[0][bins[0] > low * grid[0]]]
        axes = np.ix_(*(k / n for k, n in zip(bins, grid, strict=True)))
        radius = np.sqrt(sum(f**2 for f in axes))
        ring = _ring(count(np.minimum(radius, knots[0])), j, reach)
        # The factor 2 in energy stands for the half of the spectrum that is left out.
        gain = np.sqrt(2) * ring * prod(_fade(f, centers[0]) for f in axes)
        wedges = {"": np.ones(1)} if len(grid) == 1 else _wedges(axes, center, n_angles)
        for label, wedge in wedges.items():
            box, trimmed = _trim(bins, gain * wedge)
            bank.append(Wavelet(f"j{j}{label}", center, high - low, box, trimmed))
    return bank


def low_pass(grid: Shape, centers: Array) -> Wavelet:
    """What the wavelets of an image leave: their squares and its square sum to 1."""
    edge = centers[-1]
    bins = [np.arange(-floor(edge * n), floor(edge * n) + 1) for n in grid]
    radius = np.hypot(*np.ix_(*(k / n for k, n in zip(bins, grid, strict=True))))
    count = _peak_count(centers, reach=1)[2](np.minimum(radius, edge))
    return Wavelet("low", 0.0, edge, tuple(bins), _ring(count, len(centers), 1))


def _peak_count(centers: Array, reach: int) -> tuple[Array, Array, PchipInterpolator]:
    """Rings are evenly spaced on a scale that counts peaks, with these knots."""
    knots = np.array([1 - centers[0], *centers, 0.0])
    counts = np.append(np.arange(-1, len(centers)), len(centers) - 1 + reach)
    # Kinks would ring in time.
    return knots, counts, PchipInterpolator(knots[::-1], counts[::-1])


def _cosine(x: Array) -> Array:
    """One arch of a cosine: 1 at 0, and 0 outside (-1, 1)."""
    return np.sin(np.pi / 2 * np.maximum(1 - np.abs(x), 0))


def _ring(count: Array, j: int, reach: int) -> Array:
    def energy(offset: Array) -> Array:
        return _cosine(offset / reach) ** (4 * reach - 2)

    # At this power, the energies of copies one apart have a constant sum.
    total = energy(np.arange(-reach, reach, dtype=np.float64)).sum()
    if j > 0:
        return np.sqrt(energy(count - j) / total)
    # The first ring takes over all that lies above it, the spectrum's corners included.
    count = np.maximum(count, 1 - reach)
    return np.sqrt(sum(energy(count + k) for k in range(2 * reach)) / total)


def _fade(f: Array, start: float) -> Array:
    """Cross the Nyquist frequency smoothly: a cut there would ring for a long time."""
    return _cosine(np.maximum(np.abs(f) - start, 0) / (1 - 2 * start))


def _wedges(axes: tuple[Array, ...], center: float, n_angles: int) -> dict[str, Array]:
    step = np.pi / n_angles
    direction = np.arctan2(*axes)
    # Wedges open out towards the origin to keep their width, and so stay short in
    # space. The cap keeps them well inside a half-plane, where they are analytic.
    radius = np.maximum(np.hypot(*axes) / center, 1e-9)
    spread = np.maximum(np.minimum(2 * step / radius, 3 * np.pi / 8), step)
    wedges, total = {}, np.zeros_like(direction)
    for a in range(2 * n_angles):
        offset = (direction - a * step + np.pi) % (2 * np.pi) - np.pi
        wedge = _cosine(offset / spread) ** 2
        total += wedge**2
        if a < n_angles:  # On a real image, opposite wedges have the same modulus.
            wedges[f"a{a}"] = wedge
    return {label: wedge / np.sqrt(total) for label, wedge in wedges.items()}


def _trim(
    bins: list[NDArray[np.intp]], gain: Array
) -> tuple[tuple[NDArray[np.intp], ...], Array]:
    """Cut to the smallest box that holds the gain; it is empty if no bin is hit."""
    hits = np.nonzero(gain > 1e-12)  # Rounding leaves dust on a wedge's borders.
    box = tuple(slice(i.min(), i.max() + 1) if i.size else slice(0) for i in hits)
    return tuple(k[cut] for k, cut in zip(bins, box, strict=True)), gain[box].copy()
