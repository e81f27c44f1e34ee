"""Many runs, unattended: on all local cores or on a Dask cluster."""

from kerode.sweeps.records import load_results
from kerode.sweeps.runner import sweep

__all__ = ["load_results", "sweep"]
