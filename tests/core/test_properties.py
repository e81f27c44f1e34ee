"""Laws that hold at any size, on sizes that Hypothesis draws."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from core_cases import CALLS, KERNELS, Sample, assert_same
from reference import core as reference


@st.composite
def samples(draw, kernels=tuple(KERNELS), most=100):
    m, n = draw(st.integers(1, most)), draw(st.integers(1, most))
    d, name = draw(st.integers(1, 5)), draw(st.sampled_from(kernels))
    return Sample(KERNELS[name](d), m, n, d, seed=draw(st.integers(0, 2**32)))


@given(samples(most=40), st.sampled_from(sorted(CALLS.keys() - {"inverse"})))
def test_parity(core, s, call):
    assert_same(CALLS[call](core, s), CALLS[call](reference, s), tolerance=1e-9)


@given(samples())
def test_the_symmetric_path_agrees_with_the_general_one(core, s):
    def results(x):
        field = s.k(core), x, s.z, s.moments[0]
        return core.velocity(*field), core.velocity_pullback(*field, s.moments[1])

    assert_same(results(s.z), results(s.z.copy()))


@given(samples())
def test_the_kernel_sum_is_self_adjoint(core, s):
    k, a, b = s.k(core), s.covectors[0], s.moments[0]
    forth, back = core.velocity(k, s.x, s.z, b) * a, core.velocity(k, s.z, s.x, a) * b
    assert abs(forth.sum() - back.sum()) <= 1e-12 * np.abs(forth).sum()


@given(samples())
def test_a_row_does_not_depend_on_its_company(core, s):
    flow = s.flow(core)
    assert_same(flow.forward(s.x[-1:]), flow.forward(s.x)[-1:])


@given(samples(["gaussian", "matern52", "sum", "nugget"]))
def test_radial_fields_turn_with_the_points(core, s):
    k, turn = s.k(core), np.linalg.qr(np.resize(s.moments, (s.d, s.d))).Q
    turned = core.velocity(k, s.x @ turn, s.z @ turn, s.moments[0] @ turn)
    assert_same(turned, core.velocity(k, s.x, s.z, s.moments[0]) @ turn)


@given(samples(["gaussian", "matern52", "mixed"]))
def test_inverse_undoes_forward(core, s):
    flow = s.flow(core)
    assert_same(flow.inverse(flow.forward(s.x))[0], s.x)


@given(samples(["gaussian", "matern52", "matrix"]))
def test_recentering_particles_at_rest_changes_nothing(core, s):
    k, weights = s.k(core), s.fields[:3]
    euler = core.Tableau(np.zeros((1, 1)), np.ones(1))
    states, energies = core.state_sweep(k, euler, s.steps, s.z, weights)
    recentered = core.recenter(k, s.steps, states, weights, 1e-3)
    assert_same(recentered, (states, energies, weights), tolerance=1e-8)
