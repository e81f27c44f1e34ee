import subprocess
import sys

import pytest

import kerode


@pytest.mark.slow
@pytest.mark.parametrize("module", ["kerode", "kerode.cli", "kerode.sweeps"])
def test_importing_loads_no_heavy_package(module):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert module in loaded
    assert not {"matplotlib", "pandas", "sklearn", "dask"} & set(loaded)
    assert "scipy" not in loaded or module == "kerode.sweeps"


@pytest.mark.parametrize("name", [*kerode.__all__, "analysis", "goals"])
def test_every_public_name_loads(name):
    assert getattr(kerode, name).__name__.split(".")[-1] == name


def test_an_unknown_name_is_an_attribute_error():
    assert not hasattr(kerode, "Regressor")
