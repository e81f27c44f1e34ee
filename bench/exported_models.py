"""Exported models: one call beside CoolProp's, and their agreement with ``predict``."""

import ctypes
import subprocess
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import CoolProp
import fmpy
import numpy as np
import onnxruntime

import kerode
import physics
from kerode.datasets import FRONTS, Dataset, load_front
from measure import one_cpu, race, table
from physics.simulator import Outputs, simulator
from regressors import Array

LOOPS = """
#include "model.h"
void values(long n, const double* x, double* y, double* dy) {
  for (long i = 0; i < n; ++i) model_predict(x + i * MODEL_N_INPUTS, y + i);
}
void gradients(long n, const double* x, double* y, double* dy) {
  for (long i = 0; i < n; ++i)
    model_gradient(x + i * MODEL_N_INPUTS, y + i, dy + i * MODEL_N_INPUTS);
}
"""
FMU_LOOPS = """
#define KERODE_WITHOUT_FMI_HEADERS
#include "sources/model.c"
void values(long n, const double* x, double* y, double* dy) {
  const unsigned references[] = {0, 1, 2};
  const fmi2CallbackFunctions callbacks = {0};
  void* unit = fmi2Instantiate("co2", 1, "GUID", "", &callbacks, 0, 0);
  for (long i = 0; i < n; ++i) {
    fmi2SetReal(unit, references, 2, x + 2 * i);
    fmi2DoStep(unit, i, 1, 1);
    fmi2GetReal(unit, references + 2, 1, y + i);
  }
  fmi2FreeInstance(unit);
}
"""


@simulator(120, temperature=(290, 340), pressure=(5e6, 12e6))
def co2(temperature: Array, pressure: Array) -> Outputs:
    state = "T", temperature, "P", pressure, "CO2"
    return {"density": CoolProp.CoolProp.PropsSI("D", *state)}


def compiled(
    fitted: kerode.KerODERegressor, *flags: str, as_fmu: bool = False
) -> Callable[..., Array]:
    """A function that calls the export once for each row, from a loop in C."""
    with tempfile.TemporaryDirectory() as folder:
        path, *_ = kerode.export(
            fitted, Path(folder, "model.fmu" if as_fmu else "model.c")
        )
        if as_fmu:
            guid = fmpy.read_model_description(fmpy.extract(path, folder)).guid
        Path(folder, "loops.c").write_text(
            FMU_LOOPS.replace("GUID", guid) if as_fmu else LOOPS
        )
        command = "gcc -std=c99 -O2 -shared -fPIC loops.c -o model.so" + " model.c" * (
            not as_fmu
        )
        subprocess.run([*command.split(), *flags, "-lm"], cwd=folder, check=True)
        library = ctypes.CDLL(Path(folder, "model.so"))

    def call(x: Array, loop: str = "values") -> Array:
        y, dy = np.empty(len(x)), np.empty_like(x)
        library[loop](ctypes.c_long(len(x)), x.ctypes, y.ctypes, dy.ctypes)
        return y

    return call


def in_onnxruntime(fitted: kerode.KerODERegressor, x: Array) -> Array:
    with tempfile.TemporaryDirectory() as folder:
        (path,) = kerode.export(fitted, Path(folder, "model.onnx"))
        return onnxruntime.InferenceSession(path).run(None, {"x": x})[0]


def coolprop(backend: str) -> Callable[[Array], Array]:
    """CoolProp's low-level interface, which keeps the fluid loaded between calls."""
    state = CoolProp.AbstractState(backend, "CO2")

    def densities(x: Array) -> Array:
        found = []
        for temperature, pressure in x.tolist():
            state.update(CoolProp.PT_INPUTS, pressure, temperature)
            found.append(state.rhomass())
        return np.array(found)

    return densities


def speed() -> str:
    x, y, x_test, truth = co2.cases()["co2.density"]
    fitted = kerode.KerODERegressor().fit(x, y)
    portable, native = compiled(fitted), compiled(fitted, "-march=native")
    unit = compiled(fitted, as_fmu=True)
    equation, tabulated = coolprop("HEOS"), coolprop("BICUBIC&HEOS")
    jobs = {
        "CoolProp's equation of state": lambda: equation(x_test),
        "CoolProp's bicubic table": lambda: tabulated(x_test),
        "Exported C": lambda: portable(x_test),
        "A step of the FMU": lambda: unit(x_test),
        "Exported C, `-march=native`": lambda: native(x_test),
        "The same, with the gradient": lambda: native(x_test, "gradients"),
    }
    with one_cpu():
        times = race(jobs, 7)
    rows = []
    for name, job in jobs.items():
        errors = np.abs(job() / truth - 1)
        rows.append(
            [
                name,
                f"{1e6 * times[name] / len(x_test):.2g} µs",
                f"{next(iter(times.values())) / times[name]:.2g}×",
                f"{np.median(errors):.3%}",
                f"{errors.max():.0%}",
            ]
        )
    header = "Density of CO₂", "One call", "Speed", "Median error", "Largest error"
    return table(header, rows)


def differences(case: Dataset) -> list[float]:
    with warnings.catch_warnings(action="ignore"):
        fitted, x = kerode.KerODERegressor().fit(case.x, case.y), case.x_test
        singly = np.concatenate([fitted.predict(row[None]) for row in x])
        others = compiled(fitted)(x), in_onnxruntime(fitted, x), singly
    return [np.abs(y - fitted.predict(x)).max() / case.y.std() for y in others]


def agreement(quick: bool) -> str:
    suites = {
        "Fronts": {name: load_front(name) for name in FRONTS},
        "Simulators": {
            k: v for s in physics.SIMULATORS[:9] for k, v in s.cases().items()
        },
    }
    rows = []
    for suite, cases in suites.items():
        names = list(cases)[: 2 if quick else None]
        found = np.array([differences(cases[name]) for name in names])
        over = [n for n, row in zip(names, found, strict=True) if row[:2].max() > 1e-6]
        cells = (f"{np.median(each):.0e} / {each.max():.0e}" for each in found.T)
        rows.append([f"{suite} ({len(names)})", *cells, ", ".join(over) or "none"])
    header = "Median / worst model", "C", "ONNX", "`predict`, row by row", "Over 1e-6"
    return table(header, rows)


def reports() -> str:
    """A report's time is mostly its five refits and its pictures."""
    x, y, *_ = co2.cases()["co2.density"]
    bounds = {"temperature": (290, 340), "pressure": (5e6, 12e6)}

    def told() -> kerode.Campaign:
        campaign = kerode.Campaign(bounds)
        campaign.tell(x, y)
        return campaign

    with tempfile.TemporaryDirectory() as folder, one_cpu():
        path = Path(folder, "report.html")
        jobs = {
            "fit": lambda: told().surrogate,
            "report": lambda: kerode.report(told(), path),
        }
        fit, report = race(jobs, 1).values()
        return (
            f"A report on those runs takes {report:.2g} s, or {report / fit:.0f} fits, "
            f"and {path.stat().st_size / 1e3:.0f} kB."
        )


def run(quick: bool = False) -> str:
    return f"{speed()}\n\n{agreement(quick)}\n\n{reports()}"
