"""Looking inside a model, for every kind of layer."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

import kerode
from kerode import Gaussian, datasets, solve
from kerode.model.flow import Field, Flow, Layer
from kerode.model.input_map import InputMap
from kerode.solvers import StochasticRiemannianGradient

X = datasets.halton(30, 2)
Y = datasets.arctan(X, 4.0) + 0.3 * X[:, 0] ** 2
NEW = np.random.default_rng(0).uniform(-0.8, 0.8, (9, 2))
SETTING = {"kernel": Gaussian(2.0), "head": kerode.Polynomial(2)}


def layerwise(solver, y=Y, **options):
    return solve(kerode.Problem(X, y, **SETTING | options), solver, max_iter=6).model


def swept(integrator):
    control = kerode.ControlProblem(
        X, Y, **SETTING, gamma=1, times=[0, 0.2, 0.7, 1], integrator=integrator
    )
    weights = np.random.default_rng(0).normal(0, 0.1, control.zero_weights().shape)
    return control.model(control.sweep(weights))


def rescaled():
    matrix = np.array([[1.0, 0.3], [-0.2, 0.8]])
    to_z = InputMap(
        np.array([0.1, 0.0]), np.array([2.0, 0.5]), np.r_[0, 1.0], matrix, 1
    )
    padded = layerwise("rgd", pad=1, head=kerode.PaddedReadout())
    return replace(padded, input_map=to_z, output_scale=3.0, output_shift=1.0)


BUILDERS = {
    "gradient": lambda: layerwise("rgd"),
    "batch": lambda: layerwise(StochasticRiemannianGradient(batch_size=15)),
    "newton": lambda: layerwise("rdn"),
    "matrix": lambda: layerwise(
        "rdn", kernel=np.diag([0.2, 1]) * kerode.Matern52(2) + kerode.kernels.Linear()
    ),
    "two outputs": lambda: layerwise("momentum", y=np.column_stack([Y, Y**2])),
    "euler": lambda: swept("euler"),
    "rk4": lambda: swept("rk4"),
    "rescaled": rescaled,
}
every_kind = pytest.mark.parametrize("kind", BUILDERS)


@cache
def build(kind):
    return BUILDERS[kind]()


def differences(function, x, step=1e-5):
    columns = [function(x + e) - function(x - e) for e in step * np.eye(x.shape[1])]
    return np.stack(columns, axis=-1) / (2 * step)


@every_kind
@pytest.mark.parametrize("time", [0, 0.37, 1])
def test_jacobian_determinant_and_inverse(kind, time):
    model = build(kind)
    expected = differences(lambda x: model.warp(x, time), NEW)
    np.testing.assert_allclose(model.jacobian(NEW, time), expected, atol=1e-7)
    np.testing.assert_allclose(
        model.inverse(model.warp(NEW, time), time), NEW, atol=1e-9
    )
    volume = differences(model.flow.until(time).native.forward, model.input_map(NEW))
    np.testing.assert_allclose(
        model.determinant(NEW, time), np.linalg.det(volume), atol=1e-7
    )


@every_kind
def test_predict_gradient(kind):
    model = build(kind)
    expected = differences(model.predict, NEW)
    np.testing.assert_allclose(model.predict_gradient(NEW), expected, atol=1e-6)


@every_kind
def test_stepping_along_the_velocity_gives_the_warp(kind):
    model = build(kind)
    z = model.warp(NEW, 0)
    for depth, time in enumerate(model.flow.times[:-1]):
        z = z + (model.flow.times[depth + 1] - time) * model.velocity(z, time)
        np.testing.assert_allclose(z, model.cut(depth + 1).warp(NEW), atol=1e-12)
        np.testing.assert_allclose(z, model.warp(NEW, model.flow.times[depth + 1]))


def test_a_model_without_layers_is_the_identity():
    model = build("gradient").cut(0)
    np.testing.assert_array_equal(model.inverse(model.warp(NEW, 0.5)), NEW)
    np.testing.assert_array_equal(model.determinant(NEW), 1)
    np.testing.assert_array_equal(model.velocity(NEW, 0.5), 0)


def test_a_fold_shows_in_the_least_determinant():
    field = Field(np.zeros((1, 2)), np.array([[2.0, 0.0]]))
    flow = Flow(Gaussian(2.0), 2, (Layer(1.0, (field,)),))
    folded = replace(build("gradient").cut(1), flow=flow)
    behind, ahead = folded.min_layer_determinant([[-0.5, 0], [0.5, 0]])
    assert (behind, ahead) == pytest.approx(1 + np.array([4, -4]) * np.exp(-0.5))


def test_bad_times_depths_and_shapes_are_refused():
    model = build("gradient")
    for time in (-0.1, 1.1, np.nan):
        with pytest.raises(ValueError, match="time must"):
            model.warp(NEW, time)
    with pytest.raises(ValueError, match="at most 6"):
        model.cut(7)
    with pytest.raises(ValueError, match="2 columns"):
        model.inverse(NEW[:, :1])


@every_kind
def test_the_tangent_kernel_is_the_response_to_a_nudge_of_the_fields(kind):
    """Adding ε K(·, z_l(b)) a_l(b) to each field moves the prediction by ε Θ(·, b)."""
    model, b = build(kind), NEW[:1]
    if kind == "rk4":
        with pytest.raises(ValueError, match="Euler"):
            model.tangent_kernel(NEW)
        return
    kernel, layers = model.flow.kernel, model.flow.layers

    def finish(z, depth):
        z = replace(model.flow, layers=layers[depth:]).native.forward(z)
        return model.output_scale * model.head.values(z, model.coefficients[-1])

    expected = 0
    for depth, layer in enumerate(layers):
        za, zb = (model.cut(depth).warp(x) for x in (NEW, b))
        pa, pb = (
            differences(
                lambda z, k=depth + 1: finish(z, k), model.cut(depth + 1).warp(x)
            )
            for x in (NEW, b)
        )
        pushes = np.array([kernel.apply(za, zb, covector[None]) for covector in pb[0]])
        expected += layer.step * np.einsum("npd,qnd->pnq", pa, pushes)
    actual = model.tangent_kernel(NEW, b)
    np.testing.assert_allclose(actual, expected.reshape(actual.shape), atol=1e-6)


def padded_flow(scale, n_layers, ridge=1e-3):
    gamma = ridge * scale**2 / len(X)
    head = kerode.PaddedReadout(scale)
    control = kerode.ControlProblem(
        X, Y, kernel=Gaussian(2.0), head=head, gamma=gamma, n_layers=n_layers, pad=1
    )
    return solve(control, "gauss-newton").model


@pytest.mark.parametrize("scale", [0.5, 20.0])
def test_one_padded_layer_is_kernel_ridge_regression(scale):
    model = padded_flow(scale, 1)
    b = model.coefficients[-1].item()
    ridge = KernelRidge(alpha=1e-3, kernel="rbf", gamma=2.0).fit(X, Y - b)
    np.testing.assert_allclose(model.predict(NEW), ridge.predict(NEW) + b, atol=1e-7)
    expected = scale**2 * Gaussian(2.0).gram(NEW, X)
    np.testing.assert_allclose(model.tangent_kernel(NEW, X), expected, rtol=1e-12)


def test_the_tangent_kernel_stops_moving_as_the_scale_grows():
    still = Gaussian(2.0).gram(X)
    drifts = [
        np.linalg.norm(padded_flow(scale, 4).tangent_kernel(X) / scale**2 - still)
        / np.linalg.norm(still)
        for scale in (1.0, 100.0, 1000.0)
    ]
    assert drifts[0] > 0.1
    assert drifts[2] / drifts[1] == pytest.approx(0.01, rel=0.1)  # 1 / scale²
