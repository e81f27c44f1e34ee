import subprocess
import sys

import pytest


@pytest.mark.slow
@pytest.mark.parametrize("module", ["kerode", "kerode.cli", "kerode.sweeps"])
def test_importing_loads_no_heavy_package(module):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert module in loaded
    assert not {"matplotlib", "pandas", "sklearn", "dask"} & set(loaded)
