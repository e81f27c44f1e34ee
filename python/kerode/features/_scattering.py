"""Wavelet scattering of signals and images, as scikit-learn transformers."""

from math import ceil, prod
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.fft import next_fast_len

from kerode._base.checks import require_flag
from kerode.features._base import (
    BATCH_SAMPLES,
    Array,
    FixedTransformer,
    as_count,
    shape_of,
)
from kerode.features._cascade import Cascade
from kerode.features._roto_translation import RotoTranslation
from kerode.features._wavelets import Shape, center_frequencies, low_pass, wavelet_bank

Boundary = Literal["reflect", "periodic"]


class _WaveletScattering(FixedTransformer):
    n_octaves: int | None
    window: int | None
    boundary: Boundary
    _cascade: Cascade | RotoTranslation

    def _build(self, shape: Shape, order: int, per_octave: int, n_angles: int) -> None:
        n_octaves = self._octaves(shape)
        grid, windows = self._grid(shape, n_octaves), self._windows(shape)
        centers = center_frequencies(n_octaves, per_octave)
        first = wavelet_bank(grid, centers, n_angles) if order > 0 else []
        second = first if order > 1 else []
        if second and per_octave > 1:  # Envelopes need no fine frequency resolution.
            second = wavelet_bank(grid, center_frequencies(n_octaves, 1), n_angles)

        self.n_octaves_, self.frequencies_ = n_octaves, centers
        self._cascade = Cascade(shape, grid, windows, first, second)
        self._batch_rows = ceil(BATCH_SAMPLES / prod(grid))
        places = [""]
        if self.window is not None:
            pattern = "_t{}" if len(shape) == 1 else "_r{}c{}"
            places = [pattern.format(*index) for index in np.ndindex(windows)]
        self._names = [path + at for path in self._cascade.names() for at in places]

    def _scatter(self, columns: Array) -> Array:
        return self._cascade(columns)

    def _octaves(self, shape: Shape) -> int:
        if self.n_octaves is None:
            return max(min(shape).bit_length() - 3, 1)
        most = max(max(shape).bit_length() - 1, 1)
        advice = (
            f"The widest wavelet spans 2**n_octaves samples and must fit in an input "
            f"of shape {shape}. Pass None to choose it from the size."
        )
        return as_count("n_octaves", self.n_octaves, 1, most, advice)

    def _grid(self, shape: Shape, n_octaves: int) -> Shape:
        if self.boundary == "periodic":
            return shape
        if self.boundary != "reflect":
            raise ValueError(
                f"boundary must be 'reflect' or 'periodic', got {self.boundary!r}. "
                "Use 'periodic' only if each end of the input continues at the other."
            )
        # One wavelet of margin on each side. A whole mirror image is already periodic.
        margins = 2 * 2**n_octaves
        return tuple(min(next_fast_len(n + margins, real=True), 2 * n) for n in shape)

    def _windows(self, shape: Shape) -> Shape:
        if self.window is None:
            return (1,) * len(shape)
        advice = "It counts samples. Pass None to average over the whole input."
        window = as_count("window", self.window, 1, advice=advice)
        return tuple(ceil(n / window) for n in shape)


class Scattering1D(_WaveletScattering):
    """Wavelet scattering of evenly sampled real signals, one a row.

    Parameters
    ----------
    n_octaves : int, optional
        The widest wavelet spans about ``2**n_octaves`` samples. By default that is
        at most a quarter of the signal.
    per_octave : int, default 1
        First-order wavelets in an octave. More resolve frequency better and
        tolerate less deformation.
    order : {0, 1, 2}, default 2
        The most wavelets applied in a row. Lower orders are included.
    window : int, optional
        Average locally, about every ``window`` samples, instead of over the whole
        signal. This keeps coarse timing and lengthens the output.
    boundary : {"reflect", "periodic"}, default "reflect"
        How the signal continues past its ends.
    n_jobs : int, optional
        Threads, counted as in joblib. The result does not depend on it.

    Attributes
    ----------
    n_octaves_ : int
        The number of octaves in use.
    frequencies_ : ndarray
        The peak of each first-order wavelet ``j``, in cycles a sample.
    """

    def __init__(
        self,
        *,
        n_octaves: int | None = None,
        per_octave: int = 1,
        order: int = 2,
        window: int | None = None,
        boundary: Boundary = "reflect",
        n_jobs: int | None = None,
    ) -> None:
        self.n_octaves = n_octaves
        self.per_octave = per_octave
        self.order = order
        self.window = window
        self.boundary = boundary
        self.n_jobs = n_jobs

    def _prepare(self, n_samples: int, order: int) -> None:
        per_octave = as_count("per_octave", self.per_octave, 1)
        self._build((n_samples,), order, per_octave, n_angles=1)


class Scattering2D(_WaveletScattering):
    """Wavelet scattering of real images, (n_images, height, width).

    Parameters
    ----------
    n_octaves : int, optional
        The widest wavelet spans about ``2**n_octaves`` pixels. By default that is
        at most a quarter of the shorter side.
    n_angles : int, default 4
        Orientations in half a turn. Wavelet ``a`` oscillates along the direction
        ``a * pi / n_angles``, turning from the column index towards the row index.
    order, window, boundary, n_jobs
        As for `Scattering1D`. Windows are about ``window`` pixels on each side.
    rotation_invariant : bool, default False
        Also convolve along orientations, and average over them. A quarter turn then
        changes nothing, and other turns little. It needs an even ``n_angles`` and no
        ``window``.
    shape : (int, int), optional
        The height and width, needed only to fit on images flattened into rows.

    Attributes
    ----------
    n_octaves_, frequencies_
        As for `Scattering1D`.
    shape_ : (int, int)
        The height and width of the images.
    """

    def __init__(
        self,
        *,
        n_octaves: int | None = None,
        n_angles: int = 4,
        order: int = 2,
        window: int | None = None,
        boundary: Boundary = "reflect",
        rotation_invariant: bool = False,
        shape: tuple[int, int] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_octaves = n_octaves
        self.n_angles = n_angles
        self.order = order
        self.window = window
        self.boundary = boundary
        self.rotation_invariant = rotation_invariant
        self.shape = shape
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _prepare(self, n_samples: int, order: int) -> None:
        n_angles = as_count("n_angles", self.n_angles, 2)
        require_flag("rotation_invariant", self.rotation_invariant)
        if self.rotation_invariant:
            self._build_invariant(order, n_angles)
        else:
            self._build(self.shape_, order, per_octave=1, n_angles=n_angles)

    def _build_invariant(self, order: int, n_angles: int) -> None:
        if n_angles % 2:
            raise ValueError(
                "rotation_invariant needs an even n_angles, so that a quarter turn "
                f"maps the wavelets to each other; got {n_angles}."
            )
        if self.window is not None:
            raise ValueError(
                "rotation_invariant averages over the whole image, since a turn would "
                f"move windows. Pass window=None; got {self.window!r}."
            )
        shape = self.shape_
        self.n_octaves_ = self._octaves(shape)
        self.frequencies_ = centers = center_frequencies(self.n_octaves_, 1)
        # Opposite margins must be equal, or together make a whole mirror image.
        grid = tuple(
            period + (period - size) % 2 * (period < 2 * size)
            for size, period in zip(
                shape, self._grid(shape, self.n_octaves_), strict=True
            )
        )
        self._cascade = RotoTranslation(
            shape,
            grid,
            wavelet_bank(grid, centers, n_angles) if order > 0 else [],
            low_pass(grid, centers) if order > 1 else None,
        )
        self._batch_rows = ceil(BATCH_SAMPLES / (n_angles * prod(grid)))
        self._names = list(self._cascade.names())

    def _as_rows(self, X: Any, *, reset: bool) -> NDArray[Any]:
        given = shape_of(X)
        if len(given) not in (2, 3):
            raise ValueError(
                f"X must have shape (n_images, height, width), got {given}. "
                "Give each colour channel a transformer of its own."
            )
        if reset:
            self.shape_ = self._image_shape(given)
        if given[1:] not in (self.shape_, (prod(self.shape_),)):
            raise ValueError(
                f"X has shape {given}, which does not hold images of shape "
                f"{self.shape_}. Resize the images, or fit with their shape."
            )
        if len(given) == 3:
            X = np.asarray(X).reshape(given[0], prod(self.shape_))
        return super()._as_rows(X, reset=reset)

    def _image_shape(self, given: Shape) -> Shape:
        if self.shape is None:
            if len(given) == 3:
                return given[1:]
            raise ValueError(
                f"X must have shape (n_images, height, width), got {given}. For one "
                "image, pass X[None]; for flattened images, set shape=(height, width)."
            )
        if np.shape(self.shape) != (2,):
            raise ValueError(f"shape must be (height, width), got {self.shape!r}.")
        return tuple(as_count("each side in shape", n, 1) for n in self.shape)
