"""A fitted estimator, to and from the manifest of docs/model-format.md."""

from dataclasses import asdict
from typing import Any

import numpy as np

from kerode._checks import require_number
from kerode.estimator import KerODERegressor
from kerode.input_map import InputMap
from kerode.io.archive import Reader, Writer
from kerode.io.models import (
    Entry,
    read_input_map,
    read_kernel,
    read_model,
    write_input_map,
    write_kernel,
    write_model,
)
from kerode.kernels import Kernel
from kerode.linesearch import Backtracking
from kerode.model import Model
from kerode.posterior import Posterior
from kerode.solvers import SOLVERS, Solver
from kerode.tuning import Surrogate

_RANGES = ("data_min", "data_median", "data_max")
_FIGURES = ("ridge", "noise_std", "min_determinant", "n_iter", "tuned_rows", "warning")


def write_estimator(estimator: KerODERegressor, out: Writer) -> Entry:
    names = getattr(estimator, "feature_names_in_", None)
    return {
        "parameters": {
            name: _write_parameter(value, out)
            for name, value in estimator.get_params().items()
        },
        "feature_names": None if names is None else list(names),
        "target_names": estimator.target_names_,
        "n_samples": estimator.n_samples_,
        "flat_output": estimator.flat_output_,
        **{name: out.add(name, getattr(estimator, f"{name}_")) for name in _RANGES},
        "outputs": [
            {
                "model": write_model(surrogate.model, out, f"output{index}"),
                "posterior": _write_posterior(
                    surrogate.posterior, out, f"output{index}"
                ),
                **{name: getattr(surrogate, name) for name in _FIGURES},
            }
            for index, surrogate in enumerate(estimator.surrogates_)
        ],
    }


def read_estimator(entry: Entry, source: Reader) -> KerODERegressor:
    estimator = KerODERegressor(
        **{
            name: _read_parameter(value, source)
            for name, value in entry["parameters"].items()
        }
    )
    estimator.surrogates_ = []
    for output in entry["outputs"]:
        model = read_model(output["model"], source)
        posterior = _read_posterior(output["posterior"], model, source)
        estimator.surrogates_.append(
            Surrogate(model, posterior, *(output[name] for name in _FIGURES))
        )
    (d,) = {model.n_features for model in estimator.models_}
    estimator.n_features_in_, estimator.n_samples_ = d, entry["n_samples"]
    estimator.flat_output_, estimator.target_names_ = (
        entry["flat_output"],
        entry["target_names"],
    )
    if entry["feature_names"] is not None:
        estimator.feature_names_in_ = np.array(
            entry["feature_names"], dtype=object
        ).reshape(d)
    for name in _RANGES:
        setattr(estimator, f"{name}_", source.array(entry[name], d))
    return estimator


def _write_parameter(value: Any, out: Writer) -> Any:
    if isinstance(value, Kernel):
        return {"kernel": write_kernel(value, out, "parameter.term")}
    if isinstance(value, InputMap):
        return {"input_map": write_input_map(value, out, "parameter")}
    if isinstance(value, Solver):
        return {"solver": value.name, "options": asdict(value)}  # type: ignore[call-overload]
    if isinstance(value, np.random.RandomState):
        return None
    return np.asarray(value).tolist()


def _read_parameter(value: Any, source: Reader) -> Any:
    if not isinstance(value, dict):
        return value
    if "kernel" in value:
        return read_kernel(value["kernel"], source)
    if "input_map" in value:
        return read_input_map(value["input_map"], source)
    options = value["options"].items()
    return SOLVERS[value["solver"]](
        **{
            key: Backtracking(**item) if isinstance(item, dict) else item
            for key, item in options
        }
    )


def _write_posterior(
    posterior: Posterior | None, out: Writer, prefix: str
) -> Entry | None:
    if posterior is None:
        return None
    information, unwarped = posterior.information, posterior.unwarped
    return {
        "points": out.add(f"{prefix}.points", posterior.points),
        "row_weights": out.add(f"{prefix}.row_weights", posterior.row_weights),
        "penalty": posterior.penalty,
        "amplitude": posterior.amplitude,
        "information": None
        if information is None
        else out.add(f"{prefix}.information", information),
        "unwarped": unwarped
        and {
            "model": write_model(unwarped.model, out, f"{prefix}.unwarped"),
            "posterior": _write_posterior(unwarped, out, f"{prefix}.unwarped"),
        },
    }


def _read_posterior(
    entry: Entry | None, model: Model, source: Reader
) -> Posterior | None:
    if entry is None:
        return None
    require_number("penalty", entry["penalty"])
    require_number("amplitude", entry["amplitude"], zero_ok=True)
    points = source.array(entry["points"], None, model.n_features)
    n, information, unwarped = len(points), entry["information"], entry["unwarped"]
    return Posterior(
        model,
        points,
        source.array(entry["row_weights"], n),
        entry["penalty"],
        entry["amplitude"],
        information and source.array(information, n, n),
        unwarped
        and _read_posterior(
            unwarped["posterior"], read_model(unwarped["model"], source), source
        ),
    )
