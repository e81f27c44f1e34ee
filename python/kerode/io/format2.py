"""The reader of format 2, which turns its manifest into format 3's. It stays for ever.

Format 2 knew only which inputs are categorical, and named the column of fidelities in
its assessment.
"""

from kerode.io.archive import Entry, Reader


def upgraded(manifest: Entry, source: Reader) -> Entry:
    if "estimator" in manifest:
        return {"estimator": _estimator(manifest["estimator"])}
    if modes := manifest.get("field", {}).get("modes"):
        modes = modes | {"amplitudes": _estimator(modes["amplitudes"])}
        return {"field": manifest["field"] | {"modes": modes}}
    return manifest


def _estimator(old: Entry) -> Entry:
    assessment = old["assessment"]
    return old | {
        "bounds": [],
        "fidelity_column": assessment and assessment.get("fidelity_column"),
        "noise_columns": [],
        "regime_column": None,
        "crash_map": None,
    }
