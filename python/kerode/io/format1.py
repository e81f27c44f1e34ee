"""The reader of format 1, which turns its manifest into format 2's. It stays for ever.

Format 1 had one kind of posterior, with optional parts, and stored the landmarks'
information matrix whole. Its models are format 2's, without the optional keys.
"""

import numpy as np

from kerode.io.archive import Entry, Reader


def upgraded(manifest: Entry, source: Reader) -> Entry:
    if "estimator" not in manifest:
        return manifest
    estimator = manifest["estimator"]
    outputs = [_output(output, source) for output in estimator["outputs"]]
    added: Entry = {"assessment": None, "categories": [], "fidelities": None}
    return {"estimator": estimator | added | {"outputs": outputs}}


def _output(old: Entry, source: Reader) -> Entry:
    posterior, rival = old["posterior"], None
    predictor: Entry = {"type": "bare", "noise_std": old["noise_std"]}
    if posterior is not None:
        predictor = {"type": "laplace", "posterior": _posterior(posterior, source)}
        if floor := posterior["unwarped"]:
            predictor = {
                "type": "floored",
                "inner": predictor,
                "model": floor["model"],
                "posterior": _posterior(floor["posterior"], source),
            }
            ridge = floor["posterior"]["penalty"] / floor["model"]["head"]["scale"] ** 2
            rival = {"model": floor["model"], "ridge": ridge}
    kept = "model", "ridge", "min_determinant", "n_iter", "tuned_rows", "warning"
    return {key: old[key] for key in kept} | {
        "predictor": predictor,
        "rival": rival,
    }


def _posterior(old: Entry, source: Reader) -> Entry:
    shared = {key: old[key] for key in ("points", "penalty", "amplitude")}
    if old["information"] is None:
        return shared | {"type": "exact", "row_weights": old["row_weights"]}
    m = len(source.array(old["points"], None, None))
    upper = source.array(old["information"], m, m)[np.triu_indices(m)]
    name = source.derived(f"{old['information']}.upper", upper)
    return shared | {"type": "landmarks", "information": name}
