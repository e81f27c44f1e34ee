"""Fields and curves in each format, beside ``predict``."""

import copy
import ctypes
import json
import subprocess
from dataclasses import replace
from functools import cache, partial

import fmpy
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from fmpy.validation import validate_fmu

import kerode
from kerode.estimators.field import regressor
from kerode.estimators.field.policy import Policy

X = pd.DataFrame((kerode.datasets.halton(20, 2) + 1) / 2, columns=["load", "heat"])
NEW = pd.DataFrame([[0.3, 0.6], [0.8, 0.35]], columns=X.columns)


def on_own_points(start, end, values):
    points = [np.linspace(start(x), end(x), 40 + i) for i, x in enumerate(X.to_numpy())]
    y = [values(x, t) for x, t in zip(X.to_numpy(), points, strict=True)]
    with pytest.MonkeyPatch.context() as patch:
        few = partial(Policy, max_modes=3, settled_error=np.inf)
        patch.setattr(regressor, "Policy", few)
        return kerode.FieldRegressor().fit(X, y, coordinates=points)


@cache
def discharge():
    """It stretches with its ends, and the last of them jumps."""

    def end(x):
        return 2 + x[0] + 2 * (x[0] > 0.55)

    def values(x, t):
        return 4 - (1 + x[1]) * ((t - t[0]) / (t[-1] - t[0])) ** 4

    curve = on_own_points(lambda x: 0.5 * x[1], end, values)
    assert curve.span_.is_scaled
    assert hasattr(curve.span_.end.model.models_[0], "sides")
    return curve


def cut_short():
    curve = on_own_points(
        lambda x: 0, lambda x: 2 + x[0], lambda x, t: np.sin(6 * t) + x[1]
    )
    assert not curve.span_.is_scaled
    return curve


@pytest.fixture(params=["discharge", "with a flow", "cut short"])
def curve(request, fitted):
    curve = cut_short() if request.param == "cut short" else copy.copy(discharge())
    if request.param == "cut short":
        curve.field_ = replace(curve.field_, span=replace(curve.span_, limit=2.5))
    if request.param == "with a flow":
        curve.field_ = replace(curve.field_, front=fitted.front_)
    return curve


def require_same(found, expected):
    np.testing.assert_allclose(found, expected, atol=1e-5 * np.nanmax(abs(expected)))


def traced(estimator, x, positions, tmp_path):
    """An FMU's output along the positions, its gradient, and whether it is in range."""
    (path,) = kerode.export(estimator, tmp_path / "curve.fmu")
    assert validate_fmu(str(path)) == []
    folder = fmpy.extract(path, tmp_path / "unpacked")
    unit, rows = fmpy.instantiate_fmu(folder, fmpy.read_model_description(folder)), []
    unit.enterInitializationMode()
    assert np.isfinite(unit.getReal([3]))
    for t in positions:
        unit.setReal([0, 1, 2], [*x, t])
        slopes = [unit.getDirectionalDerivative([3], [j], [1.0])[0] for j in range(3)]
        rows.append([*unit.getReal([3]), *slopes, *unit.getBoolean([4])])
    unit.freeInstance()
    return np.transpose(rows)


def test_a_moving_front_in_onnx_has_its_positions(fitted, tube, tmp_path):
    assert "flow" in fitted.method_
    (path,) = kerode.export(fitted, tmp_path / "tube.onnx")
    (found,) = onnxruntime.InferenceSession(path).run(None, {"x": tube.new})
    expected = fitted.predict(tube.new)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6 * expected.std())
    facts = {entry.key: entry.value for entry in onnx.load(path).metadata_props}
    assert json.loads(facts["positions"]) == {"position": tube.s.tolist()}
    header = kerode.export(fitted, tmp_path / "tube.c")[1].read_text()
    assert f'y[7]  "y_7" at position = {tube.s[7]}\n' in header


def test_an_fmu_takes_the_position_between_and_beyond_the_cells(tube, tmp_path):
    t, x = np.array([-0.5, 0, 0.1234, 0.777, 1, 1.2]), np.array([[0.4, 0.5]])
    field = kerode.FieldRegressor(tube.s[::-1]).fit(
        tube.x, np.sin(tube.x[:, :1] + 3 * tube.s)
    )
    y, *slopes, _, is_inside = traced(field, x[0], t, tmp_path)
    require_same(y, field.predict(x, coordinates=t)[0])
    require_same(slopes, field.predict_gradient(x, coordinates=t)[0].T)
    assert is_inside.tolist() == [0, 1, 1, 1, 1, 0]


@pytest.mark.slow
def test_a_curve_with_its_own_ends_in_c_onnx_and_an_fmu(curve, tmp_path):
    x, expected = np.ascontiguousarray(NEW), curve.predict(NEW)
    assert 0 < np.isnan(expected).mean() < 0.7
    kerode.export(curve, tmp_path / "curve.c")
    command = "gcc -std=c99 -O2 -Wall -Wextra -Werror -shared -fPIC curve.c -o curve.so"
    subprocess.run([*command.split(), "-lm"], cwd=tmp_path, check=True)
    y, dy = np.zeros(expected.shape), np.zeros((*expected.shape, 2))
    for i, row in enumerate(x):
        ctypes.CDLL(tmp_path / "curve.so").curve_gradient(
            row.ctypes, y[i].ctypes, dy[i].ctypes
        )
    (path,) = kerode.export(curve, tmp_path / "curve.onnx")
    onnx.checker.check_model(path, full_check=True)
    require_same(onnxruntime.InferenceSession(path).run(None, {"x": x})[0], y)
    # An export has no error bars, so it may place an end a cell away.
    assert np.sum(np.isnan(y) != np.isnan(expected)) <= 2
    is_inner = np.isfinite(y + np.roll(y, 2, axis=1) + np.roll(y, -2, axis=1))
    require_same(y[is_inner], expected[is_inner])
    require_same(dy[is_inner], curve.predict_gradient(NEW)[is_inner])

    t, step = np.array([-1, 0.6123, 1.234, 2.1, 2.9]), 1e-5
    y, *slopes, rate, is_inside = traced(curve, x[0], t, tmp_path)
    along = [curve.predict(NEW[:1], coordinates=t + h)[0] for h in (-step, 0, step)]
    require_same(y, along[1])
    require_same(slopes, curve.predict_gradient(NEW[:1], coordinates=t)[0].T)
    np.testing.assert_allclose(rate, (along[2] - along[0]) / (2 * step), 1e-3, 1e-3)
    assert is_inside.tolist() == [0, 1, 1, 1, 0]


def test_a_mesh_in_an_fmu_has_an_output_for_each_cell(tmp_path):
    points = kerode.datasets.halton(6, 2)
    field = kerode.FieldRegressor(points).fit(X, np.sin(X.to_numpy() @ points.T))
    (path,) = kerode.export(field, tmp_path / "plate.fmu")
    last = fmpy.read_model_description(path).outputs[-1].variable
    assert last.description == "x = {}, y = {}".format(*points[-1])
    found = fmpy.simulate_fmu(path, start_values=NEW.iloc[0].to_dict())
    require_same(list(found[-1])[1:], field.predict(NEW)[0])
