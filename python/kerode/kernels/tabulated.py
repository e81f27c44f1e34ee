"""A radial kernel written in Python. The core's profiles.hpp has the table's layout."""

from collections.abc import Callable
from dataclasses import KW_ONLY, InitVar, dataclass, field
from typing import Any

import numpy as np

from kerode._base.checks import Array, as_floats
from kerode._base.native import core, serial_blas
from kerode.kernels.base import ScalarKernel

Profile = Callable[[Array], Any]

_TERMS, _PER_OCTAVE = 8, 32
_OCTAVES = 40  # Of s beyond the profile's width: a million length scales.
# Errors are shares of φ(0). A compact support is followed less well at its edge.
_TOLERANCE, _TOLERANCE_AT_ZERO = 1e-7, 1e-11
_NODES = np.polynomial.chebyshev.chebpts1(_TERMS)
_CHECKS = np.polynomial.chebyshev.chebpts2(_TERMS + 1)  # Where such a fit errs most.


@dataclass(frozen=True, eq=False, repr=False)
class Radial(ScalarKernel):
    """k(x, x') = profile(|x - x'|²), for a function from an array to an array.

    The profile is sampled once, into a table of polynomials that the core reads and a
    file stores. It must be smooth, and positive definite in the dimension of its use.
    """

    name = "radial"

    profile: InitVar[Profile | None] = None
    _: KW_ONLY
    label: str = ""
    unit: float = 0.0
    pieces: Array = field(default_factory=lambda: np.empty((0, _TERMS)))

    def __post_init__(self, profile: Profile | None) -> None:
        if profile is None and len(self.pieces):  # From a file.
            return
        if not callable(profile):
            raise TypeError(
                "profile must be a function of the squared distance, such as "
                f"lambda s: 1 / (1 + s), got {profile!r}."
            )
        with np.errstate(all="ignore"):
            unit, pieces = _tabulate(profile)
        label = self.label or getattr(profile, "__name__", "profile")
        vars(self).update(label=label, unit=unit, pieces=pieces)
        self.native(1)  # What fails on a line fails in any dimension.

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Radial):
            return NotImplemented
        return self.unit == other.unit and np.array_equal(self.pieces, other.pieces)

    def __hash__(self) -> int:
        return hash((self.unit, len(self.pieces)))

    def __repr__(self) -> str:
        return f"Radial({self.label})"

    def build_scalar(self, module: Any, dimension: int) -> "core.ScalarKernel":
        scalar = module.tabulated(self.unit, self.pieces)
        kernel = module.Kernel([module.Term(scalar, 1.0, None)])
        middles = _pieces(len(self.pieces))[0]
        width = _width(self.unit * (middles - 1), self.pieces[:, 0])
        # No finite test proves definiteness. This looks for a counterexample.
        cloud = np.random.default_rng(0).uniform(size=(256, dimension))
        for spread in np.sqrt(width / dimension) * 2.0 ** np.arange(8):
            gram = module.gram(kernel, spread * cloud, spread * cloud, False)
            with serial_blas:
                least = np.linalg.eigvalsh(gram)[0]
            if least < -10 * _TOLERANCE * abs(gram[0, 0]):
                raise ValueError(
                    f"The profile is not positive definite in {dimension}-D, counting "
                    f"any padding: a Gram matrix has the eigenvalue {least:.2g}. Sums "
                    "of Gaussians, Matérn profiles and (1 + s)**-a are, in any "
                    "dimension."
                )
        return scalar


def _tabulate(profile: Profile) -> tuple[float, Array]:
    probes = np.ldexp(1.0, np.arange(-100, 100))
    values = _sample(profile, probes)
    probes, values = probes[np.isfinite(values)], values[np.isfinite(values)]
    peak = values[0] if len(values) else np.nan
    if not (values < peak).any() or (np.abs(values) > peak * (1 + _TOLERANCE)).any():
        raise ValueError(
            "The profile is not positive definite, or is constant: it must be positive "
            "at s = 0, and nowhere larger in size than there, as exp(-s) is."
        )
    width = _width(probes, values)

    # A term such as s^(5/2) needs short pieces at zero. But the longer they are, the
    # less rounding there is in the derivatives.
    units = width * 0.5 ** np.arange(25)
    errors = np.array([_fit(profile, unit, 1)[1][0] for unit in units]) / peak
    finest = int(np.argmax(errors <= max(4 * errors.min(), 4e-15)))
    unit = float(units[finest])
    pieces, errors = _fit(profile, unit, (finest + _OCTAVES) * _PER_OCTAVE)
    allowed = np.append(_TOLERANCE_AT_ZERO, np.full(len(errors) - 1, _TOLERANCE))
    if len(rough := np.flatnonzero(~(errors <= peak * allowed))):
        middle, half = (part[rough[0]] for part in _pieces(len(pieces)))
        raise ValueError(
            f"The profile is not smooth near s = {unit * (middle - half - 1):.3g}: it "
            "has a kink, a jump or NaN there, or oscillates without dying out. A flow "
            "needs a kernel with two derivatives."
        )
    # The last piece holds from there on. A zero keeps products from turning subnormal.
    last = np.flatnonzero(np.abs(pieces[:, 0]) > 1e-30 * peak)[-1]
    tail = pieces[min(last + 1, len(pieces) - 1), 0]
    constant = tail * (abs(tail) > 1e-30 * peak) * np.eye(1, _TERMS)
    return unit, np.vstack([pieces[: last + 1], constant])


def _fit(profile: Profile, unit: float, count: int) -> tuple[Array, Array]:
    """The first pieces, interpolated at Chebyshev's nodes, and the error of each."""
    middles, halves = (part[:, None] for part in _pieces(count))
    values = _sample(profile, unit * (middles - 1 + halves * _NODES))
    level = values[:, :1]  # Taken out, so that the rounding is that of the variation.
    powers = np.vander(_NODES, increasing=True)
    series = np.linalg.solve(powers, (values - level).T).T
    series[:, :1] += level
    exact = _sample(profile, unit * (middles - 1 + halves * _CHECKS))
    misses = np.abs(series @ np.vander(_CHECKS, _TERMS, increasing=True).T - exact)
    misses[0, 0] = 0 if np.isnan(exact[0, 0]) else misses[0, 0]  # Such as 0/0 at s = 0.
    return series / halves ** np.arange(_TERMS), misses.max(axis=1)


def _pieces(count: int) -> tuple[Array, Array]:
    """The middles and half widths of the first pieces, in u = 1 + s / unit."""
    octaves, places = np.divmod(np.arange(count), _PER_OCTAVE)
    halves = 2.0**octaves / (2 * _PER_OCTAVE)
    return 2.0**octaves + (2 * places + 1) * halves, halves


def _width(s: Array, values: Array) -> float:
    """The first of these rising s where the profile has made half of its fall."""
    return float(s[np.argmax(values <= (values[0] + values.min()) / 2)])


def _sample(profile: Profile, s: Array) -> Array:
    try:
        values = as_floats("A profile's result", profile(s.flatten()))
    except (TypeError, ValueError) as error:
        raise ValueError(
            "profile must take an array of squared distances. Write it with NumPy's "
            f"functions, or wrap it in np.vectorize. It failed with: {error}"
        ) from error
    if values.shape != (s.size,):
        raise ValueError(
            f"profile must return a value for each of the {s.size} squared distances "
            f"in its array, got shape {values.shape}."
        )
    return values.reshape(s.shape)
