"""Nothing that a Python caller passes may crash the core."""

import itertools
from contextlib import suppress

import numpy as np
import pytest

from core_cases import CALLS, KERNELS, Sample, Watched, assert_same
from kerode.errors import NotPositiveDefinite

REFUSALS = ValueError, TypeError, NotPositiveDefinite


def resized(array, axis, size):
    shape = list(array.shape)
    shape[axis] = size
    return np.resize(array, shape)


def spoilt(value):
    """Wrong versions of one argument."""
    yield from (None, "text", object())
    if isinstance(value, np.ndarray):
        yield from (value[None], value.ravel(), value.astype(str), value * 1j)
        yield from (np.full_like(value, x) for x in (0, -1, 1e300, np.inf, np.nan))
        for axis, size in enumerate(value.shape):
            yield from (resized(value, axis, n) for n in (0, size - 1, size + 1, 70))
    elif isinstance(value, list):
        yield from ([], value * 2, [None])
    elif isinstance(value, int | float):
        yield from (-1, 0, 2**31, 2**62, 1e300, np.inf, np.nan)


def is_of_another_kind(wrong, right):
    """No binding may take these. Other sizes and values can be valid."""
    if isinstance(wrong, np.ndarray):
        return wrong.ndim != right.ndim or wrong.dtype.kind in "Uc"
    return isinstance(wrong, str) or type(wrong) is object


def calls_made(core, call, sample):
    """Each distinct binding that ``call`` reaches, with its arguments."""
    seen = {}

    def record(name, arguments):
        return seen.setdefault(name, arguments) and arguments

    CALLS[call](Watched(core, record), sample)
    return seen


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["gaussian", "mixed"])
@pytest.mark.parametrize("call", CALLS)
def test_any_one_argument_may_be_wrong(core, call, kernel):
    sample = Sample(KERNELS[kernel](2), 3, 4, 2)
    before = CALLS[call](core, sample)
    for name, arguments in calls_made(core, call, sample).items():
        for position, argument in enumerate(arguments):
            for wrong in spoilt(argument):

                def swap(called, given, name=name, position=position, wrong=wrong):
                    if called == name:
                        given[position] = wrong
                    return given

                try:
                    with np.errstate(all="ignore"):
                        CALLS[call](Watched(core, swap), sample)
                except REFUSALS:
                    continue
                assert not is_of_another_kind(wrong, argument), (name, position)
    assert_same(CALLS[call](core, sample), before, tolerance=0)


@pytest.mark.parametrize("kernel", ["gaussian", "mixed"])
@pytest.mark.parametrize("call", CALLS)
def test_sizes_that_agree_may_be_zero(core, call, kernel):
    sample = Sample(KERNELS[kernel](5), 7, 9, 5)
    before = CALLS[call](core, sample)
    # Every size here is distinct: layers, outputs, d, m and n.
    for sizes in itertools.product([3, 0], [2, 0], [5, 0], [7, 0], [9, 0]):
        table = dict(zip([3, 2, 5, 7, 9], sizes, strict=True))

        def shrink(_, arguments, table=table):
            return [
                np.resize(a, [table.get(n, n) for n in a.shape])
                if isinstance(a, np.ndarray)
                else a
                for a in arguments
            ]

        with suppress(*REFUSALS):
            CALLS[call](Watched(core, shrink), sample)
    assert_same(CALLS[call](core, sample), before, tolerance=0)


def misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), offset=1).reshape(array.shape)


LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
    "reversed": lambda a: a[::-1].copy()[::-1],
    "big-endian": lambda a: a.astype(">f8"),
    "misaligned and read-only": misaligned,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("call", CALLS)
def test_layout_does_not_matter(core, call, layout):
    def rearrange(_, arguments):
        change = LAYOUTS[layout]
        return [change(a) if isinstance(a, np.ndarray) else a for a in arguments]

    sample = Sample(KERNELS["gaussian"](3), 5, 9, 3)
    expected = CALLS[call](core, sample)
    assert_same(CALLS[call](Watched(core, rearrange), sample), expected)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.int64, np.float16, np.float32])
def test_narrow_types_are_widened(core, dtype):
    a = np.eye(3)
    np.testing.assert_array_equal(core.product(a.astype(dtype), a + 1), a + 1)


def test_a_wrong_shape_is_named(core):
    s = Sample(KERNELS["gaussian"](2), 3, 4, 2)
    with pytest.raises(ValueError, match=r"covectors must .* \(3, 2\), got \(4, 2\)"):
        core.velocity_pullback(s.k(core), s.x, s.z, s.z, s.z)


def test_an_impossible_size_is_a_memory_error(core):
    with pytest.raises(MemoryError):
        core.product(np.empty((2**40, 0)), np.empty((0, 2**40)))


def test_objects_keep_their_own_copies(core):
    s = Sample(KERNELS["mixed"](2), 3, 4, 2)
    flow, x = s.flow(core), s.x.copy()
    before = flow.forward(x)
    s.paths[:] = s.fields[:] = s.moments[:] = np.nan
    np.testing.assert_array_equal(flow.forward(x), before)


def test_methods_refuse_none_as_self(core):
    classes = [kind for kind in vars(core).values() if isinstance(kind, type)]
    for kind in classes:
        for name, member in vars(kind).items():
            if not name.startswith("_") and callable(member):
                for arguments in ([], [np.eye(2)]):
                    with pytest.raises(TypeError):
                        member(None, *arguments)
