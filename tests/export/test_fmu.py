"""Functional Mock-up Units, validated and run by FMPy."""

import subprocess
import zipfile
from pathlib import Path

import fmpy
import numpy as np
import pandas as pd
import pytest
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu

import kerode

X = kerode.datasets.halton(45, 2)
METALS = ["<b>&", "tin", "zinc"]
TABLE = pd.DataFrame({"mach": X[:, 0], "ρ\n[kg]": 5 + X[:, 1]})
TABLE["metal"] = np.resize(METALS, len(X))
INPUTS, OUTPUTS = ["mach", "ρ [kg]", "metal"], ["drag", "in_range"]


@pytest.fixture(scope="module")
def wing():
    drag = np.sin(2 * X[:, 0]) + X[:, 1] ** 2 + np.arange(len(X)) % 3
    y = pd.DataFrame({"drag": drag, "in_range": X[:, 0] * X[:, 1]})
    return kerode.KerODERegressor(n_layers=1, ridge=1e-6).fit(TABLE, y)


@pytest.fixture(scope="module")
def path(wing, tmp_path_factory):
    (written,) = kerode.export(wing, tmp_path_factory.mktemp("fmu") / "2 Wing.fmu")
    return str(written)


@pytest.fixture
def unit(path, tmp_path):
    folder = fmpy.extract(path, tmp_path)
    instance = fmpy.instantiate_fmu(folder, fmpy.read_model_description(folder))
    instance.setupExperiment()
    instance.enterInitializationMode()
    yield instance
    instance.freeInstance()


def rows(mach, density=5.0, metal=METALS[1]):
    return pd.DataFrame(dict(zip(TABLE, [mach, density, metal], strict=True)))


def test_it_is_valid_and_names_its_variables(wing, path):
    assert validate_fmu(path) == []
    variables = fmpy.read_model_description(path).modelVariables
    assert [v.name for v in variables] == [*INPUTS, *OUTPUTS, "in_range_"]
    assert [float(v.max) for v in variables[:2]] == TABLE.iloc[:, :2].max().tolist()
    levels = [(item.name, item.value) for item in variables[2].declaredType.items]
    assert levels == [("<b>&", "1"), ("tin", "2"), ("zinc", "3")]
    assert not [n for n in zipfile.ZipFile(path).namelist() if "fmi2" in n]


@pytest.mark.parametrize("kind", ["ModelExchange", "CoSimulation"])
def test_a_simulation_follows_its_inputs_and_warns_once(wing, path, kind, capsys):
    ramp = np.array([(0, -0.5), (1, 1.5)], [("time", float), ("mach", float)])
    found = fmpy.simulate_fmu(
        path,
        fmi_type=kind,
        input=ramp,
        start_values={"ρ [kg]": 5.0, "metal": 2},
        output=["mach", *OUTPUTS, "in_range_"],
        stop_time=1,
        output_interval=0.125,
    )
    expected = wing.predict(rows(found["mach"]))
    assert np.ptp(found["mach"]) > 1.7
    np.testing.assert_allclose([found[n] for n in OUTPUTS], expected.T, atol=1e-5)
    assert found["in_range_"][found["mach"] < 0.9].all()
    assert not found["in_range_"][-1]
    assert capsys.readouterr().out.count("outside the range") == 1


def test_it_starts_at_the_medians(wing, unit):
    start = wing.schema_.frame(wing.data_median_[None])
    np.testing.assert_allclose(unit.getReal([3, 4]), wing.predict(start)[0], atol=1e-6)


def test_directional_derivatives_match_differences(wing, unit):
    unit.setInteger([2], [2])
    unit.setReal([0, 1], [0.3, 5.2])
    unit.getReal([3])  # Values that are known must not pass for slopes.
    found = unit.getDirectionalDerivative([4, 3], [1, 0], [2.0, -1.0])
    steps = np.array([-1e-3, 1e-3])
    before, after = wing.predict(rows(0.3 - steps, 5.2 + 2 * steps))[:, ::-1]
    np.testing.assert_allclose(found, (after - before) / 2e-3, atol=1e-3)


def test_a_saved_state_is_restored(unit):
    unit.setReal([0], [0.25])
    before, state = unit.getReal([3]), unit.getFMUstate()
    copy = unit.deSerializeFMUstate(unit.serializeFMUstate(state))
    unit.reset()
    assert unit.getReal([3]) != before
    unit.setFMUstate(copy)
    assert unit.getReal([3]) == before
    for each in state, copy:
        unit.freeFMUstate(each)


def test_wrong_calls_are_errors(unit):
    for call, *arguments in (
        (unit.setReal, [3], [1.0]),
        (unit.setReal, [2], [1.0]),
        (unit.getReal, [5]),
        (unit.setInteger, [2], [0]),
        (unit.setInteger, [2], [4]),
        (unit.getInteger, [99]),
        (unit.getString, [0]),
        (unit.getDirectionalDerivative, [0], [1], [1.0]),
        (unit.getDirectionalDerivative, [3], [2], [1.0]),
    ):
        with pytest.raises(FMICallException):
            call(*arguments)


@pytest.mark.slow
def test_without_a_compiler_the_source_builds_on_the_standards_headers(
    wing, tmp_path, monkeypatch
):
    monkeypatch.setenv("CC", "none")
    with pytest.warns(UserWarning, match="only its source"):
        (path,) = kerode.export(wing, tmp_path / "wing.fmu")
    assert fmpy.supported_platforms(path) == ["c-code"]
    folder = Path(fmpy.extract(path, tmp_path / "unpacked"))
    library = folder / "binaries" / fmpy.platform / f"wing{fmpy.sharedLibraryExtension}"
    library.parent.mkdir(parents=True)
    flags = "gcc -std=c99 -Wall -Wextra -Werror -pedantic -shared -fPIC sources/wing.c"
    headers = Path(fmpy.__file__).with_name("c-code")
    command = [*flags.split(), "-I", headers, "-o", library, "-lm"]
    subprocess.run(command, cwd=folder, check=True)
    found = fmpy.simulate_fmu(folder, start_values={"mach": 0.5, "metal": 3})
    expected = wing.predict(rows([0.5], wing.data_median_[1], METALS[2]))
    assert found["drag"][-1] == pytest.approx(expected[0, 0], abs=1e-6)


def test_only_an_earlier_export_is_replaced(wing, path, tmp_path, monkeypatch):
    (target := tmp_path / "wing.fmu").write_bytes(Path(path).read_bytes())
    monkeypatch.setenv("CC", "false")
    with pytest.raises(OSError, match="could not compile"):
        kerode.export(wing, target)
    assert target.read_bytes() == Path(path).read_bytes()
    with zipfile.ZipFile(target, "w") as archive:
        archive.writestr("kerode.txt", "Another tool's.")
    with pytest.raises(FileExistsError):
        kerode.export(wing, target)
