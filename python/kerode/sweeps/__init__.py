"""Many runs, unattended: on all local cores or on a Dask cluster."""
