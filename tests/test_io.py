import io
import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kerode
from kerode import datasets, kernels
from reference_problems import RICH, arctan_problem

FILES = Path(__file__).parent / "files"
X, QUERIES = datasets.halton(30, 2), datasets.halton(40, 2)[30:]
Y = np.tanh(6 * (X[:, 1] - X[:, 0] ** 2))


@pytest.fixture(scope="module")
def estimator():
    table = pd.DataFrame(X, columns=["Mach", "α"])
    return kerode.KerODERegressor().fit(
        table, pd.DataFrame({"drag": Y, "lift": X[:, 0]})
    )


@pytest.fixture
def saved(estimator, tmp_path):
    kerode.save(estimator, tmp_path / "wing.model")
    return tmp_path / "wing.model"


def everything(estimator):
    x = pd.DataFrame(QUERIES, columns=getattr(estimator, "feature_names_in_", None))
    parts = (
        *estimator.predict(x, return_std=True),
        estimator.predict_gradient(x),
        estimator.transform(x),
    )
    return np.concatenate([part.ravel() for part in parts])


def rewritten(path, **members):
    """A copy with some arrays replaced; bytes stand for a whole member."""
    copy = path.with_name("changed.npz")
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(copy, "w") as target:
        for name in source.namelist():
            content = members.get(name.removesuffix(".npy"), source.read(name))
            if isinstance(content, np.ndarray):
                np.save(buffer := io.BytesIO(), content)
                content = buffer.getvalue()
            target.writestr(name, content)
    return copy


def opened(path, saved_again, folder):
    if saved_again:
        kerode.save(kerode.load(path), path := folder / "again.npz")
    return kerode.load(path)


def manifest(path):
    with np.load(path) as arrays:
        return json.loads(arrays["manifest"].tobytes())


def with_manifest(path, content):
    return rewritten(
        path, manifest=np.frombuffer(json.dumps(content).encode(), np.uint8)
    )


def test_an_estimator_returns_whole(estimator, saved):
    loaded = kerode.load(saved)

    np.testing.assert_array_equal(everything(loaded), everything(estimator))
    assert (loaded.get_params(), loaded.target_names_) == (
        estimator.get_params(),
        ["drag", "lift"],
    )
    assert vars(loaded).keys() == vars(estimator).keys()


def test_a_new_process_predicts_the_same_bits(estimator, saved):
    script = (
        "import kerode, sys; model = kerode.load(sys.argv[1]).models_[0];"
        "print(model.predict([[0.1, 0.2]]).item())"
    )

    printed = subprocess.check_output([sys.executable, "-c", script, saved], text=True)

    assert float(printed) == estimator.models_[0].predict([[0.1, 0.2]])[0]


def test_options_and_landmarks_return(tmp_path):
    solver = kerode.solvers.GaussNewton(staging=False)
    kernel = kerode.Gaussian(0.5) + 0.1 * kernels.Linear()
    estimator = kerode.KerODERegressor(
        kernel=kernel,
        length_scale=np.array([1.0, 2.0]),
        solver=solver,
        n_landmarks=np.int64(12),
    ).fit(X, Y)

    kerode.save(estimator, tmp_path / "m.npz")
    loaded = kerode.load(tmp_path / "m.npz")

    np.testing.assert_array_equal(everything(loaded), everything(estimator))
    np.testing.assert_array_equal(everything(loaded.fit(X, Y)), everything(estimator))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_numpy_numbers_among_a_solvers_options_return(tmp_path):
    solver = kerode.solvers.StochasticRiemannianGradient(batch_size=np.int64(8))
    estimator = kerode.KerODERegressor(solver=solver, n_layers=1, max_iter=2)

    kerode.save(estimator.fit(X, Y), tmp_path / "m.npz")

    assert kerode.load(tmp_path / "m.npz").solver == solver


def solved(solver, **options):
    kind = kerode.solvers.SOLVERS[solver].problem_type
    options = {
        "kernel": kerode.Gaussian(2.0),
        "head": kerode.Polynomial(2, ridge=1e-3),
    } | options
    if kind is kerode.ControlProblem:
        options |= {"gamma": 1.0, "n_layers": 3}
    return kerode.solve(kind(X, Y, **options), solver, max_iter=3)


EVERY_TERM = (
    np.array([[1.0, 0.5], [0.5, 1.0]]) * kerode.Matern52(2.0)
    + 0.1 * kernels.Linear()
    + 0.1 * kernels.PolynomialKernel(2, offset=0.5)
    + 0.01 * kernels.ChristoffelDarboux(X, 2)
    + 0.01 * kernels.Nugget()
)


@pytest.mark.parametrize(
    ("solver", "options"),
    [(name, {}) for name in kerode.solvers.SOLVERS]
    + [
        ("gd", {"integrator": "rk4", "kernel": EVERY_TERM}),
        ("rgd", {"pad": 1, "head": RICH}),
    ],
)
def test_any_solvers_model_returns(solver, options, tmp_path):
    result = solved(solver, **options)

    kerode.save(result, tmp_path / "m.npz")
    loaded = kerode.load(tmp_path / "m.npz")

    np.testing.assert_array_equal(loaded.predict(X), result.model.predict(X))
    np.testing.assert_array_equal(loaded.coefficients, result.model.coefficients)


def test_a_model_without_layers_returns(tmp_path):
    model = kerode.solve(arctan_problem(2, 30, 2, 1.0), "gd", max_iter=1).model.cut(0)

    kerode.save(model, tmp_path / "m.npz")

    np.testing.assert_array_equal(
        kerode.load(tmp_path / "m.npz").predict(X), model.predict(X)
    )


@pytest.mark.parametrize(
    "name", ["estimator", "landmarks", "newton-layers", "every-term"]
)
@pytest.mark.parametrize("saved_again", [False, True])
def test_files_of_version_1_keep_opening(name, saved_again, tmp_path):
    """These files and their numbers must never be regenerated."""
    loaded = opened(FILES / f"v1-{name}.npz", saved_again, tmp_path)
    expected = json.loads((FILES / "v1-expected.json").read_text())[name]

    actual = (
        loaded.predict(QUERIES)
        if isinstance(loaded, kerode.Model)
        else everything(loaded)
    )

    np.testing.assert_allclose(
        actual, expected, rtol=1e-7, atol=1e-9
    )  # Any CPU's rounding.


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize(
    "name",
    [
        "v1-floor-on-landmarks",
        "v1-riemannian",
        "v2-log-and-jumps",
        "v2-gradients",
        "v2-encoded",
        "v2-landmarks",
        "v2-ramps",
        "v2-fidelities",
        "v2-varying-noise",
        "v2-stated-noise",
        "v2-known-noise-log",
    ],
)
def test_every_kind_of_stored_output_keeps_its_answers(name, saved_again, tmp_path):
    """Near the data and far from it, where the floor on the std acts."""
    loaded = opened(FILES / f"{name}.npz", saved_again, tmp_path)
    expected = json.loads((FILES / f"{name}.json").read_text())
    x = np.vstack([QUERIES, 4 * QUERIES])
    if loaded.categories_:
        x = pd.DataFrame({"a": x[:, 0], "b": np.resize(["u", "v", "w"], len(x))})
    answers = {
        "mean": lambda: loaded.predict(x),
        "gradient": lambda: loaded.predict_gradient(x),
        "noise_std": lambda: loaded.noise_std_,
        "std": lambda: loaded.predict(x, True, False)[1],
        "interval": lambda: loaded.predict_interval(x, 0.9),
    }

    for key, value in expected.items():
        np.testing.assert_allclose(answers[key](), value, rtol=1e-5, atol=1e-9)


def test_an_estimator_of_version_1_can_be_fitted_further():
    estimator = kerode.load(FILES / "v1-floor-on-landmarks.npz")
    x = datasets.halton(160, 2)
    y = np.tanh(6 * (x[:, 1] - x[:, 0] ** 2))

    estimator.set_params(warm_start=True, n_layers="auto").fit(x, y)

    assert estimator.score(x, y) > 0.99


def test_a_file_holds_little_beyond_the_landmarks(tmp_path):
    x, y, _, _ = datasets.load_front("wave_noisy", n_train=500)
    estimator = kerode.KerODERegressor(n_layers=4, n_landmarks=100).fit(x, y)

    kerode.save(estimator, tmp_path / "m.npz")

    with np.load(tmp_path / "m.npz") as arrays:
        sizes = [array.size for array in arrays.values() if array.dtype == float]
    assert [size for size in sizes if size > 500 * 3] == [100 * 101 // 2]


@pytest.mark.parametrize("name", ["v1-estimator", "v1-landmarks", "v2-log-and-jumps"])
def test_the_documented_numpy_recipe_predicts_the_same(name):
    page = (FILES.parents[1] / "docs" / "model-format.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], recipe := {})
    path = FILES / f"{name}.npz"

    for output, model in enumerate(kerode.load(path).models_):
        # Each weight carries a rounding error of its own size.
        size = sum(
            abs(layer.stages[0].weights).sum() * layer.step
            for layer in model.flow.layers
        )
        np.testing.assert_allclose(
            recipe["predict"](path, QUERIES, output),
            model.predict(QUERIES),
            rtol=1e-9 * model.log_output,
            atol=model.output_scale * (1e-12 + 1e-15 * size * model.head.scale),
        )


def test_a_cut_or_flipped_file_is_refused_or_unharmed(estimator, saved):
    whole, rng = saved.read_bytes(), np.random.default_rng(0)
    for size in (0, 3, len(whole) // 2, len(whole) - 1):
        saved.write_bytes(whole[:size])
        with pytest.raises(ValueError, match=r"Cannot load.*damaged"):
            kerode.load(saved)
    refused = 0
    for place in rng.integers(len(whole), size=150):
        saved.write_bytes(
            whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1 :]
        )
        try:
            loaded = kerode.load(saved)
        except ValueError:
            refused += 1
        else:
            np.testing.assert_array_equal(everything(loaded), everything(estimator))
    assert refused > 100


def test_foreign_and_newer_files_are_named(saved, tmp_path):
    np.savez(tmp_path / "other.npz", x=X)

    with pytest.raises(ValueError, match=r"kerode\.save did not write it"):
        kerode.load(tmp_path / "other.npz")
    with pytest.raises(ValueError, match=r"version 99.*Upgrade"):
        kerode.load(with_manifest(saved, manifest(saved) | {"version": 99}))


def test_declared_sizes_are_checked_before_allocation(saved):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**12, 3)}
    )
    content = manifest(saved)
    content["estimator"]["outputs"][0]["model"]["layers"][0]["sizes"] = [10**12]

    with pytest.raises(ValueError, match="declares a shape"):
        kerode.load(rewritten(saved, **{"output0.centers": header.getvalue()}))
    with pytest.raises(ValueError, match="need more centers"):
        kerode.load(with_manifest(saved, content))
    with pytest.raises(ValueError, match="has type object"):
        kerode.load(rewritten(saved, **{"output0.centers": np.array([{}])}))


def test_a_failed_save_leaves_the_earlier_file(estimator, saved, monkeypatch):
    before = saved.read_bytes()

    def full_disk(file, **arrays):
        file.write(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(np, "savez", full_disk)
    with pytest.raises(OSError, match="No space"):
        kerode.save(estimator, saved)
    with pytest.raises(ValueError, match="not fitted"):
        kerode.save(kerode.KerODERegressor(), saved)

    assert [file.read_bytes() for file in saved.parent.iterdir()] == [before]


def test_files_of_format_3_keep_their_answers():
    folder = Path(__file__).parent / "files"
    expected = json.loads((folder / "v3-expected.json").read_text())
    regimes, classes, curve = (
        kerode.load(folder / f"v3-{name}.npz")
        for name in ("regimes", "classes", "curve")
    )
    X = pd.DataFrame(expected["X"])
    found = {
        "regimes": regimes.predict(X, return_std=True),
        "classes": classes.predict_proba(X),
        "curve": curve.predict(X, coordinates=expected["t"]),
    }
    for name, values in found.items():  # Instruction sets round a variance differently.
        np.testing.assert_allclose(values, np.array(expected[name], float), 1e-5, 1e-4)
