"""The exported C and ONNX, compiled and run beside ``predict``."""

import copy
import ctypes
import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import fmpy
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

import kerode
from kerode.data.fitted import as_queries
from kerode.estimators.field.correlation import Correlation
from kerode.estimators.field.front import Front
from kerode.estimators.field.mesh import Mesh
from kerode.predictors.predictor import Wrapper

STRICT = ["-O2", "-Wall", "-Wextra", "-Werror", "-pedantic"]
X = kerode.datasets.halton(50, 2)
FRONT = np.tanh(8 * (X[:, 0] + X[:, 1] ** 2))


def fitted(x, y, **options):
    return kerode.KerODERegressor(**options).fit(x, y)


def several_outputs():
    x = np.column_stack([10 ** (3 * X[:, 0]), X[:, 1]])
    y = np.column_stack([np.exp(3 * np.sin(3 * X[:, 0]) + X[:, 1]), 0 * FRONT + 2])
    estimator = fitted(x, y, target_transform="log", n_layers=1)
    assert estimator.models_[0].input_map.bend.any()
    return estimator


def ramped():
    estimator = kerode.load(Path(__file__).parents[1] / "files" / "v2-ramps.npz")
    assert estimator.models_[0].input_map.ramps
    return estimator


def field(*, modes, front, coordinates=True):
    """Put together by hand, so that every kind is met whatever the search prefers."""
    s = np.linspace(-1, 1, 12)
    snapshots = np.sin(X[:20, :1] + s) + X[:20, 1:] * s**2
    snapshots[:, 3] = np.nan
    estimator = kerode.FieldRegressor().fit(X[:20], snapshots)
    if coordinates:
        estimator.coordinates_ = np.column_stack([s, s**3])
        mesh = Mesh(estimator.coordinates_[estimator.seen_cells_])
        estimator.field_ = replace(estimator.field_, correlation=Correlation(mesh))
    if front:
        rows = kerode.datasets.halton(30, 4)
        flow = fitted(rows, np.tanh(3 * rows.sum(axis=1)), n_layers=2).models_[0]
        estimator.field_ = replace(estimator.field_, front=Front(flow, X))
    if not modes:
        estimator.field_ = replace(estimator.field_, modes=None)
    return estimator


def with_levels(**options):
    metal, sealed = np.arange(50) % 3, np.arange(50) // 25
    table = pd.DataFrame(
        {"metal": np.array(["*/", "tin", "zinc"])[metal], "a": X[:, 0]}
    )
    table["sealed"] = pd.Categorical.from_codes(sealed, ["yes", "no"])
    y = np.sin(2 * X[:, 0] + metal) + sealed
    return kerode.KerODERegressor(n_layers=1).fit(table, y, **options)


def many_levels(n_layers):
    x, level = kerode.datasets.halton(72, 1)[:, 0], np.arange(72) % 24
    table = pd.DataFrame({"a": x, "level": pd.Categorical(level)})
    return fitted(table, np.sin(2 * x + np.sin(level)), n_layers=n_layers, ridge=1e-4)


def with_regimes():
    """A smooth boundary that two outputs share, and an output without it."""
    jump = X[:, 0] + X[:, 1] ** 2 > 0.2
    y = np.column_stack([np.sin(X[:, 0]) + 3 * jump, X[:, 1] - jump, np.cos(X[:, 1])])
    estimator = fitted(X, y)
    assert [tuning["n_regimes"] for tuning in estimator.tuning_] == [2, 2, 1]
    return estimator


def cut_by_level():
    table = pd.DataFrame({"metal": np.resize([*"pqr"], 50), "a": X[:, 0]})
    regime = np.where(table.metal == "q", 2, X[:, 0] > 0.1)
    return kerode.KerODERegressor().fit(table, X[:, 0] + 2 * regime, regime=regime)


KINDS = {
    "regimes": with_regimes,
    "regimes cut by a level": cut_by_level,
    "categories and fidelities": lambda: with_levels(fidelity=(X[:, 1] > 0) + 0),
    "a process on many levels": lambda: many_levels(1),
    "a warp on many levels": lambda: many_levels(2),
    "gradients": lambda: kerode.KerODERegressor(n_layers=2).fit(
        X[:12], np.sin(3 * X[:12]).sum(axis=1), gradients=3 * np.cos(3 * X[:12])
    ),
    "field of modes": lambda: field(modes=True, front=False, coordinates=False),
    "field of a flow": lambda: field(modes=False, front=True),
    "field of both": lambda: field(modes=True, front=True),
    "warp": lambda: fitted(X, FRONT, n_layers=6, kernel="gaussian"),
    "matern on landmarks": lambda: fitted(
        X, FRONT, n_layers=3, kernel="matern52", n_landmarks=20
    ),
    "one column": lambda: fitted(0.1 * X[:, :1] + 7, np.sin(3 * X[:, :1]), n_layers=1),
    "negative and logarithmic": lambda: fitted(
        X, -np.exp(FRONT), target_transform="log", n_layers=1
    ),
    "bent, logarithmic and constant": several_outputs,
    "ramped": ramped,
}


@pytest.fixture(scope="module", params=KINDS)
def case(request):
    estimator = KINDS[request.param]()
    shares = np.random.default_rng(0).uniform(0, 1.05, (200, estimator.n_features_in_))
    x = estimator.data_min_ + shares**2 * (estimator.data_max_ - estimator.data_min_)
    for column, levels in getattr(estimator, "categories_", {}).items():
        x[:, column] = np.arange(len(x)) % len(levels)
    return estimator, x


@pytest.fixture(scope="module")
def named():
    names = ["*/ int x; /* ??/", 'ρ "kg/m3"\\\n#error $name']
    return fitted(
        pd.DataFrame(X, columns=names), pd.Series(FRONT, name="/*/"), n_layers=1
    )


def assert_close(found, expected):
    assert found.shape == expected.shape
    limit = 1e-6 * expected.std(axis=0) + 1e-14 * np.abs(expected).max(axis=0)
    assert (np.isnan(found) == np.isnan(expected)).all()
    assert not (np.abs(found - expected) > limit).any()


def built(compiler, *arguments, cwd):
    if shutil.which(compiler) is None:
        pytest.skip(f"needs {compiler}")
    subprocess.run([compiler, *STRICT, *arguments], cwd=cwd, check=True)


def compiled(estimator, tmp_path):
    kerode.export(estimator, tmp_path / "wing.c")
    flags = "-std=c99", "-shared", "-fPIC"
    built("gcc", *flags, "wing.c", "-o", "wing.so", "-lm", cwd=tmp_path)
    return ctypes.CDLL(tmp_path / "wing.so")


@pytest.mark.slow
def test_c_gives_the_mean_and_the_gradient(case, tmp_path):
    estimator, x = case
    library = compiled(estimator, tmp_path)
    queries = as_queries(estimator, x)
    mean, gradient = estimator.predict(queries), estimator.predict_gradient(queries)
    (y, again), dy = (
        np.zeros((2, len(x), mean[0].size)),
        np.zeros(gradient.shape),
    )
    for i, row in enumerate(x):
        library.wing_predict(row.ctypes, y[i].ctypes)
        library.wing_gradient(row.ctypes, again[i].ctypes, dy[i].ctypes)
    for found in y, again:
        assert_close(found.reshape(mean.shape), mean)
    tolerance = 1e-6 * np.nanmax(np.abs(gradient), axis=0, initial=0).max(axis=-1)
    assert not (np.abs(dy - gradient) > tolerance[..., None]).any()
    assert (np.isnan(dy) == np.isnan(gradient)).all()
    library.wing_predict((np.nan * x[0]).ctypes, y.ctypes)
    assert np.isnan(y[0, 0])


@pytest.mark.slow
def test_onnx_gives_the_mean(case, tmp_path):
    estimator, x = case
    (path,) = kerode.export(estimator, tmp_path / "wing.onnx")
    onnx.checker.check_model(path, full_check=True)
    (found,) = onnxruntime.InferenceSession(path).run(None, {"x": x})
    assert_close(found, estimator.predict(as_queries(estimator, x)))


@pytest.mark.slow
@pytest.mark.parametrize(
    "labels",
    [
        (X[:, 0] > 0.2) & (X[:, 1] > -0.3),
        np.digitize(X[:, 0] + X[:, 1] ** 2, [0, 0.6]),
        np.random.default_rng(0).logistic(3 * X[:, 0]) > 0,
    ],
    ids=["cuts", "three classes", "noisy"],
)
def test_a_classifier_gives_its_probabilities_in_c_and_onnx(labels, tmp_path):
    classifier, x = (
        kerode.KerODEClassifier().fit(X, labels),
        np.ascontiguousarray(kerode.datasets.halton(400, 2)),
    )
    chances, slopes = classifier.predict_proba(x), classifier.predict_proba_gradient(x)
    library, y, dy = compiled(classifier, tmp_path), 0 * chances, np.zeros(slopes.shape)
    y = np.ascontiguousarray(y)
    for i, row in enumerate(x):
        library.wing_gradient(row.ctypes, y[i].ctypes, dy[i].ctypes)
    (path,) = kerode.export(classifier, tmp_path / "wing.onnx")
    for found in y, *onnxruntime.InferenceSession(path).run(None, {"x": x}):
        assert_close(found, chances)
    np.testing.assert_allclose(dy, slopes, atol=1e-5 * np.abs(slopes).max())


@pytest.mark.slow
def test_regimes_and_classes_run_in_an_fmu(tmp_path):
    classifier = kerode.KerODEClassifier().fit(X, X[:, 0] + X[:, 1] ** 2 > 0.2)
    columns = [(name, float) for name in ("time", "x1", "x2")]
    ramp = np.array([(0, -0.9, 0), (1, 0.9, 0.7)], columns)
    for predict in with_regimes().predict, classifier.predict_proba:
        (path,) = kerode.export(predict.__self__, tmp_path / "wing.fmu")
        names = [v.name for v in fmpy.read_model_description(path).modelVariables]
        found = fmpy.simulate_fmu(path, input=ramp, output=names[:-1])
        table = np.column_stack([found[name] for name in names[:-1]])
        assert np.ptp(table[:, 2]) > 0.9
        assert_close(table[:, 2:], predict(table[:, :2]))


def test_a_number_that_is_no_level_gives_nan_and_is_out_of_range(tmp_path):
    estimator, x = (
        with_levels(),
        np.array([[2, 0, 1], [3, 0, 1], [0.5, 0, 0], [0, 0, -1]]),
    )
    library, y = compiled(estimator, tmp_path), np.zeros((4, 1))
    for row, value in zip(x, y, strict=True):
        library.wing_predict(row.ctypes, value.ctypes)
    (path,) = kerode.export(estimator, tmp_path / "wing.onnx")
    for found in y[:, 0], *onnxruntime.InferenceSession(path).run(None, {"x": x}):
        assert np.isnan(found).tolist() == [False, True, True, True]
    x = np.vstack([x, [[0, 1.5, 0], [0, -1.5, 0], [0, np.nan, 0], [0, 1, 0]]])
    assert [library.wing_in_range(row.ctypes) for row in x] == [1, *[0] * 6, 1]
    assert '2: "zinc"' in (tmp_path / "wing.h").read_text()


CALLERS = {
    "g++": (
        "main.cpp",
        """#include <cstdio>
        #include "2 Wing-é.h"
        int main() {
          double x[MODEL_2_WING_N_INPUTS] = {0.25, 0.5}, y[MODEL_2_WING_N_OUTPUTS];
          model_2_Wing_predict(x, y);
          std::printf("%.17g", y[0]);
        }
        """,
    ),
    "gfortran": (
        "main.f90",
        """use iso_c_binding
        interface
          subroutine model_2_Wing_predict(x, y) bind(c)
            import
            real(c_double), intent(in) :: x(*)
            real(c_double), intent(out) :: y(*)
          end subroutine
        end interface
        real(c_double) :: y(1)
        call model_2_Wing_predict([0.25d0, 0.5d0], y)
        print *, y
        end
        """,
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("compiler", CALLERS)
def test_other_languages_call_it_whatever_the_names(named, compiler, tmp_path):
    source, _ = kerode.export(named, tmp_path / "2 Wing-é.c")
    name, text = CALLERS[compiler]
    (tmp_path / name).write_text(text, "utf-8")
    built("gcc", "-std=c99", "-c", source, "-o", "wing.o", cwd=tmp_path)
    built(compiler, name, "wing.o", "-o", "main", cwd=tmp_path)
    point = pd.DataFrame([[0.25, 0.5]], columns=named.feature_names_in_)
    found = float(subprocess.check_output(tmp_path / "main"))
    assert found == pytest.approx(named.predict(point)[0], abs=1e-6)

    listing = subprocess.check_output(["nm", "-P", tmp_path / "wing.o"], text=True)
    symbols = dict(line.split()[:2] for line in listing.splitlines())
    assert not set(symbols.values()) & set("bBdDC")  # Nothing is writable.
    assert not [name for name in symbols if "alloc" in name]


def test_onnx_keeps_the_names_as_text(named, tmp_path):
    (path,) = kerode.export(named, tmp_path / "wing.onnx")
    facts = {entry.key: entry.value for entry in onnx.load(path).metadata_props}
    assert json.loads(facts["inputs"]) == list(named.feature_names_in_)


class Shifted(Wrapper):
    def mean(self, x):
        return self.inner.mean(x) + 1e-3 * x[:, 0]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_what_cannot_be_exported_is_refused(named, tmp_path):
    unknown = copy.copy(named)
    unknown.outputs_ = [
        replace(o, predictor=Shifted(o.predictor)) for o in named.outputs_
    ]
    summed = fitted(X, FRONT, kernel=2 * kerode.Gaussian(1.0), n_layers=1)
    newton = fitted(X[:8], FRONT[:8], solver="rdn", n_layers=2, max_iter=3)
    (path := tmp_path / "wing.c").write_text("earlier")
    for estimator, reason in (
        (unknown, "more than an input map"),
        (summed, "its kernel is 2 . Gaussian"),
        (newton, "not Euler steps"),
        (kerode.KerODERegressor(), "not fitted"),
        (named.models_[0], "takes a KerODERegressor"),
    ):
        with pytest.raises((ValueError, TypeError), match=reason):
            kerode.export(estimator, path, force=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
    with pytest.raises(FileNotFoundError, match="does not exist"):
        kerode.export(named, tmp_path / "missing" / "wing.c")
