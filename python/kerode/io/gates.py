"""Gates, to and from the manifest of docs/model-format.md."""

import numpy as np

from kerode._base.checks import require_number
from kerode.io.archive import Entry, Reader, Writer
from kerode.io.models import read_encoding, write_encoding
from kerode.io.predictors import read_process, write_process
from kerode.predictors import Laplace
from kerode.predictors.gate import Boundary, Cut, Gate, Surface


def write_gate(gate: Gate, out: Writer, prefix: str) -> Entry:
    return {
        "boundaries": [
            _write_boundary(boundary, out, f"{prefix}.boundary{index}")
            for index, boundary in enumerate(gate.boundaries)
        ],
        "paths": gate.paths.tolist(),
        "classes": gate.classes.tolist(),
        "encoding": write_encoding(gate.encoding),
    }


def read_gate(entry: Entry, source: Reader, n_features: int, n_classes: int) -> Gate:
    boundaries = tuple(_read_boundary(own, source) for own in entry["boundaries"])
    paths, classes = np.array(entry["paths"], int), np.array(entry["classes"], int)
    if paths.shape != (len(classes), len(boundaries)) or np.abs(paths).max() > 1:
        raise ValueError("its gate's paths do not match its boundaries")
    if set(classes.tolist()) != set(range(n_classes)):
        raise ValueError(f"its gate does not have {n_classes} classes")
    encoding = read_encoding(entry["encoding"]) if entry["encoding"] else None
    gate = Gate(boundaries, paths, classes, encoding)
    # Parts that do not fit together fail here.
    if not abs(gate.probabilities(np.zeros((1, n_features))).sum() - 1) < 1e-9:
        raise ValueError("its gate's probabilities do not add up to 1")
    return gate


def _write_boundary(boundary: Boundary, out: Writer, prefix: str) -> Entry:
    shared = {"floor": boundary.floor, "ceiling": boundary.ceiling}
    if isinstance(boundary, Cut):
        place = {"column": boundary.column, "value": boundary.value}
        return {"type": "cut", **shared, **place, "std": float(boundary.std)}
    assert isinstance(boundary, Surface)
    latent = write_process(boundary.latent.posterior, out, prefix)
    return {"type": "surface", **shared, **latent, "sharpening": boundary.sharpening}


def _read_boundary(entry: Entry, source: Reader) -> Boundary:
    floor, ceiling = float(entry["floor"]), float(entry["ceiling"])
    if not 0 <= floor < ceiling <= 1:
        raise ValueError("a boundary's floor and ceiling are no probabilities")
    if entry["type"] == "cut":
        require_number("a cut's column", entry["column"], zero_ok=True)
        require_number("a cut's std", entry["std"])
        place = int(entry["column"]), float(entry["value"]), entry["std"]
        return Cut(*place, floor=floor, ceiling=ceiling)
    if entry["type"] != "surface":
        raise ValueError(f"its boundary has the unknown type {entry['type']!r}")
    require_number("sharpening", entry["sharpening"], zero_ok=True)
    latent = Laplace(read_process(entry, source))
    return Surface(latent, entry["sharpening"], floor=floor, ceiling=ceiling)
