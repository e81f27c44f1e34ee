"""The wavelet, modulus and averaging cascade, in any number of dimensions.

    S0 = A x,    S1 = A |x * psi_1|,    S2 = A ||x * psi_1| * psi_2|

The modulus ignores a shift in frequency. So each wavelet's box is moved to the origin
and inverted on a grid sized by its bandwidth rather than by its highest frequency.
Those are exact samples of the envelope, and Parseval's identity holds on them, which
keeps the cascade non-expansive in spite of the subsampling.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray
from scipy import fft, sparse

from kerode.features._base import Array
from kerode.features._pooling import pooling_matrix
from kerode.features._wavelets import Shape, Wavelet

# With fewer points on an axis, the mean of an envelope depends on where they fall.
MIN_POINTS = 16


@dataclass(frozen=True)
class Path:
    """One wavelet, laid out for the grid of the signal that it filters."""

    name: str
    bins: NDArray[np.intp]  # The box, as flat indices into the parent's spectrum.
    gain: Array
    grid: Shape
    children: tuple["Path", ...] = ()

    def envelope(self, spectrum: NDArray[np.complex128]) -> Array:
        """Map the parent's (n_bins, batch) spectrum to |x * psi|, (*grid, batch)."""
        if self.bins.size == 0:
            return np.zeros((*self.grid, spectrum.shape[-1]))
        band = spectrum.take(self.bins, axis=0)
        band *= self.gain[..., None]
        # Padding one axis at a time skips the transforms of lines that are all zero.
        for axis, n in enumerate(self.grid):
            band = fft.ifft(band, n, axis, norm="forward", overwrite_x=True)
        return np.abs(band)


class Cascade:
    """Scattering of inputs of ``shape``, mirrored out to a periodic ``grid``."""

    def __init__(
        self,
        shape: Shape,
        grid: Shape,
        windows: Shape,
        first: list[Wavelet],
        second: list[Wavelet],
    ) -> None:
        self.shape, self.grid, self.windows = shape, grid, windows
        self.paths: list[Path] = []
        for wavelet in first:
            path = self._lay_out(wavelet, grid)
            # An envelope varies more slowly than its carrier and its bandwidth.
            limit = min(wavelet.center, wavelet.bandwidth)
            children = tuple(
                self._lay_out(_below_nyquist(child, path.grid), path.grid)
                for child in second
                if child.center < limit
            )
            self.paths.append(replace(path, children=children))
        grids = {p.grid for path in self.paths for p in (path, *path.children)}
        self.pools = {points: self._pool(points) for points in grids | {grid}}

    def names(self) -> Iterator[str]:
        yield "s0"
        for path in self.paths:
            yield f"s1_{path.name}"
        for path in self.paths:
            yield from (f"s2_{path.name}_{child.name}" for child in path.children)

    def __call__(self, columns: Array) -> Array:
        """Map (n_samples, batch) to (n_paths * n_windows, batch), ordered as names."""
        x = mirrored(columns.reshape(*self.shape, -1), self.grid)
        averages, second_order = [self._average(x)], []
        if self.paths:
            spectrum = _spectrum(x)
        # Depth first, so that one envelope of each order is alive at a time.
        for path in self.paths:
            envelope = path.envelope(spectrum)
            averages.append(self._average(envelope))
            if path.children:
                inner = _spectrum(envelope)
                second_order += [
                    self._average(p.envelope(inner)) for p in path.children
                ]
        return np.concatenate(averages + second_order)

    def _average(self, x: Array) -> Array:
        return self.pools[x.shape[:-1]] @ x.reshape(-1, x.shape[-1])

    def _pool(self, points: Shape) -> sparse.csr_array:
        axes = map(pooling_matrix, self.shape, self.windows, self.grid, points)
        return reduce(lambda a, b: sparse.kron(a, b, format="csr"), axes)

    def _lay_out(self, wavelet: Wavelet, parent: Shape) -> Path:
        grid = []
        for width, period, n_windows in zip(
            wavelet.gain.shape, self.grid, self.windows, strict=True
        ):
            # The squared envelope is twice as wide in frequency as the wavelet.
            wanted = min(max(2 * width, 4 * n_windows, MIN_POINTS), period)
            grid.append(fft.next_fast_len(max(width, wanted), real=True))
        bins = np.ravel_multi_index(np.ix_(*wavelet.bins), parent, mode="wrap")
        return Path(wavelet.name, np.asarray(bins), wavelet.gain, tuple(grid))


def _spectrum(x: Array) -> NDArray[np.complex128]:
    spectrum = fft.fftn(x, axes=range(x.ndim - 1), norm="forward")
    return spectrum.reshape(-1, x.shape[-1])


def _below_nyquist(wavelet: Wavelet, grid: Shape) -> Wavelet:
    """Drop the bins that ``grid`` cannot hold, which would count others twice."""
    kept = [2 * np.abs(k) < n for k, n in zip(wavelet.bins, grid, strict=True)]
    if all(mask.all() for mask in kept):
        return wavelet  # Paths then share one copy of the gain.
    bins = tuple(k[mask] for k, mask in zip(wavelet.bins, kept, strict=True))
    return replace(wavelet, bins=bins, gain=wavelet.gain[np.ix_(*kept)])


def mirrored(x: Array, grid: Shape) -> Array:
    """Extend the leading axes of x to the periodic ``grid``."""
    for axis, period in enumerate(grid):
        if period > x.shape[axis]:
            x = x.take(_mirror(x.shape[axis], period), axis=axis)
    return x


def _mirror(size: int, period: int) -> NDArray[np.intp]:
    """Index the input, its mirrored end, then the mirrored start that wraps round."""
    before = (period - size) // 2
    padding = before, period - size - before
    return np.roll(np.pad(np.arange(size), padding, mode="symmetric"), -before)
