"""A sweep of 1,000 small fits on two cores against one, start-up included."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import joblib
import pandas as pd

from kerode.sweeps import load_results

STUDY = """
problems = ["step2", "ring", "wave", "kink", "franke"]
solvers = ["gauss-newton"]
seeds = {seeds}

[settings]
design = "uniform"
n_train = 60
n_test = 500
n_layers = 6
rate = [2, 5]
gamma = [1e-3, 1e-4]
max_iter = 30
"""
NUMBERS = ["status", "n_iter", "objective", "test_error"]


def _timed_sweep(study: Path, n_jobs: int) -> tuple[float, pd.DataFrame]:
    output = study.with_name(f"{n_jobs}.jsonl")
    command = [sys.executable, "-m", "kerode", "sweep", str(study), "-o", str(output)]
    start = time.perf_counter()
    subprocess.run([*command, "--jobs", str(n_jobs)], check=True, capture_output=True)
    seconds = time.perf_counter() - start
    return seconds, load_results(output).set_index("id").sort_index()


def run(quick: bool = False) -> str:
    if joblib.cpu_count() < 2:
        return "Not measured: this needs two cores."
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder, "study.toml")
        study.write_text(STUDY.format(seeds=2 if quick else 50))
        (one, serial), (two, parallel) = _timed_sweep(study, 1), _timed_sweep(study, 2)
    pd.testing.assert_frame_equal(serial[NUMBERS], parallel[NUMBERS], check_exact=True)
    return (
        f"`kerode sweep` on {len(serial):,} Gauss-Newton fits of 60 points and 6 "
        "layers, timed from launch to exit. Both give the same numbers.\n\n"
        "| Cores | Seconds | Fits a second | Speed-up |\n|---|---|---|---|\n"
        f"| 1 | {one:.1f} | {len(serial) / one:.1f} | 1.00× |\n"
        f"| 2 | {two:.1f} | {len(serial) / two:.1f} | {one / two:.2f}× |"
    )


if __name__ == "__main__":
    print(run())
