"""The core's shooting routines against dense NumPy."""

import numpy as np
import pytest

from core_cases import KERNELS, assert_same
from kerode.errors import NotPositiveDefinite
from reference import core as reference_core
from reference import fields, shooting


class Case:
    """Unknowns on an uneven grid, far from any solution, with two points coinciding."""

    def __init__(self, name="gaussian", n=5, d=2, layers=7):
        rng = np.random.default_rng([n, d, layers])
        self.kernel, self.d = KERNELS[name](d), d
        self.dense = self.kernel.build(reference_core, d)
        steps = rng.uniform(0.5, 1.5, layers) / layers
        z = rng.uniform(-1, 1, (layers + 1, n, d))
        z[:, -1] = z[:, 0]
        b, self.fz, self.fb = rng.normal(size=(3, *z.shape))
        self.grid = steps, z, b / (2 * n * d)
        root = rng.normal(size=(n * d, n * d))
        self.curvature = 5 * root @ root.T

    def linearised(self, core, rho_z=0.0, rho_b=0.0):
        jacobian = core.ShootingJacobian()
        rest = *self.grid, self.curvature, rho_z, rho_b
        jacobian.linearise(self.kernel.build(core, self.d), *rest)
        return jacobian, shooting.jacobian(self.dense, *rest)


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(("n", "d"), [(1, 1), (5, 2), (3, 3)])
def test_residual_and_blocks(core, name, n, d):
    case = Case(name, n, d, layers=2)
    kernel, (steps, z, b) = case.kernel.build(core, d), case.grid
    assert_same(
        core.shooting_defects(kernel, *case.grid),
        shooting.defects(case.dense, *case.grid),
    )
    a, g, q = core.linearise_layer(kernel, steps[0], z[0], b[1])
    assert_same(
        (a, np.kron(g, np.eye(n * d // len(g))), q),
        shooting.layer_blocks(case.dense, steps[0], z[0], b[1]),
    )


@pytest.mark.parametrize("name", ["gaussian", "mixed"])
@pytest.mark.parametrize("layers", [1, 2, 9])
@pytest.mark.parametrize("rho", [(0.0, 0.0), (0.7, 0.2)])
def test_every_split_of_the_blocked_solve_is_the_dense_solve(core, name, layers, rho):
    case = Case(name, 4, 2, layers)
    jacobian, matrix = case.linearised(core, *rho)
    expected = shooting.newton_step(matrix, case.fz, case.fb)
    for segments in (0, 1, 2, 3, 5, 9, 50):
        jacobian.factor(segments)
        assert_same(jacobian.solve(case.fz, case.fb, 0), expected, 1e-9)


@pytest.mark.parametrize(("n", "d"), [(37, 1), (25, 3), (139, 1)])
def test_blocks_wider_than_a_tile(core, threads, n, d):
    case = Case(n=n, d=d, layers=3)
    kernel, (steps, z, b) = case.kernel.build(core, d), case.grid
    jacobian = core.ShootingJacobian()
    jacobian.linearise(kernel, *case.grid, case.curvature, 0.0, 0.0)
    for segments in (0, 3):
        jacobian.factor(segments)
        dz, db = jacobian.solve(case.fz, case.fb, 1)
        # The complex step through the residual applies the Jacobian.
        moved = shooting.defects(case.dense, steps, z + 1e-30j * dz, b + 1e-30j * db)
        assert_same([1e30 * f.imag for f in moved], [-case.fz[1:], -case.fb[:-1]], 1e-9)
        last = db[-1].ravel() + case.curvature @ dz[-1].ravel()
        assert_same([dz[0], last], [-case.fz[0], -case.fb[-1].ravel()], 1e-9)


@pytest.mark.parametrize("cuts", [[0, 7], [0, 3, 7], [0, 1, 3, 6, 7], list(range(8))])
def test_local_problems_hold_the_cuts(core, cuts):
    case = Case()
    jacobian, matrix = case.linearised(core)
    jacobian.factor_between(cuts)
    assert_same(
        jacobian.solve(case.fz, case.fb, 1),
        shooting.newton_step(matrix, case.fz, case.fb, held=cuts),
    )


def test_refinement_mends_a_stiff_system(core):
    case = Case(n=20, d=1, layers=4)
    case.curvature *= 1e5
    jacobian, matrix = case.linearised(core)
    jacobian.factor(1)
    f = np.ravel([case.fz, case.fb])

    def backward_error(refinements):
        step = np.ravel(jacobian.solve(case.fz, case.fb, refinements))
        return np.max(abs(matrix @ step + f) / (abs(matrix) @ abs(step) + abs(f)))

    assert backward_error(2) < min(1e-12, backward_error(0) / 100)


@pytest.mark.parametrize("name", KERNELS)
def test_feasible_step(core, name):
    case = Case(name, layers=3)
    kernel, newton = case.kernel.build(core, 2), core.FeasibleNewton()
    newton.linearise(kernel, *case.grid, case.fb, case.curvature)
    expected = shooting.feasible_trial(
        case.dense, *case.grid, case.fb, case.curvature, 2
    )
    # Coinciding points make K singular, which costs both sides some digits.
    assert_same(newton.trial(kernel, 2.0), expected, 1e-7)


def test_feasible_step_refuses_a_concave_model(core):
    case = Case()
    kernel, newton = case.kernel.build(core, 2), core.FeasibleNewton()
    newton.linearise(kernel, *case.grid, case.fb, -case.curvature)
    with pytest.raises(NotPositiveDefinite):
        newton.trial(kernel, 0.0)


@pytest.mark.parametrize("name", ["gaussian", "mixed"])
def test_soft_maximum(core, name):
    case = Case(name)
    _, z, b = case.grid
    x = core.solve_stages(case.kernel.build(core, 2), z, b[1:], 3.0)
    pairs = zip(z, x, strict=False)
    assert_same(
        np.array([v + 3 * fields.velocity(case.dense, c, c, v) for c, v in pairs]),
        b[1:],
    )


def test_misuse_is_an_error(core):
    case = Case()
    kernel, (steps, z, b) = case.kernel.build(core, 2), case.grid
    jacobian, _ = case.linearised(core)
    for message, call in [
        ("linearise must", lambda: core.ShootingJacobian().factor(0)),
        ("linearise must", lambda: core.FeasibleNewton().trial(kernel, 1.0)),
        ("factor must", lambda: jacobian.solve(case.fz, case.fb, 0)),
        ("cuts must", lambda: jacobian.factor_between([0, 3, 3, 7])),
        ("cuts must", lambda: jacobian.factor_between([0, 8])),
        ("z must", lambda: core.shooting_defects(kernel, steps[1:], z, b)),
        ("b must", lambda: core.linearise_layer(kernel, 0.1, z[0], b[0, 1:])),
        ("states must", lambda: core.solve_stages(kernel, z[1:], b, 1.0)),
        ("curvature must", lambda: jacobian.linearise(kernel, steps, z, b, z[0], 0, 0)),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    jacobian.factor(0)
    with pytest.raises(ValueError, match="fb must"):
        jacobian.solve(case.fz, case.fb[1:], 0)
