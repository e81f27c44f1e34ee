"""Every binding against the dense reference, for each instruction set."""

import ast
import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import kerode
from core_cases import (
    ALGEBRA_CALLS,
    CALLS,
    KERNEL_CALLS,
    KERNELS,
    Sample,
    Watched,
    assert_same,
)
from reference import core as reference

# Tiles are 8, 16 or 32 wide. Dimensions are unrolled in groups of 2 or 4.
AWKWARD = [
    (1, 1, 1), (2, 1, 13), (1, 2, 12), (2, 33, 11), (3, 7, 10), (7, 8, 9), (8, 9, 8),
    (9, 15, 7), (15, 16, 6), (16, 17, 5), (17, 31, 4), (31, 32, 3), (32, 41, 1),
    (33, 57, 2), (65, 64, 2), (1, 65, 3),
]  # fmt: skip
LARGE = 131, 230, 2  # Enough pairs to wake a second thread.


@cache
def case(call, kernel, shape, symmetric):
    sample = Sample(KERNELS[kernel](shape[2]), *shape, symmetric=symmetric)
    return sample, CALLS[call](reference, sample)


def check(core, call, kernel, shape, symmetric):
    sample, expected = case(call, kernel, shape, symmetric)
    assert_same(CALLS[call](core, sample), expected)


@pytest.mark.slow
@pytest.mark.parametrize("shape", AWKWARD, ids=str)
@pytest.mark.parametrize("call", CALLS)
def test_awkward_sizes(core, call, shape):
    check(core, call, "gaussian", shape, symmetric=False)
    check(core, call, "matern52", shape, symmetric=True)


@pytest.mark.slow
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("call", KERNEL_CALLS)
def test_every_kernel(core, call, kernel):
    check(core, call, kernel, (5, 35, 3), symmetric=False)
    check(core, call, kernel, (9, 9, 2), symmetric=True)


@pytest.mark.slow
@pytest.mark.usefixtures("threads")
@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("call", KERNEL_CALLS)
def test_threaded_pairs(core, call, symmetric):
    check(core, call, "gaussian", LARGE, symmetric)


@pytest.mark.usefixtures("threads")
@pytest.mark.parametrize("call", ALGEBRA_CALLS)
def test_threaded_algebra(core, call):
    check(core, call, "gaussian", (150, 449, 2), symmetric=False)


def test_one_thread_count_gives_the_same_bits_every_time(core, threads):
    sample = Sample(kerode.Gaussian(1.0), *LARGE, symmetric=True)
    first, second = (CALLS["sweeps"](core, sample)[2][0] for _ in range(2))
    np.testing.assert_array_equal(first, second)


def declared_names():
    stub = ast.parse(
        Path(kerode.__file__).with_name("_base").joinpath("_core.pyi").read_text()
    )
    for node in stub.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        if isinstance(node, ast.ClassDef):
            methods = [m.name for m in node.body if isinstance(m, ast.FunctionDef)]
            yield from (f"{node.name}.{m}" for m in methods if m != "__init__")


def test_the_stub_lists_every_binding(core):
    exported = {name for name in dir(core) if not name.startswith("_")}
    assert exported == {name for name in declared_names() if "." not in name}


def test_every_binding_has_a_parity_test(core):
    called = {"ScalarKernel"}  # The type that the kernels' factories return.

    def record(name, arguments):
        called.add(name)
        return arguments

    for kernel in KERNELS.values():
        for call in CALLS.values():
            call(Watched(core, record), Sample(kernel(2), 3, 4, 2))

    # The shooting bindings and the runtime are tested beside what uses them.
    files = Path(__file__).parents[1].rglob("test_*.py")
    elsewhere = "".join(path.read_text() for path in files)
    assert not [
        name
        for name in set(declared_names()) - called
        if not re.search(rf"\bcore\.{name.partition('.')[0]}\(", elsewhere)
        or not re.search(rf"\.{name.rpartition('.')[2]}\b", elsewhere)
    ]
