"""The check of gradients where neighbouring rows say little."""

import numpy as np
import pandas as pd
import pytest

from kerode import KerODERegressor, datasets
from kerode.tuning import Policy
from kerode.tuning.gradient_check import contradictions


def front(n):
    x = datasets.halton(n, 2)
    y = np.tanh(15 * (x[:, 1] - 0.4 * np.sin(3 * x[:, 0])))
    return (
        x,
        y,
        15 * (1 - y**2)[:, None] * np.c_[-1.2 * np.cos(3 * x[:, 0]), np.ones(n)],
    )


def test_the_flat_sides_of_an_unresolved_front_show_a_swap():
    x, y, gradients = front(25)

    assert not contradictions(x, y, gradients, Policy())
    assert [*contradictions(x, y, gradients[:, ::-1], Policy())] == [0, 1]


def test_rows_of_different_levels_are_not_compared():
    x, level = datasets.halton(60, 1)[:, 0], np.arange(60) % 3
    offsets = 100 * np.array([0, 1, -1])[level]
    inputs = np.c_[x, level]
    gradients = np.c_[-np.ones(60), np.full(60, np.nan)]

    assert [*contradictions(inputs, x + offsets, gradients, Policy())] == [0]
    assert not contradictions(inputs[:3], x[:3], gradients[:3], Policy())


@pytest.mark.filterwarnings("error")
def test_a_failed_run_may_have_any_gradient():
    x = datasets.halton(8, 1)
    y, gradients = np.ma.masked_invalid(np.r_[np.nan, x[1:, 0] ** 2]), 2 * x
    gradients[0] = np.inf

    estimator = KerODERegressor(n_layers=1).fit(x, y, gradients=gradients)

    np.testing.assert_allclose(estimator.predict(x), x[:, 0] ** 2, atol=1e-3)


@pytest.mark.parametrize("stem", ["", "d_drag_d_"])
def test_a_frame_of_gradients_goes_by_name(stem):
    x = pd.DataFrame(datasets.halton(8, 3), columns=["a", "b", "c"])
    y = (x.a**2 - 3 * x.b).rename("drag")
    frame = pd.DataFrame({f"{stem}b": -3.0, f"{stem}a": 2 * x.a})
    in_order = np.c_[2 * x.a, np.full((8, 2), [-3, np.nan])]
    estimator = KerODERegressor(n_layers=1, kernel="gaussian", length_scale=2.0)

    named, placed = (
        estimator.fit(x, y, gradients=g).predict(x / 2) for g in (frame, in_order)
    )

    np.testing.assert_array_equal(named, placed)
    with pytest.raises(ValueError, match="'typo', which names no input"):
        estimator.fit(x, y, gradients=frame.assign(typo=1.0))


def test_zeros_that_stand_for_unknown_are_named_and_true_ones_are_not():
    x = datasets.halton(30, 3)
    y, gradients = np.sin(2 * x[:, 0]) + x[:, 1], np.zeros((30, 3))
    assert [*contradictions(x, y, gradients, Policy())] == [0, 1, 2]

    gradients[:, 0] = 2 * np.cos(2 * x[:, 0])
    assert [*contradictions(x, y, gradients, Policy())] == [1]
    assert not contradictions(x, y - x[:, 1], gradients, Policy())


def test_slopes_of_a_constant_are_not_dropped_in_silence():
    with pytest.warns(UserWarning, match="the same in every row"):
        KerODERegressor().fit([[-1.0], [1.0]], [1.0, 1.0], gradients=[-2, 2])


@pytest.mark.parametrize("name", ["y", "gradients", "fidelity", "sample_weight"])
def test_rows_in_another_order_than_x_are_refused(name):
    x = pd.DataFrame({"a": np.linspace(0, 1, 4)})
    given = {"y": x.a, "gradients": 1 + 0 * x, "fidelity": 0 * x.a}
    given["sample_weight"] = 1 + x.a
    given[name] = given[name][::-1]

    with pytest.raises(ValueError, match=rf"{name}\.loc\[X\.index\]"):
        KerODERegressor(n_layers=1).fit(x, **given)
